"""Memory and rescans with a small library, and with many times as many photos. Needs strace.

The small one is of tiny photos that are really rendered. `multiply` makes the large one from it.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import Targets, scratch_rig
from benchmarks.latency import time_drop
from benchmarks.multiply import FIRST, multiply
from tests.drawings import photo
from tests.rig import INSTALLED, wait_for

PATIENCE_SECONDS = 600


def peak_resident(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def import_photos(rig, count):
    """Half are in one folder, and the others in folders of 500."""
    for number in range(count):
        folder = "camera" if number % 2 else f"trips/{number // 1000}"
        rig.add(f"{FIRST}/{folder}/IMG_{number}.jpg", photo(0, (16, 16)) + b"%d" % number)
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


def measure(rig, count, targets):
    """Gives the supervisor's peak resident size."""
    print(f"With {count} photos:")
    finds = [time_find(rig) for _ in range(3)]
    started = time.perf_counter()
    daemon = rig.start(program=INSTALLED, log__level="debug", watch__scan_seconds=2)

    def wait_for_scans(event, number):
        wait_for(lambda: len(daemon.logged(event)) >= number, seconds=PATIENCE_SECONDS)

    wait_for_scans("scanning", 1)
    print(f"  the first scan begins after {time.perf_counter() - started:.1f} s")
    wait_for_scans("scanned", 3)
    assert not daemon.logged("rendered"), "a photo was taken for a new one"
    scan = statistics.median(line["seconds"] for line in daemon.logged("scanned"))
    find = statistics.median(finds)
    figure = f"  rescan {scan:.2f} s, find {find:.2f} s: {scan / find:.1f} times"
    targets.check(figure, "under 3", scan < 3 * find)

    wait_for_scans("scanning", len(daemon.logged("scanning")) + 1)
    drops, dropped = [], photo(1, (4000, 3000))
    for number in range(10):
        drops.append(time_drop(rig, f"new-{number}.jpg", dropped))
        time.sleep(scan / 10)  # so as to meet each part of a scan
    figure = f"  a 12 MP drop during a rescan: slowest of 10 {max(drops):.3f} s"
    targets.check(figure, "within 1 s", max(drops) <= 1)
    peak = peak_resident(daemon)
    for number in range(10):
        (rig.drop / f"new-{number}.jpg").unlink()
    wait_for(lambda: daemon.metrics()["photos:done"] == count, seconds=PATIENCE_SECONDS)
    daemon.stop()
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=1_000_000)
    arguments, targets = parser.parse_args(), Targets()
    with scratch_rig() as rig:
        peaks = {"importing": import_photos(rig, arguments.small)}
        opened = photos_opened(rig)
        targets.check(f"  a rescan opens {opened} photos", "none", not opened)
        multiply(rig, times := arguments.large // arguments.small)
        peaks["with the large library"] = measure(rig, times * arguments.small, targets)
    for when, peak in peaks.items():
        figure = f"the supervisor's peak resident size, {when}: {peak / 1e6:.1f} MB"
        targets.check(figure, "under 100 MB", peak < 100e6)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
