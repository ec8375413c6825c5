"""Reads Canon's CRW, which is older than EXIF and keeps its facts in nested heaps of records."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from photodrop.formats.metadata import Exif
from photodrop.formats.orientation import of_quarter_turns

_MAKE_AND_MODEL, _TIME, _PICTURE = 0x080A, 0x180E, 0x1810
_IS_IN_RECORD, _HEAP_KINDS = 0x4000, (0x28, 0x30)
_RECORD = struct.Struct("<HII")  # a tag, and the length and the start of its value
# Bounds on what a damaged file can make us walk.
_MOST_RECORDS, _DEEPEST = 1000, 4


def exif_of(data: bytes) -> Exif:
    """Its make, model, turn and capture time, as the EXIF fields of the same meaning."""
    heap = memoryview(data)[int.from_bytes(data[2:6], "little") :]
    values = {tag: bytes(value[:200]) for tag, value in islice(_records(heap), _MOST_RECORDS)}
    make, model, *_ = (values.get(_MAKE_AND_MODEL, b"") + b"\0").split(b"\0")
    seconds = int.from_bytes(values.get(_TIME, b"")[:4], "little")
    to_the_right = int.from_bytes(values.get(_PICTURE, b"")[12:16], "little", signed=True)
    return Exif.of_camera(make, model, seconds, of_quarter_turns(-to_the_right // 90))


def _records(heap: memoryview, depth: int = 0) -> Iterator[tuple[int, memoryview]]:
    """A heap ends with the place of its table of records."""
    with suppress(struct.error):
        table = int.from_bytes(heap[-4:], "little")
        for n in range(struct.unpack_from("<H", heap, table)[0]):
            at = table + 2 + n * _RECORD.size
            tag, length, start = _RECORD.unpack_from(heap, at)
            value = heap[at + 2 : at + 10] if tag & _IS_IN_RECORD else heap[start : start + length]
            yield tag & ~_IS_IN_RECORD, value
            if tag >> 8 in _HEAP_KINDS and depth < _DEEPEST:
                yield from _records(value, depth + 1)
