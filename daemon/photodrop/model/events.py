"""What the engine tells its subscribers. These report what has happened, and ask for nothing."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, dataclass_transform

from photodrop.formats.capture_time import CaptureTime
from photodrop.model.calls import CallCounts
from photodrop.model.cards import CardReport
from photodrop.model.health import Trouble
from photodrop.model.history import Filing
from photodrop.model.photo import Photo, Priority
from photodrop.model.verification import Verified


class JobEnding(StrEnum):
    """Of a job. The values are the log's."""

    RENDERED = "rendered"
    PARTLY_RENDERED = "partly rendered"  # another job is to make the rest, such as a video's copy
    MOVED = "moved"
    UNCHANGED = "unchanged"
    INCOMPLETE = "incomplete"
    FAILED = "failed"
    IGNORED = "ignored"
    RETRIED = "retried"  # its worker was lost
    CANCELLED = "cancelled"
    DEFERRED = "deferred"  # the photo will be looked at again

    @property
    def is_final(self) -> bool:
        return self not in (JobEnding.DEFERRED, JobEnding.RETRIED, JobEnding.PARTLY_RENDERED)


class HookOutcome(StrEnum):
    DONE = "done"
    RETRIED = "retried"
    FAILED = "failed"  # after its last retry
    DROPPED = "dropped"  # never made


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Event:
    """Each subclass is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)


class PhotoChanged(Event):
    before: Photo | None
    after: Photo | None


class Recounted(Event):
    """Replaces the running totals, at start-up and after a change to many photos at once."""

    # By `Photo.flags`, for each top folder that can stand for a source, and under "" for the rest.
    totals: Mapping[str, Counter[str]]


class TroubleChanged(Event):
    trouble: Trouble
    reason: str | None  # None once it has passed
    prefix: str = ""  # of the root that has it, for a trouble of one source


class JobStarted(Event):
    path: str
    priority: Priority
    waited: float


class JobEnded(Event):
    path: str
    ending: JobEnding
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
    copied_seconds: float | None = None  # the video's length, if the job made a playable copy
    is_repair: bool = False  # it has only made again what someone had changed or deleted


class RenditionsRemoved(Event):
    path: str


class RenditionWithdrawn(Event):
    """A photo's new rating has cost it a rendition. It keeps its others."""

    path: str


class WorkerEnded(Event):
    reason: str  # a value of the pool's `ExitReason`
    exitcode: int | None
    was_busy: bool


class WorkerPrinted(Event):
    line: str  # of its standard output or error, where decoders complain by themselves


class SandboxLimited(Event):
    reason: str


class FastPathLost(Event):
    name: str
    reason: str


class ScanStarted(Event):
    pass


class ScanEnded(Event):
    seconds: float
    is_thorough: bool  # the renditions were checked too


class VolumeReturned(Event):
    """A photo has turned up where all were missing, so a scan can now judge the others."""

    volume: str


class EventsLost(Event):
    reason: str


class CatalogRebuilding(Event):
    reason: str


class CatalogBehind(Event):
    """The output has renditions that were written after the catalog's last change."""


class StrayFound(Event):
    """After a rebuild or a restore: a file in the output that belongs to no photo."""

    file: str
    set_aside_as: str | None = None


class ForeignFileFound(Event):
    """A file that photodrop cannot prove it wrote has the name of a rendition."""

    file: str
    set_aside_as: str | None = None


class OriginalFiled(Event):
    source: str
    target: str
    is_duplicate: bool
    taken: CaptureTime | None = None


class OriginalSkipped(Event):
    """It stays in its source, as the library has had it and its user has deleted it there."""

    source: str


class OriginalRefiled(Event):
    filing: Filing


class OriginalChecked(Event):
    found: Verified


class CardChecked(Event):
    name: str
    report: CardReport


class FileHeld(Event):
    path: str
    reason: str


class AwaitingQuiet(Event):
    seconds: float


class HelperChanged(Event):
    address: str
    change: Literal["joined", "left", "passed over"]
    reason: str | None = None


class SlotFreed(Event):
    """A slot on another machine can take a job."""


class HandedBack(Event):
    path: str
    helper: str
    fault: str | None  # None if it is only too large


class HookCalled(Event):
    hook: str
    outcome: HookOutcome
    reason: str | None
    notice: str
    path: str | None


class CallForgotten(Event):
    """It had been given up, and was the oldest of more than are kept."""

    hook: str
    notice: str
    path: str | None


class HooksChanged(Event):
    counts: Mapping[str, CallCounts] = field(default_factory=dict)  # by each hook's key
    open_batches: Collection[str] = ()  # the keys of those that have a "drained" to come
