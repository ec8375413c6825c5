"""The lifetime of one watched folder, be it a source or the library: its events and its scans.

A view is what the folder's path leads to. When it changes, as by a mount, all this starts anew.
"""

import asyncio
import errno
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, Protocol

from photodrop.engine.concurrency import Trigger, first_finished, warn_if_slow
from photodrop.engine.context import Context
from photodrop.engine.discovery import Discovery
from photodrop.engine.layout import tree_of
from photodrop.engine.writer_thread import WriterThread
from photodrop.model.events import Event, EventsLost, PhotoChanged, TroubleChanged, VolumeReturned
from photodrop.model.health import Stops, Trouble
from photodrop.model.photo import Priority, State
from photodrop.model.roots import Root
from photodrop.watch.hints import Hints, HintUrgency
from photodrop.watch.observer import Watcher
from photodrop.watch.tree import Tree, TreeView

# A write is nearly always followed by a close, which is the better moment to look.
_AFTER_WRITE_SECONDS = 1
_WATCH_LIMITS = {
    errno.ENOSPC: "fs.inotify.max_user_watches",
    errno.EMFILE: "fs.inotify.max_user_instances",
}


class Restart(Enum):
    VIEW_CHANGED = auto()
    NEW_SETTINGS = auto()


@dataclass(eq=False)
class OpenView:
    discovery: Discovery
    hints: Hints
    closed: asyncio.Event = field(default_factory=asyncio.Event)


class SourceOwner(Protocol):
    """What a source needs of `Sources`, which knows the others."""

    async def serve(self, source: "Source", opened: OpenView) -> None:
        """Runs for as long as the view is open."""

    async def look_elsewhere(self, paths: list[str]) -> None: ...

    def on_work_done(self) -> None: ...

    def on_scanned(self, started: float, *, is_thorough: bool) -> None: ...


