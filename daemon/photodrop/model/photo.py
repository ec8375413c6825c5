"""What the catalog knows of a file in a source folder, and of its renditions."""

import re
from enum import IntEnum, StrEnum
from typing import NamedTuple

from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.sniff import (
    HEIF_EXTENSIONS,
    JPEG_EXTENSIONS,
    extension_of,
    has_raw_extension,
    has_video_extension,
)

# What "unchanged" means: size, mtime and ctime, the times in nanoseconds. Inode numbers are no part
# of it, as they are reused at once.
Signature = tuple[int, int, int]
Stamp = tuple[int, int]  # a rendition's size and mtime

_SIDECAR_ENDINGS = re.compile(
    r"\.(xmp|aae|json|pp3|dop|on1|acr|arp|thm|lrv|lrf|srt|m[pv](~\d+)?)|M0\d\.xml", re.IGNORECASE
)
_QUICK_TO_HASH = 64_000_000  # bytes: about half a second of a spinning disk


class State(StrEnum):
    PENDING = "pending"  # waiting or running: the backlog
    DONE = "done"
    INCOMPLETE = "incomplete"  # its copy has not finished
    FAILED = "failed"
    CANCELLED = "cancelled"  # by a person, until it changes or is retried
    IGNORED = "ignored"  # not a photo, turned off by a rule, or the RAW of a pair
    IMPORTED = "imported"  # it stays in a source that is copied from, and the library has had it
    MISSING = "missing"  # not found, but nothing shows that it was deleted
    GONE = "gone"  # deleted or moved; its renditions are about to go


PRESENT_STATES = tuple(state for state in State if state not in (State.MISSING, State.GONE))


class Priority(IntEnum):
    VIEWING = 0
    REQUESTED = 1
    LIVE = 2
    BACKFILL = 3


class MediaKind(IntEnum):
    """By a file's extension. The files of one shot are filed in this order."""

    PHOTO = 0
    RAW = 1
    VIDEO = 2
    SIDECAR = 3

    @classmethod
    def of(cls, path: str) -> "MediaKind":
        extension = extension_of(path)
        if _SIDECAR_ENDINGS.fullmatch(path[-7:] if extension == ".xml" else extension):
            return cls.SIDECAR
        if has_video_extension(path):
            return cls.VIDEO
        return cls.RAW if has_raw_extension(path) else cls.PHOTO


def can_stand_in(path: str) -> bool:
    """Whether it is shown in place of a RAW or a short video of its name."""
    return extension_of(path) in JPEG_EXTENSIONS or extension_of(path) in HEIF_EXTENSIONS


class ReasonCode(StrEnum):
    """These values are stored in the catalog."""

    UNFINISHED = "unfinished"
    DAMAGED = "damaged"
    PAST_LIMIT = "past_limit"
    MISSING_EXTRA = "missing_extra"
    OUT_OF_MEMORY = "out_of_memory"
    NO_ACCESS = "no_access"  # it cannot be read, or the output does not take its name
    NO_ROOM = "no_room"  # for its playable copy
    SOUND_ONLY = "sound_only"
    NO_DECODER = "no_decoder"
    WORKER_LOST = "worker_lost"
    BAD_REPLY = "bad_reply"  # its worker answered as no sound one does
    UNEXPECTED = "unexpected"  # a fault of photodrop's own
    TURNED_OFF = "turned_off"
    PAIRED = "paired"
    FILED_ONLY = "filed_only"  # it has been found whole, and is to be filed without renditions
    SEEN_BEFORE = (
        "seen_before"  # the history has its content, so filing looks before it is rendered
    )
    DELETED = "deleted"  # from the library, and so it is not imported again


class Reason(NamedTuple):
    """Why a photo has no renditions. Programs go by the code, and people read the detail."""

    code: ReasonCode
    detail: str


class Photo(NamedTuple):
    """A row of the catalog."""

    path: str  # see roots.py
    size: int
    mtime: int
    ctime: int
    state: State = State.PENDING  # never MISSING or GONE, so that it outlasts an absence
    absence: State | None = None  # MISSING, GONE, or None while the file is there
    priority: Priority = Priority.BACKFILL
    rank: float = 0  # orders it within its priority, lowest first
    since: float = 0  # when it was first seen as it is now, by the monotonic clock
    due: float | None = None  # when to try again with no further event, by the same clock
    revision: int = 0  # grows with every hint, so that a job can tell that it was overtaken
    maybe_moved: bool = False  # it has the size of an absent photo, and is not yet hashed
    attempts: int = 0  # jobs that were lost with their worker
    cost: int = 0  # the memory that its job asked for
    digest: bytes | None = None  # of the content that its renditions were made from
    reason: Reason | None = None
    content: bytes | None = None  # the digest of the file as it is now, where that is known
    held: str | None = None  # why it stays in the inbox
    id: int = 0  # never reused; 0 until it is stored
    is_copying: bool = False  # of a video: it has its posters, and its next job makes a copy
    is_live_video: bool = False  # the moving part of a Live Photo, which has no posters of its own
    origin: str | None = None  # the path that it was filed from
    is_filed_only: bool = False  # a rule for that path had it filed without renditions
    is_recalled: bool = False  # a person wants it imported again, though it was deleted
    trusted: bytes | None = None  # the digest that it should have, for its size and mtime
    is_damaged: bool = False  # it was found to have another
    is_repair: bool = False  # it waits only for renditions that it had, and that were tampered with
    rating: int = 0  # its sidecar's or else its own; -1 if it is rejected
    taken: CaptureTime | None = None  # by its name or its mtime, until it has been read

    @classmethod
    def unknown(cls, path: str) -> "Photo":
        """Stands for a file that the catalog lacks."""
        return cls(path, 0, 0, 0, absence=State.GONE)

    @property
    def signature(self) -> Signature:
        return self.size, self.mtime, self.ctime

    @property
    def shown_state(self) -> State:
        return self.absence or self.state

    @property
    def reason_code(self) -> ReasonCode | None:
        return self.reason.code if self.reason else None

    @property
    def reason_detail(self) -> str | None:
        return self.reason.detail if self.reason else None

    @property
    def counts_as_photo(self) -> bool:
        return self.state is not State.IGNORED or self.reason_code is ReasonCode.PAIRED

    @property
    def is_held(self) -> bool:
        return self.held is not None and self.absence is None and self.state is not State.PENDING

    @property
    def flags(self) -> list[str]:
        """What it is counted under."""
        marks = {"held": self.is_held, "damaged": self.is_damaged and not self.absence}
        return [self.shown_state.value, *(name for name, has_it in marks.items() if has_it)]

    @property
    def is_verified(self) -> bool:
        """Whether the file is known still to hold what its renditions were made from."""
        return self.digest is not None and self.content == self.digest

    @property
    def has_long_job(self) -> bool:
        """Whether its next job can take minutes, and so has to give way to the others."""
        is_slow_to_read = self.size > _QUICK_TO_HASH and not self.is_verified
        return self.is_copying or (is_slow_to_read and has_video_extension(self.path))

    @property
    def is_ready(self) -> bool:
        """Whether a job could start on it now."""
        return self.shown_state is State.PENDING and self.due is None


class RenditionFile(NamedTuple):
    """A name in the output that is reserved for a photo. It is stored before the file is."""

    photo: int
    name: str  # the rendition's
    file: str  # relative to the output folder
    recipe: str  # empty unless the file is believed to be right
    skipped: bool
    stamp: Stamp | None = None  # while the file has this, it is the one that photodrop wrote
    synced: bool = False

    @property
    def is_valid(self) -> bool:
        return bool(self.recipe and self.stamp)
