"""Times `once` on a slow disk, with read-ahead and without. It needs bindfs and the right to mount.

The disk is a FUSE mount that serves its reads in turn at a fixed rate, as one spindle would.
"""

import statistics
import sys
from contextlib import closing

from benchmarks.common import Targets, camera_jpegs, copy_round, scratch_rig
from tests.mounting import Mounts

PHOTOS, ROUNDS = 36, 3
RATES = ("30M", "80M", "200M")  # bytes a second: a busy disk, a usual one and a quick one


def seconds_for(photos, rate, *, read_ahead):
    with scratch_rig() as rig, closing(Mounts()) as mounts:
        copy_round(photos, PHOTOS, rig.home / "disk")
        mounts.fuse(rig.home / "disk", rig.drop, f"--read-rate={rate}", "-o", "kernel_cache")
        return rig.once(fast_paths__read_ahead=read_ahead, watch__settle_seconds=0)["seconds"]


def main():
    photos, targets = camera_jpegs(__doc__), Targets()
    gains = {}
    for rate in RATES:
        gains[rate] = statistics.median(
            seconds_for(photos, rate, read_ahead=False) / seconds_for(photos, rate, read_ahead=True)
            for _ in range(ROUNDS)
        )
        print(f"at {rate}B/s, read-ahead is {gains[rate]:.2f} times as fast")
    best = max(gains.values())
    targets.check(f"its best gain is {best:.2f}", "at least 1.03", best >= 1.03)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
