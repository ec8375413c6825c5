"""A PNG is whole when its chunks match their checksums and lead to the end chunk."""

from photodrop.formats.endings.verdict import WHOLE, Completeness, Ending, cut, unsure
from photodrop.formats.endings.zeros import HOLE, has_zero_run, written_length
from photodrop.formats.png import Chunk

_END_CHUNK = b"\0\0\0\0IEND"


def check(data: bytes) -> Ending:
    written = written_length(data)
    start, has_picture = 8, False
    while (kind := data[start + 4 : start + 8]) != b"IEND":
        if written < start + 8 and _END_CHUNK.startswith(data[start:written]):
            if not has_picture:
                return cut("the PNG stops before its picture data")
            return Ending(Completeness.NO_END_MARKER, "the PNG has no end marker")
        if written >= start + 8 and not kind.isalpha():
            if has_zero_run(data, start - HOLE, start + 2 * HOLE):
                return cut("the PNG has a gap of zeros")
            return unsure("the PNG is damaged")
        end = start + 12 + int.from_bytes(data[start : start + 4])
        # A wrong checksum with no zeros to blame is damage, which is for the decoder to judge.
        if not Chunk(kind, start, end).is_intact(data):
            if end > written:
                part = "picture data" if kind in (b"IDAT", b"fdAT") else "chunks"
                return cut(f"the PNG stops in the middle of its {part}")
            if has_zero_run(data, start, end + HOLE):
                return cut("the PNG has a gap of zeros")
        has_picture = has_picture or kind == b"IDAT"
        start = end
    return WHOLE
