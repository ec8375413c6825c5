"""Ingest as a whole: opens the output, works, and waits out whatever interrupts that."""

import asyncio
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from typing import TypeVar

from photodrop.ingest import control, opening
from photodrop.ingest.board import Board, Space
from photodrop.ingest.config import Config
from photodrop.ingest.events import HALTING, HOLDING, Trouble
from photodrop.ingest.lanes import Lanes, next_beat, patiently, race
from photodrop.ingest.ledger import Store
from photodrop.ingest.lender import Lender
from photodrop.ingest.pace import Pace
from photodrop.ingest.shift import MakeAssistant, Reopen, Shift, report_output_hung
from photodrop.ingest.status import Status
from photodrop.ingest.trials import Trials
from photodrop.ingest.viewing import Viewing
from photodrop.store.catalog import CATALOG_NAME
from photodrop.store.errors import OutputOffline, OutputUnwritable, Refused
from photodrop.store.listing import Listing
from photodrop.store.records import Photo
from photodrop.store.schema import is_damage

Value = TypeVar("Value")

# How long a stop waits for the disk. Whatever is left is redone at the next start.
_CLOSING_SECONDS = 2
_LISTING_SECONDS = 30
_NO_SHIFT = frozenset({Trouble.OUTPUT_OFFLINE, Trouble.OUTPUT_UNWRITABLE})
_FAULTS = (OutputOffline, OutputUnwritable, OSError, sqlite3.Error)


class Unavailable(Exception):
    """The output cannot be used just now."""


class Ingest:
    """Create it inside the running loop, subscribe to `board`, and call `run` or `once`.

    The commands, such as `prune`, work with or without `run`.
    """

    def __init__(self, config: Config, assistants: Sequence[MakeAssistant] = ()) -> None:
        self.config = config
        self._assistants = assistants
        self.board = Board()
        self.viewing = Viewing(self.board)
        self.lanes = Lanes()
        self.lender: Lender | None = None  # to be set before the work begins
        self._trials = Trials(self.board)
        self._pace = Pace(self.board, asyncio.get_running_loop().time)
        self._shift: Shift | None = None
        self._is_running = False
        self._commands = 0  # under way on the shift
        self._known_id = ""
        self._is_damaged = False

    def status(self) -> Status:
        """From memory alone."""
        feeder = self._shift and self._shift.feeder
        return Status(
            self.config,
            self.board.counts,
            self.board.troubles,
            held=self.board.held,
            queue_depths=feeder.depths() if feeder else Counter(),
            workers=feeder.pool.load().workers if feeder else (),
            remote=self.lender.load() if self.lender else (),
            stages=feeder.stages() if feeder else {},
            unusable=self._trials.unusable,
            rate=self._pace.rate,
            space=Space() if Trouble.OUTPUT_OFFLINE in self.board.troubles else self.board.space,
        )

    def reconfigure(self, config: Config) -> None:
        """Work by these settings as soon as the running jobs have ended. The folders stay."""
        if config != self.config:
            self.config = config
            self.board.emit()

    async def run(self, alongside: Callable[[], Awaitable[None]]) -> None:
        """Work until cancelled. Raises `Refused` at the start, or else runs `alongside` too."""
        is_accepted = asyncio.Event()
        self._is_running = True
        self._trials.begin(self.config.plan.without)  # so that the status is right from the start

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
            await alongside()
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

        halted = self.board.until(lambda: self.board.troubles.keys() & HALTING - HOLDING)
        await race(self._work(watch=False, on_done=collect), halted)
        return unrendered

    async def prune(self) -> int:
        """Confirm that all absent photos were deleted."""
        async with self.command() as shift:
            return await shift.prune()

    async def pause(self, is_paused: bool) -> None:
        async with self.command() as shift:
            await shift.pause(is_paused)

    async def apply(self, action: control.Action, paths: Sequence[str]) -> tuple[int, list[str]]:
        async with self.command() as shift:
            return await control.apply(shift.desk, action, paths)

    async def read(self, query: Callable[[Listing], Value]) -> Value:
        """Look into the catalog, which works even while the output cannot be written."""

        def ask() -> Value:
            with closing(Listing(self.config.state / CATALOG_NAME)) as listing:
                return query(listing)

        try:
            return await asyncio.wait_for(self.lanes.listing.run(ask), _LISTING_SECONDS)
        except (sqlite3.Error, TimeoutError) as error:
            why = str(error) or "it is not answering"
            raise Unavailable(f"cannot read the catalog in {self.config.state}: {why}") from error

    def close(self) -> None:
        self.lanes.close()

    @asynccontextmanager
    async def command(self) -> AsyncIterator[Shift]:
        """The open shift, which new settings leave open meanwhile. Raises `Unavailable`."""
        self._commands += 1
        try:
            if self._is_running:
                yield await self._open_or_about_to()
            else:
                async with self._open_shift() as shift:
                    yield shift
        except _FAULTS as error:
            raise Unavailable(self._describe(error)) from error
        finally:
            self._commands -= 1
            self.board.emit()

    async def _open_or_about_to(self) -> Shift:
        troubles = self.board.troubles
        await self.board.until(lambda: self._shift or not _NO_SHIFT.isdisjoint(troubles))
        if self._shift is None or Trouble.OUTPUT_OFFLINE in troubles:
            raise Unavailable("; ".join(troubles.values()))
        return self._shift

    async def _end_for_new_settings(self, shift: Shift) -> None:
        await self.board.until(lambda: self.config is not shift.config)
        if shift.feeder:
            await shift.feeder.drain()
        await self.board.until(lambda: not self._commands)
        raise Reopen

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
                    await race(shift.run(watch=watch), self._end_for_new_settings(shift))
                    if on_done:
                        await on_done(shift)
                    return
            except Reopen:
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
        shift = self._shift = Shift(
            self.config,
            store,
            self.board,
            self.viewing,
            self._trials,
            self.lender,
            self.lanes,
            self._assistants,
        )
        self.board.emit()
        try:
            yield shift
        finally:
            self._shift = None
            with suppress(TimeoutError, *_FAULTS):
                await asyncio.wait_for(shift.sync(), _CLOSING_SECONDS)
            # Shielded, as the lock must be given up whenever the disk does answer.
            closed = asyncio.shield(self.lanes.ledger.run(store.close))
            with suppress(TimeoutError, *_FAULTS):
                await asyncio.wait_for(closed, _CLOSING_SECONDS)

    async def _open_store(self) -> Store:
        await patiently(
            self.lanes.pulse.run(opening.check_layout, self.config),
            self.config.patience_seconds,
            lambda: report_output_hung(self.config, self.board),
        )
        return await self.lanes.ledger.run(
            lambda: opening.open_store(self.config, self._known_id, is_damaged=self._is_damaged)
        )

    def _describe(self, error: Exception) -> str:
        if isinstance(error, OSError | sqlite3.Error):
            return opening.describe_fault(self.config, error)
        return str(error)
