"""The units of an H.264 packet."""

import re
from collections.abc import Iterator

_IDR_SLICE = 5
_START_CODE = re.compile(rb"\0\0\x01(.)", re.DOTALL)


def is_idr(packet: bytes, setup: bytes) -> bool:
    """Whether neither this frame nor a later one needs an earlier one. `setup` is the stream's."""
    return any(first_byte & 0x1F == _IDR_SLICE for first_byte in _first_bytes(packet, setup))


def _first_bytes(packet: bytes, setup: bytes) -> Iterator[int]:
    """MP4 and Matroska put its length before each unit, and MPEG's streams a start code."""
    if len(setup) < 5 or setup[0] != 1:
        yield from (found[1][0] for found in _START_CODE.finditer(packet))
        return
    length_size, position = (setup[4] & 3) + 1, 0
    while (start := position + length_size) < len(packet):
        yield packet[start]
        position = start + int.from_bytes(packet[position:start])
