"""Which job starts next: priorities, the bound, and the memory budget."""

import asyncio

import pytest

from photodrop.pool import Displaced, QueueFull
from tests.pool.helpers import reached, states, turns, until
from tests.pool.jobs import Gate, echo


async def test_a_burst_starts_in_order_of_priority_even_with_a_worker_idle(make_pool):
    started = []
    pool = make_pool(min_workers=1, on_dispatch=started.append)
    await until(lambda: states(pool) == ["idle"])
    priorities = {"d": (2, 0), "b": (1, 5), "c": (1, 5), "e": (3, 0), "a": (9, 9)}
    batch = [pool.submit((echo, 0), id=name, priority=rank) for name, rank in priorities.items()]
    assert pool.reprioritize("a", (0, 0))
    await asyncio.gather(*batch)
    assert started == list("abcde")


async def test_only_a_queued_job_can_be_reprioritized(make_pool, gate):
    pool = make_pool()
    pool.submit((gate,), id="running")
    await reached(gate)
    assert not pool.reprioritize("running", 1)
    assert not pool.reprioritize("unknown", 1)


async def test_a_full_queue_displaces_for_a_more_urgent_job_and_refuses_others(make_pool, gate):
    pool = make_pool(capacity=2)
    pool.submit((gate,), priority=9)
    await reached(gate)
    older, newer = (pool.submit((echo, name), priority=5) for name in ("older", "newer"))
    with pytest.raises(QueueFull):
        pool.submit((echo, 0), id="refused", priority=5)
    urgent = pool.submit((echo, "urgent"), id="refused", priority=4)
    assert isinstance(newer.exception(), Displaced)
    assert pool.load().queued == 2
    gate.open()
    assert await asyncio.gather(older, urgent) == ["older", "urgent"]


async def test_callers_that_wait_for_room_are_served_in_turn(make_pool):
    started = []
    pool = make_pool(capacity=2, on_dispatch=started.append)

    async def produce(number):
        await pool.wait_for_room()
        return await pool.submit((echo, number), id=number)

    assert await asyncio.gather(*map(produce, range(50))) == started == list(range(50))


async def test_room_that_one_waiter_leaves_goes_to_the_next(make_pool, gate):
    pool = make_pool(capacity=1, initializer=gate)
    job = pool.submit((echo, 0))
    waiters = [asyncio.create_task(pool.wait_for_room()) for _ in range(4)]
    await turns()
    assert not any(waiter.done() for waiter in waiters)
    waiters[0].cancel()
    job.cancel()
    await asyncio.gather(*waiters[1:])


async def test_running_jobs_stay_within_the_memory_budget(make_pool, tmp_path):
    pool = make_pool(min_workers=3, max_workers=3, memory_budget=100)
    await until(lambda: states(pool) == ["idle"] * 3)
    gates = [Gate(tmp_path / name) for name in "abc"]
    for gate, cost in zip(gates, (60, 40, 1), strict=True):
        pool.submit((gate,), cost=cost)
    await turns()
    assert states(pool) == ["busy", "busy", "idle"]
    gates[1].open()
    await reached(gates[2])


async def test_a_job_larger_than_the_budget_runs_alone_and_is_not_starved(make_pool, tmp_path):
    started = []
    pool = make_pool(min_workers=2, max_workers=2, memory_budget=100, on_dispatch=started.append)
    await until(lambda: states(pool) == ["idle"] * 2)
    small, huge = Gate(tmp_path / "small"), Gate(tmp_path / "huge")
    pool.submit((small,), id="small", cost=10)
    pool.submit((huge,), id="huge", cost=500)
    free = pool.submit((echo, 0), id="free")
    await reached(small)
    assert started == ["small"]
    small.open()
    await reached(huge)
    assert started == ["small", "huge"]
    huge.open()
    await free


async def test_a_cancelled_jobs_cost_counts_until_its_worker_is_gone(make_pool, gate, clock, exits):
    pool = make_pool(min_workers=2, max_workers=2, memory_budget=100, grace_seconds=1)
    await until(lambda: states(pool) == ["idle"] * 2)
    cancelled, waiting = pool.submit((gate,), cost=80), pool.submit((echo, 1), cost=80)
    await reached(gate)
    cancelled.cancel()
    await turns()
    assert pool.load().queued == 1
    clock.step(1)
    await waiting
    assert [each.reason for each in exits] == ["cancel"]


async def test_no_worker_is_started_for_a_job_that_the_budget_holds_back(make_pool, gate):
    pool = make_pool(max_workers=4, memory_budget=100)
    for _ in range(4):
        pool.submit((gate,), cost=50)
    await reached(gate, 2)
    assert states(pool) == ["busy", "busy"]
