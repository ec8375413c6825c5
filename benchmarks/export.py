"""The daemon's memory while it exports 10,000 renditions, and how long a new photo takes then."""

import os
import statistics
import subprocess
import sys
import time
import zipfile

import psutil

from benchmarks.common import Targets, camera_jpegs, scratch_rig
from tests.pictures import noise, saved
from tests.rig import INSTALLED, wait_for

COUNT = 10_000


def time_drop(rig, data, name):
    started = time.perf_counter()
    rig.add(name, data + name.encode())
    wait_for((rig.out / "high" / name).exists, interval=0.005)
    return time.perf_counter() - started


def main():
    photo, targets = camera_jpegs(__doc__)[0].read_bytes(), Targets()
    with scratch_rig() as rig:
        rig.settings |= {f"renditions__{name}__enabled": False for name in ("low", "thumb")}
        small = saved(noise((320, 240)), quality=90)
        for number in range(COUNT):
            rig.add(f"album/{number // 100}/{number}.jpg", small + b"%d" % number)
        rig.once(log__level="warning")
        daemon = rig.start(program=INSTALLED, workers__min=1)
        os.sync()
        alone = [time_drop(rig, photo, f"before-{number}.jpg") for number in range(15)]
        supervisor, beside = psutil.Process(daemon.process.pid), []
        peak = before = supervisor.memory_info().rss
        to, started = rig.home / "album.zip", time.perf_counter()
        command = [*INSTALLED, "export", rig.drop / "album", "--to", to, "--output", rig.out]
        with subprocess.Popen(command, env=rig.environment({})) as export:
            while export.poll() is None:
                beside.append(time_drop(rig, photo, f"during-{len(beside)}.jpg"))
                peak = max(peak, supervisor.memory_info().rss)
                time.sleep(0.1)
        seconds = time.perf_counter() - started
        with zipfile.ZipFile(to) as archive:
            assert len(archive.namelist()) == COUNT
    growth = (peak - before) / 1e6
    print(f"the export took {seconds:.1f} s")
    targets.check(f"the daemon grew by {growth:.1f} MB", "under 20 MB", growth < 20)
    usual, during = statistics.median(alone), statistics.median(beside)
    figure = f"a new photo took {usual:.2f} s before it, and {during:.2f} s during it"
    targets.check(f"{figure} (at most {max(beside):.2f} s)", "1.5 times", during < 1.5 * usual)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
