"""Memory and rescans at 20,000 and at 200,000 tiny photos, each really rendered. Needs strace."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import Targets, scratch_rig
from benchmarks.latency import time_drop
from tests.drawings import photo
from tests.rig import INSTALLED, wait_for


def peak_resident(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def import_photos(rig, count):
    """Half are in one folder, and the others in folders of 500."""
    for number in range(count):
        folder = "camera" if number % 2 else f"trips/{number // 1000}"
        rig.add(f"{folder}/IMG_{number}.jpg", photo(0, (16, 16)) + b"%d" % number)
    daemon = rig.start(program=INSTALLED)
    started = time.perf_counter()
    while daemon.metrics()["photos:done"] < count:
        time.sleep(1)
    print(f"{count} photos imported in {time.perf_counter() - started:.0f} s")
    peak = peak_resident(daemon)
    daemon.stop()
    return peak


def time_find(rig):
    command = ["find", rig.drop, rig.out, "-printf", r"%s %T@ %C@\n"]
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def photos_opened(rig):
    trace = rig.home / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "open,openat,openat2", "-o", trace]
    subprocess.run(
        [*strace, *INSTALLED, "once", rig.drop, rig.out], check=True, capture_output=True
    )
    return trace.read_text().count(".jpg")


def measure(count, targets):
    with scratch_rig() as rig:
        peak = import_photos(rig, count)
        opened = photos_opened(rig)
        targets.check(f"  a rescan opens {opened} photos", "none", not opened)

        finds = [time_find(rig) for _ in range(3)]
        daemon = rig.start(program=INSTALLED, log__level="debug", watch__scan_seconds=2)
        scans = [daemon.wait_for_log("scanned", number)["seconds"] for number in (2, 3, 4)]
        find, scan = statistics.median(finds), statistics.median(scans)
        figure = f"  rescan {scan:.2f} s, find {find:.2f} s: {scan / find:.1f} times"
        targets.check(figure, "at most 5", scan <= 5 * find)

        drops, dropped = [], photo(1, (4000, 3000))
        for number in range(5):
            begun = len(daemon.logged("scanning"))
            wait_for(lambda begun=begun: len(daemon.logged("scanning")) > begun)
            time.sleep(scan * number / 6)  # so as to meet each part of a scan
            drops.append(time_drop(rig, f"new-{number}.jpg", dropped))
        figure = f"  a 12 MP drop during a rescan: slowest of 5 {max(drops):.3f} s"
        targets.check(figure, "within 1 s", max(drops) <= 1)
        peak = max(peak, peak_resident(daemon))
        print(f"  the supervisor's peak resident size: {peak / 1e6:.1f} MB")
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=20_000)
    parser.add_argument("--large", type=int, default=200_000)
    arguments, targets = parser.parse_args(), Targets()
    small, large = (measure(count, targets) for count in (arguments.small, arguments.large))
    targets.check(f"memory grew by {large / small - 1:.1%}", "under 20%", large < 1.2 * small)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
