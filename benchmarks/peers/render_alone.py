"""The default renditions by photodrop's `render` alone: python render_alone.py DROP

It prints the seconds that two warm processes take, with every photo in memory beforehand. Nothing
is hashed, checked or written, so this is the time that the daemon could at best come down to.
"""

import multiprocessing
import sys
import time
from pathlib import Path

from photodrop.render import pipeline, threads
from photodrop.render.plan import Plan, RenditionSpec

SIZES = {"high": 2048, "low": 960, "thumb": 320}
PLAN = Plan(tuple(RenditionSpec(name, (size, size)) for name, size in SIZES.items()))
PHOTOS = [file.read_bytes() for file in Path(sys.argv[1]).iterdir()]


def render(number):
    pipeline.render(PHOTOS[number], PLAN)


def warm_up(everyone):
    pipeline.prepare_process()
    threads.limit = 1
    render(0)
    everyone.wait()


if __name__ == "__main__":
    context = multiprocessing.get_context("fork")
    everyone = context.Barrier(3)
    with context.Pool(2, warm_up, [everyone]) as pool:
        everyone.wait()
        started = time.perf_counter()
        pool.map(render, range(len(PHOTOS)), chunksize=1)
        print(time.perf_counter() - started)
