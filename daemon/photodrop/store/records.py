"""The rows of the catalog."""

from enum import IntEnum, StrEnum
from typing import NamedTuple

Stamp = tuple[int, int]  # a rendition's size and mtime, as it was written

PAIRED = "the JPEG or HEIC of its name is rendered in its place (the setting watch.pairs)"


class State(StrEnum):
    PENDING = "pending"  # waiting or running: the backlog
    DONE = "done"
    INCOMPLETE = "incomplete"  # its copy has not finished
    FAILED = "failed"
    CANCELLED = "cancelled"  # by a person, until it changes or is retried
    IGNORED = "ignored"  # not a photo, such as a video or a sidecar, or turned off by a rule
    MISSING = "missing"  # not found, but nothing shows that it was deleted
    GONE = "gone"  # deleted or moved; its renditions are about to go


class Priority(IntEnum):
    VIEWING = 0
    REQUESTED = 1
    LIVE = 2
    BACKFILL = 3


class Photo(NamedTuple):
    """A file in the drop folder. Times are on the monotonic clock, and reset at start-up."""

    path: str  # see watch/roots.py
    size: int
    mtime: int
    ctime: int
    state: State = State.PENDING  # never MISSING or GONE, so that it outlasts an absence
    absence: State | None = None  # MISSING or GONE
    priority: Priority = Priority.BACKFILL
    rank: float = 0  # orders it within its priority, lowest first
    since: float = 0  # when it was first seen as it is now
    due: float | None = None  # when to try again, with no further event
    revision: int = 0  # changes with every hint, so that a job can tell that it was overtaken
    maybe_moved: bool = False  # it has the size of an absent photo, and is not yet hashed
    attempts: int = 0  # jobs that were lost with their worker
    cost: int = 0  # the memory that its job asked for
    digest: bytes | None = None  # of the content that its renditions were made from
    reason: str | None = None
    content: bytes | None = None  # the digest of the file as it is now, where that is known
    held: str | None = None  # why it stays in the inbox
    id: int = 0  # never reused

    @property
    def signature(self) -> tuple[int, int, int]:
        return self.size, self.mtime, self.ctime

    @property
    def shown_state(self) -> State:
        return self.absence or self.state

    @property
    def counts_as_photo(self) -> bool:
        return self.state is not State.IGNORED or self.reason == PAIRED

    @property
    def is_held(self) -> bool:
        return self.held is not None and self.absence is None and self.state is not State.PENDING

    @property
    def is_ready(self) -> bool:
        return self.shown_state is State.PENDING and self.due is None


class Claim(NamedTuple):
    """A file in the output that is ours. It is committed before the file is written."""

    photo: int
    name: str  # the rendition's
    file: str  # relative to the output folder
    recipe: str  # empty unless the file is believed to be right
    skipped: bool
    stamp: Stamp | None = None  # while the file has this, it is the one that we wrote
    synced: bool = False

    @property
    def is_valid(self) -> bool:
        return bool(self.recipe and self.stamp)
