"""The cost of filing a photo into an empty library, and into one of 100,000 that is indexed."""

import argparse
import os
import statistics
import subprocess
import sys
import time

import psutil

from benchmarks.common import Targets, scratch_rig
from tests.drawings import photo
from tests.inbox.shelf import Shelf, shot
from tests.rig import INSTALLED, wait_for

ROUNDS, PHOTOS = 5, 100
_TINY, _SIZE = photo(0, (16, 16)), len(shot()) + 10


def start(rig, count):
    """All its photos have the size of those to come, which is the worst case for finding twins."""
    shelf = Shelf(rig, rig.home / "library")
    rig.settings |= {"workers__max": 2, "log__level": "warning"}
    rig.settings |= {f"renditions__{name}__enabled": False for name in ("high", "low")}  # for speed
    for number in range(count):
        shelf.put(f"{2000 + number % 25}/{number % 360}/IMG_{number}.jpg", padded(_TINY, number))
    subprocess.run([*INSTALLED, "once", rig.drop, rig.out], env=rig.environment({}), check=True)
    daemon = rig.start(program=INSTALLED, workers__min=2, log__level="debug")
    daemon.wait_for_log("scanned")
    return daemon


def padded(data, number):
    return data + (b"%d" % number).rjust(_SIZE - len(data))


def time_round(rig, daemon, turn):
    """Seconds for a photo, from its drop until it is filed, and of the supervisor's CPU."""
    (staged := rig.home / "staged").mkdir()
    for number in range(turn * PHOTOS, (turn + 1) * PHOTOS):
        (staged / f"NEW_{number}.jpg").write_bytes(padded(shot(), number))
    os.sync()
    supervisor = psutil.Process(daemon.process.pid)
    started, used = time.perf_counter(), sum(supervisor.cpu_times()[:2])
    card = staged.rename(rig.drop / f"card-{turn}")
    wait_for(lambda: not os.listdir(card))
    spent = time.perf_counter() - started, sum(supervisor.cpu_times()[:2]) - used
    daemon.wait_for_metrics({"filings_total:filed": (turn + 1) * PHOTOS, "photos:gone": 0})
    return [each / PHOTOS for each in spent]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=100_000)
    count, targets = parser.parse_args().photos, Targets()
    with scratch_rig() as empty, scratch_rig() as full:
        daemons = {empty: start(empty, 0), full: start(full, count)}
        rounds = [[time_round(*pair, turn) for pair in daemons.items()] for turn in range(ROUNDS)]
    for measure, name in enumerate(["time", "supervisor CPU"]):
        small, large = (statistics.median(r[side][measure] for r in rounds) for side in (0, 1))
        figure = (
            f"{name} for a photo: {small * 1e3:.1f} ms empty, {large * 1e3:.1f} ms with {count}"
        )
        targets.check(f"{figure}: {large / small:.2f} times", "at most 2", large <= 2 * small)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
