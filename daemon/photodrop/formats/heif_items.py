"""Lists the items of a HEIF or AVIF file, and where their bytes lie."""

from collections.abc import Iterator
from typing import NamedTuple

from photodrop.formats.boxes import BadBox, Box, Fields, boxes, children


class Item(NamedTuple):
    kind: bytes
    extents: list[range]  # as declared, so they can lie past the end of a cut file

    @property
    def length(self) -> int:
        return sum(max(0, extent.stop - extent.start) for extent in self.extents)

    def read(self, data: bytes) -> bytes:
        return b"".join(data[extent.start : extent.stop] for extent in self.extents)


def read_items(data: bytes, meta: Box) -> dict[int, Item]:
    """The items held in this file, by id, in the order of their locations."""
    index = children(data, meta, 4)
    if not index.keys() >= {b"iinf", b"iloc", b"iprp", b"pitm"}:
        raise BadBox
    kinds = {item: data[at : at + 4] for item, at in kind_offsets(data, index[b"iinf"])}
    sources = {0: Box(b"file", 0, len(data)), 1: index.get(b"idat")}
    fields = Fields(data, index[b"iloc"])
    offset_size, length_size = divmod(fields.take(1), 16)
    base_size, index_size = divmod(fields.take(1), 16)
    id_size = 4 if fields.version == 2 else 2
    items = {}
    for _ in range(fields.take(id_size)):
        item_id = fields.take(id_size)
        source = sources.get(fields.take(2) & 15 if fields.version else 0)
        in_another_file, base, count = fields.take(2), fields.take(base_size), fields.take(2)
        if count > 1 and not length_size:  # they would take no room, so nothing bounds them
            raise BadBox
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


def kind_offsets(data: bytes, iinf: Box) -> Iterator[tuple[int, int]]:
    """Yield each item's id, and where the file names its kind."""
    for entry in boxes(data, iinf.start + (8 if Fields(data, iinf).version else 6), iinf.end):
        fields = Fields(data, entry)
        item = fields.take(4 if fields.version == 3 else 2)
        fields.take(2 + 4)  # its protection and its kind
        yield item, fields.position - 4
