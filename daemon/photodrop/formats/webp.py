"""Takes a WebP apart into its picture and its metadata."""

from collections.abc import Iterator
from itertools import takewhile

from photodrop.formats.boxes import Box, riff_chunks

_PICTURE = b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF"
_PICTURE_FLAGS = 0x12  # alpha and animation; the others announce metadata


def declared_length(data: bytes) -> int:
    return 8 + int.from_bytes(data[4:8], "little")


def chunks(data: bytes) -> Iterator[Box]:
    return takewhile(lambda chunk: any(chunk.kind), riff_chunks(data, 12, declared_length(data)))


def payload(data: bytes, kind: bytes) -> bytes:
    return next((data[each.start : each.end] for each in chunks(data) if each.kind == kind), b"")


def area(data: bytes) -> int:
    """The pixels that the first chunk declares, up to the most that a frame can have."""
    # Where the width begins, the bits that each edge takes up, and its mask.
    layouts = {b"VP8X": (24, 24, 0xFFFFFF), b"VP8L": (21, 14, 0x3FFF)}
    start, bits, mask = layouts.get(data[12:16], (26, 16, 0x3FFF))
    edges = int.from_bytes(data[start : start + 6], "little")
    return min(((edges & mask) + 1) * ((edges >> bits & mask) + 1), 1 << 28)


def bare(data: bytes) -> bytes:
    """The file with only the chunks that hold the picture."""
    parts: list[bytes | memoryview] = []
    if canvas := payload(data, b"VP8X")[:10]:
        parts += [b"VP8X\x0a\0\0\0", bytes([canvas[0] & _PICTURE_FLAGS]), canvas[1:]]
    for kind, start, end in chunks(data):
        if kind in _PICTURE:
            parts += [memoryview(data)[start - 8 : end], bytes(end % 2)]
    length = 4 + sum(map(len, parts))
    return b"".join([b"RIFF", length.to_bytes(4, "little"), b"WEBP", *parts])
