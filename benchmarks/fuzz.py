"""The long run of the tests' fuzz: no damaged file may hang, crash or raise the unexpected.

python -m benchmarks.fuzz [--cases N] [--first SEED]
"""

import argparse
import faulthandler
import os
import sys
import time
import traceback

from photodrop.render.pipeline import prepare_process
from tests.render.fuzzing import damaged, exercise, originals

HANG_SECONDS = 30


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the first case's seed")
    args = parser.parse_args()

    prepare_process()
    pictures = originals()
    faulthandler.enable(sys.stdout)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the C libraries complain there of every file
    rendered, faults, slowest = 0, 0, (0.0, 0)
    for seed in range(args.first, args.first + args.cases):
        if seed % 10_000 == 0:
            print(f"at seed {seed}", flush=True)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.stdout)
        start = time.process_time()
        try:
            rendered += exercise(damaged(pictures, seed))
        except Exception:
            faults += 1
            print(f"seed {seed}: {traceback.format_exc(limit=-2)}", flush=True)
        slowest = max(slowest, (time.process_time() - start, seed))
    print(f"{args.cases} cases: {rendered} rendered, {faults} faults")
    print(f"slowest: {slowest[0]:.2f} s of CPU, at seed {slowest[1]}")
    return int(faults > 0)


if __name__ == "__main__":
    raise SystemExit(main())
