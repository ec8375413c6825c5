"""Files photos twice over, across filesystems, through many kills."""

import argparse
import random
import tempfile
from pathlib import Path

from benchmarks.common import scratch_rig
from tests.inbox import kills
from tests.inbox.shelf import Shelf

KILLS_A_BATCH = 25


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, batches = random.Random(arguments.seed), range(0, arguments.kills, KILLS_A_BATCH)
    for killed in batches:
        with scratch_rig() as rig, tempfile.TemporaryDirectory(dir="/dev/shm") as library:
            shelf = Shelf(rig, Path(library))
            assert shelf.library.stat().st_dev != rig.drop.stat().st_dev
            wanted = kills.fill_twice_over(shelf)
            kills.kill_while_filing(
                shelf, wanted, min(KILLS_A_BATCH, arguments.kills - killed), chance
            )
            kills.require_all_filed(shelf, wanted)  # raises on a file that is lost, doubled or left
    print(f"{arguments.kills} kills, each while files were leaving the inbox, and no photo lost")
    print(f"{len(batches)} times, 300 files ended as 150 in the library and none in the inbox")


if __name__ == "__main__":
    main()
