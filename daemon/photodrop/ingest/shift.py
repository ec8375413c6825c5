"""All the work that goes on while one output folder and its catalog are open."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from photodrop.ingest import control, outcomes, pairs, recovery, sweep, volumes
from photodrop.ingest.ahead import ReadAhead
from photodrop.ingest.board import Board, Space
from photodrop.ingest.config import Config
from photodrop.ingest.events import HOLDING, Trouble
from photodrop.ingest.feeder import Feeder
from photodrop.ingest.lanes import Lane, Lanes, next_beat, patiently, race
from photodrop.ingest.ledger import Desk, Ledger, Store
from photodrop.ingest.lender import Lender
from photodrop.ingest.opening import tree_of
from photodrop.ingest.tracker import Tracker, report_offline
from photodrop.ingest.trials import Trials
from photodrop.ingest.viewing import Viewing
from photodrop.store.errors import OutputUnwritable
from photodrop.store.records import State
from photodrop.watch.tree import Tree, TreeView

# While there is more to come, a sync waits this long to take several photos along.
_SYNC_LINGER_SECONDS = 0.25
_NOTICE_SECONDS = 1


class Reopen(Exception):
    """It takes a new shift: the settings have changed, or the catalog's file was replaced."""


class Assistant(Protocol):
    """Work of a higher layer that goes on beside each tracker."""

    @property
    def is_busy(self) -> bool: ...

    async def run(self) -> None: ...


MakeAssistant = Callable[[Tracker, Desk, Board, Lane, bool], Assistant]


