"""The pool beside concurrent.futures and Pebble, each driven from asyncio with warm workers.

    python -m benchmarks.pool [--workers N] [--rounds N]

Exits 1 if a target is missed. The pools take turns within each round, so that they share any noise.
"""

import argparse
import os
import sys
import time

# Every spawned worker imports this file again, so what only the parent needs is imported where
# it is used.
LARGE = 5_000_000
HOLD_LIMIT_MS = 50
OURS = "photodrop"

# name: (jobs, bytes sent, bytes returned, all submitted at once)
CASES = {
    "tiny, in a batch": (3000, 0, 0, True),
    "tiny, one at a time": (1000, 0, 0, False),
    "5 MB results": (60, 0, LARGE, True),
    "5 MB payloads": (60, LARGE, 0, True),
}


def work(order):
    _, size = order
    return b"x" * size


def identify(_):
    time.sleep(0.01)
    return os.getpid()


def call(order):
    function, argument = order
    return function(argument)


def open_pool(name, workers):
    """Return `submit(function, argument) -> asyncio future` and an async `close()`."""
    import asyncio
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    import pebble

    from photodrop import WorkerPool

    if name == OURS:
        ours = WorkerPool(call, max_workers=workers, capacity=100_000)
        return lambda *order: ours.submit(order), ours.close
    spawn = multiprocessing.get_context("spawn")
    if name == "concurrent.futures":
        executor = ProcessPoolExecutor(workers, spawn)
        return (
            lambda *order: asyncio.wrap_future(executor.submit(call, order)),
            lambda: asyncio.to_thread(executor.shutdown),
        )
    theirs = pebble.ProcessPool(workers, context=spawn)
    return (
        lambda *order: asyncio.wrap_future(theirs.schedule(call, [order])),
        lambda: asyncio.to_thread(lambda: (theirs.stop(), theirs.join())),
    )


async def run_jobs(submit, jobs, sent, returned, at_once):
    """Microseconds a job. Results are dropped as they come, as a real caller's would be."""
    import asyncio

    order = (b"x" * sent, returned)

    async def one():
        assert len(await submit(work, order)) == returned

    start = time.perf_counter()
    if at_once:
        await asyncio.gather(*(one() for _ in range(jobs)))
    else:
        for _ in range(jobs):
            await one()
    return (time.perf_counter() - start) / jobs * 1e6


async def longest_hold(load):
    """The most that a 1 ms timer is late, in milliseconds, while `load` runs."""
    import asyncio

    task, longest = asyncio.ensure_future(load), 0.0
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - start - 0.001)
    await task
    return longest * 1e3


async def full_load(submit):
    """From cold, so that starting workers counts: every size at once, up to a 200 MB result."""
    import asyncio

    # Returned so that it outlives the measurement: freeing 200 MB is a long hold, but the caller's.
    return await asyncio.gather(
        run_jobs(submit, 500, 0, 0, True),
        run_jobs(submit, 40, LARGE, LARGE, True),
        submit(work, (b"", 40 * LARGE)),
    )


async def measure(name, workers):
    import asyncio

    figures = {}
    submit, close = open_pool(name, workers)
    figures["first result, from cold"] = await run_jobs(submit, 1, 0, 0, False)
    await close()

    submit, close = open_pool(name, workers)
    figures["hold"] = await longest_hold(full_load(submit))
    warm = set()
    while len(warm) < workers:
        warm.update(await asyncio.gather(*(submit(identify, None) for _ in range(2 * workers))))
    for case, shape in CASES.items():
        figures[case] = await run_jobs(submit, *shape)
    await close()
    return figures


def main():
    import asyncio
    import statistics

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    rounds = {name: [] for name in (OURS, "concurrent.futures", "Pebble")}
    for _ in range(options.rounds):
        for name, figures in rounds.items():
            figures.append(asyncio.run(measure(name, options.workers)))

    def row(label, cells):
        print(f"{label:28}" + "".join(f"{cell:>20}" for cell in cells))

    missed = []
    row("median µs a job", [*rounds, "ours / best other"])
    for case in (*CASES, "first result, from cold"):
        medians = [statistics.median(each[case] for each in runs) for runs in rounds.values()]
        ratio = medians[0] / min(medians[1:])
        row(case, [*(f"{median:,.0f}" for median in medians), f"{ratio:.2f}"])
        if ratio > 1 and case in CASES:
            missed.append(case)
    holds = [max(each["hold"] for each in runs) for runs in rounds.values()]
    row("longest hold of the loop, ms", [f"{hold:.1f}" for hold in holds])
    if holds[0] > HOLD_LIMIT_MS:
        missed.append(f"a hold of at most {HOLD_LIMIT_MS} ms")
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
