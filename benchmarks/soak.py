"""Kills the daemon while its drop folder keeps changing, mostly in the middle of publishing."""

import argparse
import random
import sys
import time
from contextlib import closing

from benchmarks.common import Targets, scratch_rig
from photodrop.store.listing import Listing
from tests.mischief import Mischief
from tests.rig import INSTALLED

SETTLE_EVERY = 20


def await_publication(rig, mischief, chance):
    """Keep changing the folder until the id file is touched, which begins each publication."""
    marker = rig.out / ".photodrop-id"
    touched, next_change = marker.stat().st_mtime_ns, 0
    while marker.stat().st_mtime_ns == touched:
        if time.monotonic() >= next_change:
            mischief.act()
            next_change = time.monotonic() + chance.uniform(0, 0.03)
        time.sleep(0.0002)


def has_unsynced_renditions(rig):
    with closing(Listing(rig.out / ".photodrop/catalog.db", leave_no_trace=True)) as catalog:
        return bool(catalog.unsynced_renditions())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, torn, while_publishing, settled = random.Random(arguments.seed), 0, 0, 0
    with scratch_rig() as rig:
        rig.settings = {"watch__settle_seconds": 0, "queue__capacity": 5}
        mischief = Mischief(rig, arguments.seed, size=(1400, 1000))
        whole = mischief.whole_renditions()
        rig.once()
        for kill in range(1, arguments.kills + 1):
            for _ in range(chance.randrange(10)):
                mischief.act()
            is_aimed = chance.random() < 0.85  # the others fall anywhere, the start-up included
            daemon = rig.start(program=INSTALLED, wait=is_aimed)
            if is_aimed:
                for _ in range(chance.randint(1, 3)):
                    await_publication(rig, mischief, chance)
            time.sleep(chance.uniform(0, 0.002 if is_aimed else 1))
            assert daemon.process.poll() is None, daemon.log_text()
            daemon.kill()
            if is_aimed and has_unsynced_renditions(rig):
                while_publishing += 1
            visible = (data for file, data in rig.renditions().items() if "/." not in file)
            torn += len([data for data in visible if data not in whole])
            if kill % SETTLE_EVERY == 0 or kill == arguments.kills:
                daemon = rig.start(program=INSTALLED)
                mischief.check_settles(daemon)  # raises on a missing or orphaned rendition
                daemon.stop()
                settled += 1
    print(f"{settled} times let to settle: equal to a fresh run, with the originals untouched")
    targets = Targets()
    landed = (
        f"{while_publishing} of {arguments.kills} kills came between a reservation and its sync"
    )
    targets.check(landed, "most", while_publishing > arguments.kills / 2)
    targets.check(f"{torn} torn renditions seen after a kill", "none", not torn)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
