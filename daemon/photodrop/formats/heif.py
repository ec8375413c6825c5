"""Reads what a HEIF or AVIF file says about its primary picture."""

import re
import struct
from contextlib import suppress
from typing import NamedTuple

from photodrop.formats.boxes import Box, boxes
from photodrop.formats.heif_items import BadIndex, Item, read_items

_MOST_ITEMS = 4096
_NO_ITEM = Item(b"", [range(0)])


class Part(NamedTuple):
    item: Item
    properties: list[tuple[bytes, bytes]]  # the kind and the body of each, in order


class Primary(NamedTuple):
    picture: Part
    tiles: list[Part]  # or whatever else it is derived from
    turned: bool  # the container says which way up it is
    moved: bool  # the container rotates, mirrors or crops it
    deep: bool  # more than 8 bits a sample
    nclx: bytes  # H.273 codes of its primaries, transfer function and matrix, and then its range
    exif: bytes
    exif_type_at: int | None  # where the file calls that item "Exif"
    aperture: bytes  # the container's crop

    @property
    def cicp(self) -> tuple[int, int] | None:
        return (
            (int.from_bytes(self.nclx[:2]), int.from_bytes(self.nclx[2:4])) if self.nclx else None
        )

    def crop(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """The part of the stored picture that is shown: all, if the crop makes no sense."""
        whole = 0, 0, *size
        try:
            pairs = struct.iter_unpack(">iI", self.aperture)
            width, height, across, down = (n / d for n, d in pairs)
        except (struct.error, ValueError, ZeroDivisionError):
            return whole
        # It is given as a size, and the offset of its centre from the picture's.
        left, top = int((size[0] - width) / 2 + across), int((size[1] - height) / 2 + down)
        right, bottom = left + int(width), top + int(height)
        inside = 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]
        return (left, top, right, bottom) if inside else whole


class _Cursor:
    """Reads a full box's numbers in turn. Past its end they are zero."""

    def __init__(self, data: bytes, box: Box | None) -> None:
        self._data = data[box.start : box.end] if box else b""
        self._position = 0
        self.version, self.flags = self.read(1), self.read(3)

    def read(self, width: int) -> int:
        self._position += width
        return int.from_bytes(self._data[self._position - width : self._position])

    def times(self, width: int) -> range:
        """Read a count, and believe no more of it than the box has room for."""
        return range(min(self.read(width), len(self._data) - self._position, _MOST_ITEMS))


def is_cut(data: bytes) -> bool:
    whole = {box.kind for box in boxes(data) if box.end <= len(data)}
    overrun = any(box.end > len(data) for box in boxes(data))
    return overrun or b"mdat" not in whole or not whole & {b"meta", b"moov"}


def primary(data: bytes) -> Primary:
    meta_box = next((box for box in boxes(data) if box.kind == b"meta"), None)
    meta, items = _children(data, meta_box, 4), _items(data, meta_box)
    pitm = _Cursor(data, meta.get(b"pitm"))
    item = pitm.read(4 if pitm.version else 2)
    tiles = [to for kind, of, to in _references(data, meta) if (kind, of) == (b"dimg", item)]
    properties = _properties(data, meta)
    own = properties.get(item, [])
    inherited = own + (properties.get(tiles[0], []) if tiles else [])
    colours = [body[4:] for kind, body in inherited if kind == b"colr" and body[:4] == b"nclx"]
    exifs = _exif_items(data, meta)
    described = [of for kind, of, to in _references(data, meta) if (kind, to) == (b"cdsc", item)]
    exif = next((each for each in [*described, *exifs] if each in exifs), None)
    exif_at = (_NO_ITEM if exif is None else items.get(exif, _NO_ITEM)).extents[0]
    picture, *parts = (Part(items.get(n, _NO_ITEM), properties.get(n, [])) for n in [item, *tiles])
    return Primary(
        picture=picture,
        tiles=parts,
        turned=any(kind in (b"irot", b"imir") for kind, _ in own),
        moved=any(
            kind in (b"imir", b"clap") or (kind == b"irot" and any(body[:1])) for kind, body in own
        ),
        deep=any(kind == b"av1C" and int.from_bytes(body[2:3]) & 0x40 for kind, body in inherited),
        nclx=colours[0] if colours else b"",
        exif=data[exif_at.start : exif_at.stop],
        exif_type_at=None if exif is None else exifs[exif],
        aperture=dict(own).get(b"clap", b"")[:32],
    )


def _children(data: bytes, box: Box | None, skip: int) -> dict[bytes, Box]:
    return {each.kind: each for each in boxes(data, box.start + skip, box.end)} if box else {}


def _references(data: bytes, meta: dict[bytes, Box]) -> list[tuple[bytes, int, int]]:
    if not (iref := meta.get(b"iref")):
        return []
    width = 4 if _Cursor(data, iref).version else 2
    found = []
    for box in boxes(data, iref.start + 4, iref.end):
        cursor = _Cursor(data, box._replace(start=box.start - 4))  # it is not a full box
        of = cursor.read(width)
        found += [(box.kind, of, cursor.read(width)) for _ in cursor.times(2)]
    return found


def _properties(data: bytes, meta: dict[bytes, Box]) -> dict[int, list[tuple[bytes, bytes]]]:
    """For each item, the kind and the body of each of its properties."""
    iprp = _children(data, meta.get(b"iprp"), 0)
    if not (ipco := iprp.get(b"ipco")):
        return {}
    listed = [(box.kind, data[box.start : box.end]) for box in boxes(data, ipco.start, ipco.end)]
    ipma = _Cursor(data, iprp.get(b"ipma"))
    width, mask = (2, 0x7FFF) if ipma.flags & 1 else (1, 0x7F)
    found = {}
    for _ in ipma.times(4):
        item = ipma.read(4 if ipma.version else 2)
        numbers = [ipma.read(width) & mask for _ in ipma.times(1)]
        found[item] = [listed[number - 1] for number in numbers if 1 <= number <= len(listed)]
    return found


def _exif_items(data: bytes, meta: dict[bytes, Box]) -> dict[int, int]:
    if not (iinf := meta.get(b"iinf")):
        return {}
    entries = re.compile(rb"infe(?:\x02...(..)|\x03...(....))..Exif", re.DOTALL)
    found = entries.finditer(data, iinf.start, min(iinf.end, len(data)))
    return {int.from_bytes(entry[1] or entry[2]): entry.end() - 4 for entry in found}


def _items(data: bytes, meta: Box | None) -> dict[int, Item]:
    with suppress(BadIndex):
        return read_items(data, meta) if meta else {}
    return {}
