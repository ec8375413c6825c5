"""The kinds of work that filing does."""

from dataclasses import dataclass

from photodrop.inbox.mover import PendingRemoval


@dataclass(frozen=True)
class FileShot:
    stem: str


@dataclass(frozen=True)
class RemoveIfEmpty:
    folder: str  # relative to the inbox


@dataclass(frozen=True)
class SettleHistory:
    """Brings the history up to date with what a crash left."""


@dataclass(frozen=True)
class SaveHistory:
    """Adds the history's new lines to the library's own record."""


@dataclass(frozen=True)
class CheckRoom:
    """Brings back the shots that were too large for the library, once they fit."""


Task = FileShot | RemoveIfEmpty | SettleHistory | SaveHistory | CheckRoom | PendingRemoval
Waits = dict[Task, float]  # in seconds
