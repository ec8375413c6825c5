"""The times and the XMP in a QuickTime or MP4 video's boxes. FFmpeg knows only a few of them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from photodrop.formats.boxes import BadBox, Box, Fields, Sliceable, boxes, children
from photodrop.formats.capture_time import CaptureTime, DateSource, parse_offset
from photodrop.formats.metadata import Metadata
from photodrop.formats.recorded import camera_times, present, xmp_times

APPLE_TIME = "com.apple.quicktime.creationdate"

_CONTENT_TIME, _SAMSUNG_OFFSET = "©day", "com.samsung.android.utc_offset"
_SECONDS_TO_1970 = 2_082_844_800  # from 1904, where these formats count from
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
# In Sony's USMT box: an entry of 12 bytes with the id 11, which holds the zone in minutes.
_SONY_OFFSET = re.compile(rb"USMT.*?MTDT.*?\0\x0c\0\0\0\x0b..\0\0(..)", re.DOTALL)
# Nikon, Fujifilm, Olympus and Pentax each lay out their own box, but all spell a time as EXIF does.
_EXIF_SPELLING = re.compile(rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d")
_TIME_BOXES = b"date", b"IDIT"  # each holds a time as text, and nothing else
_MOST_BOXES, _MOST_BYTES = 200, 256_000


def times_in_boxes(data: Sliceable) -> tuple[CaptureTime, ...]:
    top, movie, user = _described_in(data)
    tags = dict(_tags(data, (movie + user)[:_MOST_BOXES]))
    found = [quicktime_time(tags.get(key, "")) for key in (APPLE_TIME, _CONTENT_TIME)]
    offset = parse_offset(tags.get(_SAMSUNG_OFFSET, ""))
    others = [box for box in top + movie if box.kind in (b"uuid", b"meta")] + user
    for box in others[:_MOST_BOXES]:
        content = _content(data, box)
        if _is_xmp(data, box):
            found += map(_local_unless_utc, xmp_times(Metadata(xmp=content)))
        elif box.kind in _TIME_BOXES:
            text = _text(data, box).strip("\0")
            found.append(_local_unless_utc(CaptureTime.parse(text, DateSource.CAMERA)))
        elif sony := _SONY_OFFSET.match(content):
            offset = int.from_bytes(sony[1], signed=True)
        elif times := camera_times(content):
            found += times
        elif box.kind != b"meta" and (spelt := _EXIF_SPELLING.search(content)):
            found.append(CaptureTime.parse(spelt[0].decode(), DateSource.CAMERA))
    header = _header_time(data, next((box for box in movie if box.kind == b"mvhd"), None))
    return present([*found, _in_zone(header, offset), header])


def xmp_in_boxes(data: Sliceable) -> bytes:
    top, movie, user = _described_in(data)
    return next((_content(data, box) for box in top + movie + user if _is_xmp(data, box)), b"")


def quicktime_time(text: str) -> CaptureTime | None:
    time = CaptureTime.parse(text, DateSource.QUICKTIME)
    is_utc = time and text.strip().endswith("Z")  # Apple writes +0000 for a clock in London
    return time.as_instant(DateSource.VIDEO_HEADER) if time and is_utc else time


def _described_in(data: Sliceable) -> tuple[list[Box], list[Box], list[Box]]:
    """The boxes that can describe a video: the file's, the movie's and those of its user data."""
    top = _inside(data, Box(b"file", 0, len(data)))
    movie = [box for each in top if each.kind == b"moov" for box in _inside(data, each)]
    user = [box for each in movie if each.kind == b"udta" for box in _inside(data, each)]
    return top, movie, user


def _is_xmp(data: Sliceable, box: Box) -> bool:
    is_named_so = box.kind == b"uuid" and data[box.start : box.start + 16] == _XMP_UUID
    return is_named_so or box.kind == b"XMP_"


def _local_unless_utc(time: CaptureTime | None) -> CaptureTime | None:
    """Editors copy the header's time into the XMP of what they export."""
    return time.as_instant(DateSource.VIDEO_HEADER) if time and time.offset == 0 else time


def _tags(data: Sliceable, found: list[Box]) -> Iterator[tuple[str, str]]:
    for box in found:
        if box.kind == b"meta":
            yield from _listed_tags(data, box)
        elif box.kind == _CONTENT_TIME.encode("latin-1"):  # its length and its language come first
            yield _CONTENT_TIME, _text(data, box, skip=4)


def _listed_tags(data: Sliceable, meta: Box) -> Iterator[tuple[str, str]]:
    """An item is named by its own kind, or by its number in the list of keys."""
    has_version = data[meta.start : meta.start + 4] == bytes(4)  # in MP4, and not in QuickTime
    parts = children(data, meta, 4 if has_version else 0)
    keys = enumerate(_inside(data, parts.get(b"keys"), skip=8), 1)
    names = {number.to_bytes(4): _text(data, key) for number, key in keys}
    for item in _inside(data, parts.get(b"ilst")):
        for value in _inside(data, item)[:1]:
            yield names.get(item.kind, item.kind.decode("latin-1")), _text(data, value, skip=8)


def _header_time(data: Sliceable, box: Box | None) -> CaptureTime | None:
    with suppress(BadBox):
        header = Fields(data, box)
        seconds = header.take(8 if header.version == 1 else 4)
        # Some cameras count from 1970, and no video is from before then.
        unix_time = seconds - _SECONDS_TO_1970 if seconds >= _SECONDS_TO_1970 else seconds
        return CaptureTime.of_instant(unix_time, DateSource.VIDEO_HEADER) if seconds else None
    return None


def _in_zone(header: CaptureTime | None, offset: int | None) -> CaptureTime | None:
    """The header's instant on the camera's clock, for a camera that gives its zone apart."""
    if header is None or offset is None or abs(offset) > 18 * 60:
        return None
    with suppress(OverflowError):
        local = header.local + timedelta(minutes=offset - (header.offset or 0))
        return CaptureTime(local, DateSource.CAMERA, offset)
    return None


def _inside(data: Sliceable, parent: Box | None, skip: int = 0) -> list[Box]:
    return [*islice(boxes(data, parent.start + skip, parent.end), _MOST_BOXES)] if parent else []


def _content(data: Sliceable, box: Box) -> bytes:
    return data[box.start : min(box.end, box.start + _MOST_BYTES)]


def _text(data: Sliceable, box: Box, skip: int = 0) -> str:
    return data[box.start + skip : min(box.end, box.start + 200)].decode(errors="replace")
