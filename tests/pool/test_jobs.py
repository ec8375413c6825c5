"""Results, exceptions, transforms, progress and hooks."""

import asyncio
import gc
import os
import sys
import threading
import weakref

import pytest

from photodrop.pool import RemoteTraceback, UnraisableError, WorkerPool, report_progress
from tests.pool import jobs
from tests.pool.helpers import pids, reached, turns, until
from tests.pool.jobs import echo


async def test_results_reach_their_own_jobs_in_any_order(make_pool, gate):
    pool = make_pool(max_workers=2)
    slow = pool.submit((gate, "slow"), id="a")
    quick = pool.submit((echo, "quick"))
    assert await quick == "quick"
    assert not slow.done()
    gate.open()
    assert await slow == "slow"
    assert slow.id == "a" != quick.id


async def test_an_id_is_taken_only_until_its_job_ends(make_pool):
    pool = make_pool()
    first = pool.submit((echo, 1), id="job-1")
    with pytest.raises(ValueError, match="job-1"):
        pool.submit((echo, 2), id="job-1")
    assert pool.submit((echo, 3)).id != "job-1"
    assert await first == 1
    assert await pool.submit((echo, 4), id="job-1") == 4


async def test_large_values_cross_intact_in_both_directions(make_pool):
    value = {"a": os.urandom(9_000_001), "b": bytearray(os.urandom(300_000)), "c": "é" * 500_000}
    assert await make_pool().submit((echo, value)) == value


async def test_an_exception_keeps_its_type_and_traceback_and_the_worker_lives(make_pool):
    pool = make_pool()
    worker = await pool.submit((os.getpid,))
    with pytest.raises(FileNotFoundError) as caught:
        await pool.submit((jobs.throw, FileNotFoundError, 2, "missing", "a.jpg"))
    assert caught.value.filename == "a.jpg"
    assert isinstance(caught.value.__cause__, RemoteTraceback)
    assert "in throw" in str(caught.value.__cause__)
    assert await pool.submit((os.getpid,)) == worker


async def test_an_exception_with_its_own_constructor_is_not_garbled(make_pool):
    pool = make_pool()
    with pytest.raises(jobs.Fussy, match=r"^3 by 4$") as caught:
        await pool.submit((jobs.throw, jobs.Fussy, 3, 4))
    assert caught.value.width == 3
    with pytest.raises(jobs.Prefixed, match=r"^bad picture: a$"):
        await pool.submit((jobs.throw, jobs.Prefixed, "a"))


@pytest.mark.parametrize(
    ("order", "kind", "text"),
    [
        ((echo, threading.Lock()), TypeError, "pickle"),
        ((echo, jobs.Unloadable()), LookupError, "will not load"),
        ((jobs.unpicklable,), TypeError, "pickle"),
        ((jobs.Unloadable,), LookupError, "will not load"),
        ((jobs.raise_unpicklable,), UnraisableError, "ValueError.*with a lock"),
        ((sys.exit, 3), UnraisableError, "SystemExit: 3"),
        ((jobs.throw, KeyboardInterrupt), UnraisableError, "KeyboardInterrupt"),
        ((jobs.throw, StopIteration), UnraisableError, "StopIteration"),
        ((input,), EOFError, "EOF"),
    ],
)
async def test_an_awkward_job_fails_alone(make_pool, exits, order, kind, text):
    pool = make_pool()
    awkward, following = pool.submit(order), pool.submit((echo, 1))
    with pytest.raises(kind, match=text):
        await awkward
    assert await following == 1
    assert exits == []


async def test_a_job_that_forks_is_answered_once(make_pool):
    pool = make_pool()
    assert await pool.submit((jobs.fork_and_return_twice,)) == "parent"
    assert await pool.submit((echo, 1)) == 1


async def test_an_idle_pool_holds_no_handle_or_result(make_pool):
    pool = make_pool()
    gc.disable()  # a large result should not have to wait for the cycle collector either
    try:
        handle = jobs.Gate("unused")
        result = await pool.submit((echo, handle))
        references = weakref.ref(handle), weakref.ref(result)
        del handle, result
        await turns()
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


