"""Reads the boxes of an ISO base media file: HEIF, AVIF, JPEG XL, CR3 or a video."""

import struct
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Protocol

_MOST_CHILDREN = 10_000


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


def children(data: Sliceable, parent: Box | None, skip: int = 0) -> dict[bytes, Box]:
    """The last box of each kind inside a box, after `skip` bytes of its own fields."""
    found = boxes(data, parent.start + skip, parent.end) if parent else ()
    return {box.kind: box for box in islice(found, _MOST_CHILDREN)}


def overruns(data: Sliceable) -> bool:
    return any(box.end > len(data) for box in boxes(data))


class BadBox(Exception):
    """A box is missing, or its fields make no sense."""


class Fields:
    """Reads a box's numbers in turn. A full box begins with its version and its flags."""

    def __init__(self, data: Sliceable, box: Box | None, *, is_full: bool = True) -> None:
        self._data = data
        self.position, self._end = (box.start, min(box.end, len(data))) if box else (0, 0)
        self.version, self.flags = divmod(self.take(4), 1 << 24) if is_full else (0, 0)

    def take(self, size: int) -> int:
        self.position += size
        if self.position > self._end:
            raise BadBox
        return int.from_bytes(self._data[self.position - size : self.position])


def riff_chunks(data: Sliceable, start: int, end: int) -> Iterator[Box]:
    """WebP's and AVI's kind of box. The last may reach beyond `end`."""
    while start + 8 <= min(end, len(data)):
        kind, length = struct.unpack("<4sI", data[start : start + 8])
        yield Box(kind, start + 8, start + 8 + length)
        start += 8 + length + length % 2
