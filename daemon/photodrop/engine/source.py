"""The lifetime of the watched folders: their events, their scans and the sweeps after them.

A view is what the folders' paths lead to. When it changes, as by a mount, all this starts anew.
"""

import asyncio
import errno
import math
from contextlib import suppress
from enum import Enum, auto
from functools import partial

from photodrop.engine.concurrency import Trigger, first_finished, next_beat, warn_if_slow
from photodrop.engine.context import Context, FilingContext
from photodrop.engine.discovery import Discovery
from photodrop.engine.filing_catalog import FilingCatalog
from photodrop.engine.opening import tree_of
from photodrop.engine.reconciler import HASH_POLL_SECONDS
from photodrop.engine.writer_thread import WriterThread
from photodrop.jobs.inspection import InspectedVideo
from photodrop.model.events import Event, EventsLost, PhotoChanged, TroubleChanged, VolumeReturned
from photodrop.model.health import Stops, Trouble
from photodrop.model.photo import Priority, State
from photodrop.store.errors import OutputUnwritable
from photodrop.watch.hints import Hints, HintUrgency
from photodrop.watch.observer import Watcher
from photodrop.watch.reader import OpenPhoto
from photodrop.watch.tree import Tree, TreeView

# A write is nearly always followed by a close, which is the better moment to look.
_AFTER_WRITE_SECONDS = 1
_NOTICE_SECONDS = 1
_WATCH_LIMITS = {
    errno.ENOSPC: "fs.inotify.max_user_watches",
    errno.EMFILE: "fs.inotify.max_user_instances",
}


class Restart(Enum):
    VIEW_CHANGED = auto()
    NEW_SETTINGS = auto()


