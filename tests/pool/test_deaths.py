"""Real kills, at each point of a worker's life."""

import asyncio
import os
import random
import signal
import socket
from functools import partial

import psutil
import pytest

from photodrop.pool import (
    JobTimeout,
    WorkerBootError,
    WorkerCrashed,
    WorkerDied,
    WorkerOutOfMemory,
)
from photodrop.pool.oom import OomWitness
from tests.pool import jobs
from tests.pool.helpers import block_until, is_dead, kill, pids, reached, states, turns, until
from tests.pool.jobs import echo


async def test_of_ten_jobs_on_three_workers_only_the_one_that_crashes_fails(make_pool):
    pool = make_pool(min_workers=3, max_workers=3)
    orders = [(jobs.kill_self,) if number == 4 else (echo, number) for number in range(10)]
    outcomes = await asyncio.gather(*map(pool.submit, orders), return_exceptions=True)
    assert isinstance(outcomes.pop(4), WorkerCrashed)
    assert outcomes == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    assert await asyncio.gather(*(pool.submit((echo, n)) for n in range(9))) == list(range(9))


async def test_killing_a_busy_worker_costs_its_job_and_no_other(make_pool, gate, exits):
    pool = make_pool(max_workers=2)
    doomed = pool.submit((gate,), id="doomed")
    victim = await reached(gate)
    others = [pool.submit((gate, number)) for number in range(3)]
    await reached(gate, 2)
    kill(victim)
    with pytest.raises(WorkerCrashed, match="killed by SIGKILL"):
        await doomed
    gate.open()
    assert await asyncio.gather(*others) == [0, 1, 2]
    assert [vars(each) for each in exits] == [
        {"reason": "crash", "pid": victim, "job": "doomed", "exitcode": -9}
    ]


async def test_a_killed_idle_worker_is_a_crash_and_is_replaced(make_pool, exits):
    pool = make_pool(min_workers=1)
    kill(victim := await pool.submit((os.getpid,)))
    await until(lambda: exits and states(pool) == ["idle"])
    assert [(each.reason, each.pid, each.job) for each in exits] == [("crash", victim, None)]
    assert pool.load().workers[0].generation == 2


@pytest.mark.parametrize("size", [1, 20_000_000])
@pytest.mark.parametrize("dies", ["before the job is sent", "with the job unread"])
async def test_a_job_sent_to_a_dead_worker_runs_on_another(make_pool, exits, dies, size):
    started = []

    def on_dispatch(name):
        started.append(name)
        if name == "second" and dies == "before the job is sent":
            kill(victim)
            block_until(lambda: is_dead(victim))

    pool = make_pool(on_dispatch=on_dispatch)
    victim = await pool.submit((os.getpid,), id="first")
    os.kill(victim, signal.SIGSTOP)
    await until(lambda: psutil.Process(victim).status() == psutil.STATUS_STOPPED)
    job = pool.submit((len, bytes(size)), id="second")
    if dies == "with the job unread":
        await until(lambda: states(pool) == ["busy"])
        kill(victim)
    assert await job == size
    assert started == ["first", "second"]
    assert [(each.reason, each.job) for each in exits] == [("crash", None)]


@pytest.mark.parametrize("replaced_first", [False, True])
async def test_a_job_outlives_a_worker_that_dies_during_its_transform(
    make_pool, exits, replaced_first
):
    payload = asyncio.Future()
    pool = make_pool(echo, transform=lambda _: payload)
    job = pool.submit(None)
    await until(lambda: states(pool) == ["busy"])
    kill(pids(pool)[0])
    await until(lambda: exits and (states(pool) == ["busy"] or not replaced_first))
    payload.set_result("read")
    assert await job == "read"


async def test_a_worker_killed_half_way_through_a_large_result_costs_only_that_job(
    make_pool, gate, monkeypatch
):
    received = []

    def recv_into(*arguments, real=socket.socket.recv_into):
        received.append(real(*arguments))
        return received[-1]

    monkeypatch.setattr(socket.socket, "recv_into", recv_into)
    pool = make_pool()
    doomed = pool.submit((jobs.in_turn, (gate,), (jobs.filled, 100_000_000)))
    following = pool.submit((jobs.filled, 1_000_000))
    victim = await reached(gate)
    gate.open()
    while sum(received) < 30_000_000:
        assert not doomed.done()
        await asyncio.sleep(0)
    kill(victim)
    with pytest.raises(WorkerCrashed):
        await doomed
    assert await following == b"x" * 1_000_000


