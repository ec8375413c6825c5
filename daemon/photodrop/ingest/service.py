"""Ingest as a whole: opens the output, works, and waits out whatever interrupts that."""

import asyncio
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from photodrop.ingest import opening
from photodrop.ingest.board import Board
from photodrop.ingest.config import Config
from photodrop.ingest.events import Trouble
from photodrop.ingest.lanes import Lanes, next_beat, patiently, race
from photodrop.ingest.ledger import Store
from photodrop.ingest.shift import CatalogMoved, Shift, report_output_hung
from photodrop.pool.status import WorkerLoad
from photodrop.store.errors import OutputOffline, OutputUnwritable, Refused
from photodrop.store.records import Photo, Priority, State
from photodrop.store.schema import is_damage

# How long a stop waits for the disk. Whatever is left is redone at the next start.
_CLOSING_SECONDS = 2
_FAULTS = (OutputOffline, OutputUnwritable, OSError, sqlite3.Error)


class Unavailable(Exception):
    """The output cannot be used just now."""


@dataclass(frozen=True)
class Status:
    counts: Mapping[State, int]
    troubles: Mapping[Trouble, str]
    queue_depths: Counter[Priority]
    queue_capacity: int
    workers: tuple[WorkerLoad, ...]


class Ingest:
    """Create it inside the running loop, subscribe to `board`, and call one of the three modes."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.board = Board()
        self._lanes = Lanes()
        self._shift: Shift | None = None
        self._known_id = ""
        self._is_damaged = False

    def status(self) -> Status:
        """From memory alone."""
        feeder = self._shift and self._shift.feeder
        return Status(
            self.board.counts,
            self.board.troubles,
            feeder.depths() if feeder else Counter(),
            self.config.capacity,
            feeder.pool.load().workers if feeder else (),
        )

    async def run(self, on_accepted: Callable[[], Awaitable[None]]) -> None:
        """Work until cancelled. Raises `Refused` at the start, or else calls `on_accepted`."""
        is_accepted = asyncio.Event()

        async def work() -> None:
            while True:
                try:
                    await self._work(watch=True, on_open=is_accepted.set)
                except Refused as error:
                    if not self._known_id:
                        raise
                    self.board.report(Trouble.OUTPUT_OFFLINE, str(error))
                await next_beat(self.config.heartbeat_seconds)

        async def announce() -> None:
            await race(is_accepted.wait(), self.board.until(lambda: self.board.is_halted))
            await on_accepted()
            await asyncio.Future()

        await race(work(), announce())

    async def once(self, listed: int) -> list[Photo]:
        """Do all that can be done now, and list some of the failed and incomplete photos.

        This never waits for a trouble to pass: they are left on the board.
        """
        unrendered: list[Photo] = []

        async def collect(shift: Shift) -> None:
            unrendered.extend(
                await shift.desk.run(lambda ledger: ledger.catalog.unrendered(listed))
            )

        halted = self.board.until(lambda: self.board.is_halted)
        await race(self._work(watch=False, on_done=collect), halted)
        return unrendered

    async def prune(self) -> int:
        """Confirm that all absent photos were deleted, whether or not `run` is at work."""
        try:
            if self._shift:
                return await self._shift.prune()
            if self._known_id or self.board.troubles:
                raise Unavailable("; ".join(self.board.troubles.values()) or "try again shortly")
            async with self._open_shift() as shift:
                return await shift.prune()
        except _FAULTS as error:
            raise Unavailable(self._describe(error)) from error

    def close(self) -> None:
        self._lanes.close()

    async def _work(
        self,
        *,
        watch: bool,
        on_open: Callable[[], object] = lambda: None,
        on_done: Callable[[Shift], Awaitable[None]] | None = None,
    ) -> None:
        """Returns when the work is done, or a trouble on the board says why it cannot be."""
        while True:
            try:
                async with self._open_shift() as shift:
                    on_open()
                    await shift.run(watch=watch)
                    if on_done:
                        await on_done(shift)
                    return
            except CatalogMoved:
                continue
            except _FAULTS as error:
                if is_damage(error):
                    self._is_damaged = True
                    continue
                is_offline = isinstance(error, OutputOffline)
                trouble = Trouble.OUTPUT_OFFLINE if is_offline else Trouble.OUTPUT_UNWRITABLE
                self.board.report(trouble, self._describe(error))
                return

    @asynccontextmanager
    async def _open_shift(self) -> AsyncIterator[Shift]:
        store = await self._open_store()
        self._known_id, self._is_damaged = store.marker.id, False
        shift = self._shift = Shift(self.config, store, self.board, self._lanes)
        try:
            yield shift
        finally:
            self._shift = None
            with suppress(TimeoutError, *_FAULTS):
                await asyncio.wait_for(shift.sync(), _CLOSING_SECONDS)
            # Shielded, as the lock must be given up whenever the disk does answer.
            closed = asyncio.shield(self._lanes.ledger.run(store.close))
            with suppress(TimeoutError, *_FAULTS):
                await asyncio.wait_for(closed, _CLOSING_SECONDS)

    async def _open_store(self) -> Store:
        await patiently(
            self._lanes.pulse.run(opening.check_layout, self.config),
            self.config.patience_seconds,
            lambda: report_output_hung(self.config, self.board),
        )
        return await self._lanes.ledger.run(
            lambda: opening.open_store(self.config, self._known_id, is_damaged=self._is_damaged)
        )

    def _describe(self, error: Exception) -> str:
        if isinstance(error, OSError | sqlite3.Error):
            return opening.describe_fault(self.config, error)
        return str(error)
