"""A real pool against a model, under any sequence of submit, reprioritize, cancel and crash."""

import asyncio
import tempfile
from collections import Counter
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from photodrop.pool import Displaced, PoolClosed, QueueFull, WorkerCrashed, WorkerPool
from tests.pool import jobs
from tests.pool.helpers import SteppedClock, kill, reached, states, turns, until

CAPACITY, WORKERS = 4, 2
priorities = st.integers(0, 3)
picks = st.integers(0, 11)


@seed(3)
class PoolAgainstModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner, self.folder = asyncio.Runner(), tempfile.TemporaryDirectory()
        self.clock, self.numbers = SteppedClock(), count()
        # The model. Jobs are numbered in order of arrival.
        self.waiting, self.running = {}, []
        self.expected_starts, self.expected_ends, self.expected_exits = [], {}, []
        # What the pool did.
        self.jobs, self.starts, self.ends, self.exits = {}, [], Counter(), []
        self.pool = self.runner.run(self.open_pool())

    async def open_pool(self):
        return WorkerPool(
            jobs.call,
            min_workers=WORKERS,
            max_workers=WORKERS,
            capacity=CAPACITY,
            grace_seconds=0,
            clock=self.clock,
            on_dispatch=self.starts.append,
            on_worker_exit=lambda ended: self.exits.append((ended.reason, ended.job)),
        )

    def gate(self, number):
        return jobs.Gate(f"{self.folder.name}/{number}")

    def by_urgency(self):
        return sorted(self.waiting, key=lambda number: (self.waiting[number], number))

    def pick(self, numbers, pick):
        return sorted(numbers)[pick % len(numbers)]

    def end_running(self, pick, outcome):
        self.running.remove(number := self.pick(self.running, pick))
        self.expected_ends[number] = outcome
        return number

    @rule(burst=st.lists(priorities, min_size=1, max_size=4))
    def submit(self, burst):
        self.runner.run(self.submit_in_one_turn(burst))

    async def submit_in_one_turn(self, burst):
        for priority in burst:
            number = next(self.numbers)
            order = (self.gate(number), number)
            if len(self.waiting) == CAPACITY:
                last = self.by_urgency()[-1]
                if priority >= self.waiting[last]:
                    with pytest.raises(QueueFull):
                        self.pool.submit(order, id=number, priority=priority)
                    continue
                del self.waiting[last]
                self.expected_ends[last] = Displaced
            self.waiting[number] = priority
            self.jobs[number] = self.pool.submit(order, id=number, priority=priority)
            self.jobs[number].add_done_callback(lambda job: self.ends.update([job.id]))
            assert self.pool.load().queued == len(self.waiting) <= CAPACITY

    @precondition(lambda self: self.jobs)
    @rule(pick=picks, priority=priorities)
    def reprioritize(self, pick, priority):
        number = self.pick(self.waiting or self.jobs, pick)
        assert self.pool.reprioritize(number, priority) == (number in self.waiting)
        if number in self.waiting:
            self.waiting[number] = priority

    @precondition(lambda self: self.jobs)
    @rule(pick=picks)
    def cancel(self, pick):
        number = self.pick(sorted(self.jobs)[-8:], pick)
        assert self.pool.cancel(number) == (number not in self.expected_ends)
        self.expected_ends.setdefault(number, "cancelled")
        self.waiting.pop(number, None)
        if number in self.running:
            self.running.remove(number)
            self.expected_exits.append(("cancel", number))
            self.clock.step(0)

    @precondition(lambda self: self.running)
    @rule(pick=picks)
    def finish(self, pick):
        self.gate(self.end_running(pick, "its result")).open()

    @precondition(lambda self: self.running)
    @rule(pick=picks)
    def crash(self, pick):
        number = self.end_running(pick, WorkerCrashed)
        self.expected_exits.append(("crash", number))
        kill(self.gate(number).visitors()[0])

    @invariant()
    def the_pool_agrees_with_the_model(self):
        while self.waiting and len(self.running) < WORKERS:
            del self.waiting[number := self.by_urgency()[0]]
            self.running.append(number)
            self.expected_starts.append(number)
        self.runner.run(self.settle())
        assert self.starts == self.expected_starts
        assert self.exits == self.expected_exits
        assert self.pool.load().queued == len(self.waiting)
        assert len(states(self.pool)) <= WORKERS
        self.check_ends()

    async def settle(self):
        await until(
            lambda: (
                len(self.starts) >= len(self.expected_starts)
                and len(self.exits) >= len(self.expected_exits)
                and len(self.ends) >= len(self.expected_ends)
            )
        )
        for number in self.starts:
            await reached(self.gate(number))
        await turns()

    def check_ends(self):
        assert self.ends == dict.fromkeys(self.expected_ends, 1)
        assert {number: outcome(self.jobs[number]) for number in self.ends} == self.expected_ends
        assert all(len(self.gate(number).visitors()) == 1 for number in self.starts)

    def teardown(self):
        with self.runner, self.folder:
            self.runner.run(self.pool.close())
            self.runner.run(turns())
            self.expected_ends |= dict.fromkeys([*self.waiting, *self.running], PoolClosed)
            self.check_ends()
            assert self.ends.keys() == self.jobs.keys()


def outcome(job):
    if job.cancelled():
        return "cancelled"
    if job.exception():
        return type(job.exception())
    return "its result" if job.result() == job.id else "another job's result"


TestTheBoundAndOrderHoldAndEveryJobEndsOnce = PoolAgainstModel.TestCase
TestTheBoundAndOrderHoldAndEveryJobEndsOnce.settings = settings(
    max_examples=12,
    stateful_step_count=30,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # shrinking would start thousands of processes
    suppress_health_check=list(HealthCheck),
)
