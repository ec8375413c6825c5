"""A photo's job: read it, then render it. It writes nothing and never waits."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from io import BufferedReader, FileIO

from blake3 import blake3

from photodrop.formats.endings import Completeness, check_ending
from photodrop.formats.recorded import Recorded
from photodrop.formats.sniff import HEAD_BYTES, has_photo_extension, sniff
from photodrop.jobs.checks import open_unchanged, refuse_if_larger
from photodrop.jobs.progress import STAGES, report_stage
from photodrop.jobs.request import JobRequest
from photodrop.jobs.results import RENDER_ERRORS, result_in_worker, result_of_render_error
from photodrop.model.results import NOT_HASHED, JobResult, Outcome
from photodrop.render.errors import BadPicture, CutPicture, NeedsMemory, TooLarge
from photodrop.render.plan import Plan
from photodrop.watch.reader import OpenPhoto, StillBeingWritten


def read(
    request: JobRequest, file: FileIO, *, skim: bool = False, may_decode: bool = True
) -> tuple[JobResult, bytes | None]:
    """What the file is, with its bytes if they are to be rendered. It closes the file.

    Unless it `may_decode`, a file that only a decoder can judge is handed back.
    """
    try:
        return _read(request, file, skim, may_decode)
    except (OSError, StillBeingWritten) as error:
        return result_in_worker(error), None
    except RENDER_ERRORS as error:
        return result_of_render_error(error, request.signature), None
    except _NeedsDecoder:
        return JobResult(Outcome.HANDED_BACK, request.signature), None


def _read(
    request: JobRequest, file: FileIO, skim: bool, may_decode: bool
) -> tuple[JobResult, bytes | None]:
    started, signature = time.perf_counter(), request.signature
    with BufferedReader(file) as stream:
        photo = open_unchanged(request, stream)
        if outcome := _judge_unread(request, photo):
            return JobResult(outcome, signature), None
        data = b"" if skim else photo.read()
    report_stage("decode")

    digest = (request.known_digest or NOT_HASHED) if skim else blake3(data).digest()
    whole = JobResult(Outcome.WHOLE, signature, digest=digest)
    if request.due(digest) is None:
        if request.lacks_facts and digest == request.known_digest and not skim:
            if not may_decode:
                raise _NeedsDecoder
            whole = replace(whole, recorded=_recorded_in(data))
        return _timed(whole, started), None
    if digest != request.known_digest and not skim:
        ending = check_ending(data, partial(_decodes, request) if may_decode else _needs_decoder)
        if ending.verdict is Completeness.CUT:
            raise CutPicture(ending.reason)
        is_unsure = ending.verdict is Completeness.UNSURE or not photo.leased
        if is_unsure and not request.is_quiet:
            return JobResult(Outcome.NEEDS_QUIET, signature), None
    return _timed(whole, started), data


def render(
    request: JobRequest, whole: JobResult, data: bytes, *, trial: Plan | None = None
) -> JobResult:
    """With a `trial` plan, or with no rendition due, it only finds out whether it decodes."""
    from photodrop.render import pipeline

    def on_stage(stage: str) -> None:
        if request.reports_stages and stage != STAGES[1]:  # `read` has reported that one
            report_stage(stage)

    due = None if trial else request.due(whole.digest)
    try:
        rendered = pipeline.render(
            data,
            request.plan if due else trial or request.trial_plan,
            only=due or None,
            granted_bytes=request.granted_bytes,
            on_stage=on_stage,
            beside=request.beside,
        )
    except RENDER_ERRORS as error:
        return result_of_render_error(error, request.signature)
    return replace(whole, rendered=rendered if due else replace(rendered, renditions=()))


class _NeedsDecoder(Exception):
    pass


def _needs_decoder(_: bytes) -> bool:
    raise _NeedsDecoder


def _timed(whole: JobResult, started: float) -> JobResult:
    return replace(whole, read_seconds=time.perf_counter() - started)


def _recorded_in(data: bytes) -> Recorded | None:
    """A photo that has its renditions does not fail for the sake of its date."""
    from photodrop.render import pipeline

    with suppress(*RENDER_ERRORS):
        return pipeline.recorded_in(data)
    return None


def _decodes(request: JobRequest, data: bytes) -> bool:
    """For the rare zeros that only a decoder can judge. The job's limits hold here too."""
    from photodrop.render import pipeline

    try:
        pipeline.render(data, request.trial_plan, granted_bytes=request.granted_bytes)
    except TooLarge:
        raise
    except BadPicture:
        return False
    return True


def _judge_unread(request: JobRequest, photo: OpenPhoto) -> Outcome | None:
    """Settle what the first bytes and the size can, so that no other kind of file is read."""
    size, head = len(photo), photo.head(HEAD_BYTES)
    if sniff(head) is None:
        if not has_photo_extension(request.path):
            return Outcome.NOT_A_PHOTO
        if (ending := check_ending(head)).verdict is Completeness.CUT:
            raise CutPicture(ending.reason)
        raise BadPicture("it is named like a photo, but its content is in no known picture format")
    refuse_if_larger(photo, request.max_file_size, "limits.max_file_size")
    if size > request.granted_bytes:
        raise NeedsMemory(size + request.granted_bytes)
    if not (photo.leased or request.is_quiet or request.known_digest or request.hash_only):
        return Outcome.NEEDS_QUIET  # reading it now could settle nothing
    return None
