"""The Multi-Picture Format: a JPEG's list of the pictures that follow it in the same file."""

import struct

from photodrop.formats import jpeg, tiff
from photodrop.formats.tiff import LONG, UNDEFINED, Field

_MPF = jpeg.APP2, b"MPF\0"
_VERSION, _COUNT, _ENTRIES = 0xB000, 0xB001, 0xB002
_ENTRY = "III4x"  # a picture's type, its length, and its offset from the list's own start
_PRIMARY = 0x030000
_PREVIEWS_AND_FRAMES = 1, 2  # the first byte of those types
_MOST_PICTURES = 16
_BEFORE_LIST = 8  # the segment's marker, its length and its name


def attached_starts(header: jpeg.Header) -> list[int]:
    """Where the further pictures start, but for a camera's previews and a series' frames."""
    for segment in header.segments:
        if segment.marker == _MPF[0] and header.data.startswith(_MPF[1], segment.start + 4):
            origin = segment.start + _BEFORE_LIST
            field = tiff.directory(header.data[origin : segment.end]).fields.get(_ENTRIES)
            if field is None:
                return []
            entry = struct.Struct(field.order + _ENTRY)
            count = min(len(field.data) // entry.size, _MOST_PICTURES)
            return [
                origin + offset
                for kind, _, offset in entry.iter_unpack(field.data[: count * entry.size])
                if offset and kind >> 16 & 0xFF not in _PREVIEWS_AND_FRAMES
            ]
    return []


def joined(first: bytes, second: bytes) -> bytes:
    """Two JPEGs as one file. The list goes right after the first one's opening segments."""
    at, length = jpeg.after_opening_segments(first), len(first) + len(_BLANK_LISTING)
    listing = _listing(length, len(second), length - at - _BEFORE_LIST)
    return b"".join([first[:at], listing, memoryview(first)[at:], second])


def with_first_longer(rest: memoryview, by: int) -> bytes | memoryview:
    """For someone who inserts bytes before `rest`, which may begin with a list from `joined`.

    Offsets count from the list, and so stay right. Only the first picture's length changes.
    """
    at = _BLANK_LISTING.index(_PRIMARY.to_bytes(4), -32) + 4
    if rest[:at] != _BLANK_LISTING[:at]:
        return rest
    length = (int.from_bytes(rest[at : at + 4]) + by) % (1 << 32)
    return b"".join([rest[:at], length.to_bytes(4), rest[at + 4 :]])


def _listing(first_length: int, second_length: int, second_offset: int) -> bytes:
    numbers = _PRIMARY, first_length, 0, 0, second_length, second_offset
    fields = {
        _VERSION: Field(UNDEFINED, b"0100"),
        _COUNT: Field.of(LONG, 2),
        _ENTRIES: Field(UNDEFINED, struct.pack(">" + 2 * _ENTRY, *numbers)),
    }
    return jpeg.segment_of(_MPF[0], _MPF[1] + tiff.write(fields, {}))


_BLANK_LISTING = _listing(0, 0, 0)
