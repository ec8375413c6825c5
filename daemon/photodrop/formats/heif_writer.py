"""Writes a small HEIF or AVIF file around items that are coded already."""

import struct
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from photodrop.formats.heif import Properties

# A decoder has to refuse a picture if it does not understand one of these.
_ESSENTIAL = {b"hvcC", b"av1C", b"a1op", b"lsel", b"clap", b"irot", b"imir"}


class NewItem(NamedTuple):
    kind: bytes
    data: bytes
    properties: Properties
    # Its references: each one's kind, and the items that it leads to, which count from 1.
    references: Sequence[tuple[bytes, Sequence[int]]] = ()
    content_type: bytes = b""  # for the kind "mime"


def write(items: Sequence[NewItem]) -> bytes:
    """The first item is the primary picture."""
    brand = b"avif" if any(item.kind == b"av01" for item in items) else b"heic"
    head = _box(b"ftyp", brand, bytes(4), b"mif1", b"miaf", brand)
    data_start = len(head) + len(_index(items, 0)) + 8
    return head + _index(items, data_start) + _box(b"mdat", *(item.data for item in items))


def _index(items: Sequence[NewItem], data_start: int) -> bytes:
    shared = dict.fromkeys(each for item in items for each in item.properties)
    places = {each: place for place, each in enumerate(shared, 1)}
    starts = accumulate((len(item.data) for item in items), initial=data_start)
    names, locations, references, associations = [], [], [], []
    for number, (item, start) in enumerate(zip(items, starts, strict=False), 1):
        content_type = item.content_type and item.content_type + b"\0"
        names.append(_box(b"infe", struct.pack(">B3xH2x4sx", 2, number, item.kind), content_type))
        locations.append(struct.pack(">H2xHII", number, 1, start, len(item.data)))
        references += [_box(kind, _shorts(number, len(to), *to)) for kind, to in item.references]
        own = [places[each] | (0x8000 if each[0] in _ESSENTIAL else 0) for each in item.properties]
        associations.append(struct.pack(">HB", number, len(own)) + _shorts(*own))
    return _box(
        b"meta",
        bytes(4),
        _box(b"hdlr", bytes(8), b"pict", bytes(13)),
        _box(b"pitm", bytes(4), _shorts(1)),
        _box(b"iloc", bytes(4), b"\x44\0", _shorts(len(items)), *locations),  # 4-byte numbers
        _box(b"iinf", bytes(4), _shorts(len(items)), *names),
        _box(b"iref", bytes(4), *references) if references else b"",
        _box(
            b"iprp",
            _box(b"ipco", *(_box(kind, body) for kind, body in shared)),
            _box(b"ipma", struct.pack(">II", 1, len(items)), *associations),  # 2-byte places
        ),
    )


def _box(kind: bytes, *parts: bytes) -> bytes:
    return b"".join([(8 + sum(map(len, parts))).to_bytes(4), kind, *parts])


def _shorts(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}H", *numbers)
