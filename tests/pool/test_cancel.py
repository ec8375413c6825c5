"""Cancelling a job at each point of its life, and closing the pool."""

import asyncio
import os
import signal

import pytest

from photodrop.pool import PoolClosed
from tests.pool import jobs
from tests.pool.helpers import is_dead, pids, reached, states, turns, until
from tests.pool.jobs import echo


async def test_a_queued_job_is_cancelled_at_once_and_never_starts(make_pool):
    started = []
    pool = make_pool(on_dispatch=started.append)
    job = pool.submit((echo, 1), id="a")
    assert pool.cancel("a")
    assert job.cancelled()
    assert pool.load().queued == 0
    assert not pool.cancel("a")
    await pool.submit((echo, 2), id="b")
    assert started == ["b"]


async def test_cancelling_a_transform_stops_it_and_costs_no_worker(make_pool, exits):
    events = []

    async def transform(handle):
        if handle == "stuck":
            events.append("entered")
            try:
                await asyncio.Future()
            finally:
                events.append("left")
        return handle

    pool = make_pool(echo, transform=transform)
    job = pool.submit("stuck")
    await until(lambda: events)
    job.cancel()
    assert await pool.submit("next") == "next"
    assert (events, exits) == (["entered", "left"], [])


async def test_a_job_may_be_cancelled_by_its_dispatch_hook(make_pool, gate):
    pool = make_pool(on_dispatch=lambda name: name == "a" and pool.cancel(name))
    job = pool.submit((gate,), id="a")
    assert await pool.submit((echo, 1)) == 1
    assert job.cancelled()
    assert gate.visitors() == []


async def test_a_job_that_ends_in_its_grace_spares_its_worker_and_is_not_heard(make_pool, gate):
    pool, heard = make_pool(), []
    order = (jobs.in_turn, (gate,), (jobs.count_to, 2), (echo, "stale"))
    pool.submit(order, id="a", on_progress=lambda *step: heard.append(step))
    worker = await reached(gate)
    pool.cancel("a")
    again = pool.submit((echo, "fresh"), id="a")
    gate.open()
    assert await again == "fresh"
    assert (pids(pool), heard) == ([worker], [])


async def test_cancelling_the_awaiting_task_kills_a_job_that_outstays_its_grace(
    make_pool, gate, clock, exits
):
    pool = make_pool(grace_seconds=2)

    async def wait():
        await pool.submit((gate,), id="a")

    task = asyncio.create_task(wait())
    worker = await reached(gate)
    task.cancel()
    clock.step(1)
    assert states(pool) == ["busy"]
    clock.step(1)
    assert await pool.submit((os.getpid,)) != worker
    assert [(each.reason, each.pid, each.job) for each in exits] == [("cancel", worker, "a")]


async def test_close_leaves_no_caller_waiting_and_no_worker_alive(make_pool, gate, exits):
    async def transform(handle):
        return handle or await asyncio.Future()

    pool = make_pool(max_workers=2, capacity=2, transform=transform)
    running, transforming = pool.submit((gate,)), pool.submit(None)
    await until(lambda: gate.visitors() and states(pool) == ["busy"] * 2)
    queued = [pool.submit((echo, 1)) for _ in range(2)]
    waiter = asyncio.create_task(pool.wait_for_room())
    await turns()
    workers = pids(pool)
    os.kill(gate.visitors()[0], signal.SIGSTOP)
    await asyncio.gather(pool.close(), pool.close())
    for ended in (running, transforming, *queued, waiter):
        with pytest.raises(PoolClosed):
            await ended
    with pytest.raises(PoolClosed):
        pool.submit((echo, 1))
    await until(lambda: all(map(is_dead, workers)))
    assert exits == []


@pytest.mark.parametrize("loop_turns", range(4))
async def test_close_ends_workers_that_are_only_just_starting(make_pool, gate, clock, loop_turns):
    pool = make_pool(min_workers=2, max_workers=2, initializer=gate)
    for _ in range(loop_turns):
        await asyncio.sleep(0)
    await pool.close()
    await until(lambda: not pids(pool))
    assert clock.timers == []
