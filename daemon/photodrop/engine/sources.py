"""All the watched folders: it starts and stops each, and does what has to wait for all of them."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from photodrop.engine.cards import CardCheck
from photodrop.engine.concurrency import Trigger, cancel_and_wait, first_finished
from photodrop.engine.context import Context, FilingContext
from photodrop.engine.files import NotOpened
from photodrop.engine.filing_catalog import FilingCatalog
from photodrop.engine.reconciler import HASH_POLL_SECONDS, Reconciler
from photodrop.engine.source import OpenView, Source
from photodrop.engine.writer_thread import WriterThread
from photodrop.jobs.inspection import InspectedVideo
from photodrop.model.events import Event, ScanEnded, TroubleChanged
from photodrop.model.health import Stops, Trouble
from photodrop.model.results import JobResult, Outcome
from photodrop.model.roots import Root
from photodrop.store.errors import OutputUnwritable
from photodrop.watch.reader import OpenPhoto
from photodrop.watch.tree import Tree, TreeView

_NOTICE_SECONDS = 1


class Sources:
    def __init__(self, context: Context, writer: WriterThread) -> None:
        self.by_prefix: dict[str, Source] = {}
        self.cards: dict[str, CardCheck] = {}  # of those that are there
        self._context = context
        self._monitor = context.monitor
        self._writer = writer
        self._reconciler = Reconciler(writer.writer, context.config.sweep_seconds)
        self._loop = asyncio.get_running_loop()
        self._is_watching = False
        self._roots_changed, self._sweep_wanted = Trigger(), Trigger()
        self._has_started = asyncio.Event()
        self.surveyed = asyncio.Event()
        self._libraries_changed = asyncio.Event()  # set and replaced: every filer then starts anew
        self._filing_idle: dict[str, asyncio.Event] = {}
        self._scans: list[tuple[float, bool]] = []  # those that have ended while others go on

    async def run(self, *, watch: bool) -> None:
        self._is_watching = watch
        with self._monitor.subscribed(self._on_event):
            await first_finished(self._keep_running(), self._sweep())

    def apply_settings(self) -> None:
        self._roots_changed.set()
        for source in self.by_prefix.values():
            source.apply_settings()

    def busy_with(self) -> list[asyncio.Event]:
        """The events of which any one ends some work that is going on. Empty when there is none."""
        work = [[self._roots_changed.idle], [self._sweep_wanted.idle]]
        for prefix, source in self.by_prefix.items():
            work += ([idle, source.is_down] for idle in source.idle)
            for idle in (
                self._filing_idle.get(prefix),
                (card := self.cards.get(prefix)) and card.idle,
            ):
                if idle:
                    work.append([idle, source.is_down, self.by_prefix[""].is_down])
        return next((each for each in work if not any(event.is_set() for event in each)), [])

    async def can_trust_lease(self, path: str) -> bool:
        """Only a folder's mounts tell that. Raises `NotOpened` while the folder is offline."""
        if self._context.is_on_request:
            return False
        await self._has_started.wait()
        if (source := self._source_of(path)) and not source.opened:
            await first_finished(source.is_up.wait(), source.is_down.wait())
        if not (source and source.opened and source.is_up.is_set()):
            raise NotOpened(JobResult(Outcome.VANISHED))  # the scan at its return brings it back
        return not source.opened.discovery.view.is_blind_at(path)

    async def notice(self, path: str) -> None:
        """Take in a new or changed file now, if its folder is quick to answer."""
        with suppress(TimeoutError, NotOpened):
            async with asyncio.timeout(_NOTICE_SECONDS):
                await self.can_trust_lease(path)  # a request can come just after the start
                if (source := self._source_of(path)) and source.opened:
                    await source.opened.discovery.notice(path)

    async def confirm_cards(self) -> None:
        await asyncio.gather(*(card.confirm() for card in self.cards.values()))
        for prefix in self.cards:
            if (opened := self.by_prefix[prefix].opened) and opened.discovery.is_outdated:
                opened.hints.add()  # wakes its source, which then starts anew

    async def report_offline(self) -> None:
        reasons = await self._writer.call(self._writer.writer.volumes.describe_offline)
        for prefix in self._context.config.roots.by_prefix:
            self._monitor.report(Trouble.DROP_EMPTIED, reasons.get(prefix), prefix)

    def filing_context(self, root: Root, tree: Tree, view: TreeView) -> FilingContext:
        context, idle = self._context, self._filing_idle.get(root.prefix) or asyncio.Event()
        catalog, thread = FilingCatalog(self._writer), context.threads.of(root.prefix).filing
        parts = context.config, root, self._monitor, catalog, thread, tree, view
        signals = self._read_video, self._hint, self.surveyed, idle
        return FilingContext(*parts, *signals, self._is_watching, context.is_preview)

    # What each source calls

    async def serve(self, source: Source, opened: OpenView) -> None:
        root = source.root
        self.surveyed.clear()
        if root.counts_as_library:
            self._restart_filing()
        try:
            if root.prefix not in self._filing_idle:
                await opened.closed.wait()
            elif root.is_removable and not self._context.is_preview:
                idle = [*source.idle, self._filing_idle[root.prefix]]
                card = CardCheck(self._context, self._writer, opened.discovery, idle)
                self.cards[root.prefix] = card
                await first_finished(self._file(source), card.run())
            else:
                await self._file(source)
        finally:
            self.cards.pop(root.prefix, None)
            if root.counts_as_library:
                self._restart_filing()

    async def look_elsewhere(self, paths: list[str]) -> None:
        """Have the sources of these paths find out now whether they have gone."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_NOTICE_SECONDS):
                for opened, own in self._by_view(paths).items():
                    await opened.discovery.note_absences(own)

    def on_work_done(self) -> None:
        self._sweep_wanted.set()

    def on_scanned(self, started: float, *, is_thorough: bool) -> None:
        self._scans.append((started, is_thorough))
        self._sweep_wanted.set()

    # Starting and stopping

    async def _keep_running(self) -> None:
        running: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                await self._start_and_stop(running)
                waiting = asyncio.create_task(self._roots_changed.wait())
                try:
                    tasks = [waiting, *running.values()]
                    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    waiting.cancel()
                for task in done:
                    task.result()  # a source ends only with an error of the output or the catalog
        finally:
            await cancel_and_wait(running.values())

    async def _start_and_stop(self, running: dict[str, asyncio.Task[None]]) -> None:
        roots = self._context.config.roots
        if roots.by_prefix == {prefix: source.root for prefix, source in self.by_prefix.items()}:
            return
        for prefix, source in [*self.by_prefix.items()]:
            if roots.by_prefix.get(prefix) != source.root:
                await cancel_and_wait([running.pop(prefix)])
                del self.by_prefix[prefix]
                self._filing_idle.pop(prefix, None)
                self._monitor.clear_troubles_of(prefix)
        await self._writer.call(self._writer.writer.volumes.note_roots)
        self._context.workers.files.roots = roots
        self._monitor.set_sources(root.prefix for root in roots.sources)
        for prefix, root in roots.by_prefix.items():
            if prefix not in running:
                source = self.by_prefix[prefix] = Source(root, self._context, self._writer, self)
                running[prefix] = asyncio.create_task(source.run(watch=self._is_watching))
                if self._context.filing and (root.is_inbox or roots.is_library(root)):
                    self._filing_idle[prefix] = asyncio.Event()
        self.surveyed.clear()
        self._sweep_wanted.set()
        self._restart_filing()
        self._has_started.set()

    # Filing

    async def _file(self, source: Source) -> None:
        assert self._context.filing
        while True:
            changed, views = self._libraries_changed, {}
            self._filing_idle[source.root.prefix].clear()
            for prefix, each in self.by_prefix.items():
                if each.opened and (each is source or each.root.counts_as_library):
                    views[prefix] = each.opened.discovery
            if "" not in views:
                await changed.wait()
                continue
            roots = self._context.config.roots
            tree = Tree(roots, {p: each.tree.folders[p] for p, each in views.items()})
            view = TreeView(roots, {p: v for d in views.values() for p, v in d.view.views.items()})
            filing = self._context.filing.run(self.filing_context(source.root, tree, view))
            await first_finished(filing, changed.wait())

    def _restart_filing(self) -> None:
        self._libraries_changed.set()
        self._libraries_changed = asyncio.Event()

    def _hint(self, *paths: str) -> None:
        for opened, own in self._by_view(paths).items():
            opened.hints.add(*own)

    def _read_video(self, file: OpenPhoto) -> InspectedVideo:
        reading = self._context.workers.read_video(self._context.config.pool, file)
        return asyncio.run_coroutine_threadsafe(reading, self._loop).result()

    def _source_of(self, path: str) -> Source | None:
        return self.by_prefix.get(self._context.config.roots.split(path)[0])

    def _by_view(self, paths: Iterable[str]) -> dict[OpenView, list[str]]:
        found = defaultdict(list)
        for path in paths:
            if opened := (source := self._source_of(path)) and source.opened:
                found[opened].append(path)
        return found

    # Sweeping, which waits for every folder, as a photo may have moved from one to another

    def _on_event(self, event: Event) -> None:
        match event:
            case TroubleChanged(trouble, None) if Stops.NEW_JOBS in trouble.stops:
                self._sweep_wanted.set()

    @property
    def _is_scanning(self) -> bool:
        return any(source.is_scanning for source in self.by_prefix.values())

    async def _sweep(self) -> None:
        retry_at = math.inf
        while True:
            await self._sweep_wanted.wait(until=retry_at)
            retry_at = math.inf
            self._end_scans()
            while (pause := await self._sweep_some()) is not None:
                if pause == HASH_POLL_SECONDS and Stops.NEW_JOBS in self._monitor.stops:
                    # No hash is coming, so this must not keep `once` from ending.
                    retry_at = self._loop.time() + self._context.config.heartbeat_seconds
                    break
                await asyncio.sleep(pause)

    def _end_scans(self) -> None:
        """Scans that overlap are reported as one."""
        if self._scans and not self._is_scanning:
            (starts, kinds), self._scans = zip(*self._scans, strict=True), []
            self._monitor.emit(ScanEnded(self._loop.time() - min(starts), any(kinds)))

    async def _sweep_some(self) -> float | None:
        """Gives the time until the next try, or None to wait for the next scan or hint."""
        if self._is_scanning:
            return None
        # The other end of a move may be among the hints that are being followed.
        until = min((each.following_since for each in self.by_prefix.values()), default=math.inf)
        is_halted = Stops.NEW_JOBS in self._monitor.stops
        pause, ripe = await self._writer.call(self._reconciler.plan_sweep, until, is_halted)
        for opened in self._by_view(ripe):
            await first_finished(opened.discovery.confirm(), opened.closed.wait())
            if opened.discovery.is_outdated or opened.closed.is_set():
                opened.hints.add()  # wakes its source, which then starts anew
                return None
        if self._is_scanning:
            return None
        if pause is None:  # only now have all moves been looked for
            await self.report_offline()
            if not self._is_scanning:
                self.surveyed.set()
        elif ripe:
            try:
                await self._writer.call(self._reconciler.sweep, ripe)
            except OutputUnwritable:
                return self._context.config.heartbeat_seconds
        return pause
