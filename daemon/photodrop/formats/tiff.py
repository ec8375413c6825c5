"""Reads and writes TIFF directories, the structure of EXIF, TIFF and most RAW files."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, SRATIONAL = 1, 2, 3, 4, 5, 7, 10
UTF8 = 129  # since Exif 3.0
TEXT_KINDS = frozenset({ASCII, UTF8})
NUMBER_KINDS = frozenset({SHORT, LONG, RATIONAL, 8, 9, SRATIONAL, 11, 12})
# The tags that describe a page's pixels.
SUBFILE_TYPE, WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC = 254, 256, 257, 258, 259, 262
SAMPLES, ROWS_A_STRIP, PLANAR, TILE_WIDTH, TILE_LENGTH = 277, 278, 284, 322, 323
SENSOR_PHOTOMETRICS = 32803, 34892  # a colour filter array, and linear raw
_SUB_PICTURES = 330
_PIECES = (273, 279), (324, 325)  # the tags of the starts and the sizes of strips, and of tiles

# Each kind of value in struct's terms. A rational is a pair of numbers.
_CODES = {1: "B", 2: "B", 3: "H", 4: "I", 5: "II", 6: "b", 7: "B", 8: "h", 9: "i", 10: "ii"}
_CODES |= {11: "I", 12: "Q", 13: "I", 16: "Q", 17: "q", 18: "Q"}  # floats are read as their bits
_CODES[UTF8] = "B"
_WIDTHS = {kind: struct.calcsize(">" + code) for kind, code in _CODES.items()}
# Bounds on what a damaged file can make us walk.
_MOST_DIRECTORIES = 64
_MOST_FIELDS = 1000


class Field(NamedTuple):
    kind: int
    data: bytes | memoryview
    order: str = ">"

    @property
    def numbers(self) -> tuple[int, ...]:
        code = _CODES[self.kind]
        count = len(self.data) // _WIDTHS[self.kind] * len(code)
        return struct.unpack(f"{self.order}{count}{code[0]}", self.data)

    @property
    def reals(self) -> tuple[float, ...]:
        """With each fraction worked out. One over zero counts as zero."""
        if self.kind not in (RATIONAL, SRATIONAL):
            return self.numbers
        pairs = zip(self.numbers[::2], self.numbers[1::2], strict=True)
        return tuple(above / below if below else 0 for above, below in pairs)

    def first(self, count: int) -> "Field":
        return self._replace(data=self.data[: count * _WIDTHS[self.kind]])

    @classmethod
    def of(cls, kind: int, *numbers: int) -> "Field":
        return cls(kind, struct.pack(f">{len(numbers)}{_CODES[kind][0]}", *numbers))


@dataclass
class Directory:
    start: int = 0
    fields: dict[int, Field] = field(default_factory=dict)
    entries: dict[int, bytes] = field(default_factory=dict)  # each field's own record
    following: int = 0
    cut: bool = False  # some of it lies past the end of the data

    def number(self, tag: int, default: int = 0) -> int:
        return self.fields[tag].first(1).numbers[0] if tag in self.fields else default

    def blob(self, tag: int) -> bytes:
        return bytes(self.fields[tag].data) if tag in self.fields else b""


class _Layout(NamedTuple):
    order: str
    entry_count: struct.Struct
    entry: struct.Struct
    offset: struct.Struct  # the first directory's is found at `offset.size`


def _layout(data: bytes) -> _Layout:
    order = "<" if data[:2] == b"II" else ">"
    big = data[2:4] in (b"+\0", b"\0+")
    codes = ("Q", "HHQQ", "Q") if big else ("H", "HHII", "I")
    return _Layout(order, *(struct.Struct(order + code) for code in codes))


def directory(data: bytes, start: int | None = None) -> Directory:
    """The directory at `start`, or else the first. Fields that make no sense are left out."""
    if data[:2] not in (b"II", b"MM") or start == 0:
        return Directory()
    order, count, entry, offset = _layout(data)
    view, found = memoryview(data), Directory()
    try:
        found.start = offset.unpack_from(data, offset.size)[0] if start is None else max(0, start)
        first = found.start + count.size
        end = first + entry.size * min(count.unpack_from(data, found.start)[0], _MOST_FIELDS)
        for at in range(first, end, entry.size):
            tag, kind, values, where = entry.unpack_from(data, at)
            length = _WIDTHS.get(kind, 0) * values
            if length <= offset.size:
                where = at + entry.size - offset.size
            if where + length > len(data):
                found.cut = True
            elif length and tag not in found.fields:
                found.fields[tag] = Field(kind, view[where : where + length], order)
                found.entries[tag] = data[at : at + entry.size]
        found.following = offset.unpack_from(data, end)[0]
    except (struct.error, OverflowError):
        found.cut = True
    return found


def directories(data: bytes) -> Iterator[Directory]:
    """Every page and sub-picture, the first page first."""
    waiting: list[int | None] = [None]
    seen = {0}
    while waiting and len(seen) <= _MOST_DIRECTORIES:
        found = directory(data, waiting.pop(0))
        if found.start in seen:
            continue
        seen.add(found.start)
        yield found
        if _SUB_PICTURES in found.fields:
            waiting += found.fields[_SUB_PICTURES].first(8).numbers
        waiting.append(found.following)


def pieces(page: Directory) -> Iterator[range]:
    """Where each of the page's strips or tiles lies, in reading order."""
    for starts, sizes in _PIECES:
        if starts in page.fields and sizes in page.fields:
            pairs = zip(page.fields[starts].numbers, page.fields[sizes].numbers, strict=False)
            yield from (range(start, start + size) for start, size in pairs)


def overruns(page: Directory, length: int) -> bool:
    """Whether any of the page's strips or tiles ends past `length`."""
    return any(piece.stop > length for piece in pieces(page))


def reduced_to(data: bytes, page: Directory, tags: frozenset[int]) -> bytes:
    """A copy of the file with `page` as its only page, and only these tags on it."""
    _, count, _, offset = _layout(data)
    entries = [entry for tag, entry in sorted(page.entries.items()) if tag in tags]
    table = count.pack(len(entries)) + b"".join(entries) + offset.pack(0)
    view = memoryview(data)
    before, after = view[2 * offset.size : page.start], view[page.start + len(table) :]
    return b"".join([view[: offset.size], offset.pack(page.start), before, table, after])


def write(fields: Mapping[int, Field], children: Mapping[int, Mapping[int, Field]]) -> bytes:
    """A file of one directory, which points to each of `children` from its tag."""
    body, pointers = b"", {}
    start = 8 + len(_table({**fields, **dict.fromkeys(children, Field.of(LONG, 0))}, 8))
    for tag, child in children.items():
        pointers[tag] = Field.of(LONG, start + len(body))
        body += _table(child, start + len(body))
    return b"MM\0*\0\0\0\x08" + _table({**fields, **pointers}, 8) + body


def _table(fields: Mapping[int, Field], start: int) -> bytes:
    table, values = len(fields).to_bytes(2), b""
    start += 2 + 12 * len(fields) + 4
    for tag, each in sorted(fields.items()):
        value = bytes(Field.of(each.kind, *each.numbers).data)
        table += struct.pack(">HHI", tag, each.kind, len(value) // _WIDTHS[each.kind])
        if len(value) <= 4:
            table += value.ljust(4, b"\0")
        else:
            table += (start + len(values)).to_bytes(4)
            values += value + bytes(len(value) % 2)
    return table + bytes(4) + values
