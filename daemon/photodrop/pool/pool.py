"""The pool's interface, and the choice of which job goes to a worker next."""

import asyncio
import inspect
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from itertools import count, filterfalse
from typing import Any, Generic, Self, TypedDict, TypeVar, Unpack, overload

from photodrop.pool import script, wire
from photodrop.pool.borrowed import Borrow, run_in
from photodrop.pool.clock import Clock
from photodrop.pool.crew import Crew
from photodrop.pool.errors import Displaced, PoolClosed, WorkerBootError
from photodrop.pool.isolation import Assignment, Isolation
from photodrop.pool.job import Job, Work, call_hook
from photodrop.pool.limits import PoolLimits
from photodrop.pool.queue import BoundedQueue
from photodrop.pool.resources import usable_cores
from photodrop.pool.status import Load, WorkerExit, WorkerLoad, WorkerState
from photodrop.pool.suspension import resume_long_jobs, suspend_for
from photodrop.pool.wire import MessageKind
from photodrop.pool.worker import Worker

# ruff: noqa: A002  (a job's `id` is called just that)

Handle = TypeVar("Handle")
Payload = TypeVar("Payload")
Result = TypeVar("Result")


class _Options(TypedDict, total=False):
    initializer: Callable[[], object] | None
    min_workers: int
    max_workers: int | None
    capacity: int
    idle_seconds: float | None
    timeout_seconds: float | None
    grace_seconds: float
    boot_seconds: float | None
    memory_budget: float | None
    recycle_after_jobs: int | None
    recycle_above_bytes: int | None
    borrow: Borrow | None
    on_dispatch: Callable[[Any], object] | None
    on_worker_exit: Callable[[WorkerExit], object] | None
    clock: Clock | None
    isolation: Isolation | None


def _require_sync(**callables: object) -> None:
    """Nothing would await these, so an async one would never run."""
    for name, each in callables.items():
        if inspect.iscoroutinefunction(each):
            raise TypeError(f"{name} must be a plain function: only transform can be async")


