"""What ingest tells its subscribers. Every change of state is one of these."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Literal

from photodrop.pool.status import WorkerExit
from photodrop.store.records import Photo, Priority, State


@dataclass(frozen=True)
class PhotoChanged:
    before: Photo | None
    after: Photo | None


@dataclass(frozen=True)
class Recounted:
    """Replaces the running totals, at start-up and after a change to many photos at once."""

    counts: Counter[State]
    held: int = 0


@dataclass(frozen=True)
class Handle:
    """What waits in the queue: a photo's row, and the renditions that it lacks."""

    photo: Photo
    stale: tuple[str, ...]


@dataclass(frozen=True)
class Ready:
    handle: Handle


@dataclass(frozen=True)
class BacklogRead:
    handles: list[Handle]  # the most urgent first
    has_more: bool


@dataclass(frozen=True)
class ViewingChanged:
    raised: list[str]
    dropped: list[str]


@dataclass(frozen=True)
class JobStarted:
    path: str
    priority: Priority
    waited: float


class Result(StrEnum):
    RENDERED = "rendered"
    MOVED = "moved"
    UNCHANGED = "unchanged"
    INCOMPLETE = "incomplete"
    FAILED = "failed"
    IGNORED = "ignored"
    RETRIED = "retried"  # its worker was lost
    CANCELLED = "cancelled"
    DEFERRED = "deferred"  # the photo will be looked at again


@dataclass(frozen=True)
class JobEnded:
    path: str
    result: Result
    reason: str | None = None
    moved_from: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # its renditions, under the output
    helper: str | None = None  # that rendered it, if it was not done here
    bytes_in: int = 0
    bytes_out: int = 0
    skipped: tuple[str, ...] = ()  # renditions that keep the photo's own picture data
    seconds: float = 0  # from dispatch to published
    latency: float = 0  # from noticed to published
    stages: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class RenditionsRemoved:
    path: str


@dataclass(frozen=True)
class WorkerEnded:
    exit: WorkerExit


@dataclass(frozen=True)
class FastPathLost:
    name: str
    reason: str


@dataclass(frozen=True)
class ScanStarted:
    pass


@dataclass(frozen=True)
class ScanEnded:
    seconds: float
    is_thorough: bool


@dataclass(frozen=True)
class VolumeReturned:
    """A photo has turned up where all were missing, so a scan can now judge the others."""


@dataclass(frozen=True)
class EventsLost:
    reason: str


@dataclass(frozen=True)
class CatalogRebuilding:
    reason: str


@dataclass(frozen=True)
class CatalogBehind:
    """The output has renditions that were written after the catalog's last change."""


@dataclass(frozen=True)
class StrayFound:
    """After a rebuild or a restore: a file in the output that belongs to no photo."""

    file: str
    is_removed: bool = False


@dataclass(frozen=True)
class ForeignFileFound:
    """A file that photodrop cannot prove it wrote has the name of a rendition."""

    file: str
    set_aside_as: str | None = None


@dataclass(frozen=True)
class Filed:
    source: str
    target: str
    is_duplicate: bool


@dataclass(frozen=True)
class FileHeld:
    path: str
    reason: str


@dataclass(frozen=True)
class AwaitingQuiet:
    seconds: float


@dataclass(frozen=True)
class HelperChanged:
    address: str
    change: Literal["joined", "left", "passed over"]
    reason: str | None = None


@dataclass(frozen=True)
class SlotsChanged:
    pass


@dataclass(frozen=True)
class HandedBack:
    path: str
    helper: str
    fault: str | None  # None if it is only too large


class HookOutcome(StrEnum):
    DONE = "done"
    RETRIED = "retried"
    FAILED = "failed"  # after its last retry
    DROPPED = "dropped"  # never made


@dataclass(frozen=True)
class HookCalled:
    hook: str
    outcome: HookOutcome
    reason: str | None
    notice: str
    path: str | None


class Trouble(Enum):
    DROP_UNREACHABLE = auto()
    DROP_EMPTIED = auto()  # it, or a mount in it, holds none of its photos
    OUTPUT_OFFLINE = auto()
    OUTPUT_UNWRITABLE = auto()
    LIBRARY_OFFLINE = auto()
    LIBRARY_UNWRITABLE = auto()
    NO_WORKERS = auto()
    UNREADABLE_FOLDERS = auto()
    WATCH_REFUSED = auto()
    BLIND_MOUNT = auto()
    PAUSED = auto()  # by a person
    CLUSTER_UNREACHABLE = auto()
    LOW_SPACE = auto()
    QUIET_HOURS = auto()  # backfill is waiting for its hours


OFFLINE = frozenset(
    {
        Trouble.DROP_UNREACHABLE,
        Trouble.DROP_EMPTIED,
        Trouble.OUTPUT_OFFLINE,
        Trouble.LIBRARY_OFFLINE,
    }
)
# These keep photos in the backlog by choice: all else works, and running jobs can end well.
HOLDING = frozenset({Trouble.PAUSED, Trouble.LOW_SPACE, Trouble.QUIET_HOURS})
PAUSING = frozenset(
    {Trouble.OUTPUT_UNWRITABLE, Trouble.NO_WORKERS, Trouble.PAUSED, Trouble.LOW_SPACE}
)
HALTING = PAUSING | {Trouble.DROP_UNREACHABLE, Trouble.OUTPUT_OFFLINE}
BLINDING = frozenset({Trouble.WATCH_REFUSED, Trouble.BLIND_MOUNT})


@dataclass(frozen=True)
class TroubleChanged:
    trouble: Trouble
    reason: str | None  # None once it has passed


Event = (
    PhotoChanged
    | Recounted
    | Ready
    | BacklogRead
    | ViewingChanged
    | JobStarted
    | JobEnded
    | RenditionsRemoved
    | WorkerEnded
    | FastPathLost
    | ScanStarted
    | ScanEnded
    | VolumeReturned
    | EventsLost
    | CatalogRebuilding
    | CatalogBehind
    | StrayFound
    | ForeignFileFound
    | Filed
    | FileHeld
    | AwaitingQuiet
    | HelperChanged
    | SlotsChanged
    | HandedBack
    | HookCalled
    | TroubleChanged
)
