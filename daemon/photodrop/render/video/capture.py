"""When a video was taken and with what, its rating and its credits. Nothing else is read."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import BinaryIO, NamedTuple

from photodrop.formats import tiff
from photodrop.formats.capture_time import CaptureTime, DateSource, Precision
from photodrop.formats.credits import credits_in
from photodrop.formats.metadata import MAKE, MODEL, Exif, Metadata
from photodrop.formats.recorded import present, rating_in
from photodrop.formats.sniff import VideoFormat
from photodrop.formats.tiff import Field
from photodrop.formats.video_times import APPLE_TIME, quicktime_time, times_in_boxes, xmp_in_boxes
from photodrop.render.errors import BadPicture
from photodrop.render.video.clip import Clip, open_clip

_MAKES = "com.apple.quicktime.make", "com.android.manufacturer", "make"
_MODELS = "com.apple.quicktime.model", "com.android.model", "model"
# AVCHD's list of tags in the picture stream. Two of them hold the zone, date and time, in BCD.
_AVCHD_TIME = re.compile(rb"MDPM.(?:.{5})*?\x18.(...)\x19(....)", re.DOTALL)


class Capture(NamedTuple):
    times: tuple[CaptureTime, ...]
    make: str
    model: str
    rating: int | None
    credits: dict[str, str]

    @property
    def as_metadata(self) -> Metadata:
        """For the posters, which then go the way of any photo's."""
        texts = {MAKE: self.make, MODEL: self.model}
        given = {tag: text.encode(errors="replace") for tag, text in texts.items() if text}
        fields = {tag: Field(tiff.ASCII, text + b"\0") for tag, text in given.items()}
        return Metadata(Exif.in_tiff(tiff.write(fields, {})))


class _Slices:
    """A file as `boxes` reads it. Its position is left where FFmpeg had it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, position = file, file.tell()
        self._size = file.seek(0, os.SEEK_END)
        file.seek(position)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        (start, end, _), position = span.indices(self._size), self._file.tell()
        self._file.seek(start)
        data = self._file.read(max(0, end - start))
        self._file.seek(position)
        return data


def capture_of(clip: Clip, file: BinaryIO) -> Capture:
    """Call it after `first_frame`."""
    tags = clip.container.metadata
    make, model = (next((tags[k] for k in keys if k in tags), "") for keys in (_MAKES, _MODELS))
    has_boxes = clip.format in (VideoFormat.MOV, VideoFormat.MP4)
    times = times_in_boxes(_Slices(file)) if has_boxes else _times_by_ffmpeg(clip)
    xmp = Metadata(xmp=xmp_in_boxes(_Slices(file)) if has_boxes else b"")
    return Capture(times, make[:100], model[:100], rating_in(xmp), credits_in(xmp))


def times_in_container(file: BinaryIO, found: VideoFormat) -> tuple[CaptureTime, ...]:
    times: tuple[CaptureTime, ...] = ()
    with suppress(BadPicture), open_clip(file, found) as clip:
        times = _times_by_ffmpeg(clip)
        clip.first_frame()
        times = _times_by_ffmpeg(clip)
    return times


def time_tags(taken: CaptureTime | None) -> dict[str, str]:
    """For a playable copy. A time with no zone goes in as it is, as such cameras write it."""
    if taken is None or taken.precision < Precision.DAY:
        return {}
    tags = {"creation_time": f"{datetime.fromtimestamp(taken.unix_time, UTC):%Y-%m-%dT%H:%M:%SZ}"}
    if taken.zone and not taken.source.is_utc:
        tags[APPLE_TIME] = taken.local.isoformat(timespec="seconds") + taken.zone.replace(":", "")
    return tags


def _times_by_ffmpeg(clip: Clip) -> tuple[CaptureTime, ...]:
    tags = {key.lower(): value for key, value in clip.container.metadata.items()}
    header = CaptureTime.parse(tags.get("creation_time", ""), DateSource.CAMERA)
    if header and clip.format is not VideoFormat.AVI:  # only an AVI's has the camera's own time
        header = header.as_instant(DateSource.VIDEO_HEADER)
    written = (quicktime_time(tags.get(key, "")) for key in (APPLE_TIME, "date"))
    return present([*written, _avchd_time(clip.stream_head), header])


def _avchd_time(packet: bytes) -> CaptureTime | None:
    found = _AVCHD_TIME.search(packet.replace(b"\0\0\3", b"\0\0"))  # H.264 escapes two zeros
    digits = (found[1] + found[2]).hex() if found else ""
    return CaptureTime.parse(f"{digits[:8]}T{digits[8:]}", DateSource.CAMERA)
