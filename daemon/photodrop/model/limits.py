"""When rendering has to wait: for room on the disk, or for the hours that backfill is kept to."""

from dataclasses import dataclass
from datetime import time
from typing import NamedTuple


class Space(NamedTuple):
    """Of a filesystem, in bytes."""

    free: int = 0
    size: int = 0


@dataclass(frozen=True)
class MinFree:
    """So many bytes, or so large a share of the filesystem, whichever is less."""

    size: float = float("inf")
    share: float = float("inf")

    def of(self, space: Space) -> int:
        """Some FUSE mounts give no figures, and then there is nothing to go by."""
        return int(min(self.size, self.share * space.size)) if space.size else 0


@dataclass(frozen=True)
class DailyHours:
    """A part of each day by the local clock. It may span midnight."""

    start: time
    end: time

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"

    def holds(self, moment: time) -> bool:
        if self.start < self.end:
            return self.start <= moment < self.end
        return not self.end <= moment < self.start
