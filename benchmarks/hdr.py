"""What keeping a gain map costs: the default renditions with `hdr` and without, taking turns."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.common import Targets
from photodrop.formats.sniff import has_photo_extension
from photodrop.render import pipeline, threads
from photodrop.render.errors import BadPicture
from photodrop.render.plan import Plan
from tests.pictures import DEFAULT_PLAN

HIGH, *OTHERS = DEFAULT_PLAN.renditions
PLANS = DEFAULT_PLAN, Plan((replace(HIGH, hdr=True), *OTHERS))
# A smaller photo is no camera's own. Its map's metadata alone can be a quarter of its bytes.
LEAST_PIXELS = 2_000_000


def measure(data, rounds):
    """For each plan, the least processor time that it took, and what it made."""
    seconds, made = {plan: [] for plan in PLANS}, {}
    for number in range(rounds):
        for plan in PLANS[:: 1 if number % 2 else -1]:
            start = time.process_time()
            made[plan] = pipeline.render(data, plan)
            seconds[plan].append(time.process_time() - start)
    return [min(seconds[plan]) for plan in PLANS], [made[plan] for plan in PLANS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+", help="photos with a gain map, and others")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    pipeline.prepare_process()
    threads.limit = 1
    targets, others, are_others_same = Targets(), [], True
    for file in filter(lambda file: has_photo_extension(file.name), options.photos):
        try:
            seconds, (plain, kept) = measure(file.read_bytes(), options.rounds)
        except BadPicture as error:
            print(f"{file.name}: {error}")
            continue
        if not kept.is_hdr:
            others.append(seconds)
            are_others_same &= plain.renditions == kept.renditions
            continue
        more_time = seconds[1] / seconds[0] - 1
        more_bytes = len(kept.renditions[0].data) / len(plain.renditions[0].data) - 1
        figure = f"{file.name}: {seconds[0] * 1000:.0f} ms {more_time:+.0%}"
        figure += f", high's bytes {more_bytes:+.0%}"
        if plain.size[0] * plain.size[1] < LEAST_PIXELS:
            print(f"{figure}  [too small to judge]")
        else:
            targets.check(figure, "+20% and +25%", more_time <= 0.2 and more_bytes <= 0.25)
    if others:
        without, with_hdr = map(sum, zip(*others, strict=True))
        figure = f"{len(others)} other photos: {with_hdr / without - 1:+.1%} time"
        is_met = are_others_same and with_hdr <= 1.02 * without
        targets.check(figure, "the same bytes, and the same time within 2%", is_met)
    raise SystemExit(targets.status)


if __name__ == "__main__":
    main()
