"""Lists the items of a HEIF or AVIF file, and where their bytes lie."""

from typing import NamedTuple

from photodrop.formats.boxes import Box, boxes


class BadIndex(Exception):
    """The boxes that list the items make no sense."""


class Item(NamedTuple):
    kind: bytes
    extents: list[range]  # as declared, so they can lie past the end of a cut file

    def read(self, data: bytes) -> bytes:
        return b"".join(data[extent.start : extent.stop] for extent in self.extents)


class _Fields:
    def __init__(self, data: bytes, box: Box) -> None:
        self._data, self._at, self._end = data, box.start, box.end
        self.version = self.take(4) >> 24

    def take(self, size: int) -> int:
        self._at += size
        if self._at > self._end:
            raise BadIndex
        return int.from_bytes(self._data[self._at - size : self._at])


def read_items(data: bytes, meta: Box) -> dict[int, Item]:
    """The items held in this file, by id, in the order of their locations."""
    index = {box.kind: box for box in boxes(data, meta.start + 4, meta.end)}
    if not index.keys() >= {b"iinf", b"iloc", b"iprp", b"pitm"}:
        raise BadIndex
    kinds = _kinds(data, index[b"iinf"])
    sources = {0: Box(b"file", 0, len(data)), 1: index.get(b"idat")}
    fields = _Fields(data, index[b"iloc"])
    offset_size, length_size = divmod(fields.take(1), 16)
    base_size, index_size = divmod(fields.take(1), 16)
    id_size = 4 if fields.version == 2 else 2
    items = {}
    for _ in range(fields.take(id_size)):
        item_id = fields.take(id_size)
        source = sources.get(fields.take(2) & 15 if fields.version else 0)
        in_another_file, base, count = fields.take(2), fields.take(base_size), fields.take(2)
        if count > 1 and not length_size:  # they would take no room, so nothing bounds them
            raise BadIndex
        extents = []
        for _ in range(count):
            fields.take(index_size if fields.version else 0)
            offset, length = fields.take(offset_size), fields.take(length_size)
            if source and not in_another_file:
                start = source.start + base + offset
                extents.append(range(start, start + length if length else source.end))
        if extents:
            items[item_id] = Item(kinds.get(item_id, bytes(4)), extents)
    return items


def _kinds(data: bytes, iinf: Box) -> dict[int, bytes]:
    first = iinf.start + (8 if _Fields(data, iinf).version else 6)
    kinds = {}
    for entry in boxes(data, first, iinf.end):
        fields = _Fields(data, entry)
        item_id = fields.take(4 if fields.version == 3 else 2)
        fields.take(2)  # its protection
        kinds[item_id] = fields.take(4).to_bytes(4)
    return kinds
