"""A video's jobs. The first checks and hashes it and makes its posters, and each later one a copy.

The file is never held in memory.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from io import FileIO
from typing import TYPE_CHECKING

from blake3 import blake3

from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.endings import Completeness
from photodrop.formats.endings.video import check_video_ending, zeros_start
from photodrop.formats.recorded import Recorded
from photodrop.formats.sniff import (
    DOUBTFUL_VIDEO_EXTENSIONS,
    HEAD_BYTES,
    VideoFormat,
    extension_of,
    has_video_extension,
    sniff,
    sniff_video,
)
from photodrop.formats.video_times import times_in_boxes
from photodrop.jobs.checks import open_unchanged, refuse_if_larger
from photodrop.jobs.progress import StageReporter, report_stage
from photodrop.jobs.request import JobRequest
from photodrop.jobs.results import RENDER_ERRORS, result_in_worker, result_of_render_error
from photodrop.model.results import NOT_HASHED, JobResult, Outcome
from photodrop.render.errors import BadPicture, CutPicture, NoDecoder, NoRoomForCopy
from photodrop.render.result import Rendered
from photodrop.watch.reader import OpenPhoto, StillBeingWritten

if TYPE_CHECKING:
    from photodrop.render.video.pipeline import VideoRenderer

Make = Callable[["VideoRenderer", OpenPhoto, tuple[str, ...]], Rendered]


def is_video(request: JobRequest, file: FileIO) -> bool:
    """A picture is rendered as one whatever its name, but no copy can be made of it."""
    if not has_video_extension(request.path):
        return False
    try:
        return bool(request.copy) or sniff(os.pread(file.fileno(), HEAD_BYTES, 0)) is None
    except OSError:  # its job meets the same error, and reports it
        return True


def run_video_job(request: JobRequest, file: FileIO, output: FileIO | None) -> JobResult:
    def make(renderer: "VideoRenderer", video: OpenPhoto, due: tuple[str, ...]) -> Rendered:
        if request.copy and output:
            return _make_copy(request, renderer, output)
        return make_posters(request, renderer, video, due)

    return read_and_make(request, file, make)


def make_posters(
    request: JobRequest, renderer: "VideoRenderer", video: OpenPhoto, due: tuple[str, ...]
) -> Rendered:
    rendered = renderer.posters(
        request.plan if due else request.trial_plan, zeros_start(video), due
    )
    return rendered if due else replace(rendered, renditions=())


def read_and_make(
    request: JobRequest, file: FileIO, make: Make, *, skim: bool = False
) -> JobResult:
    try:
        return _read_and_make(request, file, make, skim)
    except (OSError, StillBeingWritten) as error:
        return result_in_worker(error)
    except RENDER_ERRORS as error:
        return result_of_render_error(error, request.signature)


def _read_and_make(request: JobRequest, file: FileIO, make: Make, skim: bool) -> JobResult:
    started, signature = time.perf_counter(), request.signature
    video = open_unchanged(request, file)
    head = video.head(HEAD_BYTES)
    found = None if sniff(head) else sniff_video(head)
    if not found and extension_of(request.path) in DOUBTFUL_VIDEO_EXTENSIONS:
        return JobResult(Outcome.NOT_A_PHOTO, signature)
    refuse_if_larger(video, request.video.max_bytes, "limits.max_video_size")
    if (ending := check_video_ending(video)).verdict is Completeness.CUT:
        raise CutPicture(ending.reason)
    if not found:
        raise BadPicture("it is named like a video, but its content is in no known video format")

    is_sure = ending.verdict is Completeness.WHOLE and video.leased
    must_wait = not (is_sure or request.is_quiet or request.is_verified)
    if must_wait and not (request.known_digest or request.hash_only):
        return JobResult(Outcome.NEEDS_QUIET, signature)  # hashing it now could settle nothing
    digest = (request.known_digest or NOT_HASHED) if skim or request.is_verified else _hash(video)
    whole = JobResult(
        Outcome.WHOLE, signature, digest=digest, read_seconds=time.perf_counter() - started
    )
    if (due := request.due(digest)) is None:
        if request.lacks_facts and digest == request.known_digest:
            times = times_of_video(video, file, has_ffmpeg=not request.ffmpeg_fault)
            return replace(whole, recorded=Recorded(times))
        return whole
    if must_wait and digest != request.known_digest:
        return JobResult(Outcome.NEEDS_QUIET, signature)
    video.leased = False
    report_stage("encode" if request.copy else "decode")

    if request.ffmpeg_fault:
        raise NoDecoder(f"FFmpeg cannot be used on this machine: {request.ffmpeg_fault}")
    from photodrop.render.video.pipeline import VideoRenderer

    try:
        limits = request.video, request.granted_bytes
        rendered = make(VideoRenderer(file, found, *limits, request.beside), video, due)
    finally:  # with no lease it may have changed, and that explains any error too
        video.require_unchanged()
    return replace(whole, rendered=rendered)


def times_of_video(video: OpenPhoto, file: FileIO, *, has_ffmpeg: bool) -> tuple[CaptureTime, ...]:
    """For one that is not being rendered, and that FFmpeg may not be able to open."""
    found = sniff_video(video.head(HEAD_BYTES))
    if found and has_ffmpeg and found not in (VideoFormat.MOV, VideoFormat.MP4):
        from photodrop.render.video.capture import times_in_container

        return times_in_container(file, found)
    return times_in_boxes(video)


def _hash(video: OpenPhoto) -> bytes:
    digest, report, done = blake3(), StageReporter("read"), 0
    for chunk in video.chunks():
        digest.update(chunk)
        done += len(chunk)
        report(done / len(video))
    return digest.digest()


def _make_copy(request: JobRequest, renderer: "VideoRenderer", output: FileIO) -> Rendered:
    from photodrop.render.video.playable import CopyOutput

    assert request.copy
    report = StageReporter("encode")
    copy = CopyOutput(output.fileno(), request.most_output_bytes)
    rendered = renderer.playable_copy(request.copy, copy, report)
    try:
        os.fsync(output.fileno())  # here it holds up no other photo's sync
    except OSError as error:
        raise NoRoomForCopy(f"its playable copy cannot be written: {error.strerror}") from error
    return rendered
