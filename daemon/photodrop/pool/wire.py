"""Messages between the pool and a worker, with no I/O.

A message is a header, the sizes of its buffers, a pickle, and then the buffers. Large `bytes` and
protocol 5 buffers stay out of the pickle: they are written from where they lie, and read straight
into the object that the other side will use.
"""

import io
import pickle
import struct
from collections.abc import Generator
from enum import IntEnum
from typing import Any

from photodrop.pool import script


class Kind(IntEnum):
    # To a worker.
    SETUP = 1
    JOB = 2
    WATCHED_JOB = 3  # one whose progress is wanted
    # From a worker.
    READY = 4
    TAKEN = 5
    PROGRESS = 6
    RESULT = 7
    FAILURE = 8


HEADER = struct.Struct("=BIIQ")  # kind, count of large bytes, count of other buffers, pickle size
LARGE = 64 * 1024  # below this, a copy is cheaper than a system call

Parts = list[bytes | memoryview]


class _Pickler(pickle.Pickler):
    large: dict[int, tuple[int, bytes]]  # by identity, so that a repeated object crosses once

    def persistent_id(self, value: object) -> int | None:
        if type(value) is bytes and len(value) >= LARGE:
            return self.large.setdefault(id(value), (len(self.large), value))[0]
        return None


class Unpickler(pickle.Unpickler):
    large: list[bytes]

    def persistent_load(self, index: int) -> bytes:
        return self.large[index]

    def find_class(self, module: str, name: str) -> Any:
        if module in ("__main__", script.ALIAS):
            script.load()
            module = "__main__"
        return super().find_class(module, name)


def signal(kind: Kind) -> Parts:
    """A message that carries no value."""
    return [HEADER.pack(kind, 0, 0, 0)]


def encode(kind: Kind, value: object) -> Parts:
    """The pieces to write, in order."""
    stream = io.BytesIO()
    others: list[pickle.PickleBuffer] = []
    pickler = _Pickler(stream, 5, buffer_callback=others.append)
    pickler.large = {}
    pickler.dump(value)
    buffers: Parts = [data for _, data in pickler.large.values()]
    buffers += [other.raw() for other in others]
    body = stream.getvalue()
    head = HEADER.pack(kind, len(pickler.large), len(others), len(body))
    head += struct.pack(f"={len(buffers)}Q", *map(len, buffers))
    return [head + body, *buffers] if len(body) < LARGE else [head, body, *buffers]


class Message:
    """Received, but not yet unpickled: a value that will not load leaves the stream in step."""

    def __init__(self, header: bytearray) -> None:
        kind, self._large_count, self._other_count, self._body_size = HEADER.unpack(header)
        self.kind = Kind(kind)
        self._body = io.BytesIO()
        self._buffers: list[io.BytesIO] = []

    def gaps(self) -> Generator[memoryview, None, None]:
        """The memory to fill, in order, with what follows the header."""
        if not self._body_size:
            return
        if count := self._large_count + self._other_count:
            sizes = memoryview(bytearray(8 * count))
            yield sizes
            self._buffers = [_blank(size) for size in sizes.cast("Q")]
        self._body = _blank(self._body_size)
        for buffer in (self._body, *self._buffers):
            with buffer.getbuffer() as gap:
                if gap:
                    yield gap

    def value(self) -> Any:
        large, others = self._buffers[: self._large_count], self._buffers[self._large_count :]
        unpickler = Unpickler(self._body, buffers=[other.getbuffer() for other in others])
        unpickler.large = [buffer.getvalue() for buffer in large]
        return unpickler.load()


def _blank(size: int) -> io.BytesIO:
    # The one way to fill a `bytes` in place: a BytesIO that is its sole owner lends it out for
    # writing and then hands it over, uncopied. Its pages are not touched until they are filled.
    return io.BytesIO(bytes(size))
