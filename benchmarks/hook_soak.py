"""Kills the daemon 100 times among 1,000 calls of a hook, and counts those that never came."""

import json
import random
import sys
import time

from benchmarks.common import Targets, scratch_rig
from tests.drawings import photo
from tests.rig import wait_for

KILLS, PHOTOS_A_KILL = 100, 10


def main():
    chance, targets, during = random.Random(1), Targets(), 0
    with scratch_rig() as rig:
        (heard := rig.home / "heard").touch()
        command = [
            "sh",
            "-c",
            'sleep 0.02; echo "$1 $2" >> "$3"',
            "-",
            "{path}",
            "{id}",
            str(heard),
        ]
        rig.settings["hooks"] = json.dumps([{"on": ["done"], "command": command}])

        def calls():
            return [tuple(line.split()) for line in heard.read_text().splitlines()]

        for turn in range(KILLS):
            for number in range(turn * PHOTOS_A_KILL, (turn + 1) * PHOTOS_A_KILL):
                rig.add(f"{number}.jpg", photo(number, (64, 48)))
            wanted, daemon = len(calls()) + chance.randint(1, PHOTOS_A_KILL - 2), rig.start()
            wait_for(lambda wanted=wanted: len(calls()) >= wanted)
            time.sleep(chance.uniform(0, 0.03))
            daemon.kill()
            if len(dict(calls())) < (turn + 1) * PHOTOS_A_KILL:
                during += 1
        rig.once()
        found = calls()
    missing = KILLS * PHOTOS_A_KILL - len(dict(found))
    print(f"{KILLS} kills, {during} with calls still to make")
    print(f"{len(found) - len(set(found))} calls were repeated under the same id")
    print(f"{len(set(found)) - len(dict(found))} were repeated under another")
    targets.check(f"{missing} of {KILLS * PHOTOS_A_KILL} calls are missing", "none", not missing)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
