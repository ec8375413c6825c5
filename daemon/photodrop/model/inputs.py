"""All that can happen to a photo. `transitions.step` takes one of these at a time.

A field that needs a look-up, such as whether the photo has all its renditions, is filled in by the
engine beforehand.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

from photodrop.formats.capture_time import CaptureTime
from photodrop.model.events import JobEnded
from photodrop.model.facts import Correction
from photodrop.model.photo import Photo, Priority, Reason, Signature
from photodrop.model.policy import Policy
from photodrop.model.results import JobResult


class Seen(NamedTuple):
    """An event or a scan led to the file, and it is there."""

    signature: Signature
    priority: Priority
    may_have_moved: bool = False  # an absent photo has its size
    was_cancelled: bool = False  # a cancelled photo of its size and mtime has just gone
    is_complete: bool = True  # it has every rendition


class Absent(NamedTuple):
    is_witnessed: bool = True  # an event named this very path
    is_offline: bool = False  # the disk that it was on is


class JobFinished(NamedTuple):
    result: JobResult
    photo: Photo  # as it was when the job was queued
    policy: Policy  # that the job ran under
    started: float = 0
    may_have_moved: bool = False
    moved_from: Photo | None = None  # an absent photo with the content that the job found
    is_outdated: bool = False  # the policy has changed since
    spool: Any = None  # the file that holds its playable copy, which only the publisher looks at
    correction: Correction = Correction()  # that its sidecars had made when the job was queued
    is_overruled: bool = False  # they now make another
    described: "Described | None" = None  # by what the job has read
    was_imported: bool = False  # the history has the content that the job found


class Synced(NamedTuple):
    """The renditions that were made from this version of the file are durable."""

    signature: Signature
    digest: bytes | None
    is_complete: bool
    report: JobEnded  # of the job that was waiting for this
    lacks_only_copies: bool = False


class PolicyChanged(NamedTuple):
    is_complete: bool
    has_new_abilities: bool  # a photo that was turned away might now be let in


class PartnersChanged(NamedTuple):
    """For a RAW or a video: something has happened to it, or to a JPEG or HEIC of its name."""

    partners: tuple[Photo, ...]
    duration: float | None = None  # of a video that has been read


class Described(NamedTuple):
    """The file, or a sidecar of it, has been read or has gone."""

    taken: CaptureTime
    rating: int


class SidecarsChanged(NamedTuple):
    """They now rate it otherwise, or have made some of its renditions wrong."""

    is_complete: bool
    made: frozenset[str] = frozenset()  # the names of the renditions that it has


class Requested(NamedTuple):
    """Someone has asked for a rendition that is made only then."""

    name: str


class Filed(NamedTuple):
    """An original has arrived at this path of the library."""

    signature: Signature
    digest: bytes | None  # unknown only for a file that is refiled
    source: Photo  # its row in the inbox, or at its earlier place in the library


class Imported(NamedTuple):
    """A file that stays in its source has had its turn at filing."""

    signature: Signature
    digest: bytes
    is_deleted: bool  # the library has had it, and has it no more


class Checked(NamedTuple):
    """An original has been read again, to see whether it is damaged."""

    signature: Signature
    digest: bytes
    wanted: bytes


class NotFiled(NamedTuple):
    """It has to stay in the inbox for now."""

    signature: Signature
    reason: str


class Hashed(NamedTuple):
    signature: Signature
    digest: bytes


class Faulted(NamedTuple):
    """Carrying out another input's effects went wrong."""

    reason: Reason


class Command(Enum):
    """What a person can ask for."""

    PRIORITIZE = auto()
    CANCEL = auto()
    RETRY = auto()
    RETRY_FAILED = auto()
    RETRY_CANCELLED = auto()
    UNCANCEL = auto()  # takes one cancellation back

    @classmethod
    def named(cls, name: str, *, has_paths: bool) -> "Command | None":
        """Only retry works with no path named, and then what was cancelled on purpose stays so."""
        if has_paths:
            return cls[name.upper()]
        return cls.RETRY_FAILED if name == "retry" else None

    @property
    def past_tense(self) -> str:
        return {
            Command.PRIORITIZE: "prioritized",
            Command.CANCEL: "cancelled",
            Command.UNCANCEL: "uncancelled",
        }.get(self, "retried")


class Commanded(NamedTuple):
    """A person's command has come to this photo."""

    command: Command
    time: float = 0  # when it was given, by the wall clock
    place: int = 0  # of this photo among those that it names
    mark: int = 0  # a number of the person's choosing, by which a cancellation can be taken back
    is_named: bool = False  # by its own path, and not by a folder's


class Signal(Enum):
    """The inputs that come with no details."""

    TIMER_DUE = auto()
    FULL_SCAN_ENDED = auto()
    RENDITION_DAMAGED = auto()  # or deleted, by someone else
    RENDITION_LACKING = auto()  # as after a crash, or under new settings
    FACTS_WANTED = auto()  # of a photo that an older release has read
    DELETION_CONFIRMED = auto()
    MOVED_AWAY = auto()  # its renditions have gone to its new name, or are not wanted there
    STUCK_IN_INBOX = auto()  # the library has it, and it cannot be removed from the inbox
    CHANGED_UNSEEN = auto()  # filing found other content than the catalog says
    REMOUNTED = auto()  # another card can have the same names, sizes and times
    STILL_UNFINISHED = auto()  # after as long as an inbox would wait for it
    # The catalog applies these three, and `Absent`, to many rows at once.
    VOLUME_OFFLINE = auto()
    SOURCE_REPLACED = auto()  # what went just before may have gone with the folder
    RESTARTED = auto()


Input = (
    Seen
    | Absent
    | JobFinished
    | Synced
    | PolicyChanged
    | PartnersChanged
    | Described
    | SidecarsChanged
    | Requested
    | Filed
    | Imported
    | Checked
    | NotFiled
    | Hashed
    | Faulted
    | Commanded
    | Signal
)
