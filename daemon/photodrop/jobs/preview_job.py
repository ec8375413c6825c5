"""The dry run's jobs. They answer as `run_job` would, but with empty renditions."""

import os
import time
from dataclasses import replace
from io import FileIO
from typing import TYPE_CHECKING

from blake3 import blake3

from photodrop.formats.sniff import HEAD_BYTES, Format, sniff, sniff_video
from photodrop.jobs.photo_job import read, render
from photodrop.jobs.progress import STAGES
from photodrop.jobs.request import JobRequest
from photodrop.jobs.results import RENDER_ERRORS
from photodrop.jobs.sidecar_job import read_sidecar
from photodrop.jobs.video_job import is_video, make_posters, read_and_make
from photodrop.model.photo import MediaKind
from photodrop.model.results import JobResult
from photodrop.render import threads
from photodrop.render.result import Rendered, Rendition
from photodrop.watch.reader import OpenPhoto

if TYPE_CHECKING:
    from photodrop.render.video.pipeline import VideoRenderer

_SAMPLE_BYTES = 32 << 20


def preview_job(request: JobRequest, file: FileIO, _output: FileIO | None = None) -> JobResult:
    if MediaKind.of(request.path) is MediaKind.SIDECAR:
        return read_sidecar(request, file)
    if is_video(request, file):
        return _preview_video(request, file)
    found = sniff(os.pread(file.fileno(), HEAD_BYTES, 0))
    result, data = read(request, file, skim=request.can_skim)
    if data is None or found is None:
        return result
    due = request.due(result.digest) or ()
    rendered = Rendered((), (0, 0), found, dict.fromkeys(STAGES[1:], 0))
    if not request.can_skim:
        # Only its decoder can tell a JPEG that is cut from one that merely lacks its end marker.
        trial = request.trial_plan if found is Format.JPEG else replace(request.plan, renditions=())
        result = render(request, result, data, trial=trial)
        if result.rendered is None:
            return result
        rendered = result.rendered
    return replace(result, rendered=_with_empty(rendered, due))


def _preview_video(request: JobRequest, file: FileIO) -> JobResult:
    def make(renderer: "VideoRenderer", video: OpenPhoto, due: tuple[str, ...]) -> Rendered:
        return _with_empty(make_posters(request, renderer, video, ()), due)

    return read_and_make(request, file, make, skim=request.can_skim)


def _with_empty(rendered: Rendered, names: tuple[str, ...]) -> Rendered:
    empty = tuple(Rendition(name, b"", (0, 0), skipped=False) for name in names)
    return replace(rendered, renditions=empty)


def estimate_video(request: JobRequest, file: FileIO) -> tuple[float, int]:
    """The seconds and the bytes that its posters and the plan's copies take, going by its start."""
    threads.limit = request.threads
    video, started = OpenPhoto(file, leased=False), time.perf_counter()
    blake3(sample := video[:_SAMPLE_BYTES]).digest()
    seconds = (time.perf_counter() - started) * len(video) / max(1, len(sample))
    if request.ffmpeg_fault or not (found := sniff_video(sample)):
        return seconds, 0
    from photodrop.render.video.pipeline import VideoRenderer

    renderer = VideoRenderer(file, found, request.video, request.granted_bytes)
    try:
        posters = make_posters(request, renderer, video, request.wanted)
        costs = [(sum(posters.seconds.values()), sum(len(p.data) for p in posters.renditions))]
        costs += map(renderer.estimate_copy, request.video.copies)
    except RENDER_ERRORS:
        return seconds, 0
    return seconds + sum(each for each, _ in costs), sum(size for _, size in costs)
