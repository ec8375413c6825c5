"""Small jobs that read a file without rendering it."""

from io import FileIO
from typing import NamedTuple

from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.endings import Completeness
from photodrop.formats.endings.video import check_video_ending
from photodrop.formats.sniff import HEAD_BYTES, Format, sniff
from photodrop.jobs.photo_job import read
from photodrop.jobs.request import JobRequest
from photodrop.jobs.video_job import times_of_video
from photodrop.model.results import JobResult
from photodrop.watch.reader import OpenPhoto


class InspectedVideo(NamedTuple):
    is_cut: bool = False
    times: tuple[CaptureTime, ...] = ()


def read_format(file: FileIO) -> Format | None:
    return sniff(file.read(HEAD_BYTES))


def read_video(file: FileIO, *, has_ffmpeg: bool) -> InspectedVideo:
    """For filing a video that is not rendered."""
    video = OpenPhoto(file, leased=False)
    if check_video_ending(video).verdict is Completeness.CUT:
        return InspectedVideo(is_cut=True)
    return InspectedVideo(False, times_of_video(video, file, has_ffmpeg=has_ffmpeg))


def read_for_helper(request: JobRequest, file: FileIO) -> tuple[JobResult, bytes | None]:
    return read(request, file, may_decode=False)