@pytest.fixture(params=["sync", "async"])
def flavour(request):
    def asynchronous(transform):
        async def later(handle):
            await asyncio.sleep(0)
            return transform(handle)

        return later

    return asynchronous if request.param == "async" else echo


async def test_a_handle_is_transformed_only_when_a_worker_is_free(make_pool, gate, flavour):
    events = []

    def transform(name):
        events.append(f"transform {name}")
        return gate, name.upper()

    pool = make_pool(transform=flavour(transform), on_dispatch=events.append)
    both = asyncio.gather(pool.submit("a", id="a"), pool.submit("b", id="b"))
    await reached(gate)
    assert events == ["a", "transform a"]
    gate.open()
    assert await both == ["A", "B"]
    assert events == ["a", "transform a", "b", "transform b"]


async def test_a_failing_transform_fails_its_job_alone(make_pool, flavour):
    pool = make_pool(echo, transform=flavour(lambda number: 6 // number))
    outcomes = await asyncio.gather(*map(pool.submit, [2, 0, 0, 3]), return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [int, *[ZeroDivisionError] * 2, int]


async def test_progress_arrives_in_order_and_before_the_result(make_pool):
    pool, seen = make_pool(), []
    await pool.submit((jobs.count_to, 500), on_progress=lambda *step: seen.append(step))
    await pool.submit((jobs.count_to, 3))
    report_progress(1, 1)
    assert seen == [(done, 500) for done in range(1, 501)]


async def test_progress_may_come_from_any_thread_of_a_job(make_pool):
    seen = []
    order = (jobs.count_on_threads, 4, 200)
    await make_pool().submit(order, on_progress=lambda *step: seen.append(step))
    assert len(seen) == 800


async def test_hooks_that_raise_are_logged_and_break_nothing(make_pool, caplog):
    def broken(*_):
        raise RuntimeError("a bug in a hook")

    pool = make_pool(on_dispatch=broken, on_worker_exit=broken)
    pool.submit((jobs.kill_self,))
    assert await pool.submit((jobs.count_to, 1), on_progress=broken) is None
    assert sum("hook failed" in record.message for record in caplog.records) == 4


async def test_load_shows_each_workers_state_job_and_generation(make_pool, gate):
    pool = make_pool(max_workers=2, min_workers=2)
    pool.submit((gate,), id="held")
    pid = await reached(gate)
    await until(lambda: any(worker.state == "idle" for worker in pool.load().workers))
    workers = pool.load().workers
    assert {(each.state, each.job, each.pid == pid) for each in workers} == {
        ("busy", "held", True),
        ("idle", None, False),
    }
    assert [each.generation for each in workers] == [1, 2]


@pytest.mark.parametrize(
    "options",
    [{"max_workers": 0}, {"capacity": 0}, {"min_workers": 2}, {"timeout_seconds": -1}],
)
async def test_an_impossible_option_is_refused_by_name(make_pool, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_pool(**options)


@pytest.mark.parametrize("name", ["function", "initializer", "on_dispatch", "on_worker_exit"])
async def test_an_async_function_that_would_never_be_awaited_is_refused_by_name(name):
    with pytest.raises(TypeError, match=f"{name} must be a plain function"):
        WorkerPool(**{"function": echo, name: asyncio.sleep})


async def test_an_async_progress_hook_is_refused_and_queues_nothing(make_pool):
    pool = make_pool()
    with pytest.raises(TypeError, match="on_progress must be a plain function"):
        pool.submit((echo, 1), on_progress=asyncio.sleep)
    assert pool.load().queued == 0


async def test_a_function_that_workers_could_not_import_is_refused_at_once(make_pool):
    with pytest.raises(Exception, match="lambda"):
        make_pool(lambda handle: handle)


async def test_workers_stay_warm_and_are_initialized_once(make_pool, gate):
    gate.open()
    pool = make_pool(initializer=gate)
    assert [await pool.submit((jobs.hoard, 1)) for _ in range(3)] == [1, 2, 3]
    assert gate.visitors() == pids(pool)