async def test_a_result_that_was_sent_in_full_survives_its_worker(make_pool, gate):
    pool = make_pool()
    job = pool.submit((jobs.in_turn, (gate,), (jobs.count_to, 20), (echo, 1)), on_progress=max)
    worker = psutil.Process(await reached(gate))
    writes = worker.io_counters().write_count
    gate.open()
    block_until(lambda: worker.io_counters().write_count >= writes + 21)
    kill(worker.pid)
    block_until(lambda: is_dead(worker.pid))
    assert await job == 1


@pytest.mark.parametrize(
    ("order", "text"),
    [
        ((os._exit, 0), "exited with status 0"),
        ((jobs.kill_self, signal.SIGUSR1), "killed by SIGUSR1"),
        ((jobs.close_files_and_hang,), "killed"),
    ],
)
async def test_any_way_of_leaving_in_mid_job_is_a_crash(make_pool, exits, order, text):
    with pytest.raises(WorkerCrashed, match=text):
        await make_pool().submit(order)
    assert [each.reason for each in exits] == ["crash"]


async def test_a_death_is_seen_although_a_fork_keeps_the_socket_open(make_pool, gate):
    try:
        with pytest.raises(WorkerCrashed, match="status 7"):
            await make_pool().submit((jobs.leave_a_fork_behind, gate))
    finally:
        gate.open()


async def test_random_kills_are_each_counted_once_and_cost_at_most_one_job(make_pool, exits):
    pool, chance, lost = make_pool(min_workers=3, max_workers=3), random.Random(3), []
    finished = asyncio.Event()

    async def keep_working():
        while not finished.is_set():
            payload = chance.randbytes(chance.choice([10, 2_000_000]))
            job = pool.submit((echo, payload))
            try:
                assert await job == payload
            except WorkerDied:
                lost.append(job.id)

    async with asyncio.TaskGroup() as group:
        for _ in range(4):
            group.create_task(keep_working())
        for kills in range(1, 13):
            await until(lambda: "busy" in states(pool))
            kill(chance.choice(pids(pool)))
            await until(lambda: len(exits) == kills)  # noqa: B023
        finished.set()
    assert [each.reason for each in exits] == ["crash"] * 12
    assert lost == [each.job for each in exits if each.job]


async def test_a_job_that_runs_too_long_costs_its_worker(make_pool, gate, clock, exits):
    pool = make_pool(timeout_seconds=10)
    slow, waiting = pool.submit((gate,), id="slow"), pool.submit((echo, 1))
    await reached(gate)
    clock.step(9)
    assert not slow.done()
    clock.step(1)
    with pytest.raises(JobTimeout, match="10 s"):
        await slow
    assert await waiting == 1
    assert [(each.reason, each.job) for each in exits] == [("timeout", "slow")]


@pytest.mark.parametrize("reason", ["timeout", "cancel"])
async def test_a_worker_killed_over_a_job_that_it_never_began_names_it(
    make_pool, clock, exits, reason
):
    pool = make_pool(timeout_seconds=10)
    await pool.submit((echo, 1))
    (worker,) = map(psutil.Process, pids(pool))
    worker.suspend()
    block_until(lambda: worker.status() == psutil.STATUS_STOPPED)
    job = pool.submit((echo, 2), id="unread")
    await until(lambda: states(pool) == ["busy"])
    if reason == "cancel":
        job.cancel()
    clock.step(10)
    await until(lambda: exits)
    assert [(each.reason, each.job) for each in exits] == [(reason, "unread")]


async def test_a_late_answer_from_a_replaced_worker_is_ignored(make_pool, gate, clock):
    pool = make_pool(timeout_seconds=10)
    late = pool.submit((gate, "late"), id="a")
    worker = psutil.Process(await reached(gate))
    writes = worker.io_counters().write_count
    gate.open()
    block_until(lambda: worker.io_counters().write_count > writes)
    clock.step(10)
    assert await pool.submit((echo, "fresh"), id="a") == "fresh"
    assert isinstance(late.exception(), JobTimeout)


