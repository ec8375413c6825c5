"""Reads a JPEG XL file's header, which its Python decoder tells only after decoding."""

from typing import NamedTuple

from photodrop.formats.boxes import boxes

_SIGNATURE = b"\xff\x0a"
_HEADER_BYTES = 12
_SHAPES = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}


class Header(NamedTuple):
    size: tuple[int, int]
    orientation: int
    exif: bytes
    xmp: bytes


def header(data: bytes) -> Header | None:
    """The header, or None if the data ends before it."""
    found = [] if data.startswith(_SIGNATURE) else list(boxes(data))
    # The code stream is bare, in one box, or in numbered parts.
    skips = {b"jxlc": 0, b"jxlp": 4}
    parts = [(box.start + skips[box.kind], box.end) for box in found if box.kind in skips]
    stream = b"".join(data[start : min(end, start + _HEADER_BYTES)] for start, end in parts)
    stream = (stream or data)[:_HEADER_BYTES]
    if len(stream) < _HEADER_BYTES or not stream.startswith(_SIGNATURE):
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
    all_default = take(1)
    orientation = 1 + take(3) if not all_default and take(1) else 1
    blocks = {
        box.kind: data[box.start : box.end] for box in found if box.kind in (b"Exif", b"xml ")
    }
    return Header((width, height), orientation, blocks.get(b"Exif", b""), blocks.get(b"xml ", b""))
