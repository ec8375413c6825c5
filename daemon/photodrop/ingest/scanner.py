"""Looks at paths and at whole folders, and hands what it finds to `reconcile`."""

import itertools
import time
from collections.abc import Callable, Sequence
from functools import partial

from photodrop.ingest import renditions, volumes
from photodrop.ingest.board import Board
from photodrop.ingest.events import ScanEnded, ScanStarted, Trouble
from photodrop.ingest.lanes import Lane, Lanes
from photodrop.ingest.ledger import BATCH, Desk
from photodrop.ingest.reconcile import notice, possible_old_names, reconcile, wake_unreadable
from photodrop.store.errors import OutputUnwritable
from photodrop.store.records import Priority
from photodrop.store.survey import Survey
from photodrop.watch.roots import INBOX
from photodrop.watch.tree import Tree, TreeView

_FOLDERS_TO_NAME = 5


class ViewChanged(Exception):
    """The drop folder is no longer the one that was being watched."""


class Scanner:
    """Serves one view of the drop folder, and raises `ViewChanged` rather than trust another."""

    def __init__(
        self,
        folder: Tree,
        view: TreeView,
        is_detached: Callable[[], bool],
        desk: Desk,
        board: Board,
        lanes: Lanes,
    ) -> None:
        self._folder = folder
        self._view = view
        self._is_detached = is_detached
        self._desk = desk
        self._board = board
        self._lanes = lanes
        self._unreadable: dict[str, str] = {}  # folder: why
        self._locked: set[str] = set()  # those of them that cannot even be listed

    def has_same_view(self) -> bool:
        """Blocks. A folder that has become readable needs new watches, so it counts as a change."""
        try:
            is_same = self._folder.view() == self._view and not self._is_detached()
        except OSError:
            return False
        return is_same and not any(map(self._folder.can_list, [*self._locked]))

    def confirm_view(self) -> None:
        if not self.has_same_view():
            raise ViewChanged

    async def follow_hints(self, files: Sequence[str], folders: Sequence[str]) -> None:
        # Whatever has vanished goes first, as it may be one end of a move.
        present = []
        for start in range(0, len(files), BATCH):
            paths = files[start : start + BATCH]
            if folders or len(files) > BATCH:
                present += await self._look(paths, Priority.LIVE, witnessed=True, absent_only=True)
            else:
                present += paths
        if folders:
            await self._survey(self._lanes.look, folders, Priority.LIVE, judge_root=False)
        for start in range(0, len(present), BATCH):
            await self._look(present[start : start + BATCH], Priority.LIVE, witnessed=True)
        self._report_unreadable()

    async def notice(self, path: str) -> None:
        seen = await self._lanes.look.run(self._folder.look, [path], lambda *_: None)
        if signature := seen.get(path):
            await self._desk.run(notice, path, signature)

    async def scan(self, priority: Priority, *, thorough: bool) -> None:
        """Scan the whole drop folder and, if `thorough`, the renditions too."""
        started = time.monotonic()
        self._board.emit(ScanStarted())
        await self._survey(self._lanes.scan, [""], priority, judge_root=True)
        await self._desk.run(volumes.forget_unmounted, self._view.inner_mounts)
        self._report_unreadable()
        if thorough:
            await self._desk.run(wake_unreadable)
            await self._audit()
        self._board.emit(ScanEnded(time.monotonic() - started, thorough))

    async def _look(
        self,
        paths: Sequence[str],
        priority: Priority,
        *,
        witnessed: bool = False,
        absent_only: bool = False,
    ) -> list[str]:
        """Reconcile these paths, and list those that are there.

        All looks share a lane, so the ledger never gets an older one after a newer.
        """

        def look(paths: Sequence[str]) -> dict[str, tuple[int, int, int] | None]:
            seen = self._folder.look(paths, self._note_unreadable)
            if None in seen.values():
                self.confirm_view()
            return seen

        seen = await self._lanes.look.run(look, paths)
        wanted = {path: found for path, found in seen.items() if not (found and absent_only)}
        # A moved file can be found at its new name before anything has told of its old one.
        if old_names := await self._desk.run(possible_old_names, wanted):
            others = await self._lanes.look.run(look, old_names)
            wanted |= {path: None for path, found in others.items() if not found}
        await self._desk.run(reconcile, wanted, priority, witnessed)
        return [path for path, found in seen.items() if found]

    async def _survey(
        self, lane: Lane, folders: Sequence[str], priority: Priority, *, judge_root: bool
    ) -> None:
        def is_within(path: str) -> bool:
            return any(volumes.holds(folder, path) for folder in folders)

        for folder in filter(is_within, [*self._unreadable]):
            del self._unreadable[folder]
            self._locked.discard(folder)
        survey = await lane.run(Survey, self._desk.ledger.catalog.file)
        try:
            files = (
                file for top in folders for file in self._folder.walk(top, self._note_unreadable)
            )
            while await lane.run(survey.note, files):
                pass
            await lane.run(survey.end_walk)
            await lane.run(self.confirm_view)

            known = await self._desk.run(volumes.remember, self._view.inner_mounts)
            judged = [volume for volume in known if is_within(volume) and (volume or judge_root)]
            inbox = INBOX if self._folder.roots.library else None  # which is normally empty
            is_empty = partial(survey.found_none_below, outside=inbox)
            if empty := await lane.run(lambda: list(filter(is_empty, judged))):
                await self._desk.run(volumes.take_offline, empty, survey.last_id)

            await lane.run(survey.suspect_unseen, folders)
            await self._look_at_suspects(lane, survey, priority)
            await lane.run(survey.suspect_changed)
            await self._look_at_suspects(lane, survey, priority)
        finally:
            lane.submit(survey.close)

    async def _look_at_suspects(self, lane: Lane, survey: Survey, priority: Priority) -> None:
        for start in itertools.count(0, BATCH):
            if not (paths := await lane.run(survey.suspects, start, BATCH)):
                return
            await self._look(paths, priority)

    async def _audit(self) -> None:
        lane, ledger = self._lanes.scan, self._desk.ledger
        survey = await lane.run(Survey, ledger.catalog.file)
        try:
            batches = survey.audit(ledger.output, ledger.recipes)
            while (suspects := await lane.run(lambda: next(batches, None))) is not None:
                if suspects:
                    await self._desk.run(renditions.recheck, suspects)
        except OutputUnwritable:
            return  # reported already, and its end brings a new scan
        finally:
            lane.submit(survey.close)

    def _note_unreadable(self, folder: str, error: OSError) -> None:
        if folder not in self._unreadable:
            self._unreadable[folder] = error.strerror or str(error)
            if not self._folder.can_list(folder):
                self._locked.add(folder)

    def _report_unreadable(self) -> None:
        found = sorted(self._unreadable.copy().items())
        named = [
            f"{self._folder.roots.absolute(folder)} ({why})"
            for folder, why in found[:_FOLDERS_TO_NAME]
        ]
        if len(found) > len(named):
            named.append(f"{len(found) - len(named)} more")
        reason = f"cannot read {', '.join(named)}; what is in there is left as it is"
        self._board.report(Trouble.UNREADABLE_FOLDERS, reason if found else None)