async def test_a_sigkill_is_blamed_on_memory_only_if_the_kernel_counted_one(
    make_pool, gate, exits, tmp_path
):
    counter = tmp_path / "vmstat"
    counter.write_text("oom_kill 5\n")
    pool = make_pool(max_workers=2)
    pool._crew.oom = OomWitness(proc=str(tmp_path))
    first = pool.submit((gate,))
    victim = await reached(gate)
    second = pool.submit((gate,))
    bystander = await reached(gate, 2)
    counter.write_text("oom_kill 6\n")
    kill(victim)
    with pytest.raises(WorkerOutOfMemory):
        await first
    kill(bystander)
    with pytest.raises(WorkerCrashed):
        await second
    assert [each.reason for each in exits] == ["crash", "crash"]


async def test_a_dozen_kills_of_booting_workers_fail_no_job(make_pool, gate, exits):
    pool = make_pool(initializer=gate)
    job = pool.submit((echo, 1))
    for kills in range(12):
        if kills == 0:
            await reached(gate)  # the rest die earlier, as the interpreter starts
        await until(lambda: len(exits) == kills and states(pool) == ["booting"])  # noqa: B023
        kill(pids(pool)[0])
    gate.open()
    assert await job == 1
    assert [(each.reason, each.job) for each in exits] == [("crash", None)] * 12


async def test_workers_that_are_killed_every_time_leave_no_caller_waiting(make_pool):
    with pytest.raises(WorkerBootError, match="SIGKILL"):
        await make_pool(initializer=jobs.kill_self).submit((echo, 1))


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"initializer": partial(jobs.throw, OSError, "no codec")}, "OSError: no codec"),
        ({"initializer": partial(os._exit, 4)}, "status 4"),
        ({"function": jobs.Unloadable()}, "will not load"),
    ],
)
async def test_workers_that_cannot_boot_give_one_clear_error(make_pool, caplog, options, text):
    pool = make_pool(max_workers=3, **options)
    for job in [pool.submit((echo, number)) for number in range(5)]:
        with pytest.raises(WorkerBootError, match=text):
            await job
    assert len(caplog.records) == 1


async def test_an_interpreter_that_cannot_be_run_is_a_boot_error(make_pool, monkeypatch):
    monkeypatch.setattr("sys.executable", "/nonexistent/python")
    with pytest.raises(WorkerBootError, match="/nonexistent/python"):
        await make_pool().submit((echo, 1))


async def test_a_boot_that_hangs_is_a_boot_error(make_pool, gate, clock):
    job = make_pool(initializer=gate, boot_seconds=30).submit((echo, 1))
    await reached(gate)
    clock.step(30)
    with pytest.raises(WorkerBootError, match="not ready after 30 s"):
        await job


async def test_failing_boots_back_off_and_recover(make_pool, clock, exits, tmp_path, caplog):
    (fault := tmp_path / "fault").touch()
    pool = make_pool(min_workers=1, initializer=partial(jobs.fail_while_exists, str(fault)))
    for failures, pause in enumerate([0.25, 0.5, 1], start=1):
        await until(lambda: len(exits) == failures)  # noqa: B023
        await turns()
        assert clock.delays() == [pause]
        if failures == 3:
            fault.unlink()
        clock.step(pause)
    assert await pool.submit((echo, 1)) == 1
    assert len(caplog.records) == 1


async def test_jobs_wait_for_a_good_worker_when_another_cannot_boot(make_pool, gate, exits):
    pool = make_pool(max_workers=2, initializer=partial(jobs.claim, f"{gate.path}.claimed"))
    batch = [pool.submit((gate, number)) for number in range(3)]
    await until(lambda: exits)
    gate.open()
    assert await asyncio.gather(*batch) == [0, 1, 2]


async def test_a_job_is_not_passed_on_for_ever_among_workers_that_die_unused(make_pool):
    with pytest.raises(WorkerCrashed):
        await make_pool(initializer=jobs.close_eventfds).submit((echo, 1))