class Source:
    def __init__(
        self, root: Root, context: Context, writer: WriterThread, owner: SourceOwner
    ) -> None:
        self.root = root
        self.opened: OpenView | None = None
        self.is_up, self.is_down = asyncio.Event(), asyncio.Event()  # neither, while it is opened
        self.following_since = math.inf  # when it began on the hints that it has in hand
        self.threads = context.threads.of(root.prefix)
        self._is_watching = False
        self._context = context
        self._monitor = context.monitor
        self._writer, self._volumes = writer, writer.writer.volumes
        self._owner = owner
        self._loop = asyncio.get_running_loop()
        self._config = context.config.source  # of the present view
        self._restart: asyncio.Future[Restart] = self._loop.create_future()
        self._scan_wanted, self._has_hints = Trigger(), Trigger()
        self._absent: Tree | None = None  # while the heartbeat is to look for its return
        self._may_be_back = asyncio.Event()

    @property
    def idle(self) -> list[asyncio.Event]:
        return [self._scan_wanted.idle, self._has_hints.idle]

    @property
    def is_hanging(self) -> bool:
        return self.is_down.is_set() and self._absent is None

    @property
    def is_scanning(self) -> bool:
        return not (self.is_down.is_set() or self._scan_wanted.idle.is_set())

    async def run(self, *, watch: bool) -> None:
        self._is_watching, reason = watch, Restart.VIEW_CHANGED
        with self._monitor.subscribed(self._on_event):
            while True:
                self._scan_wanted.set()
                self._restart, self._config = (
                    self._loop.create_future(),
                    self._context.config.source,
                )
                if reason is Restart.VIEW_CHANGED and self.root.is_removable:
                    await self._forget_card()
                reason = await self._serve_view(*await self._wait_for_folder())
                self._scan_wanted.set()
                if reason is Restart.VIEW_CHANGED:
                    await self._writer.call(self._volumes.doubt_deletions, self.root.prefix)

    def apply_settings(self) -> None:
        if self._config != self._context.config.source:
            self._restart_for(Restart.NEW_SETTINGS)

    def check(self) -> None:
        """On the heartbeat's thread, where it blocks for as long as the folder hangs."""
        if opened := self.opened:
            opened.discovery.confirm_view()
        elif (tree := self._absent) and tree.can_list(self.root.prefix):
            self._absent = None

    def on_heartbeat(self) -> None:
        """After `check`."""
        if self.opened is None:
            if self._absent is None:
                self._may_be_back.set()
            return
        discovery = self.opened.discovery
        has_died = not discovery.is_outdated and discovery.watcher.has_died
        if has_died:
            self._monitor.emit(
                EventsLost("the thread that watches the folder died, and a new one takes its place")
            )
        if has_died or discovery.is_outdated:
            self._restart_for(Restart.VIEW_CHANGED)

    def on_hang(self) -> None:
        """From now on only its own thread waits for it."""
        self._go_down(describe_hang(self._context, self.root))
        self._absent = None
        self._may_be_back.set()
        self._restart_for(Restart.VIEW_CHANGED)

    def _restart_for(self, reason: Restart) -> None:
        if not self._restart.done():
            self._restart.set_result(reason)

    def _report(self, trouble: Trouble, reason: str | None) -> None:
        self._monitor.report(trouble, reason, self.root.prefix)

    def _go_down(self, reason: str | None) -> None:
        self.is_up.clear()
        self.is_down.set()
        self._report(Trouble.DROP_UNREACHABLE, reason)
        self._owner.on_work_done()

    async def _forget_card(self) -> None:
        after: str | None = ""
        while after is not None:
            after = await self._writer.call(self._writer.writer.forget_card, self.root, after)

    async def _wait_for_folder(self) -> tuple[Tree, TreeView]:
        config, tree = self._context.config, None

        def look() -> tuple[Tree, TreeView]:
            nonlocal tree
            tree = tree_of(config, [self.root])
            return tree, tree.view()

        def on_slow() -> None:
            self._go_down(describe_hang(self._context, self.root))

        while True:
            try:
                looking = self.threads.look.run(look)
                return await warn_if_slow(looking, config.patience_seconds, on_slow)
            except OSError as error:
                reason = f"cannot read {config.roots.title(self.root)}: {error.strerror}"
                is_normal = self.root.is_removable and not isinstance(error, PermissionError)
                self._go_down(None if is_normal else reason)
            self._absent = tree
            self._may_be_back.clear()
            await self._may_be_back.wait()

    async def _serve_view(self, tree: Tree, view: TreeView) -> Restart:
        prefix, hints = self.root.prefix, Hints(self._wake_from_thread)
        real_path = view.views[prefix].root if view.views else None
        watcher = Watcher(tree.folders[prefix], real_path, hints, prefix)
        parts = self.root, tree, view, watcher, self._owner.look_elsewhere
        discovery = Discovery(self._context, self._writer, *parts)
        opened = self.opened = OpenView(discovery, hints)
        if self._restart.done() and self._config == self._context.config.source:
            self._restart = self._loop.create_future()  # it was for a view that has gone since
        self.is_down.clear()
        self.is_up.set()
        self._report(Trouble.DROP_UNREACHABLE, None)

        async def until_restart(work: Callable[[], Coroutine[Any, Any, None]]) -> Restart:
            await first_finished(work(), asyncio.wait([self._restart]))
            return await self._restart

        try:
            return await first_finished(
                self._scan(discovery),
                self._follow(discovery, hints),
                until_restart(partial(self._owner.serve, self, opened)),
            )
        finally:
            self.opened, self.following_since = None, math.inf
            self.is_up.clear()
            opened.closed.set()
            self.threads.scan.submit(watcher.stop)

    def _on_event(self, event: Event) -> None:
        is_own = partial(self._context.config.roots.is_in, self.root)
        match event:
            case VolumeReturned(volume) if is_own(volume):
                self._scan_wanted.set()
            case TroubleChanged(Trouble.OUTPUT_UNWRITABLE, None):
                self._scan_wanted.set()
            case TroubleChanged(Trouble.WATCH_REFUSED, str(), self.root.prefix):
                self._scan_wanted.set()
            case PhotoChanged(before, after) if before and after and not self._is_watching:
                # Filing found a file of the library gone, and no event will say where it went.
                has_just_gone = after.absence is State.GONE and not before.absence
                is_following = self.following_since < math.inf
                if has_just_gone and is_following and not self.root.is_inbox and is_own(after.path):
                    self._scan_wanted.set()

    def _wake_from_thread(self, urgency: HintUrgency) -> None:
        later = partial(self._loop.call_later, _AFTER_WRITE_SECONDS, self._has_hints.set)
        wake = later if urgency is HintUrgency.SOON else self._has_hints.set
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(wake)

    async def _follow(self, discovery: Discovery, hints: Hints) -> Restart:
        while not discovery.is_outdated:
            await self._has_hints.wait()
            batch, health = hints.take(), discovery.watcher.health
            if health.detached:
                break
            if health.refusal:
                self._report_blindness(discovery)
            if batch.events_lost and not self._scan_wanted.is_set():
                cure = "to avoid this, raise the sysctl fs.inotify.max_queued_events"
                self._monitor.emit(EventsLost(f"the kernel's event queue overflowed; {cure}"))
                self._scan_wanted.set()
            if batch.files or batch.folders:
                self.following_since = self._loop.time()
                await discovery.follow_hints([*batch.files], batch.outermost_folders())
                self.following_since = math.inf
            self._owner.on_work_done()
        return Restart.VIEW_CHANGED

    async def _scan(self, discovery: Discovery) -> Restart:
        if self._is_watching:
            await self.threads.scan.run(discovery.watcher.start)
            self._report_blindness(discovery)
        thorough_due = blind_due = math.inf
        has_scanned = False
        while not discovery.is_outdated:
            is_wanted = await self._scan_wanted.wait(until=min(thorough_due, blind_due))
            started = self._loop.time()
            is_thorough = is_wanted or started >= thorough_due
            if started >= thorough_due and discovery.watcher.health.refusal:
                break  # the limit may have been raised since
            # Where scans stand in for events, what a later one finds has just been dropped.
            is_blind = Stops.EVENTS in self._monitor.stops_at(self.root.prefix)
            priority = Priority.LIVE if is_blind and has_scanned else Priority.BACKFILL
            await discovery.scan(priority, is_thorough=is_thorough)
            has_scanned = True
            if not discovery.is_outdated:
                self._owner.on_scanned(started, is_thorough=is_thorough)

            if self._is_watching and is_thorough:
                thorough_due = self._after(self._config.scan_seconds)
            is_blind = Stops.EVENTS in self._monitor.stops_at(self.root.prefix)
            blind_due = self._after(self._config.blind_scan_seconds if is_blind else 0)
        return Restart.VIEW_CHANGED

    def _after(self, seconds: float) -> float:
        return self._loop.time() + (seconds or math.inf)

    def _report_blindness(self, discovery: Discovery) -> None:
        interval = self._config.blind_scan_seconds or self._config.scan_seconds
        remedy = (
            f"scanning every {interval:g} s instead" if interval else "and scans are turned off"
        )
        remedy += " (the setting watch.blind_scan_seconds)"
        refused = blind = None
        if error := discovery.watcher.health.refusal:
            limit = _WATCH_LIMITS.get(error.errno or 0)
            cure = f"; raise the sysctl {limit}, then restart photodrop" if limit else ""
            refused = f"not every folder can be watched: {error.strerror}; {remedy}{cure}"
        if mounts := [f"{m.point} ({m.type})" for m in discovery.view.mounts if m.is_blind]:
            cure = (
                "to have photos rendered at once, run photodrop on the machine and the disk that "
                "really hold them"
            )
            blind = f"Linux does not report every change in {', '.join(mounts)}; {remedy}; {cure}"
        self._report(Trouble.WATCH_REFUSED, refused)
        self._report(Trouble.BLIND_MOUNT, blind)


def describe_hang(context: Context, root: Root) -> str:
    return f"{context.config.roots.title(root)}, or a mount in it, is not answering"
