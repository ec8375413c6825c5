"""A worker's job: read a photo, then render it. It writes nothing and never waits."""

import time
from dataclasses import replace
from functools import partial
from io import BufferedReader, FileIO

from blake3 import blake3

from photodrop.formats.endings import Completeness, check_ending
from photodrop.formats.sniff import HEAD_BYTES, has_photo_extension, sniff
from photodrop.jobs.request import STAGES, JobRequest
from photodrop.model.photo import Reason, ReasonCode, Signature
from photodrop.model.results import NOT_HASHED, JobResult, Outcome
from photodrop.pool.progress import report_progress
from photodrop.render import threads
from photodrop.render.errors import (
    BadPicture,
    CutPicture,
    MissingExtra,
    NeedsMemory,
    OutOfMemory,
    TooLarge,
)
from photodrop.render.plan import RenditionSpec
from photodrop.watch.reader import NotAFile, OpenPhoto, StillBeingWritten, signature_of

TRIAL_RENDITIONS = (RenditionSpec("trial", (8, 8)),)  # to see whether a picture decodes


def run_job(request: JobRequest, file: FileIO) -> JobResult:
    threads.limit = request.threads
    result, data = read(request, file)
    return result if data is None else render(request, result, data)


def result_of_read_error(error: OSError | NotAFile | StillBeingWritten) -> JobResult:
    if isinstance(error, StillBeingWritten):
        return JobResult(Outcome.BEING_WRITTEN, reason=_unfinished(str(error)))
    if isinstance(error, FileNotFoundError | NotAFile):
        return JobResult(Outcome.VANISHED)
    reason = Reason(ReasonCode.NO_ACCESS, f"it cannot be read: {error.strerror}")
    return JobResult(Outcome.UNREADABLE, reason=reason)


def read(
    request: JobRequest, file: FileIO, *, skim: bool = False, may_decode: bool = True
) -> tuple[JobResult, bytes | None]:
    """What the file is, with its bytes if they are to be rendered. It closes the file.

    Unless it `may_decode`, a file that only a decoder can judge is handed back.
    """
    started, signature = time.perf_counter(), request.signature
    try:
        with BufferedReader(file) as stream:
            photo = OpenPhoto(stream, leased=request.is_leased)
            if signature_of(photo.stat) != signature:
                raise StillBeingWritten("it changed while it was being read")
            if refusal := _judge_unread(request, photo):
                return refusal, None
            data = b"" if skim else photo.read()
    except FileNotFoundError:  # deleted behind a FUSE mount, which only the supervisor can confirm
        return result_of_read_error(StillBeingWritten("it changed while it was being read")), None
    except (OSError, StillBeingWritten) as error:
        return result_of_read_error(error), None
    except MemoryError as error:
        return _refusal(error, signature), None
    report_progress(STAGES.index("decode"), len(STAGES))  # at which the supervisor ends the lease

    digest = (request.known_digest or NOT_HASHED) if skim else blake3(data).digest()
    whole = JobResult(Outcome.WHOLE, signature, digest=digest)
    if digest == request.known_digest:
        return _timed(whole, started), data if request.missing else None
    if request.hash_only or skim:
        return whole, data if skim else None
    try:
        ending = check_ending(data, partial(_decodes, request) if may_decode else _needs_decoder)
    except _NeedsDecoder:
        return JobResult(Outcome.HANDED_BACK, signature), None
    except (NeedsMemory, TooLarge, MemoryError) as error:
        return _refusal(error, signature), None
    if ending.verdict is Completeness.CUT:
        return JobResult(Outcome.CUT, signature, _unfinished(ending.reason)), None
    is_unsure = ending.verdict is Completeness.UNSURE or not photo.leased
    if is_unsure and not request.is_quiet:
        return JobResult(Outcome.NEEDS_QUIET, signature), None
    return _timed(whole, started), data


class _NeedsDecoder(Exception):
    pass


def _needs_decoder(_: bytes) -> bool:
    raise _NeedsDecoder


def _unfinished(detail: str) -> Reason:
    return Reason(ReasonCode.UNFINISHED, detail)


def _timed(whole: JobResult, started: float) -> JobResult:
    return replace(whole, read_seconds=time.perf_counter() - started)


def render(request: JobRequest, whole: JobResult, data: bytes) -> JobResult:
    from photodrop.render import pipeline

    def on_stage(stage: str) -> None:
        if request.reports_stages and stage != STAGES[1]:  # `read` has reported that one
            report_progress(STAGES.index(stage), len(STAGES))

    only = request.missing if whole.digest == request.known_digest else None
    try:
        rendered = pipeline.render(
            data,
            request.plan,
            only=only,
            granted_bytes=request.granted_bytes,
            on_stage=on_stage,
        )
    except (NeedsMemory, BadPicture, MemoryError) as error:
        return _refusal(error, whole.signature)
    return replace(whole, rendered=rendered)


def _refusal(
    error: NeedsMemory | BadPicture | MemoryError, signature: Signature | None
) -> JobResult:
    match error:
        case NeedsMemory():
            return JobResult(Outcome.NEEDS_MEMORY, signature, cost=error.cost)
        case CutPicture():
            return JobResult(Outcome.CUT, signature, _unfinished(str(error)))
        case MemoryError():
            reason = Reason(ReasonCode.OUT_OF_MEMORY, str(OutOfMemory()))
        case TooLarge():
            reason = Reason(ReasonCode.PAST_LIMIT, str(error))
        case MissingExtra():
            reason = Reason(ReasonCode.MISSING_EXTRA, str(error))
        case _:
            reason = Reason(ReasonCode.DAMAGED, str(error)[:1000])
    return JobResult(Outcome.REFUSED, signature, reason)


def _decodes(request: JobRequest, data: bytes) -> bool:
    """For the rare zeros that only a decoder can judge. The job's limits hold here too."""
    from photodrop.render import pipeline

    plan = replace(request.plan, renditions=TRIAL_RENDITIONS)
    try:
        pipeline.render(data, plan, granted_bytes=request.granted_bytes)
    except TooLarge:
        raise
    except BadPicture:
        return False
    return True


def _judge_unread(request: JobRequest, photo: OpenPhoto) -> JobResult | None:
    """Settle what the first bytes and the size can, so that a video is never read."""
    signature, size = signature_of(photo.stat), photo.stat.st_size
    head = photo.head(HEAD_BYTES)
    if sniff(head) is None:
        if not has_photo_extension(request.path):
            return JobResult(Outcome.NOT_A_PHOTO, signature)
        if (ending := check_ending(head)).verdict is Completeness.CUT:
            return JobResult(Outcome.CUT, signature, _unfinished(ending.reason))
        detail = "it is named like a photo, but its content is in no known picture format"
        return JobResult(Outcome.REFUSED, signature, Reason(ReasonCode.DAMAGED, detail))
    if size > request.max_file_size:
        detail = (
            f"the file has {size:,} bytes, past the limit of {request.max_file_size:,} "
            "(the setting limits.max_file_size)"
        )
        return JobResult(Outcome.REFUSED, signature, Reason(ReasonCode.PAST_LIMIT, detail))
    if size > request.granted_bytes:
        return JobResult(Outcome.NEEDS_MEMORY, signature, cost=size + request.granted_bytes)
    if not (photo.leased or request.is_quiet or request.known_digest or request.hash_only):
        return JobResult(Outcome.NEEDS_QUIET, signature)  # reading it now could settle nothing
    return None
