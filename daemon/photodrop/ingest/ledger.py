"""The catalog and the output, changed by one thread.

As deciding and publishing take turns on that thread, a cancel cannot race a write. Events reach
the loop in the order of their commits, and before the result of the call that caused them.
"""

import asyncio
import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple

from photodrop.ingest.board import Board
from photodrop.ingest.config import Config
from photodrop.ingest.events import (
    Event,
    Handle,
    JobEnded,
    PhotoChanged,
    Ready,
    Recounted,
    Trouble,
)
from photodrop.ingest.lanes import Lane
from photodrop.ingest.rules import Rules, turned_off
from photodrop.store.catalog import Catalog
from photodrop.store.errors import OutputOffline, OutputUnwritable
from photodrop.store.marker import Marker
from photodrop.store.output import OutputFolder
from photodrop.store.records import Photo, State
from photodrop.watch.signature import Signature

Arguments = TypeVarTuple("Arguments")
Value = TypeVar("Value")

# Photos in one call to the ledger: few enough that a new drop hardly waits behind them.
BATCH = 200


@dataclass(frozen=True)
class Store:
    marker: Marker
    output: OutputFolder
    catalog: Catalog

    def require_in_place(self) -> None:
        if not self.marker.is_in_place():
            raise OutputOffline(f"the output folder {self.output.path} is missing or was swapped")

    def close(self) -> None:
        for part in (self.catalog, self.output, self.marker):
            with suppress(OSError):  # a dead mount fails even this
                part.close()


@dataclass(frozen=True)
class Published:
    """Renditions that are in place, but not yet durable."""

    photo_id: int
    signature: Signature | None
    digest: bytes | None
    files: list[str]
    report: JobEnded | None  # None if no job is waiting to end with it


class Ledger:
    def __init__(
        self,
        config: Config,
        store: Store,
        deliver: Callable[[list[Event]], object],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.config = config
        self.store = store
        self.catalog = store.catalog
        self.output = store.output
        self.now = clock
        self.recipes = config.plan.recipes()
        self.rules = Rules(config.rules, config.roots)
        self.unsynced: list[Published] = []
        self.moving: set[str] = set()  # paths that are being filed, which reconcile passes over
        self.after_change: Callable[[Ledger, str], None] = lambda *_: None  # takes the row's path
        self._deliver = deliver
        self._events: list[Event] = []
        self._revisions = itertools.count(time.time_ns())

    def transact(
        self, change: Callable[["Ledger", *Arguments], Value], *arguments: *Arguments
    ) -> Value:
        try:
            value = change(self, *arguments)
            self.commit()
        except BaseException:
            self._events = []
            self.catalog.rollback()
            raise
        return value

    def commit(self) -> None:
        self.catalog.commit()
        if self._events:
            events, self._events = self._events, []
            self._deliver(events)

    def emit(self, event: Event) -> None:
        self._events.append(event)

    def save(self, before: Photo | None, after: Photo) -> Photo:
        if after.state is State.PENDING and self.rules.is_off(after.path):
            after = turned_off(after)
        if after != before:
            after = self.catalog.put(after)
            self.emit(PhotoChanged(before, after))
            self.offer(after)
            self.after_change(self, after.path)
        return after

    def offer(self, photo: Photo | None) -> None:
        if photo and photo.is_ready:
            self.emit(Ready(self.handle(photo)))

    def recount(self) -> None:
        self.emit(Recounted(self.catalog.counts(), self.catalog.count_held()))

    def next_revision(self) -> int:
        return next(self._revisions)

    def handle(self, photo: Photo) -> Handle:
        return Handle(photo, self.stale(photo))

    def stale(self, photo: Photo) -> tuple[str, ...]:
        """The planned renditions that the catalog does not hold to be right."""
        claims = self.catalog.claims(photo) if photo.digest else []
        made = {claim.name: claim.recipe for claim in claims if claim.is_valid}
        return tuple(name for name, recipe in self.recipes.items() if made.get(name) != recipe)


class Desk:
    """The loop's way to the ledger."""

    def __init__(self, config: Config, store: Store, lane: Lane, board: Board) -> None:
        loop = self._loop = asyncio.get_running_loop()
        self.ledger = Ledger(
            config, store, lambda events: loop.call_soon_threadsafe(board.emit, *events)
        )
        self.write_fault: OutputUnwritable | None = None
        self._lane = lane
        self._board = board

    async def run(
        self, change: Callable[[Ledger, *Arguments], Value], *arguments: *Arguments
    ) -> Value:
        """Make one transaction. An unwritable output is both reported and raised."""
        try:
            return await self._lane.run(lambda: self.ledger.transact(change, *arguments))
        except OutputUnwritable as fault:
            self.write_fault = fault.with_traceback(None)
            self._board.report(Trouble.OUTPUT_UNWRITABLE, str(fault))
            raise

    def ask(self, change: Callable[[Ledger, *Arguments], Value], *arguments: *Arguments) -> Value:
        """As `run`, from another lane."""
        return asyncio.run_coroutine_threadsafe(self.run(change, *arguments), self._loop).result()
