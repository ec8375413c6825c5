"""The pool's workers as a group: starts, recycles and retires them, and accounts for each exit."""

import asyncio
import signal
from collections.abc import Callable
from itertools import count

from photodrop.pool import process, wire
from photodrop.pool.backoff import KILLS_FORGIVEN, BootBackoff
from photodrop.pool.clock import Clock
from photodrop.pool.errors import WorkerCrashed, WorkerDied, WorkerOutOfMemory
from photodrop.pool.isolation import Isolation
from photodrop.pool.job import Work, call_hook, log
from photodrop.pool.limits import PoolLimits
from photodrop.pool.oom import OomWitness, limit_hint
from photodrop.pool.status import ExitReason, WorkerExit, WorkerState
from photodrop.pool.worker import Worker

# A process stuck in the kernel survives even SIGKILL for a while. Closing does not wait for it.
CLOSE_SECONDS = 1.0


class Crew:
    def __init__(
        self,
        setup: wire.Parts,
        limits: PoolLimits,
        isolation: Isolation | None,
        clock: Clock,
        *,
        on_change: Callable[[], None],
        on_stranded: Callable[[Work], None],
        on_unbootable: Callable[[str, BaseException | None], None],
        on_exit: Callable[[WorkerExit], object] | None,
    ) -> None:
        self.workers: dict[Worker, int] = {}  # with the count of OOM kills when each started
        self.oom = OomWitness()
        self._rested: list[Worker] = []  # the one used last is at the end; some may be stopping
        self._generations = count(1)
        self._setup = setup
        self._limits = limits
        self._isolation = isolation
        self._clock = clock
        self._backoff = BootBackoff(clock, on_change)
        self._closed = False
        self._all_gone = asyncio.Event()
        self._on_change = on_change
        self._on_stranded = on_stranded
        self._on_unbootable = on_unbootable
        self._on_exit = on_exit

    def take_idle(self) -> Worker | None:
        """The one used last: its caches are warm, and the others get to retire."""
        while self._rested:
            if (worker := self._rested.pop()).state is WorkerState.IDLE:
                return worker
        return None

    def costs(self) -> list[float]:
        return [worker.work.cost for worker in self.workers if worker.work]

    def in_state(self, state: WorkerState) -> list[Worker]:
        return [worker for worker in self.workers if worker.state is state]

    def has_free_place(self) -> bool:
        """An idle worker is no proof of one: it may be left over from a suspension."""
        return self._count(WorkerState.BUSY) < self._limits.max_workers

    def grow(self, demand: int) -> None:
        """Move towards a worker for each of `demand` jobs that could start now."""
        # A stopping worker counts until it is gone: it still holds its memory.
        counted = len(self.workers) - self._count(WorkerState.SUSPENDED)
        if self._closed or counted >= self._limits.max_workers:
            return
        booting = self._count(WorkerState.BOOTING)
        short = demand > booting + self._count(WorkerState.IDLE) or self._spare() < 0
        if short and self._backoff.allows_another(booting):
            generation = next(self._generations)
            kills = self.oom.kills()
            worker = Worker(
                generation,
                self._setup,
                self._limits,
                self._isolation,
                self._clock,
                self._rest,
                self._bury,
            )
            self.workers[worker] = kills
            self._on_change()  # one for each turn of the loop

    def dismiss(self) -> None:
        self._closed = True
        self._backoff.reset()
        for worker in self.workers:
            worker.stop(None)

    async def wait_gone(self) -> None:
        if self.workers:
            try:
                await asyncio.wait_for(self._all_gone.wait(), CLOSE_SECONDS)
            except TimeoutError:
                log.warning("killed workers have yet to exit: %s", [w.pid for w in self.workers])

    def _count(self, state: WorkerState) -> int:
        return len(self.in_state(state))

    def _spare(self) -> int:
        return len(self.workers) - self._count(WorkerState.STOPPING) - self._limits.min_workers

    def _rest(self, worker: Worker) -> None:
        limits = self._limits
        if not worker.booted:
            self._backoff.reset()
        if limits.recycle_after_jobs and worker.jobs_run >= limits.recycle_after_jobs:
            worker.stop(ExitReason.RECYCLE)
        elif (
            limits.recycle_above_bytes
            and worker.jobs_run  # or too low a mark would recycle workers before their first job
            and process.resident_bytes(worker.pid) > limits.recycle_above_bytes
        ):
            worker.stop(ExitReason.MEMORY)
        else:
            self._rested.append(worker)
            if self._spare() > 0:
                worker.timer.set(limits.idle_seconds, lambda: self._retire(worker))
        self._on_change()

    def _retire(self, worker: Worker) -> None:
        if self._spare() > 0:
            worker.stop(None)

    def _bury(self, worker: Worker) -> None:
        kills_at_start = self.workers.pop(worker)
        if worker in self._rested:
            self._rested.remove(worker)
        if self._closed and not self.workers:
            self._all_gone.set()
        killed = worker.reason is ExitReason.CRASH and worker.exitcode == -signal.SIGKILL
        death: WorkerDied
        if killed and self.oom.explains_kill(kills_at_start):
            death = WorkerOutOfMemory("the worker ran out of memory and was killed by the kernel")
        else:
            ending = process.describe_exit(worker.exitcode or 0)
            death = WorkerCrashed(f"the worker {ending}{'' if killed else limit_hint()}")

        if work := worker.work:
            work.worker = None
            work.strandings += 1
            if worker.taken or work.strandings > KILLS_FORGIVEN:
                work.fail(death)
            elif not work.job.done():
                self._on_stranded(work)
        elif not worker.booted and not self._closed:
            if worker.boot_failure:
                self._boot_failed(*worker.boot_failure)
            elif not (killed and self._backoff.forgives_kill()):
                self._boot_failed(str(death), None)

        if worker.reason and worker.exitcode is not None:
            # One that was killed over a job need not have begun it.
            is_its_doing = worker.taken or worker.reason is not ExitReason.CRASH
            job = work.job.id if work and is_its_doing else None
            call_hook(self._on_exit, WorkerExit(worker.reason, worker.pid, job, worker.exitcode))
        self._on_change()

    def _boot_failed(self, summary: str, cause: BaseException | None) -> None:
        message = f"workers cannot start: {summary}"
        if not self._backoff.failing:
            log.error(message, exc_info=cause)
        self._backoff.note_failure()
        # Jobs can wait for as long as some other worker has a chance of running them.
        if all(other.booted and other.state is WorkerState.STOPPING for other in self.workers):
            self._on_unbootable(message, cause)
