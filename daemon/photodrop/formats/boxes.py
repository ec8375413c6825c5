"""Walks the boxes of an ISO base media file: HEIF, AVIF, JPEG XL, CR3 or a video."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol


class Sliceable(Protocol):
    """Bytes, or a file that reads only what is asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> bytes: ...


class Box(NamedTuple):
    kind: bytes
    start: int  # of its payload
    end: int  # as declared, so it can lie past the end of a cut file


def boxes(data: Sliceable, start: int = 0, end: int | None = None) -> Iterator[Box]:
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
