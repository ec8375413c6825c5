"""Moves, copies and refiles photos through many kills. Any that is lost or doubled is an error."""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.common import scratch_rig
from tests.inbox import kills
from tests.inbox.shelf import Shelf, sidecar
from tests.rig import INSTALLED, all_sizes, wait_for
from tests.sources.family import snapshot

KILLS_A_BATCH = 25


def move(shelf, count, chance):
    wanted = kills.fill_twice_over(shelf)
    kills.kill_while_filing(shelf, wanted, count, chance)
    kills.require_all_filed(shelf, wanted)


def copy(shelf, count, chance):
    shelf.rig.settings["library__mode"] = "copy"
    wanted = kills.fill_twice_over(shelf)
    before = snapshot(shelf.rig.drop)
    kills.kill_while_filing(shelf, wanted, count, chance)
    shelf.rig.once()
    assert (shelf.filed(), snapshot(shelf.rig.drop)) == (wanted, before)
    assert set(shelf.rig.renditions()) == all_sizes(*wanted)


def refile(shelf, count, chance):
    """Each kill comes during a run for another template, which has every shot still to move."""
    rig, photos = shelf.rig, kills.fill_twice_over(shelf)
    sidecars = {f"{Path(path).stem}.xmp": sidecar({"dc:source": path}) for path in photos}
    shelf.add({f"card/{name}": data for name, data in sidecars.items()})
    rig.once()
    files = {Path(path).name: data for path, data in photos.items()} | sidecars
    command = [*INSTALLED, "refile", "--output", rig.out]
    rig.settings |= {"drop": rig.drop, "output": rig.out}
    for turn in range(count):
        moved = chance.randint(1, 20)
        environment = rig.environment({"library__template": f"turn-{turn}"})
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
            wait_for(lambda t=turn, n=moved: len([*shelf.library.glob(f"turn-{t}/*")]) >= n)
            time.sleep(chance.uniform(0, 0.01))
            assert process.poll() is None
            process.kill()
        found = sorted((Path(path).name, data) for path, data in shelf.filed().items())
        assert found == sorted(files.items())
    rig.once()
    ran = rig.command("refile", "--json", library__template="last")
    assert json.loads(ran.stdout)["left"] == []
    wanted = {f"last/{name}": data for name, data in files.items()}
    assert shelf.filed() == wanted, shelf.filed().keys() ^ wanted.keys()
    assert set(rig.renditions()) == all_sizes(*(f"last/{Path(path).name}" for path in photos))


WAYS = {way.__name__: way for way in (move, copy, refile)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500, help="shared out between the ways")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=[*WAYS])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, killed = random.Random(arguments.seed), dict.fromkeys(arguments.ways, 0)
    while (left := arguments.kills - sum(killed.values())) > 0:
        way, count = min(killed, key=killed.get), min(KILLS_A_BATCH, left)
        with scratch_rig() as rig, tempfile.TemporaryDirectory(dir="/dev/shm") as library:
            shelf = Shelf(rig, Path(library))
            assert shelf.library.stat().st_dev != rig.drop.stat().st_dev
            WAYS[way](shelf, count, chance)
        killed[way] += count
        print(f"nothing lost or doubled after these kills: {killed}", flush=True)


if __name__ == "__main__":
    main()
