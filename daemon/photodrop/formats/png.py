"""Walks the chunks of a PNG."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

_MOST_INFLATED = 4 << 20


class Chunk(NamedTuple):
    kind: bytes
    start: int  # of its length
    end: int  # of its checksum, as declared, so it can lie past the end of a cut file

    def payload(self, data: bytes) -> bytes:
        return data[self.start + 8 : self.end - 4]

    def is_intact(self, data: bytes) -> bool:
        checksum = zlib.crc32(memoryview(data)[self.start + 4 : self.end - 4])
        return checksum.to_bytes(4) == data[self.end - 4 : self.end]


def chunks(data: bytes) -> Iterator[Chunk]:
    """Yield the chunks up to IEND, stopping at a header that is cut or makes no sense."""
    start = 8
    while len(kind := data[start + 4 : start + 8]) == 4 and kind.isalpha():
        end = start + 12 + int.from_bytes(data[start : start + 4])
        yield Chunk(kind, start, end)
        if kind == b"IEND":
            return
        start = end


def inflate(compressed: bytes) -> bytes:
    try:
        return zlib.decompressobj().decompress(compressed, _MOST_INFLATED)
    except zlib.error:
        return b""


def text(data: bytes, found: list[Chunk], keyword: bytes) -> bytes:
    """The text stored under a keyword, in any of the three kinds of text chunk."""
    for chunk in found:
        if chunk.kind.endswith(b"Xt") and data.startswith(keyword + b"\0", chunk.start + 8):
            body = chunk.payload(data)[len(keyword) + 1 :]
            if chunk.kind == b"iTXt":
                value = body[2:].split(b"\0", 2)[-1]
                return inflate(value) if body[:1] == b"\1" else value
            return inflate(body[1:]) if chunk.kind == b"zTXt" else body
    return b""
