"""Paths worth a look, collected on the observer's thread in bounded memory."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum


class HintUrgency(IntEnum):
    NONE = 0
    SOON = 1  # bytes were written, and more will probably follow
    NOW = 2


@dataclass
class Batch:
    files: dict[str, None] = field(default_factory=dict)  # an ordered set, latest last
    folders: set[str] = field(default_factory=set)  # "" is the whole root
    events_lost: bool = False

    def outermost_folders(self) -> list[str]:
        return sorted(folder for folder in self.folders if not self._has_ancestor(folder))

    def _has_ancestor(self, path: str) -> bool:
        while path:
            path = _parent(path)
            if path in self.folders:
                return True
        return False


class Hints:
    def __init__(self, wake: Callable[[HintUrgency], None], *, limit: int = 10_000) -> None:
        """`wake` is called, from any thread, whenever the waiting hints become more urgent."""
        self._wake = wake
        self._limit = limit
        self._lock = threading.Lock()
        self._batch = Batch()
        self._urgency = HintUrgency.NONE

    def add(
        self, *paths: str, is_folder: bool = False, urgency: HintUrgency = HintUrgency.NOW
    ) -> None:
        """Paths given together, such as the two ends of a move, land in one batch."""
        with self._lock:
            batch = self._batch
            for path in paths:
                if is_folder:
                    batch.folders.add(path)
                else:
                    batch.files.pop(path, None)
                    batch.files[path] = None
            if len(batch.files) > self._limit:
                batch.folders.update(map(_parent, batch.files))
                batch.files.clear()
            while len(batch.folders) > self._limit:
                deepest = max(folder.count("/") for folder in batch.folders)
                batch.folders = {
                    _parent(f) if f.count("/") == deepest else f for f in batch.folders
                }
            self._raise_urgency(urgency)

    def note_loss(self) -> None:
        with self._lock:
            self._batch.events_lost = True
            self._raise_urgency(HintUrgency.NOW)

    def take(self) -> Batch:
        with self._lock:
            batch, self._batch, self._urgency = self._batch, Batch(), HintUrgency.NONE
        return batch

    def _raise_urgency(self, urgency: HintUrgency) -> None:
        if urgency > self._urgency:
            self._urgency = urgency
            self._wake(urgency)


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
