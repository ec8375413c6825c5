"""A watchdog observer that turns events into hints, and knows when it has gone blind."""

import os

from watchdog import events

from photodrop.model.roots import joined
from photodrop.watch.folder import DropFolder
from photodrop.watch.hints import Hints, HintUrgency
from photodrop.watch.inotify import SelectiveObserver, WatchHealth

# Leaving out opens and read-only closes keeps our own reads from filling the kernel's queue.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Watcher(events.FileSystemEventHandler):
    """Watches one view of the drop folder. A new view, or a fault, takes a new `Watcher`."""

    def __init__(self, folder: DropFolder, root: str | None, hints: Hints, name: str = "") -> None:
        """The paths of the hints are below `name`. With no `root`, there is nothing to watch."""
        self._name = name
        self._folder = folder
        self._root = root
        self._prefix = os.path.join(root or "", "")
        self._hints = hints
        self._observer: SelectiveObserver | None = None
        self.health = WatchHealth(on_change=hints.add)

    def start(self) -> None:
        """Walks the whole tree. If the kernel refuses, `health` says so and no events come."""
        if self._root is None:
            return
        observer = SelectiveObserver(self._skips, self.health)
        try:
            observer.schedule(self, self._root, recursive=True, event_filter=_EVENTS)
            observer.start()
        except OSError as error:
            self.health.refuse(error)
            observer.stop()
        else:
            self._observer = observer

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()

    @property
    def has_died(self) -> bool:
        return self._observer is not None and not self._observer.is_working()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._hints.note_loss()
        elif not event.is_synthetic:  # those repeat what a hint for their folder already says
            paths = [self._relative(path) for path in (event.src_path, event.dest_path) if path]
            is_folder, rules = event.is_directory, self._folder.rules
            paths = [
                joined(self._name, p) for p in paths if not rules.hides(p, is_folder=is_folder)
            ]
            if paths:
                is_write = isinstance(event, events.FileModifiedEvent)
                urgency = HintUrgency.SOON if is_write else HintUrgency.NOW
                self._hints.add(*paths, is_folder=is_folder, urgency=urgency)

    def _relative(self, path: bytes | str) -> str:
        return os.fsdecode(path)[len(self._prefix) :]

    def _skips(self, path: bytes) -> bool:
        folder = self._relative(path)
        return bool(folder) and (
            self._folder.rules.hides(folder, is_folder=True) or self._folder.is_excluded(folder)
        )
