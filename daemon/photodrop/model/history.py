"""A line of the history: where an original came from, and where it went."""

from enum import StrEnum
from typing import NamedTuple

from photodrop.formats.capture_time import CaptureTime


class Stage(StrEnum):
    PLANNED = "planned"  # it may or may not have reached the library
    PLACED = "placed"  # it is in the library, and still in the inbox
    DONE = "done"


class Filing(NamedTuple):
    source: str  # both as the catalog has paths
    target: str
    size: int
    mtime: int
    digest: bytes
    taken: CaptureTime | None  # that it was filed by; release 0.1.0 kept only a recorded one
    time: float  # by the wall clock
    is_duplicate: bool
    stage: Stage = Stage.PLANNED
    id: int = 0
