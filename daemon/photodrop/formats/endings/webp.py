"""A WebP is whole when its chunks fill the length it declares, and its zeros are its own.

Neither of its codings has an end marker, and both code a flat area as zeros. But a decoder uses a
finished frame up exactly, whereas zeros that replace data leave it short or with bytes to spare.
"""

from collections.abc import Iterator
from random import Random

from photodrop.formats.boxes import Box
from photodrop.formats.endings.verdict import WHOLE, Decodes, Ending, cut, unsure, worst
from photodrop.formats.endings.zeros import (
    HOLE,
    has_blank_pages,
    has_zero_run,
    written_length,
    zero_runs,
)
from photodrop.formats.webp import declared_length

_STOPS = cut("the WebP stops in the middle of its picture data")
_HOLE = cut("the WebP has a gap of zeros")
_LOSSY, _LOSSLESS = b"VP8 ", b"VP8L"
_MORE_FOLLOWS = 0x0E  # in the extended header: EXIF, XMP or frames
_FRAME_HEADER = 16
_SPARE = 8  # encoders flush fewer bytes than this beyond what the decoder reads
_SHORTEST_TESTED_RUN = 32  # in place of fewer zeros than this, other bytes may fit by chance


def check(data: bytes, decodes: Decodes | None) -> Ending:
    end, written = declared_length(data), written_length(data)
    if end > len(data):
        return _STOPS
    frames: list[Box] = []
    for chunk in _chunks(data, 12, end):
        if chunk.end > end or 0 in chunk.kind:
            promised = data[12:16] == b"VP8X" and _number(data, 20, 1) & _MORE_FOLLOWS
            if written > chunk.start:
                hole = has_zero_run(data, chunk.start - HOLE, chunk.start + HOLE)
                return _HOLE if hole else unsure("the WebP is damaged")
            if promised:
                return _STOPS
            break  # padding
        if chunk.kind in (_LOSSY, _LOSSLESS):
            frames.append(chunk)
        if chunk.kind in (_LOSSY, _LOSSLESS, b"ALPH") and has_blank_pages(
            data, chunk.start, min(chunk.end, written)
        ):
            return _HOLE
    if not frames:
        return cut("the WebP stops before its picture data")
    # The first frame is the one that is rendered, and the last is where a copy stops.
    return worst([_check_frame(data, each, written, decodes) for each in {frames[0], frames[-1]}])


def _chunks(data: bytes, start: int, end: int) -> Iterator[Box]:
    """Yield the chunks, stepping into the frames of an animation."""
    while start + 8 <= end:
        length = _number(data, start + 4, 4)
        chunk = Box(data[start : start + 4], start + 8, start + 8 + length)
        yield chunk
        start = chunk.start + (_FRAME_HEADER if chunk.kind == b"ANMF" else length + length % 2)


def _check_frame(data: bytes, frame: Box, written: int, decodes: Decodes | None) -> Ending:
    if written <= frame.start:
        return _STOPS
    tail = frame.end - written
    if tail <= _SPARE and not has_zero_run(data, frame.start, frame.end):
        return WHOLE
    coded = data[frame.start : frame.end]
    if decodes is None:
        return _guess(frame.kind, coded, tail)
    if _zeros_are_its_own(frame.kind, coded, decodes):
        return WHOLE
    return _STOPS if tail > _SPARE else _HOLE


def _zeros_are_its_own(kind: bytes, coded: bytes, decodes: Decodes) -> bool:
    def is_used_up(frame: bytes) -> bool:
        return not decodes(_as_file(kind, frame[:-_SPARE])) and decodes(_as_file(kind, frame))

    # Where all codes are equally long, as in noise, any bytes fit, and a fit proves nothing.
    scrambled = bytearray(coded)
    for run in zero_runs(coded, 0, len(coded), _SHORTEST_TESTED_RUN):
        if len(run) >= HOLE or run.stop == len(coded):
            scrambled[run.start : run.stop] = Random(0).randbytes(len(run))
    return is_used_up(coded) and (scrambled == coded or not is_used_up(bytes(scrambled)))


def _guess(kind: bytes, coded: bytes, tail: int) -> Ending:
    """Allow the zeros that libwebp leaves at all but its fastest settings."""
    if tail <= _SPARE:
        return unsure("the WebP has a long run of zeros")
    macroblocks = (_number(coded, 6, 2) & 0x3FFF) * (_number(coded, 8, 2) & 0x3FFF) // 256
    return WHOLE if kind == _LOSSY and tail <= 32 + macroblocks // 16 else _STOPS


def _as_file(kind: bytes, coded: bytes) -> bytes:
    chunk = kind + len(coded).to_bytes(4, "little") + coded + bytes(len(coded) % 2)
    return b"RIFF" + (4 + len(chunk)).to_bytes(4, "little") + b"WEBP" + chunk


def _number(data: bytes, start: int, size: int) -> int:
    return int.from_bytes(data[start : start + size], "little")
