"""Follows one view of the drop folder: its events, its scans and the sweeps after them."""

import asyncio
import errno
import math
from contextlib import suppress
from functools import partial

from photodrop.ingest import sweep, volumes
from photodrop.ingest.board import Board
from photodrop.ingest.config import Config
from photodrop.ingest.events import (
    BLINDING,
    Event,
    EventsLost,
    Trouble,
    TroubleChanged,
    VolumeReturned,
)
from photodrop.ingest.lanes import Lanes, next_beat, race
from photodrop.ingest.ledger import Desk
from photodrop.ingest.scanner import Scanner, ViewChanged
from photodrop.store.errors import OutputUnwritable
from photodrop.store.records import Priority
from photodrop.watch.hints import Hints, Urgency
from photodrop.watch.observer import Watcher
from photodrop.watch.tree import Tree, TreeView

# A write is nearly always followed by a close, which is the better moment to look.
_AFTER_WRITE_SECONDS = 1

_WATCH_LIMITS = {
    errno.ENOSPC: "fs.inotify.max_user_watches",
    errno.EMFILE: "fs.inotify.max_user_instances",
}


class Tracker:
    def __init__(
        self, config: Config, tree: Tree, view: TreeView, desk: Desk, board: Board, lanes: Lanes
    ) -> None:
        self._config = config
        self.tree = tree
        self.view = view
        self.has_surveyed = False  # every file has its row, and it is known what is offline
        self._desk = desk
        self._board = board
        self._lanes = lanes
        self._loop = asyncio.get_running_loop()
        self._hints = Hints(self._wake_from_thread)
        self._watchers = [
            Watcher(tree.folders[name], each.root, self._hints, name)
            for name, each in view.views.items()
        ]
        self._scanner = Scanner(tree, view, self._is_detached, desk, board, lanes)
        self._is_outdated = asyncio.Event()
        self._has_hints = asyncio.Event()
        self._following = asyncio.Lock()  # no sweep comes between the two ends of a move
        self._scan_wanted = asyncio.Event()
        self._scan_wanted.set()
        self._is_scanning = False
        self._sweep_wanted = asyncio.Event()
        self._is_sweeping = False
        self._is_sweep_stuck = False  # it waits for hashes, and work is halted

    @property
    def is_settled(self) -> bool:
        is_following = self._has_hints.is_set() or self._following.locked()
        has_sweep = self._is_sweeping or self._sweep_wanted.is_set()
        return not (self._has_scan or is_following or (has_sweep and not self._is_sweep_stuck))

    @property
    def _has_scan(self) -> bool:
        return self._is_scanning or self._scan_wanted.is_set()

    async def run(self, *, watch: bool) -> None:
        """Returns when it is time for a new tracker."""
        try:
            with self._board.subscribed(self._on_event), suppress(ViewChanged):
                await race(
                    self._scan(watch), self._follow(), self._sweep(), self._is_outdated.wait()
                )
        finally:
            for watcher in self._watchers:
                self._lanes.scan.submit(watcher.stop)

    def hint(self, *paths: str) -> None:
        """From any thread: look at these files, as after an event."""
        self._hints.add(*paths)

    async def notice(self, path: str) -> None:
        await self._scanner.notice(path)

    def has_same_view(self) -> bool:
        """Blocks."""
        return self._scanner.has_same_view()

    def on_pulse(self, has_same_view: bool) -> None:
        has_died = has_same_view and any(watcher.has_died for watcher in self._watchers)
        if has_died:
            self._board.emit(EventsLost("the observer died, and a new one takes its place"))
        if has_died or not has_same_view or Trouble.DROP_UNREACHABLE in self._board.troubles:
            self._is_outdated.set()

    def _is_detached(self) -> bool:
        return any(watcher.health.detached for watcher in self._watchers)

    def _refusal(self) -> OSError | None:
        return next(filter(None, (watcher.health.refusal for watcher in self._watchers)), None)

    def _on_event(self, event: Event) -> None:
        match event:
            case VolumeReturned() | EventsLost() | TroubleChanged(Trouble.OUTPUT_UNWRITABLE, None):
                self._scan_wanted.set()
            case TroubleChanged(Trouble.WATCH_REFUSED, str()):
                self._scan_wanted.set()

    def _wake_from_thread(self, urgency: Urgency) -> None:
        later = partial(self._loop.call_later, _AFTER_WRITE_SECONDS, self._has_hints.set)
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(
                later if urgency is Urgency.SOON else self._has_hints.set
            )

    async def _follow(self) -> None:
        while True:
            await self._has_hints.wait()
            self._has_hints.clear()
            batch = self._hints.take()
            if self._is_detached():
                raise ViewChanged
            if self._refusal():
                self._report_blindness()
            if batch.events_lost and not self._scan_wanted.is_set():
                cure = "raising the sysctl fs.inotify.max_queued_events avoids this"
                self._board.emit(EventsLost(f"the kernel's event queue overflowed; {cure}"))
            if batch.files or batch.folders:
                async with self._following:
                    await self._scanner.follow_hints([*batch.files], batch.outermost_folders())
            self._sweep_wanted.set()

    async def _scan(self, watch: bool) -> None:
        if watch:
            for watcher in self._watchers:
                await self._lanes.scan.run(watcher.start)
            self._report_blindness()
        thorough_due = math.inf
        while True:
            is_due = self._loop.time() >= thorough_due
            if is_due and self._refusal():
                raise ViewChanged  # the limit may have been raised since
            thorough = is_due or self._scan_wanted.is_set()
            self._scan_wanted.clear()
            self._is_scanning = True
            is_blind = not BLINDING.isdisjoint(self._board.troubles)
            # Where scans stand in for events, what a later one finds has just been dropped.
            priority = Priority.LIVE if is_blind and self.has_surveyed else Priority.BACKFILL
            await self._scanner.scan(priority, thorough=thorough)
            self._is_scanning = False
            self._sweep_wanted.set()

            if thorough and watch:
                thorough_due = self._after(self._config.scan_seconds)
            is_blind = not BLINDING.isdisjoint(self._board.troubles)
            due = min(thorough_due, self._after(self._config.blind_scan_seconds * is_blind))
            with suppress(TimeoutError):
                async with asyncio.timeout_at(None if due == math.inf else due):
                    await self._scan_wanted.wait()

    def _after(self, seconds: float) -> float:
        return self._loop.time() + (seconds or math.inf)

    async def _sweep(self) -> None:
        while True:
            await self._sweep_wanted.wait()
            self._sweep_wanted.clear()
            self._is_sweeping = True
            while (pause := await self._sweep_some()) is not None:
                if pause == sweep.HASH_POLL_SECONDS and self._board.is_halted:
                    self._is_sweep_stuck = True
                    self._board.emit()
                    resumed = self._board.until(lambda: not self._board.is_halted)
                    await race(resumed, next_beat(self._config.heartbeat_seconds))
                    self._is_sweep_stuck = False
                else:
                    await asyncio.sleep(pause)
            self._is_sweeping = False
            self._board.emit()

    async def _sweep_some(self) -> float | None:
        """Gives the time until the next try, or None to wait for the next scan or hint."""
        async with self._following:
            pause = await self._desk.run(sweep.seconds_to_sweep, self._board.is_halted)
            if pause == 0:
                await self._lanes.look.run(self._scanner.confirm_view)
            if self._has_scan:
                return None
            if pause is None:  # only now have all moves been looked for
                report_offline(
                    self._config, self._board, await self._desk.run(volumes.list_offline)
                )
                self.has_surveyed = True
            elif pause == 0:
                try:
                    await self._desk.run(sweep.sweep)
                except OutputUnwritable:
                    return self._config.heartbeat_seconds
            return pause

    def _report_blindness(self) -> None:
        interval = self._config.blind_scan_seconds or self._config.scan_seconds
        remedy = (
            f"scanning every {interval:g} s instead" if interval else "and scans are turned off"
        ) + " (the setting watch.blind_scan_seconds)"
        refused = None
        if error := self._refusal():
            limit = _WATCH_LIMITS.get(error.errno or 0)
            cure = f"; raise the sysctl {limit}, then restart photodrop" if limit else ""
            refused = f"not every folder can be watched: {error.strerror}; {remedy}{cure}"
        self._board.report(Trouble.WATCH_REFUSED, refused)
        blind = ", ".join(f"{m.point} ({m.type})" for m in self.view.mounts if m.is_blind)
        self._board.report(
            Trouble.BLIND_MOUNT,
            f"changes made behind {blind} raise no events; {remedy}; for instant renditions, "
            "watch the disk that holds the photos"
            if blind
            else None,
        )


def report_offline(config: Config, board: Board, offline: list[str]) -> None:
    folders = ", ".join(str(config.roots.absolute(volume)) for volume in offline)
    reason = (
        f"none of the photos known in {folders} is there, so their renditions are kept; "
        "mount it again or, if they really were deleted, run photodrop prune"
    )
    board.report(Trouble.DROP_EMPTIED, reason if offline else None)
