"""Looks at paths and at whole folders, and hands what it finds to the reconciler."""

import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

from photodrop.engine.concurrency import SerialThread
from photodrop.engine.context import Context
from photodrop.engine.layout import tree_of
from photodrop.engine.reconciler import Reconciler
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.model.events import ScanStarted
from photodrop.model.health import Trouble
from photodrop.model.inputs import Signal
from photodrop.model.photo import Priority, Signature
from photodrop.model.roots import Root, is_within
from photodrop.store.errors import OutputUnwritable
from photodrop.store.survey import Survey
from photodrop.watch.observer import Watcher
from photodrop.watch.tree import Tree, TreeView

_FOLDERS_TO_NAME = 5


class Discovery:
    """Serves one view of a folder. Once that `is_outdated`, an absent file proves nothing."""

    def __init__(
        self,
        context: Context,
        writer: WriterThread,
        root: Root,
        tree: Tree,
        view: TreeView,
        watcher: Watcher,
        look_elsewhere: Callable[[list[str]], Awaitable[None]],
    ) -> None:
        self.root = root
        self.view = view
        self.watcher = watcher
        self._look_elsewhere = look_elsewhere
        self.is_outdated = False
        self.reconciler = Reconciler(writer.writer, context.config.sweep_seconds)
        self.tree = tree
        self._monitor = context.monitor
        self._threads = context.threads.of(root.prefix)
        self._call, self._writer = writer.call, writer.writer
        self._unreadable: dict[str, str] = {}  # folder: why
        self._locked: set[str] = set()  # those of them that cannot even be listed

    def confirm_view(self) -> bool:
        """Blocks. A folder that has become readable needs new watches, so it counts as a change."""
        try:
            is_same = self.tree.view().views == self.view.views
        except OSError:
            is_same = False
        is_detached = self.watcher.health.detached
        if not is_same or is_detached or any(map(self.tree.can_list, [*self._locked])):
            self.is_outdated = True
        return not self.is_outdated

    async def confirm(self) -> bool:
        return await self._threads.look.run(self.confirm_view)

    async def note_absences(self, paths: Sequence[str]) -> None:
        await self._look(paths, Priority.LIVE, absent_only=True)

    async def follow_hints(self, files: Sequence[str], folders: Sequence[str]) -> None:
        # Whatever has vanished goes first, as it may be one end of a move.
        present = list(files)
        if folders or len(files) > BATCH:
            present = await self._look(files, Priority.LIVE, is_witnessed=True, absent_only=True)
        if folders:
            folders = [folder or self.root.prefix for folder in folders]
            await self._survey(self._threads.look, folders, Priority.LIVE, judge_root=False)
        await self._look(present, Priority.LIVE, is_witnessed=True)
        self._report_unreadable()

    async def notice(self, path: str) -> None:
        seen = await self._threads.look.run(self.tree.look, [path], lambda *_: None)
        if signature := seen.get(path):
            await self._call(self.reconciler.notice, path, signature)

    async def scan(self, priority: Priority, *, is_thorough: bool) -> None:
        """Scan the whole folder and, if `is_thorough`, its photos' renditions too."""
        prefix, volumes = self.root.prefix, self._writer.volumes
        self._monitor.emit(ScanStarted())
        await self._survey(self._threads.scan, [prefix], priority, judge_root=True)
        if self.is_outdated:
            return
        await self._call(volumes.forget_unmounted, prefix, self.view.inner_mounts)
        self._report_unreadable()
        if is_thorough:
            await self._call(self.reconciler.end_full_scan, volumes.extent(prefix))
            with suppress(OutputUnwritable):  # it has been reported, and its end brings a new scan
                await self._audit()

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
                await self._look_elsewhere([path for path in old_names if path not in others])
            if self.is_outdated:
                return []
            await self._call(self.reconciler.reconcile, seen, priority, is_witnessed)
        return present

    def _stat(self, paths: Sequence[str]) -> dict[str, Signature | None]:
        seen = self.tree.look(paths, self._note_unreadable)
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
            files = (f for top in folders for f in self.tree.walk(top, self._note_unreadable))
            while await thread.run(survey.note, files):
                pass
            await thread.run(survey.end_walk)
            if not await thread.run(self.confirm_view):
                return

            prefix, volumes = self.root.prefix, self._writer.volumes
            known = await self._call(volumes.remember, prefix, self.view.inner_mounts)
            judged = [each for each in known if is_covered(each) and (each != prefix or judge_root)]
            extents = [] if self.root.is_inbox else map(volumes.extent, judged)  # it is often empty
            if empty := await thread.run(
                lambda: [e.folder for e in extents if survey.found_none_in(e)]
            ):
                await self._call(volumes.take_offline, empty, survey.last_id)

            suspect_unseen = partial(survey.suspect_unseen, [*map(volumes.extent, folders)])
            for find_suspects in (suspect_unseen, survey.suspect_changed):
                await thread.run(find_suspects)
                for start in itertools.count(0, BATCH):
                    paths = await thread.run(survey.suspects, start, BATCH)
                    if self.is_outdated or not paths:
                        break
                    await self._look(paths, priority)

    async def _audit(self) -> None:
        thread, writer = self._threads.scan, self._writer
        async with open_survey(writer.catalog.reader_address, thread) as survey:
            batches = survey.audit(
                writer.volumes.extent(self.root.prefix),
                writer.transaction.store.output,
                writer.policy,
            )
            while (suspects := await thread.run(lambda: next(batches, None))) is not None:
                if suspects:
                    await self._call(writer.for_each, suspects, writer.check_renditions)

    def _note_unreadable(self, folder: str, error: OSError) -> None:
        if folder not in self._unreadable:
            self._unreadable[folder] = error.strerror or str(error)
            if not self.tree.can_list(folder):
                self._locked.add(folder)

    def _report_unreadable(self) -> None:
        if self.is_outdated:
            return
        found, absolute = sorted(self._unreadable.copy().items()), self.tree.roots.absolute
        named = [f"{absolute(folder)} ({why})" for folder, why in found[:_FOLDERS_TO_NAME]]
        if len(found) > len(named):
            named.append(f"{len(found) - len(named)} more")
        reason = f"cannot read {', '.join(named)}; what is in there is left as it is"
        self._monitor.report(
            Trouble.UNREADABLE_FOLDERS, reason if found else None, self.root.prefix
        )