class WorkerPool(Generic[Handle, Result]):
    """Runs `function` on each submitted handle, or on its `transform`, in worker processes.

    Create and use it inside one running event loop. docs/pool.md describes every option.
    """

    @overload
    def __init__(
        self,
        function: Callable[[Handle], Result],
        *,
        transform: None = None,
        **options: Unpack[_Options],
    ) -> None: ...

    @overload
    def __init__(
        self,
        function: Callable[[Payload], Result],
        *,
        transform: Callable[[Handle], Awaitable[Payload]],
        **options: Unpack[_Options],
    ) -> None: ...

    @overload
    def __init__(
        self,
        function: Callable[[Payload], Result],
        *,
        transform: Callable[[Handle], Payload],
        **options: Unpack[_Options],
    ) -> None: ...

    def __init__(
        self,
        function: Callable[..., Result],
        *,
        transform: Callable[[Handle], Any] | None = None,
        initializer: Callable[[], object] | None = None,
        min_workers: int = 0,
        max_workers: int | None = None,
        capacity: int = 1000,
        idle_seconds: float | None = 60,
        timeout_seconds: float | None = None,
        grace_seconds: float = 0.25,
        boot_seconds: float | None = 60,
        memory_budget: float | None = None,
        recycle_after_jobs: int | None = None,
        recycle_above_bytes: int | None = None,
        borrow: Borrow | None = None,
        on_dispatch: Callable[[Any], object] | None = None,
        on_worker_exit: Callable[[WorkerExit], object] | None = None,
        clock: Clock | None = None,
        isolation: Isolation | None = None,
    ) -> None:
        if script.loading:
            raise RuntimeError('start the pool under `if __name__ == "__main__":`')
        _require_sync(
            function=function,
            initializer=initializer,
            borrow=borrow,
            on_dispatch=on_dispatch,
            on_worker_exit=on_worker_exit,
        )
        limits = PoolLimits(
            min_workers=min_workers,
            max_workers=max(usable_cores(), min_workers) if max_workers is None else max_workers,
            capacity=capacity,
            idle_seconds=idle_seconds,
            timeout_seconds=timeout_seconds,
            grace_seconds=grace_seconds,
            boot_seconds=boot_seconds,
            memory_budget=memory_budget,
            recycle_after_jobs=recycle_after_jobs,
            recycle_above_bytes=recycle_above_bytes,
        )
        self._loop = asyncio.get_running_loop()
        self._transform = transform
        self._budget = memory_budget
        self._most_suspended = limits.max_workers + 2
        self._borrow = borrow
        self._is_isolated = isolation is not None
        self._on_dispatch = on_dispatch
        self._live: dict[Hashable, Work] = {}  # exactly the jobs whose futures are not done
        self._queue = BoundedQueue[Work](capacity)
        self._stranded: list[Work] = []  # dispatched to a worker that died before it began
        self._room_waiters: deque[asyncio.Future[None]] = deque()
        self._unused_ids = filterfalse(self._live.__contains__, map("job-{}".format, count(1)))
        self._schedule_due = False
        self._closed = False
        self._crew = Crew(
            wire.encode(MessageKind.SETUP, (sys.argv, script.origin(), isolation is not None))
            + wire.encode(MessageKind.SETUP, (function, initializer)),
            limits,
            isolation,
            clock or self._loop,
            on_change=self._schedule_soon,
            on_stranded=self._stranded.append,
            on_unbootable=self._fail_for_want_of_workers,
            on_exit=on_worker_exit,
        )
        self._schedule_soon()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def submit(
        self,
        handle: Handle,
        *,
        id: Hashable | None = None,
        priority: Any = 0,
        cost: float = 0,
        is_long: bool = False,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> Job[Result]:
        """Queue a job; the lowest priority goes first. Nothing starts until the loop's next turn.

        A full queue gives up its least urgent job for a more urgent one, or raises QueueFull.
        """
        self._require_open()
        if id is None:
            id = next(self._unused_ids)  # noqa: A001
        elif id in self._live:
            raise ValueError(f"job {id!r} has been submitted already, and has not ended")
        if not cost >= 0:
            raise ValueError(f"cost must be zero or more, not {cost}")
        if on_progress:
            _require_sync(on_progress=on_progress)
        job: Job[Result] = Job(id, self._forget)
        work = Work(job, handle, cost, on_progress, priority, is_long)
        displaced = self._queue.add(work, priority)
        self._live[id] = work
        if displaced:
            displaced.fail(Displaced(f"displaced from a full queue by job {id!r}"))
        self._schedule_soon()
        return job

    async def wait_for_room(self) -> None:
        """Return when a `submit` made at once, with no `await` between, will find room."""
        join_line = self._room_waiters.append
        while not self._closed and not self._queue.room:
            join_line(turn := self._loop.create_future())
            join_line = self._room_waiters.appendleft  # if beaten to the room, stay first
            try:
                await turn
            finally:
                self._schedule_soon()  # room that this caller leaves goes to the next
        self._require_open()

    def reprioritize(self, id: Hashable, priority: Any) -> bool:
        """Move a queued job, or a long one wherever it is. False for any other."""
        self._schedule_soon()
        work = self._live.get(id)
        if work is None or not (self._queue.reprioritize(work, priority) or work.is_long):
            return False
        work.priority = priority
        return True

    def cancel(self, id: Hashable) -> bool:
        """Cancel a job, wherever it is. False if it has ended already."""
        return id in self._live and self._live[id].job.cancel()

    def try_borrowing(self) -> None:
        """Ask `borrow` again, as it may now have a slot to give."""
        self._schedule_soon()

    def load(self) -> Load:
        workers = (
            WorkerLoad(each.pid, each.state, each.work and each.work.job.id, each.generation)
            for each in self._crew.workers
            if each.pid
        )
        return Load(len(self._queue), tuple(workers))

    async def close(self) -> None:
        """Fail every unfinished job with PoolClosed, and end the workers. Safe to call again."""
        self._closed = True
        self._crew.dismiss()
        for work in list(self._live.values()):
            work.fail(PoolClosed("the pool was closed before the job ended"))
            work.job.exception()  # the caller asked for this, so asyncio need not log it
        self._offer_room(len(self._room_waiters))
        await self._crew.wait_gone()

    def _require_open(self) -> None:
        if self._closed:
            raise PoolClosed("the pool is closed")

    def _schedule_soon(self) -> None:
        """Every change ends here, so hooks never run inside the caller's own call to the pool."""
        if not self._schedule_due and not self._closed:
            self._schedule_due = True
            self._loop.call_soon(self._schedule)

    def _schedule(self) -> None:
        self._schedule_due = False
        resume_long_jobs(self._crew, self._first_waiting())
        # Bounded, since a failing transform frees its worker at once, and a whole queue may fail.
        for _ in range(len(self._crew.workers)):
            if not self._can_start() or not (worker := self._crew.take_idle()):
                break
            self._dispatch(worker)
            resume_long_jobs(self._crew, self._first_waiting())
        while self._borrow and (loan := self._borrow(w.job.id for w in self._queue.in_order())):
            self._queue.discard(work := self._live[loan[0]])
            call_hook(self._on_dispatch, work.job.id)
            run_in(loan[1], work, self._transform, self._schedule_soon)
        is_blocked = (waiting := self._first_waiting()) and not self._can_start()
        if waiting and is_blocked and suspend_for(self._crew, waiting, self._most_suspended):
            self._schedule_soon()
        self._crew.grow(self._startable())
        if self._room_waiters:
            self._offer_room(self._queue.room)

    def _first_waiting(self) -> Work | None:
        if self._stranded:
            return self._stranded[0]
        return self._queue.first() if self._queue else None

    def _can_start(self) -> bool:
        return self._startable() > 0 and self._crew.has_free_place()

    def _startable(self) -> int:
        """How many waiting jobs the budget has room for, judging them all by the first.

        Nothing overtakes a first job that does not fit. That is what keeps it from starving.
        """
        waiting = len(self._stranded) + len(self._queue)
        if self._budget is None or not (first := self._first_waiting()):
            return waiting
        cost, held = first.cost, self._crew.costs()
        room = self._budget - sum(held)
        if cost > room:  # a suspended job keeps its memory, but waiting for it would never end
            return 0 if len(held) > len(self._crew.in_state(WorkerState.SUSPENDED)) else 1
        return int(min(waiting, room // cost)) if cost else waiting

    def _dispatch(self, worker: Worker) -> None:
        if self._stranded:
            worker.reserve(work := self._stranded.pop(0))
            worker.send(work)  # unless its transform is still running
            return
        self._queue.discard(work := self._queue.first())
        worker.reserve(work)
        call_hook(self._on_dispatch, work.job.id)
        if work.job.done():
            return
        if self._transform is None:
            self._deliver(work, work.handle)
            return
        try:
            payload = self._transform(work.handle)
            if inspect.isawaitable(payload):
                work.task = asyncio.ensure_future(payload)
                work.task.add_done_callback(partial(self._transformed, work))
                if work.job.done():
                    work.task.cancel()
            else:
                self._deliver(work, payload)
        except (Exception, asyncio.CancelledError) as error:
            work.fail(error)

    def _transformed(self, work: Work, task: asyncio.Future[Any]) -> None:
        work.task = None
        if task.cancelled():
            work.job.cancel()
        elif error := task.exception():
            work.fail(error)
        else:
            self._deliver(work, task.result())

    def _deliver(self, work: Work, payload: object) -> None:
        if work.job.done():
            return
        try:
            if self._is_isolated:
                if not isinstance(payload, Assignment):
                    raise TypeError("an isolated pool takes each job as an Assignment")
                work.assignment, payload = payload, payload.payload
            is_watched = work.on_progress or work.is_long
            kind = MessageKind.WATCHED_JOB if is_watched else MessageKind.JOB
            work.payload = wire.encode(kind, payload)
        except Exception as error:
            work.fail(error)
        else:
            if work.worker:  # or it is stranded
                work.worker.send(work)
            if work.is_long:  # only now can it be suspended
                self._schedule_soon()

    def _forget(self, id: Hashable) -> None:
        """A job's future has just ended, for whatever reason: withdraw it from wherever it is."""
        work = self._live.pop(id)
        self._queue.discard(work)
        if work in self._stranded:
            self._stranded.remove(work)
        if work.task:
            work.task.cancel()
        if work.worker:
            work.worker.abandon()
        self._schedule_soon()

    def _offer_room(self, places: int) -> None:
        while places and self._room_waiters:
            if not (turn := self._room_waiters.popleft()).done():
                turn.set_result(None)
                places -= 1

    def _fail_for_want_of_workers(self, message: str, cause: BaseException | None) -> None:
        for work in list(self._live.values()):
            error = WorkerBootError(message)
            error.__cause__ = cause
            work.fail(error)
