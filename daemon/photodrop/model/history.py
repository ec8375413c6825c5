"""A line of the history: where an original came from, and where it went."""

from enum import IntEnum, StrEnum
from typing import NamedTuple

from photodrop.formats.capture_time import CaptureTime


class Stage(StrEnum):
    PLANNED = "planned"  # it may or may not have reached the library
    PLACED = "placed"  # it is in the library, and is yet to be removed from the inbox
    DONE = "done"


class FilingOutcome(IntEnum):
    """The numbers are stored in the catalog, and the names in the library."""

    FILED = 0
    DUPLICATE = 1
    SKIPPED = 2  # it was imported before, and the library no longer has it
    REFILED = 3  # within the library
    ACCEPTED = 4  # a person has said that the file's new content is no damage


class Filing(NamedTuple):
    source: str  # both as the catalog has paths
    target: str
    size: int
    mtime: int
    digest: bytes
    taken: CaptureTime | None  # that it was filed by; release 0.1.0 kept only a recorded one
    time: float  # by the wall clock
    outcome: FilingOutcome = FilingOutcome.FILED
    stage: Stage = Stage.PLANNED
    id: int = 0

    @property
    def is_duplicate(self) -> bool:
        return self.outcome is FilingOutcome.DUPLICATE

    @property
    def has_placed_file(self) -> bool:
        """Whether photodrop itself put the file at the target."""
        return self.outcome in (FilingOutcome.FILED, FilingOutcome.REFILED)
