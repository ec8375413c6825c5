"""Small jobs that read a file without rendering it. They need no decoder."""

from io import BufferedReader, FileIO

from photodrop.formats.sniff import HEAD_BYTES, Format, sniff
from photodrop.formats.video import Video, examine_video
from photodrop.jobs.photo_job import read
from photodrop.jobs.request import JobRequest
from photodrop.model.results import JobResult
from photodrop.watch.reader import OpenPhoto


def read_format(file: FileIO) -> Format | None:
    return sniff(file.read(HEAD_BYTES))


def read_video(file: FileIO) -> Video:
    return examine_video(OpenPhoto(BufferedReader(file), leased=False))


def read_for_helper(request: JobRequest, file: FileIO) -> tuple[JobResult, bytes | None]:
    return read(request, file, may_decode=False)
