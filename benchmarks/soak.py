"""Kills the daemon at random moments while its drop folder keeps changing."""

import argparse
import random
import sys
import time

from benchmarks.common import Targets, scratch_rig
from tests.mischief import Mischief
from tests.rig import INSTALLED

SETTLE_EVERY = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, torn, at_work, settled = random.Random(arguments.seed), 0, 0, 0
    with scratch_rig() as rig:
        rig.settings = {"watch__settle_seconds": 0, "queue__capacity": 5}
        mischief = Mischief(rig, arguments.seed, size=(1400, 1000))
        whole = mischief.whole_renditions()
        for kill in range(1, arguments.kills + 1):
            for _ in range(chance.randrange(10)):
                mischief.act()
            # One kill in five falls somewhere in the start-up.
            daemon = rig.start(program=INSTALLED, wait=chance.random() < 0.8)
            deadline = time.monotonic() + chance.uniform(0, 1.6) ** 2
            while time.monotonic() < deadline:
                mischief.act()
                time.sleep(chance.uniform(0, 0.03))
            assert daemon.process.poll() is None, daemon.log_text()
            daemon.kill()
            at_work += bool(daemon.logged("rendered"))
            visible = (data for file, data in rig.renditions().items() if "/." not in file)
            torn += sum(data not in whole for data in visible)
            if kill % SETTLE_EVERY == 0 or kill == arguments.kills:
                daemon = rig.start(program=INSTALLED)
                mischief.check_settles(daemon)  # raises on a missing or orphaned rendition
                daemon.stop()
                settled += 1
    print(f"{arguments.kills} kills, {at_work} of them after that daemon had published a photo")
    print(f"{settled} times let to settle: equal to a fresh run, with the originals untouched")
    targets = Targets()
    targets.check(f"{torn} torn renditions seen after a kill", "none", not torn)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
