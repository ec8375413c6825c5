"""Recognises what phones put after a JPEG's picture: Samsung's named blocks, or a bare MP4.

A Samsung panorama has no end marker, so only these show where its picture data stops.
"""

import re

from photodrop.formats.boxes import boxes

_VIDEO = rb"\0[\x10-\xfc]ftyp[ -~]{4}"  # the rest of a short box's length, its kind and a brand
_SAMSUNG_BLOCK = rb"..[\x08-\x40]\0\0\0[A-Za-z]\w{7}"  # its type, its name's length and its name
_START = re.compile(rb"\0\0(?:%b|%b)" % (_VIDEO, _SAMSUNG_BLOCK), re.DOTALL)
_SAMSUNG_END = b"\0\0SEFT"


def starts_at(data: bytes, position: int) -> bool:
    return bool(_START.match(data, position))


def find(data: bytes, start: int, end: int) -> int | None:
    """Where a trailer begins between two offsets, if one does."""
    # The zeros of an unfinished copy would each be tried as a start.
    found = _START.search(data, start, start + len(data[start:end].rstrip(b"\0")))
    return found.start() if found else None


def is_cut(data: bytes, start: int) -> bool:
    """Whether the trailer shows that there is more of it to come."""
    if data.rfind(_SAMSUNG_END, start) >= 0:
        return False
    if not data.startswith(b"ftyp", start + 4):
        return True  # Samsung's blocks are always followed by their index
    lacking = {b"moov", b"mdat"}
    for box in boxes(data, start):
        if box.end <= len(data):
            lacking.discard(box.kind)
    return bool(lacking)
