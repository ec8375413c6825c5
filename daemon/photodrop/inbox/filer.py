"""Decides when each task of filing is due, and hands it to the clerk's thread."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pqdict import pqdict

from photodrop.inbox import books, shots
from photodrop.inbox.clerk import Clerk, Settle, Shot, Task, Waits
from photodrop.inbox.errors import LibraryUnusable
from photodrop.inbox.mover import Leaving
from photodrop.ingest.board import Board
from photodrop.ingest.events import (
    HALTING,
    AwaitingQuiet,
    Event,
    PhotoChanged,
    ScanEnded,
    Trouble,
)
from photodrop.ingest.lanes import Lane
from photodrop.ingest.ledger import Desk
from photodrop.ingest.tracker import Tracker
from photodrop.store.records import Photo, State

_OWN_TROUBLES = (Trouble.LIBRARY_OFFLINE, Trouble.LIBRARY_UNWRITABLE)
# A library that lacks its photos may be a bare mount point, and hides the duplicates.
_STOPPING = HALTING | {Trouble.DROP_EMPTIED}
_FIRST = -math.inf


class Filer:
    """Serves one view of the folders, as the tracker does."""

    def __init__(self, tracker: Tracker, desk: Desk, board: Board, lane: Lane, watch: bool) -> None:
        self._tracker = tracker
        self._desk = desk
        self._board = board
        self._lane = lane
        self._is_watching = watch
        self._config = desk.ledger.config
        self._now = asyncio.get_running_loop().time
        self._clerk = Clerk(desk, tracker.tree, tracker.view, tracker.hint, watch=watch)
        self._agenda: pqdict[Task, float] = pqdict()  # when each is due
        self._leaving: deque[tuple[float, Leaving]] = deque()  # these wait for no trouble to pass
        self._needs_review = True
        self._is_working = False
        self._retry_at = _FIRST  # while the library is unusable
        self._announced_until = _FIRST

    @property
    def is_busy(self) -> bool:
        is_stuck = self._is_stopped or self._retry_at > _FIRST
        has_work = self._needs_review or self._leaving or (self._agenda and not is_stuck)
        return self._is_working or bool(has_work)

    @property
    def _is_stopped(self) -> bool:
        return not _STOPPING.isdisjoint(self._board.troubles)

    async def run(self) -> None:
        with self._board.subscribed(self._on_event):
            while True:
                while (due := self._next_due()) > self._now():
                    self._announce(due)
                    with suppress(TimeoutError):
                        async with asyncio.timeout_at(None if due == math.inf else due):
                            await self._board.until(lambda: self._next_due() != due)
                self._is_working = True
                await self._work()
                self._is_working = False
                self._board.emit()

    def _next_due(self) -> float:
        if self._needs_review:
            return _FIRST
        leaving = self._leaving[0][0] if self._leaving else math.inf
        # Until the library has been scanned, its photos could be filed a second time.
        if not self._agenda or self._is_stopped or not self._tracker.has_surveyed:
            return leaving
        return min(leaving, max(self._agenda.topvalue(), self._retry_at))

    async def _work(self) -> None:
        if self._needs_review:
            self._needs_review = False
            await self._review()
        elif self._leaving and self._leaving[0][0] <= self._now():
            await self._ask(partial(self._clerk.do, self._leaving.popleft()[1]))
        else:
            await self._do(*self._agenda.popitem())

    async def _do(self, task: Task, due: float) -> None:
        started = self._now()
        try:
            await self._ask(partial(self._clerk.do, task))
        except LibraryUnusable as fault:
            self._report(fault)
            self._agenda[task] = due
            # A quota shows only after much of a copy, which must not keep the disks busy.
            pause = max(self._config.heartbeat_seconds, 10 * (self._now() - started))
            self._retry_at = self._now() + pause if self._is_watching else math.inf
        else:
            if self._retry_at > _FIRST or isinstance(task, Settle):
                self._retry_at = _FIRST
                self._report(None)

    async def _review(self) -> None:
        """At the start, and after each full scan: what was held may now be free to go."""
        await self._ask(self._clerk.restore)
        self._agenda[Settle()] = _FIRST
        path = ""
        while rows := await self._desk.run(books.waiting_after, path):
            path = rows[-1].path
            for row in rows:
                self._consider(row)

    async def _ask(self, work: Callable[[Waits], None]) -> None:
        waits = Waits()
        try:
            await self._lane.run(work, waits)
        finally:
            self._schedule(waits.copy())  # if this was cancelled, the work goes on

    def _on_event(self, event: Event) -> None:
        match event:
            case PhotoChanged(before, after) if after and self._config.roots.is_in_inbox(
                after.path
            ):
                if not before or before._replace(held=after.held) != after:
                    self._consider(after)
            case ScanEnded(is_thorough=True) if self._tracker.has_surveyed:
                self._needs_review = True

    def _consider(self, row: Photo) -> None:
        if row.shown_state is not State.PENDING:
            self._schedule({Shot(shots.split(row.path)[0]): 0})

    def _schedule(self, waits: Waits) -> None:
        for task, seconds in waits.items():
            due = self._now() + seconds
            if isinstance(task, Leaving):
                self._leaving.append((due, task))
            else:
                self._agenda[task] = min(due, self._agenda.get(task, due))

    def _report(self, fault: LibraryUnusable | None) -> None:
        for trouble in _OWN_TROUBLES:
            self._board.report(trouble, str(fault) if fault and fault.trouble is trouble else None)

    def _announce(self, due: float) -> None:
        """Only `once` has someone waiting for it to end."""
        is_news = self._announced_until + 1 < due < math.inf and self._now() > self._announced_until
        if is_news and not self._is_watching:
            self._announced_until = due
            self._board.emit(AwaitingQuiet(due - self._now()))
