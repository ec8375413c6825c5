"""Reads what a HEIF or AVIF file says about its primary picture."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from photodrop.formats import orientation
from photodrop.formats.boxes import BadBox, Box, Fields, boxes, children, overruns
from photodrop.formats.heif_items import Item, kind_offsets, read_items

Properties = list[tuple[bytes, bytes]]  # the kind and the body of each, in order

_MOST_ITEMS = 4096
_NO_ITEM = Item(b"", [range(0)])


class Part(NamedTuple):
    item: Item
    properties: Properties

    @property
    def size(self) -> tuple[int, int]:
        """As the container states it."""
        body = self.body_of(b"ispe")
        return int.from_bytes(body[4:8]), int.from_bytes(body[8:12])

    @property
    def configuration(self) -> bytes:
        """The HEVC decoder's."""
        return self.body_of(b"hvcC")

    def body_of(self, kind: bytes) -> bytes:
        """Empty if it has no such property."""
        return dict(self.properties).get(kind, b"")


class Contents(NamedTuple):
    """All the file's items, by their numbers."""

    primary: int
    items: dict[int, Item]
    properties: dict[int, Properties]
    references: list[tuple[bytes, int, int]]  # the kind of each, and the items it leads from and to

    def part(self, number: int) -> Part:
        return Part(self.items.get(number, _NO_ITEM), self.properties.get(number, []))

    def inputs_of(self, number: int) -> list[int]:
        return [to for kind, of, to in self.references if (kind, of) == (b"dimg", number)]

    def referring(self, by_kind: bytes, number: int) -> list[int]:
        return [of for kind, of, to in self.references if (kind, to) == (by_kind, number)]


class Primary(NamedTuple):
    picture: Part
    tiles: list[Part]  # or whatever else it is derived from
    orientation: int | None  # the container's turn as EXIF numbers them, if it states one
    moved: bool  # the container rotates, mirrors or crops it
    deep: bool  # more than 8 bits a sample
    nclx: bytes  # H.273 codes of its primaries, transfer function and matrix, and then its range
    exif: bytes
    exif_type_at: int | None  # where the file calls that item "Exif"
    aperture: bytes  # the container's crop
    has_colours: bool  # the container describes them, by codes or by a profile
    contents: Contents
    announces_gain_map: bool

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


def is_cut(data: bytes) -> bool:
    whole = {box.kind for box in boxes(data) if box.end <= len(data)}
    return overruns(data) or b"mdat" not in whole or not whole & {b"meta", b"moov"}


def primary(data: bytes) -> Primary:
    meta_box = next((box for box in boxes(data) if box.kind == b"meta"), None)
    meta, item, items, exifs = children(data, meta_box, 4), 0, {}, {}
    with suppress(BadBox):  # whether a damaged index is fatal is for the decoder to judge
        pitm = Fields(data, meta.get(b"pitm"))
        item = pitm.take(4 if pitm.version else 2)
        kinds = kind_offsets(data, meta[b"iinf"]) if b"iinf" in meta else ()
        exifs = {each: at for each, at in kinds if data[at : at + 4] == b"Exif"}
        items = read_items(data, meta_box) if meta_box else {}
    contents = Contents(item, items, dict(_properties(data, meta)), list(_references(data, meta)))
    picture, *parts = map(contents.part, [item, *contents.inputs_of(item)])
    own = picture.properties
    inherited = own + (parts[0].properties if parts else [])
    colours = [body[4:] for kind, body in inherited if kind == b"colr" and body[:4] == b"nclx"]
    described = contents.referring(b"cdsc", item)
    exif = next((each for each in [*described, *exifs] if each in exifs), None)
    exif_at = (_NO_ITEM if exif is None else items.get(exif, _NO_ITEM)).extents[0]
    index = data[meta_box.start : meta_box.end] if meta_box else b""
    return Primary(
        picture=picture,
        tiles=parts,
        orientation=_orientation(own),
        moved=any(
            kind in (b"imir", b"clap") or (kind == b"irot" and any(body[:1])) for kind, body in own
        ),
        deep=any(kind == b"av1C" and int.from_bytes(body[2:3]) & 0x40 for kind, body in inherited),
        nclx=colours[0] if colours else b"",
        exif=data[exif_at.start : exif_at.stop],
        exif_type_at=None if exif is None else exifs[exif],
        aperture=picture.body_of(b"clap")[:32],
        has_colours=any(kind == b"colr" for kind, _ in inherited),
        contents=contents,
        announces_gain_map=b"tmap" in index or b"hdrgainmap" in index,
    )


def restated(data: bytes, stated: tuple[int, int], size: tuple[int, int]) -> bytes:
    """A copy of the file in which every picture of the `stated` size is said to be of `size`."""
    old, new = (b"ispe" + struct.pack(">4xII", *each) for each in (stated, size))
    end = next(box.end for box in boxes(data) if box.kind == b"meta")
    return b"".join([data[:end].replace(old, new), memoryview(data)[end:]])


def _orientation(properties: Properties) -> int | None:
    turns = []
    for kind, body in properties:
        if kind == b"irot":
            turns.append(orientation.of_quarter_turns(int.from_bytes(body[:1])))
        elif kind == b"imir":
            swaps_sides = int.from_bytes(body[:1]) & 1
            turns.append(
                orientation.SIDES_SWAPPED if swaps_sides else orientation.TOP_AND_BOTTOM_SWAPPED
            )
    return reduce(orientation.combined, turns) if turns else None


def _references(data: bytes, meta: dict[bytes, Box]) -> Iterator[tuple[bytes, int, int]]:
    with suppress(BadBox):
        iref = Fields(data, meta.get(b"iref"))
        width = 4 if iref.version else 2
        for box in boxes(data, iref.position, meta[b"iref"].end):
            fields = Fields(data, box, is_full=False)
            of = fields.take(width)
            for _ in range(min(fields.take(2), _MOST_ITEMS)):
                yield box.kind, of, fields.take(width)


def _properties(data: bytes, meta: dict[bytes, Box]) -> Iterator[tuple[int, Properties]]:
    iprp = children(data, meta.get(b"iprp"))
    found = boxes(data, ipco.start, ipco.end) if (ipco := iprp.get(b"ipco")) else ()
    listed = [(box.kind, data[box.start : box.end]) for box in found]
    with suppress(BadBox):
        ipma = Fields(data, iprp.get(b"ipma"))
        width, mask = (2, 0x7FFF) if ipma.flags & 1 else (1, 0x7F)
        for _ in range(min(ipma.take(4), _MOST_ITEMS)):
            item = ipma.take(4 if ipma.version else 2)
            numbers = [ipma.take(width) & mask for _ in range(ipma.take(1))]
            yield item, [listed[number - 1] for number in numbers if 1 <= number <= len(listed)]
