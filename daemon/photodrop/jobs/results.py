"""Puts what has stopped a job into the terms of its result."""

from photodrop.model.photo import Reason, ReasonCode, Signature
from photodrop.model.results import JobResult, Outcome
from photodrop.render.errors import (
    BadPicture,
    CutPicture,
    MissingExtra,
    NeedsMemory,
    NoDecoder,
    NoRoomForCopy,
    OutOfMemory,
    SoundOnly,
    TooLarge,
)
from photodrop.watch.reader import NotAFile, StillBeingWritten

RENDER_ERRORS = NeedsMemory, BadPicture, MemoryError, NoRoomForCopy


def result_of_read_error(error: OSError | NotAFile | StillBeingWritten) -> JobResult:
    if isinstance(error, StillBeingWritten):
        return JobResult(Outcome.BEING_WRITTEN, reason=Reason(ReasonCode.UNFINISHED, str(error)))
    if isinstance(error, FileNotFoundError | NotAFile):
        return JobResult(Outcome.VANISHED)
    reason = Reason(ReasonCode.NO_ACCESS, f"it cannot be read: {error.strerror}")
    return JobResult(Outcome.UNREADABLE, reason=reason)


def result_in_worker(error: OSError | StillBeingWritten) -> JobResult:
    """A file can be deleted behind a FUSE mount, but only the supervisor can confirm that."""
    if isinstance(error, FileNotFoundError):
        error = StillBeingWritten("it changed while it was being read")
    return result_of_read_error(error)


def result_of_render_error(error: Exception, signature: Signature) -> JobResult:
    outcome, detail = Outcome.REFUSED, str(error)[:1000]
    match error:
        case NeedsMemory():
            return JobResult(Outcome.NEEDS_MEMORY, signature, cost=error.cost)
        case CutPicture():
            outcome, code = Outcome.CUT, ReasonCode.UNFINISHED
        case SoundOnly():
            outcome, code = Outcome.NOT_A_PHOTO, ReasonCode.SOUND_ONLY
        case NoDecoder():
            outcome, code = Outcome.NOT_A_PHOTO, ReasonCode.NO_DECODER
        case MemoryError():
            code, detail = ReasonCode.OUT_OF_MEMORY, str(OutOfMemory())
        case TooLarge():
            code = ReasonCode.PAST_LIMIT
        case MissingExtra():
            code = ReasonCode.MISSING_EXTRA
        case NoRoomForCopy():
            code = ReasonCode.NO_ROOM
        case _:
            code = ReasonCode.DAMAGED
    return JobResult(outcome, signature, Reason(code, detail))