class Shift:
    def __init__(
        self,
        config: Config,
        store: Store,
        board: Board,
        viewing: Viewing,
        trials: Trials,
        lender: Lender | None,
        lanes: Lanes,
        assistants: Sequence[MakeAssistant],
    ) -> None:
        self._make_assistants = assistants
        self._assistants: list[Assistant] = []
        self.config = config
        self._store = store
        self._board = board
        self._viewing = viewing
        self._trials = trials
        self._lender = lender
        self._lanes = lanes
        self._view: TreeView | None = None
        self._tracker: Tracker | None = None
        self.desk = Desk(config, store, lanes.ledger, board)
        if config.skip_paired_raw:
            self.desk.ledger.after_change = pairs.review
        self.feeder: Feeder | None = None

    async def run(self, *, watch: bool) -> None:
        """With `watch`, this ends only by raising. Without, it ends when all is done."""
        await self._check_pulse()
        await self.desk.run(recovery.recover)
        await recovery.apply_new_rules(self.desk)
        self._report_pause(await self.desk.run(control.is_paused))
        for trouble in (Trouble.OUTPUT_OFFLINE, Trouble.OUTPUT_UNWRITABLE):
            self._board.report(trouble, None)
        await self._report_offline()
        await race(self._track(watch), self._feed(), self._sync(), self._beat(), self._end(watch))

    async def prune(self) -> int:
        folder = await self._lanes.look.run(tree_of, self.config)
        pruned = await sweep.prune(folder, self.desk, self._lanes)
        await self._report_offline()
        return pruned

    async def notice(self, path: str) -> None:
        """Take in a new or changed file now, if the drop folder is quick to answer."""
        if self._tracker and Trouble.DROP_UNREACHABLE not in self._board.troubles:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._tracker.notice(path), _NOTICE_SECONDS)

    async def pause(self, is_paused: bool) -> None:
        await self.desk.run(control.note_pause, is_paused)
        self._report_pause(is_paused)

    async def sync(self) -> None:
        """Make all that has been published durable, and only then record it as done."""
        batch = await self.desk.run(outcomes.list_unsynced)
        files = [file for published in batch for file in published.files]

        def sync() -> Space:
            self._store.output.sync(files)
            return self._measure_space()

        self._note_space(await self._lanes.sync.run(sync))
        await self.desk.run(outcomes.finish, batch)

    def _measure_space(self) -> Space:
        """Never served from a cache, so a hung server shows."""
        return Space(*self._store.output.space())

    def _note_space(self, space: Space) -> None:
        self._board.space, least = space, self.config.min_free.of(space)
        reason = (
            f"{self.config.output} has less than {least / 1e6:,.0f} MB free (the setting "
            "min_free), so rendering is paused until it has more"
        )
        self._board.report(Trouble.LOW_SPACE, reason if space.free < least else None)

    def _report_pause(self, is_paused: bool) -> None:
        self._board.report(Trouble.PAUSED, control.PAUSE_REASON if is_paused else None)

    async def _report_offline(self) -> None:
        report_offline(self.config, self._board, await self.desk.run(volumes.list_offline))

    async def _track(self, watch: bool) -> None:
        while True:
            folder, self._view = await self._wait_for_drop_folder()
            self._tracker = Tracker(
                self.config, folder, self._view, self.desk, self._board, self._lanes
            )
            given = self._tracker, self.desk, self._board, self._lanes.filing, watch
            self._assistants = [make(*given) for make in self._make_assistants]
            self._board.report(Trouble.DROP_UNREACHABLE, None)
            self._board.emit()
            await race(self._tracker.run(watch=watch), *(each.run() for each in self._assistants))
            self._tracker = None
            await self.desk.run(volumes.doubt_deletions)

    async def _wait_for_drop_folder(self) -> tuple[Tree, TreeView]:
        def look() -> tuple[Tree, TreeView]:
            folder = tree_of(self.config)
            return folder, folder.view()

        while True:
            try:
                return await patiently(
                    self._lanes.look.run(look),
                    self.config.patience_seconds,
                    self._report_drop_hung,
                )
            except OSError as error:
                reason = f"cannot read the drop folder {self.config.drop}: {error.strerror}"
                self._board.report(Trouble.DROP_UNREACHABLE, reason)
            await next_beat(self.config.heartbeat_seconds)

    async def _feed(self) -> None:
        await self._board.until(lambda: self._view)
        ahead = ReadAhead(self.config.roots, self._lanes.ahead)
        self.feeder = Feeder(
            self.config,
            self.desk,
            self._board,
            self._viewing,
            self._trials,
            ahead,
            self._lender,
            self._is_blind_at,
        )
        await self.feeder.run()

    def _is_blind_at(self, path: str) -> bool:
        return self._view is None or self._view.is_blind_at(path)

    async def _sync(self) -> None:
        unsynced, viewed = self.desk.ledger.unsynced, self._viewing.places

        def is_due() -> bool:
            paths = [each.report.path for each in unsynced if each.report]
            return bool(paths) and (self._backlog <= len(paths) or any(p in viewed for p in paths))

        while True:
            await self._board.until(lambda: unsynced)
            with suppress(TimeoutError):
                async with asyncio.timeout(_SYNC_LINGER_SECONDS):
                    await self._board.until(is_due)
            await self.sync()

    @property
    def _backlog(self) -> int:
        return self._board.counts[State.PENDING]

    async def _beat(self) -> None:
        while True:
            await next_beat(self.config.heartbeat_seconds)
            await self._check_pulse()
            self._board.report(Trouble.OUTPUT_OFFLINE, None)
            if self.feeder:
                self.feeder.mind_the_hours()
            self._board.report(Trouble.NO_WORKERS, None)  # the next job shows whether it lasts
            if Trouble.OUTPUT_UNWRITABLE in self._board.troubles:
                with suppress(OutputUnwritable):
                    await self.desk.run(_probe, self.desk.write_fault)
                    self._board.report(Trouble.OUTPUT_UNWRITABLE, None)

    async def _check_pulse(self) -> None:
        """Both folders in one call, as each call to a lane costs an idle daemon wake-ups."""
        tracker, has_output_answered = self._tracker, False

        def check() -> tuple[Space, bool]:
            nonlocal has_output_answered
            self._store.require_in_place()
            space = self._measure_space()
            if not self._store.catalog.is_in_place():
                raise Reopen
            has_output_answered = True
            return space, tracker is not None and tracker.has_same_view()

        def on_slow() -> None:
            if has_output_answered:
                self._report_drop_hung()
            else:
                report_output_hung(self.config, self._board)

        pulse = self._lanes.pulse.run(check)
        space, has_same_view = await patiently(pulse, self.config.patience_seconds, on_slow)
        self._note_space(space)
        if tracker:
            tracker.on_pulse(has_same_view)

    def _report_drop_hung(self) -> None:
        library = f", the library {self.config.library}" if self.config.library else ""
        reason = f"the drop folder {self.config.drop}{library}, or a mount in it, is not answering"
        self._board.report(Trouble.DROP_UNREACHABLE, reason)

    async def _end(self, watch: bool) -> None:
        def is_over() -> bool:
            is_held = not watch and not HOLDING.isdisjoint(self._board.troubles)
            return (is_held or not self._backlog) and self._is_settled()

        await self._board.until(is_over)
        if not self._backlog:
            self._board.report(Trouble.QUIET_HOURS, None)
            with suppress(OutputUnwritable):
                await recovery.list_strays(self.desk)
        if watch:
            await asyncio.Future()

    def _is_settled(self) -> bool:
        is_busy = self.feeder is None or self.feeder.is_busy
        is_busy = is_busy or any(each.is_busy for each in self._assistants)
        return not is_busy and self._tracker is not None and self._tracker.is_settled


def report_output_hung(config: Config, board: Board) -> None:
    board.report(Trouble.OUTPUT_OFFLINE, f"the output folder {config.output} is not answering")


def _probe(ledger: Ledger, fault: OutputUnwritable | None) -> None:
    if fault:
        ledger.output.probe(fault.folder, fault.size)
