"""Reads a JPEG XL file's header, which its Python decoder tells only after decoding."""

from collections.abc import Callable
from typing import NamedTuple

from photodrop.formats.boxes import boxes, overruns

_SIGNATURE = b"\xff\x0a"
_HEADER_BYTES = 14
_SHAPES = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}


class JxlHeader(NamedTuple):
    size: tuple[int, int]
    orientation: int
    plain: bool  # a still of 8 bits a sample, with no alpha


def header(data: bytes) -> JxlHeader | None:
    """The header, or None if the data ends before it."""
    found = [] if data.startswith(_SIGNATURE) else list(boxes(data))
    # The code stream is bare, in one box, or in numbered parts.
    skips = {b"jxlc": 0, b"jxlp": 4}
    parts = [(box.start + skips[box.kind], box.end) for box in found if box.kind in skips]
    stream = b"".join(data[start : min(end, start + _HEADER_BYTES)] for start, end in parts)
    stream = (stream or data)[:_HEADER_BYTES]
    if len(stream) < 12 or not stream.startswith(_SIGNATURE):
        return None
    bits = int.from_bytes(stream[2:], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def edge() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    small = take(1)
    height = edge()
    shape = _SHAPES.get(take(3))
    width = height * shape[0] // shape[1] if shape else edge()
    orientation, plain = 1, True
    if not take(1):  # not all defaults
        if take(1):
            orientation = 1 + take(3)
            plain = not take(3)  # an intrinsic size, a preview or an animation would come next
        depth, _, extra_channels = take(3), take(1), take(2)
        plain = plain and not depth and not extra_channels
    return JxlHeader((width, height), orientation, plain)


def payload(data: bytes, kind: bytes, inflate: Callable[[bytes], bytes]) -> bytes:
    """The content of the first box of a kind. `inflate` is for one compressed with Brotli."""
    for box in () if data.startswith(_SIGNATURE) else boxes(data):
        if box.kind == kind:
            return data[box.start : box.end]
        if box.kind == b"brob" and data.startswith(kind, box.start):
            return inflate(data[box.start + len(kind) : box.end])
    return b""


def is_cut(data: bytes) -> bool:
    """Only a container can tell: a bare code stream does not give its length."""
    return not data.startswith(_SIGNATURE) and overruns(data)
