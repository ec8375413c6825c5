"""`photodrop once` with 2 workers against tuned libvips, as whole processes on the same 2 cores."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import Targets, camera_jpegs, copy_round, scratch_rig
from tests.rig import INSTALLED

PHOTOS, ROUNDS = 126, 5


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(rig, command):
    shutil.rmtree(rig.out, ignore_errors=True)
    os.sync()
    cpu, started = cpu_of_children(), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds, cpu = time.perf_counter() - started, cpu_of_children() - cpu
    made = rig.renditions()
    assert len(made) == 3 * PHOTOS
    return seconds, cpu, sum(map(len, made.values()))


def main():
    photos = camera_jpegs(__doc__)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with scratch_rig() as rig:
        copy_round(photos, PHOTOS, rig.drop)
        peer = [sys.executable, "-P", Path(__file__).with_name("vips_peer.py"), rig.drop, rig.out]
        commands = {
            "photodrop": [*INSTALLED, "once", rig.drop, rig.out, "--workers", "2"],
            "libvips, threads": [*peer, "threads"],
            "libvips, processes": [*peer, "processes"],
        }
        runs = {name: [] for name in commands}
        for _ in range(ROUNDS):
            for name, command in commands.items():
                runs[name].append(measure(rig, command))
    rates = {}
    for name, results in runs.items():
        seconds, cpu, size = map(statistics.median, zip(*results, strict=True))
        rates[name] = PHOTOS / seconds
        print(f"{name:20}{rates[name]:6.1f} photos/s{cpu:7.2f} s CPU{size / 1e6:7.1f} MB out")
    ratio = rates.pop("photodrop") / max(rates.values())
    targets = Targets()
    targets.check(f"{ratio:.2f} times the faster libvips", "at least 1", ratio >= 1)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