class Source:
    def __init__(self, context: Context, writer: WriterThread) -> None:
        self._is_watching = False
        self.discovery: Discovery | None = None  # of the present view
        self.has_opened = asyncio.Event()
        self._context = context
        self._monitor = context.monitor
        self._threads = context.threads
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._config = context.config.source  # of the present view
        self._restart: asyncio.Future[Restart] = self._loop.create_future()
        self._scan_wanted, self._has_hints, self._sweep_wanted = Trigger(), Trigger(), Trigger()
        self._following = asyncio.Lock()  # no sweep comes between the two ends of a move
        self._surveyed = asyncio.Event()
        self._filing_idle = asyncio.Event()

    @property
    def idle(self) -> list[asyncio.Event]:
        idle = [self._scan_wanted.idle, self._has_hints.idle, self._sweep_wanted.idle]
        return [*idle, self._filing_idle] if self._context.run_filing else idle

    async def run(self, *, watch: bool) -> None:
        self._is_watching = watch
        with self._monitor.subscribed(self._on_event):
            while True:
                self._scan_wanted.set()
                self._restart, self._config = (
                    self._loop.create_future(),
                    self._context.config.source,
                )
                reason = await self._serve_view(*await self._wait_for_folders())
                self._scan_wanted.set()
                if reason is Restart.VIEW_CHANGED:
                    await self._writer.call(self._writer.writer.volumes.doubt_deletions)

    def apply_settings(self) -> None:
        if self._config != self._context.config.source:
            self._restart_for(Restart.NEW_SETTINGS)

    def on_heartbeat(self) -> None:
        """After `discovery.confirm_view`, which the heartbeat calls on its own thread."""
        if self.discovery is None:
            return
        is_outdated = self.discovery.is_outdated
        has_died = not is_outdated and any(watcher.has_died for watcher in self.discovery.watchers)
        if has_died:
            self._monitor.emit(EventsLost("the observer died, and a new one takes its place"))
        if has_died or is_outdated or Trouble.DROP_UNREACHABLE in self._monitor.troubles:
            self._restart_for(Restart.VIEW_CHANGED)

    def is_blind_at(self, path: str) -> bool:
        return self.discovery is None or self.discovery.view.is_blind_at(path)

    async def notice(self, path: str) -> None:
        """Take in a new or changed file now, if its folder is quick to answer."""
        if Trouble.DROP_UNREACHABLE in self._monitor.troubles:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_NOTICE_SECONDS):
                await self.has_opened.wait()  # a request can come just after the start
                if self.discovery:
                    await self.discovery.notice(path)

    async def report_offline(self) -> None:
        reason = await self._writer.call(self._writer.writer.volumes.describe_offline)
        self._monitor.report(Trouble.DROP_EMPTIED, reason)

    def _restart_for(self, reason: Restart) -> None:
        if not self._restart.done():
            self._restart.set_result(reason)

    async def _wait_for_folders(self) -> tuple[Tree, TreeView]:
        while True:
            config = self._context.config
            try:
                return await look_at_folders(self._context)
            except OSError as error:
                reason = f"cannot read the drop folder {config.drop}: {error.strerror}"
                self._monitor.report(Trouble.DROP_UNREACHABLE, reason)
            await next_beat(config.heartbeat_seconds)

    async def _serve_view(self, tree: Tree, view: TreeView) -> Restart:
        context, hints = self._context, Hints(self._wake_from_thread)
        watchers = [Watcher(tree.folders[n], v.root, hints, n) for n, v in view.views.items()]
        discovery = self.discovery = Discovery(context, self._writer, tree, view, watchers)
        self._surveyed.clear()
        self._monitor.report(Trouble.DROP_UNREACHABLE, None)
        self.has_opened.set()

        async def file_until_restart() -> Restart:
            if context.run_filing:
                catalog = FilingCatalog(self._writer)
                parts = context.config, self._monitor, catalog, self._threads.filing, tree, view
                signals = self._read_video, hints.add, self._surveyed, self._filing_idle
                filing = FilingContext(*parts, *signals, self._is_watching, context.is_preview)
                await first_finished(context.run_filing(filing), asyncio.wait([self._restart]))
            return await self._restart

        try:
            return await first_finished(
                self._scan(discovery),
                self._follow(discovery, hints),
                self._sweep(discovery),
                file_until_restart(),
            )
        finally:
            self.discovery = None
            for watcher in watchers:
                self._threads.scan.submit(watcher.stop)

    def _read_video(self, file: OpenPhoto) -> InspectedVideo:
        reading = self._context.workers.read_video(self._context.config.pool, file)
        return asyncio.run_coroutine_threadsafe(reading, self._loop).result()

    def _on_event(self, event: Event) -> None:
        match event:
            case VolumeReturned() | EventsLost() | TroubleChanged(Trouble.OUTPUT_UNWRITABLE, None):
                self._scan_wanted.set()
            case TroubleChanged(Trouble.WATCH_REFUSED, str()):
                self._scan_wanted.set()
            case TroubleChanged(trouble, None) if Stops.NEW_JOBS in trouble.stops:
                self._sweep_wanted.set()
            case PhotoChanged(before, after) if before and after and not self._is_watching:
                # Filing found a file of the library gone, and no event will say where it went.
                is_in_library = not self._context.config.roots.is_in_inbox(after.path)
                has_just_gone = after.absence is State.GONE and not before.absence
                if has_just_gone and is_in_library and self._following.locked():
                    self._scan_wanted.set()

    def _wake_from_thread(self, urgency: HintUrgency) -> None:
        later = partial(self._loop.call_later, _AFTER_WRITE_SECONDS, self._has_hints.set)
        wake = later if urgency is HintUrgency.SOON else self._has_hints.set
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(wake)

    async def _follow(self, discovery: Discovery, hints: Hints) -> Restart:
        while not discovery.is_outdated:
            await self._has_hints.wait()
            batch = hints.take()
            if any(watcher.health.detached for watcher in discovery.watchers):
                break
            if _refusal_of(discovery):
                self._report_blindness(discovery)
            if batch.events_lost and not self._scan_wanted.is_set():
                cure = "raising the sysctl fs.inotify.max_queued_events avoids this"
                self._monitor.emit(EventsLost(f"the kernel's event queue overflowed; {cure}"))
            if batch.files or batch.folders:
                async with self._following:
                    await discovery.follow_hints([*batch.files], batch.outermost_folders())
            self._sweep_wanted.set()
        return Restart.VIEW_CHANGED

    async def _scan(self, discovery: Discovery) -> Restart:
        if self._is_watching:
            for watcher in discovery.watchers:
                await self._threads.scan.run(watcher.start)
            self._report_blindness(discovery)
        thorough_due = blind_due = math.inf
        while not discovery.is_outdated:
            is_wanted = await self._scan_wanted.wait(until=min(thorough_due, blind_due))
            is_due = self._loop.time() >= thorough_due
            if is_due and _refusal_of(discovery):
                break  # the limit may have been raised since
            # Where scans stand in for events, what a later one finds has just been dropped.
            is_live = Stops.EVENTS in self._monitor.stops and self._surveyed.is_set()
            priority = Priority.LIVE if is_live else Priority.BACKFILL
            await discovery.scan(priority, is_thorough=is_wanted or is_due)
            self._sweep_wanted.set()

            if self._is_watching and (is_wanted or is_due):
                thorough_due = self._after(self._config.scan_seconds)
            is_blind = Stops.EVENTS in self._monitor.stops
            blind_due = self._after(self._config.blind_scan_seconds if is_blind else 0)
        return Restart.VIEW_CHANGED

    def _after(self, seconds: float) -> float:
        return self._loop.time() + (seconds or math.inf)

    async def _sweep(self, discovery: Discovery) -> Restart:
        retry_at = math.inf
        while not discovery.is_outdated:
            await self._sweep_wanted.wait(until=retry_at)
            retry_at = math.inf
            while (pause := await self._sweep_some(discovery)) is not None:
                if pause == HASH_POLL_SECONDS and Stops.NEW_JOBS in self._monitor.stops:
                    # No hash is coming, so this must not keep `once` from ending.
                    retry_at = self._after(self._context.config.heartbeat_seconds)
                    break
                await asyncio.sleep(pause)
        return Restart.VIEW_CHANGED

    async def _sweep_some(self, discovery: Discovery) -> float | None:
        """Gives the time until the next try, or None to wait for the next scan or hint."""
        async with self._following:
            is_halted = Stops.NEW_JOBS in self._monitor.stops
            pause = await self._writer.call(discovery.reconciler.seconds_to_sweep, is_halted)
            if pause == 0:
                await self._threads.look.run(discovery.confirm_view)
            if discovery.is_outdated or not self._scan_wanted.idle.is_set():
                return None
            if pause is None:  # only now have all moves been looked for
                await self.report_offline()
                self._surveyed.set()
            elif pause == 0:
                try:
                    await self._writer.call(discovery.reconciler.sweep)
                except OutputUnwritable:
                    return self._context.config.heartbeat_seconds
            return pause

    def _report_blindness(self, discovery: Discovery) -> None:
        interval = self._config.blind_scan_seconds or self._config.scan_seconds
        remedy = (
            f"scanning every {interval:g} s instead" if interval else "and scans are turned off"
        )
        remedy += " (the setting watch.blind_scan_seconds)"
        refused = blind = None
        if error := _refusal_of(discovery):
            limit = _WATCH_LIMITS.get(error.errno or 0)
            cure = f"; raise the sysctl {limit}, then restart photodrop" if limit else ""
            refused = f"not every folder can be watched: {error.strerror}; {remedy}{cure}"
        if mounts := [f"{m.point} ({m.type})" for m in discovery.view.mounts if m.is_blind]:
            cure = "for instant renditions, watch the disk that holds the photos"
            blind = f"changes made behind {', '.join(mounts)} raise no events; {remedy}; {cure}"
        self._monitor.report(Trouble.WATCH_REFUSED, refused)
        self._monitor.report(Trouble.BLIND_MOUNT, blind)


async def look_at_folders(context: Context) -> tuple[Tree, TreeView]:
    """Raises `OSError` if the drop folder cannot be listed, and waits for as long as it hangs."""

    def look() -> tuple[Tree, TreeView]:
        tree = tree_of(context.config)
        return tree, tree.view()

    looking, patience = context.threads.look.run(look), context.config.patience_seconds
    return await warn_if_slow(looking, patience, partial(report_drop_hung, context))


def report_drop_hung(context: Context) -> None:
    library = f", the library {context.config.library}" if context.config.library else ""
    reason = f"the drop folder {context.config.drop}{library}, or a mount in it, is not answering"
    context.monitor.report(Trouble.DROP_UNREACHABLE, reason)


def _refusal_of(discovery: Discovery) -> OSError | None:
    return next(filter(None, (watcher.health.refusal for watcher in discovery.watchers)), None)
