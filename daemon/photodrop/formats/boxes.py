"""Walks the boxes of an ISO base media file: HEIF, AVIF, JPEG XL or CR3."""

from collections.abc import Iterator
from typing import NamedTuple


class Box(NamedTuple):
    kind: bytes
    start: int  # of its payload
    end: int  # as declared, so it can lie past the end of a cut file


def boxes(data: bytes, start: int = 0, end: int | None = None) -> Iterator[Box]:
    """Yield the sibling boxes in a range, stopping at a header that is cut or makes no sense."""
    end = len(data) if end is None else min(end, len(data))
    while start + 8 <= end:
        length, header = int.from_bytes(data[start : start + 4]), 8
        if length == 1:
            length, header = int.from_bytes(data[start + 8 : start + 16]), 16
        elif length == 0:
            length = end - start
        if length < header or start + header > end:
            return
        yield Box(data[start + 4 : start + 8], start + header, start + length)
        start += length
