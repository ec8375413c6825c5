"""A PNG is whole when its chunks lead to IEND and its picture data matches its checksums."""

import zlib

from photodrop.watch.endings.verdict import WHOLE, Ending, Verdict, cut, unsure
from photodrop.watch.endings.zeros import has_zero_run, written_length

_SIGNATURE_BYTES = 8
_END_CHUNK = b"\0\0\0\0IEND"
_PICTURE_CHUNKS = (b"IDAT", b"fdAT")


def check(data: bytes) -> Ending:
    view, written = memoryview(data), written_length(data)
    start, last_picture_chunk = _SIGNATURE_BYTES, None
    while not data.startswith(_END_CHUNK, start):
        if written < start + len(_END_CHUNK) and _END_CHUNK.startswith(data[start:written]):
            if last_picture_chunk is None:
                return cut("the PNG stops before its picture data")
            return Ending(Verdict.NO_END_MARKER, "the PNG has no end marker")
        kind = data[start + 4 : start + 8]
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if written >= start + 8 and not kind.isalpha():
            return _damaged(data, start - _AROUND, start + _AROUND)
        if kind in _PICTURE_CHUNKS or end > written:
            intact = zlib.crc32(view[start + 4 : end - 4]).to_bytes(4) == data[end - 4 : end]
            if end > written and not intact:
                part = "picture data" if kind in _PICTURE_CHUNKS else "chunks"
                return cut(f"the PNG stops in the middle of its {part}")
            if not intact:
                return _damaged(data, start, end + _AROUND)
        if kind in _PICTURE_CHUNKS:
            last_picture_chunk = start
        start = end
    return WHOLE


_AROUND = 520


def _damaged(data: bytes, start: int, end: int) -> Ending:
    if has_zero_run(data, max(start, 0), end):
        return cut("the PNG has a gap of zeros in its picture data")
    return unsure("the PNG is damaged")
