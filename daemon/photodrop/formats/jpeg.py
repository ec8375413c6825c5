"""Walks the segments of a JPEG without decoding it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

SOI, EOI, SOS = 0xD8, 0xD9, 0xDA

# Inside a scan, FF is followed only by a stuffed zero, a restart marker or more fill bytes.
# Searching for anything else also steps over the stray bytes that some cameras leave.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")


class Segment(NamedTuple):
    marker: int
    start: int  # of its FF byte
    end: int  # of its declared length; a scan's coded data runs from here to the next segment

    def payload(self, data: bytes) -> bytes:
        return data[self.start + 4 : self.end]


def segments(data: bytes) -> Iterator[Segment]:
    """Yield the first picture's segments, up to its end marker or to where the data is cut."""
    position = 0
    while found := _MARKER.search(data, position):
        start, position = found.span()
        marker = data[start + 1]
        if marker not in (SOI, EOI):
            position += max(2, int.from_bytes(data[position : position + 2]))
            if position > len(data):
                return
        yield Segment(marker, start, position)
        if marker == EOI:
            return
