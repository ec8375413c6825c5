"""Keeps the pool's queue filled with the most urgent part of the backlog."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from photodrop.ingest import memory, outcomes
from photodrop.ingest.ahead import ReadAhead
from photodrop.ingest.board import Board
from photodrop.ingest.config import Config
from photodrop.ingest.events import (
    HALTING,
    HOLDING,
    BacklogRead,
    Event,
    Handle,
    JobEnded,
    JobStarted,
    PhotoChanged,
    Ready,
    Result,
    SlotsChanged,
    Trouble,
    TroubleChanged,
    ViewingChanged,
    WorkerEnded,
)
from photodrop.ingest.job import prepare_worker, run_job
from photodrop.ingest.lanes import race
from photodrop.ingest.ledger import Desk, Ledger
from photodrop.ingest.lender import Lender
from photodrop.ingest.orders import STAGES, Finding, Order, Outcome
from photodrop.ingest.reconcile import wake_due
from photodrop.ingest.trials import Trials, unwanted_for
from photodrop.ingest.viewing import Viewing
from photodrop.pool import (
    Displaced,
    Job,
    PoolClosed,
    QueueFull,
    WorkerBootError,
    WorkerDied,
    WorkerPool,
)
from photodrop.pool.borrowed import Slot
from photodrop.pool.resources import usable_cores
from photodrop.store.errors import OutputUnwritable
from photodrop.store.records import PAIRED, Photo, Priority, State

Urgency = tuple[float, ...]  # a priority, and a place within it
_EVERYTHING: Urgency = ()  # sorts before any other
_ALL_BUT_VIEWING: Urgency = (Priority.REQUESTED,)
_BACKFILL: Urgency = (Priority.BACKFILL,)
_MOST_THREADS = 8


@dataclass
class _Entry:
    handle: Handle
    urgency: Urgency
    job: Job[Outcome]
    since: float  # when it was queued, and later when it was dispatched
    stage: str = STAGES[0]


class Feeder:
    def __init__(
        self,
        config: Config,
        desk: Desk,
        board: Board,
        viewing: Viewing,
        trials: Trials,
        ahead: ReadAhead,
        lender: Lender | None,
        is_blind_at: Callable[[str], bool],
    ) -> None:
        self._config = config
        self._desk = desk
        self._board = board
        self._viewing = viewing
        self._trials = trials
        self._ahead = ahead
        self._threads_when_alone = min(usable_cores(), _MOST_THREADS)
        self._newly_viewed: set[str] = set()
        self._is_blind_at = is_blind_at
        self._now = asyncio.get_running_loop().time
        shares = memory.share_out(config.memory_budget, config.max_workers)
        self._grant = shares.usual_grant
        self._queued: dict[str, _Entry] = {}
        self._started: dict[str, _Entry] = {}  # until the ledger has ended the job
        # The most urgent handle left in the catalog, or None if the queue has them all. Nothing
        # from there on is queued, as it would overtake that handle.
        self._left_from: Urgency | None = _EVERYTHING
        self._is_draining = False
        self._is_quiet = False
        self._outcomes: asyncio.Queue[tuple[_Entry, Outcome]] = asyncio.Queue()
        self._has_new_due_time = asyncio.Event()
        self.pool: WorkerPool[str, Outcome] = WorkerPool(
            run_job,
            transform=self._make_order,
            initializer=partial(prepare_worker, shares.kept_by_worker * config.reuse_buffers),
            min_workers=config.min_workers,
            max_workers=config.max_workers,
            capacity=config.capacity,
            idle_seconds=config.idle_seconds,
            timeout_seconds=config.timeout_seconds,
            memory_budget=shares.for_jobs,
            borrow=partial(self._borrow, lender) if lender else None,
            on_dispatch=self._on_dispatch,
            on_worker_exit=lambda ended: board.emit(WorkerEnded(ended)),
        )

    async def run(self) -> None:
        self.mind_the_hours()
        async with self.pool:
            with self._board.subscribed(self._on_event):
                await race(self._refill(), self._record(), self._wake(), self._fetch_viewed())

    async def drain(self) -> None:
        """Wait for the running jobs, and start only those that a viewer is waiting for."""
        self._is_draining = True
        self._empty_queue(_ALL_BUT_VIEWING)
        await self._board.until(lambda: not self.is_busy)

    def mind_the_hours(self) -> None:
        """Call it now and then. Outside its hours, backfill is left in the catalog."""
        hours = self._config.backfill_hours
        is_quiet = hours is not None and not hours.is_open()
        if is_quiet != self._is_quiet:
            self._is_quiet = is_quiet
            for entry in [*self._queued.values()]:
                self._offer(entry.handle)
            self._board.emit()
        if not is_quiet or not self._board.counts[State.PENDING]:
            self._board.report(Trouble.QUIET_HOURS, None)

    def depths(self) -> Counter[Priority]:
        return Counter(Priority(int(entry.urgency[0])) for entry in self._queued.values())

    def stages(self) -> dict[Hashable, str]:
        return {path: entry.stage for path, entry in self._started.items()}

    @property
    def is_busy(self) -> bool:
        return bool(self._queued or self._started) or self._wants_refill()

    @property
    def _is_stopped(self) -> bool:
        return self._is_draining or self._board.is_halted

    def _on_event(self, event: Event) -> None:
        match event:
            case Ready(handle):
                self._offer(handle)
            case BacklogRead(handles, has_more) if not self._is_stopped:
                self._left_from = None
                for handle in handles:
                    self._offer(handle)
                if has_more:
                    self._leave(_own_urgency(handles[-1].photo))
            case ViewingChanged(raised, dropped):
                for path in filter(self._queued.__contains__, dropped):
                    self._offer(self._queued[path].handle)
                self._newly_viewed.difference_update(dropped)
                self._newly_viewed.update(raised)
            case PhotoChanged(_, after) if after and (
                after.absence or after.state is State.CANCELLED
            ):
                if self._withdraw(after.path):
                    self._board.emit(JobEnded(after.path, Result.CANCELLED))
            case PhotoChanged(_, after) if after and after.reason == PAIRED and after.due is None:
                self._withdraw(after.path)
            case PhotoChanged(_, after) if after and after.due is not None:
                self._has_new_due_time.set()
            case SlotsChanged():
                self.pool.try_borrowing()
            case JobEnded(path):
                self._started.pop(path, None)
            case TroubleChanged(trouble, str()) if trouble in HALTING:
                self._empty_queue(_EVERYTHING)
                if trouble not in HOLDING:  # the running jobs could not end well
                    for path in [*self._started]:
                        self._withdraw(path)

    def _empty_queue(self, start: Urgency) -> None:
        self._leave(start)
        for path in [path for path, entry in self._queued.items() if entry.urgency >= start]:
            self._withdraw(path)

    def _offer(self, handle: Handle) -> None:
        path = handle.photo.path
        if path in self._started:  # the ledger offers it again when that job ends
            return
        entry, place = self._queued.get(path), self._viewing.places.get(path)
        urgency = _own_urgency(handle.photo) if place is None else (Priority.VIEWING, place)
        if self._is_quiet and urgency >= _BACKFILL:
            self._withdraw(path)
            self._leave(_BACKFILL)
            self._hold_backfill()
            return
        if entry and (entry.handle, entry.urgency) == (handle, urgency) and not entry.job.done():
            return
        self._withdraw(path)
        if self._left_from is not None and urgency >= self._left_from:
            return
        try:
            job = self.pool.submit(
                path,
                id=path,
                priority=urgency,
                cost=self._cost(handle),
                on_progress=partial(self._on_progress, path)
                if self._config.follows_stages
                else None,
            )
        except QueueFull:
            self._leave(urgency)
        else:
            self._trials.begin(unwanted_for(path, self._config.plan))  # while a worker boots
            self._queued[path] = _Entry(handle, urgency, job, entry.since if entry else self._now())
            job.add_done_callback(partial(self._on_job_done, self._queued[path]))

    def _hold_backfill(self) -> None:
        hours = f"{self._config.backfill_hours} (the setting queue.backfill_hours)"
        reason = f"backfill waits for its hours, {hours}; new and viewed photos do not"
        self._board.report(Trouble.QUIET_HOURS, reason)

    def _leave(self, urgency: Urgency) -> None:
        if self._left_from is None or urgency < self._left_from:
            self._left_from = urgency

    def _withdraw(self, path: str) -> bool:
        """Cancel a path's job, unless its outcome is already on the way to the ledger."""
        if entry := self._queued.pop(path, None):
            return entry.job.cancel()
        if path in self._started and self._started[path].job.cancel():
            del self._started[path]
            return True
        return False

    def _cost(self, handle: Handle) -> int:
        return max(self._grant, handle.photo.cost)

    def _borrow(self, lender: Lender, paths: Iterator[str]) -> tuple[str, Slot] | None:
        entries = (self._queued[path] for path in paths)
        return lender.lend((each.handle.photo, each.urgency < _ALL_BUT_VIEWING) for each in entries)

    def _on_dispatch(self, path: Hashable) -> None:
        entry = self._started[str(path)] = self._queued.pop(str(path))
        priority, queued, entry.since = Priority(int(entry.urgency[0])), entry.since, self._now()
        self._board.emit(JobStarted(str(path), priority, entry.since - queued))
        if self._config.read_ahead:
            next_up = heapq.nsmallest(
                self._config.max_workers, self._queued.values(), key=attrgetter("urgency")
            )
            self._ahead.expect([each.handle.photo for each in next_up])

    def _on_progress(self, path: str, stage: int, _: int) -> None:
        if path in self._started:
            self._started[path].stage = STAGES[stage]

    async def _make_order(self, path: str) -> Order:
        handle = self._started[path].handle
        # Renditions wait in memory for their turn, so a slow output has to slow the workers.
        if self._outcomes.qsize() >= self._config.max_workers:
            await self._outcomes.join()
        photo, plan = handle.photo, self._config.plan
        without = await self._trials.to_avoid(unwanted_for(path, plan))
        is_alone = self._board.counts[State.PENDING] <= 1
        is_quiet = self._now() >= photo.since + self._config.settle_seconds
        root, rest = self._config.roots.split(path)
        return Order(
            root=str(self._config.roots.by_name[root]),
            path=rest,
            plan=replace(plan, without=without),
            max_file_size=self._config.max_file_size,
            granted_bytes=self._cost(handle),
            threads=self._threads_when_alone if is_alone else 1,
            trust_lease=not self._is_blind_at(path),
            quiet_as=photo.signature if is_quiet else None,
            known_digest=photo.digest,
            stale=handle.stale,
            hash_only=bool(photo.maybe_moved),
        )

    def _on_job_done(self, entry: _Entry, _: object) -> None:
        photo = entry.handle.photo
        try:
            outcome = entry.job.result()
        except (asyncio.CancelledError, PoolClosed):
            return
        except (Displaced, WorkerBootError) as error:
            for entries in (self._queued, self._started):
                if entries.get(photo.path) is entry:
                    del entries[photo.path]
            self._leave(entry.urgency)
            if isinstance(error, WorkerBootError):
                self._board.report(Trouble.NO_WORKERS, str(error))
            return
        except WorkerDied as error:
            outcome = Outcome(Finding.WORKER_LOST, photo.signature, str(error))
        except Exception as error:
            reason = f"photodrop met an unexpected fault: {type(error).__name__}: {error}"
            outcome = Outcome(Finding.BAD, photo.signature, reason)
        self._outcomes.put_nowait((entry, outcome))

    def _wants_refill(self) -> bool:
        has_room = len(self._queued) <= self._config.capacity // 2
        if self._left_from is None or (self._is_quiet and self._left_from >= _BACKFILL):
            return False
        return has_room and not self._is_stopped

    async def _refill(self) -> None:
        while True:
            await self._board.until(self._wants_refill)
            limit = self._config.capacity + len(self._started)
            await self._desk.run(_read_backlog, [*self._viewing.places], limit)

    async def _fetch_viewed(self) -> None:
        while True:
            await self._board.until(lambda: self._newly_viewed)
            paths = sorted(self._newly_viewed, key=self._viewing.places.__getitem__)
            self._newly_viewed.clear()
            await self._desk.run(_offer_again, paths)

    async def _record(self) -> None:
        while True:
            await self._record_one(*await self._outcomes.get())
            self._outcomes.task_done()

    async def _record_one(self, entry: _Entry, outcome: Outcome) -> None:
        try:
            await self._desk.run(outcomes.record, entry.handle, outcome, entry.since)
        except OutputUnwritable:  # work is now paused, and the photo still pending
            self._board.emit(JobEnded(entry.handle.photo.path, Result.DEFERRED))
        else:
            self._board.emit()  # there may be something new to sync

    async def _wake(self) -> None:
        while True:
            self._has_new_due_time.clear()
            due = await self._desk.run(wake_due)
            with suppress(TimeoutError):
                async with asyncio.timeout_at(due):
                    await self._has_new_due_time.wait()


def _own_urgency(photo: Photo) -> Urgency:
    """A possible move is only hashed, and deletions wait for it, so it is never held back."""
    return min(photo.priority, Priority.LIVE) if photo.maybe_moved else photo.priority, photo.rank


def _offer_again(ledger: Ledger, paths: list[str]) -> None:
    for path in paths:
        ledger.offer(ledger.catalog.photo(path))


def _read_backlog(ledger: Ledger, viewed: list[str], limit: int) -> None:
    in_view = [photo for photo in map(ledger.catalog.photo, viewed) if photo and photo.is_ready]
    others = ledger.catalog.most_urgent(limit)
    handles = [ledger.handle(photo) for photo in in_view + others]
    ledger.emit(BacklogRead(handles, has_more=len(others) == limit))
