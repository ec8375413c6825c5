"""Growing, retiring and recycling."""

import asyncio
import os
import threading

import psutil

from tests.pool import jobs
from tests.pool.helpers import pids, reached, states, turns, until
from tests.pool.jobs import echo


async def fill(pool, gate, workers):
    batch = [pool.submit((gate,)) for _ in range(workers)]
    await reached(gate, workers)
    gate.open()
    await asyncio.gather(*batch)


async def test_the_pool_grows_with_demand_up_to_its_maximum(make_pool, gate):
    pool = make_pool(max_workers=3)
    pool.submit((gate,))
    await reached(gate)
    assert states(pool) == ["busy"]
    for _ in range(5):
        pool.submit((gate,))
    await reached(gate, 3)
    assert (states(pool), pool.load().queued) == (["busy"] * 3, 3)


async def test_a_trickle_stays_on_one_worker_so_that_the_others_retire(make_pool, gate, clock):
    pool = make_pool(max_workers=3, idle_seconds=60)
    await fill(pool, gate, 3)
    used = set()
    for _ in range(7):
        used.add(await pool.submit((os.getpid,)))
        clock.step(10)
    await until(lambda: len(pids(pool)) == 1)
    assert set(pids(pool)) == used


async def test_retiring_stops_at_the_minimum_and_leaves_no_timer(make_pool, gate, clock, exits):
    pool = make_pool(min_workers=1, max_workers=3, idle_seconds=60)
    await fill(pool, gate, 3)
    clock.step(60)
    await until(lambda: states(pool) == ["idle"])
    await pool.submit((echo, 1))
    await turns()
    assert (clock.timers, exits) == ([], [])


async def test_a_retired_pool_holds_no_process_thread_or_file(make_pool, gate, clock):
    ourselves = psutil.Process()
    children, threads, files = ourselves.children(), threading.enumerate(), ourselves.num_fds()
    pool = make_pool(max_workers=2, idle_seconds=60)
    await fill(pool, gate, 2)
    clock.step(60)
    await until(lambda: not pids(pool) and set(threading.enumerate()) <= set(threads))
    assert set(ourselves.children()) <= set(children)
    assert ourselves.num_fds() <= files
    assert clock.timers == []
    assert await pool.submit((echo, 1)) == 1


async def test_a_worker_that_will_not_retire_is_killed(make_pool, clock, exits):
    pool = make_pool(idle_seconds=60)
    await pool.submit((jobs.leave_a_thread_behind,))
    clock.step(60)
    following = pool.submit((echo, 1))
    clock.step(1)
    assert await following == 1
    assert exits == []


async def test_a_worker_is_recycled_after_its_number_of_jobs(make_pool, exits):
    pool = make_pool(recycle_after_jobs=2)
    assert await asyncio.gather(*(pool.submit((jobs.hoard, 1)) for _ in range(5))) == [
        1,
        2,
        1,
        2,
        1,
    ]
    assert [(each.reason, each.exitcode) for each in exits] == [("recycle", 0)] * 2


async def test_a_worker_is_recycled_once_past_the_memory_mark(make_pool, exits):
    pool = make_pool(recycle_above_bytes=60_000_000)
    sizes = [1, 60_000_000, 1]
    assert await asyncio.gather(*(pool.submit((jobs.hoard, size)) for size in sizes)) == [1, 2, 1]
    assert [each.reason for each in exits] == ["memory"]


async def test_a_mark_below_a_fresh_workers_size_still_lets_jobs_run(make_pool):
    pool = make_pool(recycle_above_bytes=1)
    assert [await pool.submit((echo, number)) for number in range(2)] == [0, 1]
