"""Every use of watchdog's private parts. tests/watch/test_observer.py pins each of them.

As it comes, watchdog spends a watch on each of a NAS's `@eaDir` folders, only logs the watch
limit, and says nothing when an unmount takes its watches away.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from watchdog.observers.inotify import InotifyEmitter, InotifyObserver, InotifyWatchGroup
from watchdog.observers.inotify_c import InotifyConstants, InotifyEvent, WatchDescriptor
from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

_NO_WATCH = WatchDescriptor(-1)


@dataclass
class WatchHealth:
    on_change: Callable[[], None]
    refusal: OSError | None = None  # why some or all folders are not watched
    detached: bool = False  # the root was deleted, or a watched filesystem unmounted

    def refuse(self, error: OSError) -> None:
        self.refusal = error
        self.on_change()

    def detach(self) -> None:
        self.detached = True
        self.on_change()


class _QuickGrouper(InotifyMoveEventGrouper):
    # A move out of the tree holds up all later events for this long. The two halves of a move
    # within it come from the kernel together.
    delay = 0.05


@dataclass(kw_only=True)
class _SelectiveGroup(InotifyWatchGroup):
    skips: Callable[[bytes], bool]
    health: WatchHealth
    _move_event_grouper: InotifyMoveEventGrouper = field(default_factory=_QuickGrouper, init=False)

    def on_event(self, event: InotifyEvent) -> None:
        is_root = self._root is not None and event.wd == self._root.wd
        if event.mask & InotifyConstants.IN_UNMOUNT or (is_root and event.is_delete_self):
            self.health.detach()
        super().on_event(event)

    def _add_all_callbacks(self, path: bytes) -> None:
        folders = [path]
        while folders:
            folder = folders.pop()
            if self.skips(folder):
                continue
            try:
                self._add_callback(folder)
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    self.health.refuse(error)
                    return
                if folder == self.path:
                    raise
                continue
            with suppress(OSError), os.scandir(folder) as entries:  # scans report these
                folders += (entry.path for entry in entries if entry.is_dir(follow_symlinks=False))

    def _add_callback(self, path: bytes) -> None:
        # Events are handled late, when a name may already mean another folder. So the kernel is
        # always asked which folder this is, and whatever said otherwise is corrected.
        with self._inotify_fd._lock:
            watch = self._inotify_fd._get_or_create_watch(path, self.event_mask)
            watch.callbacks[self._id] = self
        if same_name := self._find_node_by_path(path):
            self._nodes_by_wd.pop(same_name.wd, None)
        if same_folder := self._nodes_by_wd.get(watch.wd):
            same_folder.wd = _NO_WATCH
        self._insert_node(path, watch.wd)

    def _move_watches(self, move_src_path: bytes, move_dst_path: bytes) -> bool:
        moved = super()._move_watches(move_src_path, move_dst_path)
        if moved:  # its old name may have been ignored, or gone before it could be watched
            self._add_all_callbacks(move_dst_path)
        return moved

    def _recursive_simulate(self, src_path: bytes) -> list[InotifyEvent]:
        return []  # the hint for a new folder covers all that is in it


class SelectiveObserver(InotifyObserver):
    def __init__(self, skips: Callable[[bytes], bool], health: WatchHealth) -> None:
        super().__init__()

        class Emitter(InotifyEmitter):
            def on_thread_start(self) -> None:
                self._inotify = _SelectiveGroup(
                    self._inotify_fd,
                    os.fsencode(self.watch.path),
                    event_mask=self.get_event_mask_from_filter(),
                    is_recursive=True,
                    skips=skips,
                    health=health,
                )

            def build_and_queue_event(self, *arguments: Any, **keywords: Any) -> None:
                # After queueing a folder's move, watchdog walks the folder recursively to make up
                # events that we ignore. A very deep folder must not end the emitter's thread.
                with suppress(RecursionError):
                    super().build_and_queue_event(*arguments, **keywords)

        self._emitter_class = Emitter

    def is_working(self) -> bool:
        threads = [self, self._inotify_fd, *self.emitters]
        return all(thread is not None and thread.is_alive() for thread in threads)
