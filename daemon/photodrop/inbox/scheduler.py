"""Decides when each task of filing is due, and hands it to filing's thread."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from functools import partial

from pqdict import pqdict

from photodrop.engine import FilingContext, Trigger, first_finished
from photodrop.inbox.batch import TaskBatch
from photodrop.inbox.errors import LibraryUnusable
from photodrop.inbox.filer import Filer
from photodrop.inbox.mover import PendingRemoval
from photodrop.inbox.tasks import (
    FileShot,
    SaveHistory,
    SettleHistory,
    Task,
    Waits,
)
from photodrop.model.companion_names import shot_of
from photodrop.model.events import AwaitingQuiet, Event, PhotoChanged, ScanEnded, TroubleChanged
from photodrop.model.health import Scope, Stops, Trouble, stopped_by
from photodrop.model.photo import Photo, State

_FIRST = -math.inf
_MOST_SHOTS = 64  # in a batch, whose last shot leaves the other threads with nothing to do


class FilingScheduler:
    def __init__(self, context: FilingContext, filer: Filer) -> None:
        self._context = context
        self._monitor = context.monitor
        self._now = asyncio.get_running_loop().time
        self._filer = filer
        self._due_times: pqdict[Task, float] = pqdict()  # when each task is due
        self._removals: deque[tuple[float, PendingRemoval]] = deque()  # no trouble delays these
        self._batch: TaskBatch[Task] = TaskBatch([])  # the latest
        self._wake = Trigger()
        self._needs_review = False
        self._retry_at = _FIRST  # while the library is unusable
        self._may_overlap = True  # false from a fault of the library until nothing more is due
        self._announced_until = _FIRST

    async def run(self) -> None:
        try:
            await self._run()
        finally:
            self._batch.stop()
            self._context.thread.submit(self._filer.put_back, [each for _, each in self._removals])

    async def _run(self) -> None:
        self._context.idle.clear()
        with self._monitor.subscribed(self._on_event):
            await self._review()
            # Until the library has been scanned, its photos could be filed a second time.
            await first_finished(self._context.surveyed.wait(), self._idle_while_halted())
            self._context.idle.clear()
            while True:
                while (due := self._next_due()) > self._now():
                    self._announce(due)
                    self._may_overlap = self._retry_at == _FIRST
                    if due == math.inf:
                        self._context.idle.set()
                    await self._wake.wait(until=due)
                await self._work()

    async def _idle_while_halted(self) -> None:
        """The scan may be waiting for a hash that is not coming, and `once` still has to end."""
        while True:
            if Stops.NEW_JOBS in self._monitor.stops:
                self._context.idle.set()
            await self._wake.wait()

    def _next_due(self) -> float:
        if self._needs_review:
            return _FIRST
        removal = self._removals[0][0] if self._removals else math.inf
        # The library's own troubles are left out, as only another try shows that they have passed.
        places = "", self._context.root.prefix
        others = (
            t for t, at in self._monitor.by_source if at in places and t.scope is not Scope.LIBRARY
        )
        if not self._due_times or Stops.FILING in stopped_by(others):
            return removal
        return min(removal, max(self._due_times.topvalue(), self._retry_at))

    async def _work(self) -> None:
        if self._needs_review:
            await self._review()
        elif self._removals and self._removals[0][0] <= self._now():
            await self._on_thread(partial(self._filer.do, self._removals.popleft()[1]))
        else:
            await self._do(self._take_due())

    async def _review(self) -> None:
        """At the start, and after each full scan: what was held may now be free to go."""
        self._needs_review = False
        await self._on_thread(self._filer.review)
        self._due_times[SettleHistory()] = _FIRST

    def _take_due(self) -> dict[Task, float]:
        """The next task or, where the filer can do several at once, the shots that are next."""
        task, due = self._due_times.popitem()
        taken, now = {task: due}, self._now()
        if isinstance(task, FileShot) and self._filer.shots_at_once > 1 and self._may_overlap:
            while self._due_times and len(taken) < _MOST_SHOTS:
                task, due = self._due_times.topitem()
                if due > now or not isinstance(task, FileShot):
                    break
                taken[task] = self._due_times.pop(task)
        return taken

    async def _do(self, due_times: dict[Task, float]) -> None:
        batch = self._batch = TaskBatch(due_times)
        started = self._now()

        def work(waits: Waits) -> None:
            batch.run(lambda task: self._filer.do(task, waits), self._filer.shots_at_once)

        try:
            await self._on_thread(work)
        except LibraryUnusable as fault:
            # One copy can fill a quota for a moment, so only a task that was alone shows a fault.
            self._may_overlap = False
            if len(due_times) == 1:
                self._report(fault)
                # A quota shows only after much of a copy, which must not keep the disks busy.
                pause = max(self._context.config.heartbeat_seconds, 10 * (self._now() - started))
                self._retry_at = self._now() + pause if self._context.is_watching else math.inf
        else:
            was_tried = self._retry_at > _FIRST or SettleHistory() in due_times
            if was_tried and not batch.undone:
                self._retry_at = _FIRST
                self._may_overlap = True
                self._report(None)
        self._due_times.update({task: due_times[task] for task in batch.undone})

    async def _on_thread(self, work: Callable[[Waits], None]) -> None:
        waits = Waits()
        try:
            await self._context.thread.run(work, waits)
        finally:
            self._schedule(waits.copy())  # if this was cancelled, the work goes on

    def _on_event(self, event: Event) -> None:
        root, roots = self._context.root, self._context.config.roots
        match event:
            case PhotoChanged(before, after) if (
                after and root.is_inbox and roots.is_in(root, after.path)
            ):
                is_only_held = before and before._replace(held=after.held) == after
                if is_only_held or after.shown_state in (State.PENDING, State.IMPORTED):
                    return
                self._schedule({FileShot(shot_of(after.path)): 0})
            case PhotoChanged(before, after) if _is_accepted(before, after) and not root.is_inbox:
                self._schedule({SaveHistory(): 0})
            case ScanEnded(is_thorough=True) if self._context.surveyed.is_set():
                self._needs_review = True
            case TroubleChanged():
                self._batch.stop()  # it may be a trouble that stops filing
            case _:
                return
        self._context.idle.clear()
        self._wake.set()

    def _schedule(self, waits: Waits) -> None:
        for task, seconds in waits.items():
            due = self._now() + seconds
            if isinstance(task, PendingRemoval):
                self._removals.append((due, task))
            else:
                self._due_times[task] = min(due, self._due_times.get(task, due))

    def _report(self, fault: LibraryUnusable | None) -> None:
        for trouble in (each for each in Trouble if each.scope is Scope.LIBRARY):
            reason = str(fault) if fault and fault.trouble is trouble else None
            self._monitor.report(trouble, reason, self._context.root.prefix)

    def _announce(self, due: float) -> None:
        """Only `once` has someone waiting for it to end."""
        is_new = self._announced_until + 1 < due < math.inf and self._now() > self._announced_until
        if is_new and not self._context.is_watching:
            self._announced_until = due
            self._monitor.emit(AwaitingQuiet(due - self._now()))


def _is_accepted(before: Photo | None, after: Photo | None) -> bool:
    return bool(before and after and before.is_damaged and not after.is_damaged)
