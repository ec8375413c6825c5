"""Looks at paths and at whole folders, and hands what it finds to the reconciler."""

import itertools
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

from photodrop.engine.concurrency import SerialThread
from photodrop.engine.context import Context
from photodrop.engine.reconciler import Reconciler
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.model.events import ScanEnded, ScanStarted
from photodrop.model.health import Trouble
from photodrop.model.inputs import Signal
from photodrop.model.photo import Priority, Signature
from photodrop.model.roots import INBOX, is_within
from photodrop.store.errors import OutputUnwritable
from photodrop.store.survey import Survey
from photodrop.watch.observer import Watcher
from photodrop.watch.tree import Tree, TreeView

_FOLDERS_TO_NAME = 5


class Discovery:
    """Serves one view of the folders. Once that `is_outdated`, an absent file proves nothing."""

    def __init__(
        self,
        context: Context,
        writer: WriterThread,
        tree: Tree,
        view: TreeView,
        watchers: Sequence[Watcher],
    ) -> None:
        self.view = view
        self.watchers = watchers
        self.is_outdated = False
        self.reconciler = Reconciler(writer.writer, context.config.sweep_seconds)
        self._tree = tree
        self._monitor = context.monitor
        self._threads = context.threads
        self._call, self._writer = writer.call, writer.writer
        self._unreadable: dict[str, str] = {}  # folder: why
        self._locked: set[str] = set()  # those of them that cannot even be listed

    def confirm_view(self) -> bool:
        """Blocks. A folder that has become readable needs new watches, so it counts as a change."""
        try:
            is_same = self._tree.view() == self.view
        except OSError:
            is_same = False
        is_detached = any(watcher.health.detached for watcher in self.watchers)
        if not is_same or is_detached or any(map(self._tree.can_list, [*self._locked])):
            self.is_outdated = True
        return not self.is_outdated

    async def follow_hints(self, files: Sequence[str], folders: Sequence[str]) -> None:
        # Whatever has vanished goes first, as it may be one end of a move.
        present = list(files)
        if folders or len(files) > BATCH:
            present = await self._look(files, Priority.LIVE, is_witnessed=True, absent_only=True)
        if folders:
            await self._survey(self._threads.look, folders, Priority.LIVE, judge_root=False)
        await self._look(present, Priority.LIVE, is_witnessed=True)
        self._report_unreadable()

    async def notice(self, path: str) -> None:
        seen = await self._threads.look.run(self._tree.look, [path], lambda *_: None)
        if signature := seen.get(path):
            await self._call(self.reconciler.notice, path, signature)

    async def scan(self, priority: Priority, *, is_thorough: bool) -> None:
        """Scan every folder and, if `is_thorough`, the renditions too."""
        started = time.monotonic()
        self._monitor.emit(ScanStarted())
        await self._survey(self._threads.scan, [""], priority, judge_root=True)
        if self.is_outdated:
            return
        await self._call(self._writer.volumes.forget_unmounted, self.view.inner_mounts)
        self._report_unreadable()
        if is_thorough:
            await self._call(self.reconciler.end_full_scan)
            with suppress(OutputUnwritable):  # it has been reported, and its end brings a new scan
                await self._audit()
        self._monitor.emit(ScanEnded(time.monotonic() - started, is_thorough))

    async def _look(
        self,
        paths: Sequence[str],
        priority: Priority,
        *,
        is_witnessed: bool = False,
        absent_only: bool = False,
    ) -> list[str]:
        """Reconcile these paths, and list those that are there.

        All looks share a thread, so the writer never gets an older one after a newer.
        """
        present = []
        for start in range(0, len(paths), BATCH):
            seen = await self._threads.look.run(self._stat, paths[start : start + BATCH])
            present += [path for path, found in seen.items() if found]
            if absent_only:
                seen = {path: None for path, found in seen.items() if not found}
            # A moved file can be found at its new name before anything has told of its old one.
            elif old_names := await self._call(self.reconciler.possible_old_names, seen):
                others = await self._threads.look.run(self._stat, old_names)
                seen |= {path: None for path, found in others.items() if not found}
            if self.is_outdated:
                return []
            await self._call(self.reconciler.reconcile, seen, priority, is_witnessed)
        return present

    def _stat(self, paths: Sequence[str]) -> dict[str, Signature | None]:
        seen = self._tree.look(paths, self._note_unreadable)
        if None in seen.values():
            self.confirm_view()
        return seen

    async def _survey(
        self, thread: SerialThread, folders: Sequence[str], priority: Priority, *, judge_root: bool
    ) -> None:
        def is_covered(path: str) -> bool:
            return any(is_within(path, folder) for folder in folders)

        for folder in filter(is_covered, [*self._unreadable]):
            del self._unreadable[folder]
            self._locked.discard(folder)
        async with open_survey(self._writer.catalog.reader_address, thread) as survey:
            files = (f for top in folders for f in self._tree.walk(top, self._note_unreadable))
            while await thread.run(survey.note, files):
                pass
            await thread.run(survey.end_walk)
            if not await thread.run(self.confirm_view):
                return

            known = await self._call(self._writer.volumes.remember, self.view.inner_mounts)
            judged = [volume for volume in known if is_covered(volume) and (volume or judge_root)]
            inbox = INBOX if self._tree.roots.library else None  # which is normally empty
            is_empty = partial(survey.found_none_below, outside=inbox)
            if empty := await thread.run(lambda: list(filter(is_empty, judged))):
                await self._call(self._writer.volumes.take_offline, empty, survey.last_id)

            for find_suspects in (partial(survey.suspect_unseen, folders), survey.suspect_changed):
                await thread.run(find_suspects)
                for start in itertools.count(0, BATCH):
                    paths = await thread.run(survey.suspects, start, BATCH)
                    if self.is_outdated or not paths:
                        break
                    await self._look(paths, priority)

    async def _audit(self) -> None:
        thread, writer = self._threads.scan, self._writer
        async with open_survey(writer.catalog.reader_address, thread) as survey:
            batches = survey.audit(writer.transaction.store.output, writer.policy)
            while (suspects := await thread.run(lambda: next(batches, None))) is not None:
                if suspects:
                    await self._call(writer.for_each, suspects, writer.check_renditions)

    def _note_unreadable(self, folder: str, error: OSError) -> None:
        if folder not in self._unreadable:
            self._unreadable[folder] = error.strerror or str(error)
            if not self._tree.can_list(folder):
                self._locked.add(folder)

    def _report_unreadable(self) -> None:
        if self.is_outdated:
            return
        found, absolute = sorted(self._unreadable.copy().items()), self._tree.roots.absolute
        named = [f"{absolute(folder)} ({why})" for folder, why in found[:_FOLDERS_TO_NAME]]
        if len(found) > len(named):
            named.append(f"{len(found) - len(named)} more")
        reason = f"cannot read {', '.join(named)}; what is in there is left as it is"
        self._monitor.report(Trouble.UNREADABLE_FOLDERS, reason if found else None)


async def prune(context: Context, writer: WriterThread, tree: Tree) -> int:
    """Take every photo that is not on the disk now as deleted, unless it seems to have moved."""
    catalog, threads = writer.writer.catalog, context.threads
    async with open_survey(catalog.reader_address, threads.scan) as survey:
        files = tree.walk("", lambda *_: None)
        while await threads.scan.run(survey.note, files):
            pass
        moved = await threads.scan.run(survey.possibly_moved)
    pruned = last_id = 0
    while photos := await writer.call(catalog.photos_after, last_id, BATCH):
        last_id = photos[-1].id
        paths = [photo.path for photo in photos if (photo.size, photo.mtime) not in moved]
        seen = await threads.look.run(tree.look, paths, lambda *_: None)
        absent = [path for path, signature in seen.items() if signature is None]
        pruned += await writer.call(writer.writer.apply_each, absent, Signal.DELETION_CONFIRMED)
    return pruned


@asynccontextmanager
async def open_survey(address: str, thread: SerialThread) -> AsyncIterator[Survey]:
    survey = await thread.run(Survey, address)
    try:
        yield survey
    finally:
        thread.submit(survey.close)
