"""Messages between the pool and a worker, with no I/O.

A message is a head of fixed size, which holds a small pickle whole, so that most messages cost one
read. A longer pickle follows it, then the sizes of any buffers, then the buffers. Large `bytes`
and protocol 5 buffers stay out of the pickle: they are written from where they lie, and read
straight into the object that the other side will use.

An isolated worker sends JSON in place of a pickle, with all its `bytes` as buffers.
"""

import io
import json
import pickle
import struct
from collections.abc import Iterator
from datetime import datetime
from enum import Enum, IntEnum
from typing import Any

from photodrop.pool import script


class MessageKind(IntEnum):
    # To a worker.
    SETUP = 1
    JOB = 2
    WATCHED_JOB = 3  # one whose progress is wanted
    # From a worker.
    READY = 4
    PROGRESS = 5
    RESULT = 6
    FAILURE = 7


INLINE = 495
# Kind, count of large bytes, count of other buffers, size of the pickle, the pickle if it fits.
HEAD = struct.Struct(f"=BIIQ{INLINE}s")
LARGE = 64 * 1024  # below this, a copy is cheaper than a system call
MOST_PLAIN_BYTES, MOST_PLAIN_BUFFERS = 256 * 1024, 1024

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


def encode(kind: MessageKind, value: object) -> Parts:
    """The pieces to write, in order."""
    stream = io.BytesIO()
    others: list[pickle.PickleBuffer] = []
    pickler = _Pickler(stream, 5, buffer_callback=others.append)
    pickler.large = {}
    pickler.dump(value)
    large = [data for _, data in pickler.large.values()]
    return _framed(kind, stream.getvalue(), large, [other.raw() for other in others])


def encode_plain(kind: MessageKind, value: object) -> Parts:
    """A dataclass becomes an object, a member of an enumeration its value, and a time its text."""
    buffers: list[bytes] = []

    def simplify(item: Any) -> object:
        if isinstance(item, bytes):
            buffers.append(item)
            return {"bytes": len(buffers) - 1}
        if isinstance(item, datetime):
            return item.isoformat()
        return item.value if isinstance(item, Enum) else vars(item)

    return _framed(kind, json.dumps(value, default=simplify).encode(), buffers, [])


def _framed(kind: MessageKind, body: bytes, large: list[bytes], others: list[memoryview]) -> Parts:
    parts: Parts = [HEAD.pack(kind, len(large), len(others), len(body), body)]
    if len(body) > INLINE:
        parts.append(body)
    if buffers := [*large, *others]:
        parts += [struct.pack(f"={len(buffers)}Q", *map(len, buffers)), *large, *others]
    return parts


class Message:
    """Received, but not yet unpickled: a value that will not load leaves the stream in step."""

    def __init__(self, head: bytearray, max_bytes: int | None = None) -> None:
        """With `max_bytes`, this and `gaps` raise `ValueError` before they make room for more."""
        kind, self._large_count, other_count, size, inline = HEAD.unpack(head)
        self.kind = MessageKind(kind)
        self._count = self._large_count + other_count
        self._max_bytes = max_bytes
        if max_bytes is not None and (size > MOST_PLAIN_BYTES or self._count > MOST_PLAIN_BUFFERS):
            raise ValueError("a message was too large")
        self._inline = size <= INLINE
        self._body = io.BytesIO(inline[:size]) if self._inline else _blank(size)
        self._buffers: list[io.BytesIO] = []

    def gaps(self) -> Iterator[memoryview]:
        """The memory to fill, in order, with what follows the head."""
        if not self._inline:
            with self._body.getbuffer() as gap:
                yield gap
        if self._count:
            sizes = bytearray(8 * self._count)
            yield memoryview(sizes)
            lengths = struct.unpack(f"={self._count}Q", sizes)
            if self._max_bytes is not None and sum(lengths) > self._max_bytes:
                raise ValueError("a message was too large")
            for size in lengths:
                self._buffers.append(buffer := _blank(size))
                if size:
                    with buffer.getbuffer() as gap:
                        yield gap

    def plain_value(self) -> Any:
        def restore(item: dict[str, Any]) -> Any:
            return self._buffers[item["bytes"]].getvalue() if item.keys() == {"bytes"} else item

        return json.loads(self._body.getvalue(), object_hook=restore)

    def value(self) -> Any:
        if not self._count:
            return Unpickler(self._body).load()
        large, others = self._buffers[: self._large_count], self._buffers[self._large_count :]
        unpickler = Unpickler(self._body, buffers=[other.getbuffer() for other in others])
        unpickler.large = [buffer.getvalue() for buffer in large]
        return unpickler.load()


def _blank(size: int) -> io.BytesIO:
    # The one way to fill a `bytes` in place: a BytesIO that is its sole owner lends it out for
    # writing and then hands it over, uncopied. Its pages are not touched until they are filled.
    return io.BytesIO(bytes(size))
