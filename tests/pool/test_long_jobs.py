"""Long jobs, which are suspended for more urgent ones and time out only without progress."""

import asyncio

import psutil
import pytest

from photodrop.pool import Displaced, JobTimeout, report_progress
from tests.pool import jobs
from tests.pool.helpers import until


async def running(pool, gate, *before, **options):
    job = pool.submit((jobs.in_turn, *before, (gate,)), is_long=True, **options)
    await until(gate.visitors)
    return job


def states(pool):
    return {worker.job: worker.state for worker in pool.load().workers if worker.job}


def is_stopped(gate):
    return psutil.Process(gate.visitors()[0]).status() == psutil.STATUS_STOPPED


@pytest.fixture
def gates(tmp_path):
    return [jobs.Gate(tmp_path / f"gate-{number}") for number in range(6)]


async def test_it_is_suspended_for_a_more_urgent_job_and_then_goes_on(make_pool, gates):
    pool = make_pool()
    long = await running(pool, gates[0], id="long", priority=1)
    later = pool.submit((jobs.echo, "later"), priority=2)
    urgent = pool.submit((gates[1],), id="urgent", priority=0)
    await until(lambda: gates[1].visitors() and is_stopped(gates[0]))
    assert states(pool) == {"long": "suspended", "urgent": "busy"}
    gates[1].open()
    await urgent
    await until(lambda: not is_stopped(gates[0]))
    assert (states(pool), later.done()) == ({"long": "busy"}, False)
    gates[0].open()
    assert (await long, await later, len(gates[0].visitors())) == (None, "later", 1)


async def test_it_is_not_suspended_while_a_worker_is_to_be_had(make_pool, gates):
    pool = make_pool(max_workers=2)
    await running(pool, gates[0], id="long", priority=1)
    pool.submit((gates[1],), id="urgent")
    await until(gates[1].visitors)
    assert states(pool) == {"long": "busy", "urgent": "busy"}


async def test_its_timeout_counts_only_running_time_without_progress(make_pool, clock, gates):
    pool, reports = make_pool(timeout_seconds=10), []
    steps = (gates[0],), (report_progress, 1, 9), (gates[1],), (report_progress, 1, 9), (gates[2],)
    long = pool.submit(
        (jobs.in_turn, *steps), is_long=True, priority=1, on_progress=lambda *r: reports.append(r)
    )
    await until(gates[0].visitors)
    clock.step(9)
    gates[0].open()
    await until(lambda: reports)
    clock.step(9)
    urgent = pool.submit((gates[3],))
    await until(gates[3].visitors)
    clock.step(9)
    gates[3].open()
    await urgent
    await until(lambda: not is_stopped(gates[0]))
    clock.step(9)
    gates[1].open()
    await until(lambda: len(reports) == 2)
    assert not long.done()
    clock.step(1)  # saying the same again was no progress
    with pytest.raises(JobTimeout, match="with no progress"):
        await long


async def test_a_suspended_job_can_be_cancelled_or_made_urgent_again(make_pool, gates):
    pool = make_pool()
    first = await running(pool, gates[0], id="first", priority=2)
    await running(pool, gates[1], id="second", priority=1)
    assert pool.reprioritize("first", 0)
    pool.cancel("second")
    gates[1].open()
    await until(lambda: states(pool) == {"first": "busy"})
    pool.submit((gates[2],), priority=-1)
    await until(gates[2].visitors)
    first.cancel()
    await until(lambda: not psutil.pid_exists(gates[0].visitors()[0]))


async def test_only_a_few_are_kept_suspended(make_pool, gates):
    pool = make_pool()
    started = [await running(pool, gates[number], priority=-number) for number in range(5)]
    with pytest.raises(Displaced):
        await started[0]
    for gate in gates:
        gate.open()
    assert await asyncio.gather(*started[1:]) == [None] * 4


async def test_its_memory_does_not_keep_a_more_urgent_job_waiting(make_pool, gates):
    pool = make_pool(max_workers=2, memory_budget=10)
    long = await running(pool, gates[0], priority=1, cost=8)
    assert await pool.submit((jobs.echo, "urgent"), cost=8) == "urgent"
    gates[0].open()
    await long
