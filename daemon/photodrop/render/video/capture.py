"""When a video was taken, and with what. Nothing else of its metadata is read."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from photodrop.formats import tiff
from photodrop.formats.metadata import EXIF_POINTER, Exif, Metadata
from photodrop.formats.sniff import VideoFormat
from photodrop.formats.tiff import Field
from photodrop.render.video.clip import Clip

APPLE_TIME = "com.apple.quicktime.creationdate"

_MAKES = "com.apple.quicktime.make", "com.android.manufacturer", "make"
_MODELS = "com.apple.quicktime.model", "com.android.model", "model"
# AVCHD's list of tags in the picture stream. Two of them hold the date and the time, in BCD.
_AVCHD_TIME = re.compile(rb"MDPM.(?:.{5})*?\x18.(...)\x19(....)", re.DOTALL)
_MAKE, _MODEL, _CAPTURE_TIME, _CAPTURE_OFFSET = 0x010F, 0x0110, 0x9003, 0x9011
_LAST_YEAR_OF_UNSET_CLOCKS = 1980


class Capture(NamedTuple):
    local_time: datetime | None  # by the camera's clock, with its offset if it gave one
    header_time: datetime | None  # in UTC; an export may have reset it
    make: str
    model: str

    @property
    def as_tags(self) -> dict[str, str]:
        """For a playable copy. A time with no zone goes in as it is, as such cameras write it."""
        if not (time := self.local_time or self.header_time):
            return {}
        in_utc = time.astimezone(UTC) if time.tzinfo else time
        tags = {"creation_time": f"{in_utc:%Y-%m-%dT%H:%M:%SZ}"}
        if self.local_time and self.local_time.tzinfo:
            tags[APPLE_TIME] = f"{self.local_time:%Y-%m-%dT%H:%M:%S%z}"
        return tags

    @property
    def as_metadata(self) -> Metadata:
        """For the posters, which then go the way of any photo's."""
        main, shot = {_MAKE: self.make, _MODEL: self.model}, {}
        if time := self.local_time or (self.header_time and self.header_time.astimezone()):
            offset = time.isoformat(timespec="seconds")[19:]
            shot = {_CAPTURE_TIME: f"{time:%Y:%m:%d %H:%M:%S}", _CAPTURE_OFFSET: offset}
        return Metadata(Exif.in_tiff(tiff.write(_fields(main), {EXIF_POINTER: _fields(shot)})))


def capture_of(clip: Clip) -> Capture:
    tags = clip.container.metadata
    header_time = _parsed(tags.get("creation_time", ""))
    local_time = _parsed(tags.get(APPLE_TIME, "")) or _avchd_time(clip.stream_head)
    if clip.format is VideoFormat.AVI:  # its header has the camera's own time
        local_time, header_time = header_time, None
    if header_time and not header_time.tzinfo:
        header_time = header_time.replace(tzinfo=UTC)
    make, model = (next((tags[k] for k in keys if k in tags), "") for keys in (_MAKES, _MODELS))
    return Capture(local_time, header_time, make[:100], model[:100])


def _parsed(text: str) -> datetime | None:
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        return time if _LAST_YEAR_OF_UNSET_CLOCKS < time.year < datetime.max.year else None
    return None


def _avchd_time(packet: bytes) -> datetime | None:
    found = _AVCHD_TIME.search(packet.replace(b"\0\0\3", b"\0\0"))  # H.264 escapes two zeros
    digits = (found[1] + found[2]).hex() if found else ""
    return _parsed(f"{digits[:8]}T{digits[8:]}")


def _fields(texts: dict[int, str]) -> dict[int, Field]:
    given = {tag: text.encode(errors="replace") for tag, text in texts.items() if text}
    return {tag: Field(tiff.ASCII, text + b"\0") for tag, text in given.items()}
