"""The job that the scheduler gives a worker."""

from io import FileIO

from photodrop.jobs.photo_job import read, render
from photodrop.jobs.request import JobRequest
from photodrop.jobs.sidecar_job import read_sidecar
from photodrop.jobs.video_job import is_video, run_video_job
from photodrop.model.photo import MediaKind
from photodrop.model.results import JobResult
from photodrop.render import threads


def run_job(request: JobRequest, file: FileIO, output: FileIO | None = None) -> JobResult:
    """`output` is for the playable copy that a request may ask for."""
    threads.limit = request.threads
    if MediaKind.of(request.path) is MediaKind.SIDECAR:
        return read_sidecar(request, file)
    if is_video(request, file):
        return run_video_job(request, file, output)
    result, data = read(request, file)
    return result if data is None else render(request, result, data)