async def prune(context: Context, writer: WriterThread, hanging: Collection[str]) -> int:
    """Take every photo that is not on the disk now as deleted, unless it seems to have moved.

    That goes for all of a source that has been removed, and for none of one that is not answering.
    """
    catalog, thread, config = writer.writer.catalog, context.threads.whole_tree, context.config
    roots = [r for r in config.roots.by_prefix.values() if r.prefix not in hanging]
    tree, removed = await thread.run(tree_of, config, roots), writer.writer.volumes.removed
    async with open_survey(catalog.reader_address, thread) as survey:
        files = tree.walk("", lambda *_: None)
        while await thread.run(survey.note, files):
            pass
        moved = await thread.run(survey.possibly_moved)
    pruned = last_id = 0
    while photos := await writer.call(catalog.photos_after, last_id, BATCH):
        last_id = photos[-1].id
        paths = [photo.path for photo in photos if (photo.size, photo.mtime) not in moved]
        seen = await thread.run(tree.look, paths, lambda *_: None)
        seen |= {p: None for p in paths if any(is_within(p, root.prefix) for root in removed)}
        absent = [path for path, signature in seen.items() if signature is None]
        pruned += await writer.call(writer.writer.apply_each, absent, Signal.DELETION_CONFIRMED)
    await writer.call(writer.writer.volumes.note_roots)
    return pruned


@asynccontextmanager
async def open_survey(address: str, thread: SerialThread) -> AsyncIterator[Survey]:
    survey = await thread.run(Survey, address)
    try:
        yield survey
    finally:
        thread.submit(survey.close)
