"""What filing reads of a video: whether it is cut, and when a QuickTime or MP4 one was taken."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from photodrop.formats.boxes import BadBox, Box, Fields, Sliceable, children
from photodrop.formats.endings import Completeness
from photodrop.formats.endings.video import check_video_ending

_SECONDS_TO_1970 = 2_082_844_800  # from 1904, where these formats count from
_APPLE_TIME = re.compile(
    rb"com\.apple\.quicktime\.creationdate.*?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)[+-]", re.DOTALL
)
_MOST_METADATA = 16_384


class Video(NamedTuple):
    is_cut: bool = False
    local_time: datetime | None = None  # by the camera's clock, which only Apple's key gives
    header_time: datetime | None = None  # in this machine's zone; an export may have reset it


def examine_video(data: Sliceable) -> Video:
    if check_video_ending(data).verdict is Completeness.CUT:
        return Video(is_cut=True)
    inner = children(data, children(data, Box(b"file", 0, len(data))).get(b"moov"))
    return Video(False, _local_time(data, inner.get(b"meta")), _header_time(data, inner))


def _local_time(data: Sliceable, meta: Box | None) -> datetime | None:
    text = data[meta.start : min(meta.end, meta.start + _MOST_METADATA)] if meta else b""
    with suppress(ValueError):
        if found := _APPLE_TIME.search(text):
            return datetime.fromisoformat(found[1].decode())
    return None


def _header_time(data: Sliceable, inner: dict[bytes, Box]) -> datetime | None:
    with suppress(BadBox, ValueError, OverflowError, OSError):
        header = Fields(data, inner.get(b"mvhd"))
        seconds = header.take(8 if header.version == 1 else 4)
        return datetime.fromtimestamp(seconds - _SECONDS_TO_1970)
    return None
