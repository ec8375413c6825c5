"""Finds zeros in the `meta` box of a HEIF or AVIF file, which many phones write last."""

import re

from photodrop.formats.boxes import Box, boxes
from photodrop.formats.endings.zeros import HOLE, has_zero_run
from photodrop.formats.heif_items import Item

_MOST_ZEROS = 3  # that a name or a number leaves at the end of a box
_METADATA = (b"Exif", b"mime", b"uri ")
_SIZE_PROPERTY = re.compile(rb"ispe\0{4}(.{8})", re.DOTALL)


def has_hole(data: bytes, meta: Box, written: int) -> bool:
    """A colour profile may hold a long run of zeros, but no list of items or properties does."""
    index = list(boxes(data, meta.start + 4, meta.end))
    for parent in (b"iprp", b"ipco"):
        index += [kid for box in index if box.kind == parent for kid in boxes(data, *box[1:])]
    return any(
        (box.kind in (b"iinf", b"iloc", b"iref", b"ipma") or 0 in box.kind)
        and has_zero_run(data, box.start, min(box.end + HOLE - 1, written))
        for box in index
    )


def ends_early(data: bytes, meta: Box, items: dict[int, Item], written: int) -> bool:
    """Whether the zeros at the end of the file have taken the place of part of the index."""
    if _has_blank_grid(data, meta, items, written):
        return True
    zeros = meta.end - written
    if zeros <= 0:
        return False
    *_, last = boxes(data, meta.start + 4, meta.end)
    if last.end != meta.end:
        return True
    match last.kind:
        case b"free" | b"skip" | b"idat":
            return False
        case b"iinf":
            return zeros > _MOST_ZEROS or any(0 in item.kind for item in items.values())
        case b"iloc":
            return zeros > _MOST_ZEROS or not _last_item_meets_a_neighbour(data, items, meta)
        case b"iprp":  # ends with a property's number, or a count of none for a metadata item
            item = items.get(int.from_bytes(data[meta.end - 3 : meta.end - 1]))
            return item is None or item.kind not in _METADATA
        case b"iref" | b"pitm" | b"grpl":  # end with an item's id
            return int.from_bytes(data[meta.end - 2 : meta.end]) not in items
    return 0 in last.kind or zeros > _MOST_ZEROS


def _last_item_meets_a_neighbour(data: bytes, items: dict[int, Item], meta: Box) -> bool:
    """A length whose low byte is yet to be written leaves a gap after the item."""
    extents = [extent for item in items.values() for extent in item.extents]
    edges = {extent.start for extent in extents[:-1]}
    edges |= {box.end for box in (*boxes(data), *boxes(data, meta.start + 4, meta.end))}
    return extents[-1].stop in edges - {meta.end}


def _has_blank_grid(data: bytes, meta: Box, items: dict[int, Item], written: int) -> bool:
    """A grid of tiles ends with its width and height, which a size property repeats."""
    sizes = set(_SIZE_PROPERTY.findall(data, meta.start, meta.end))
    for item in items.values():
        extent = item.extents[-1]
        if item.kind == b"grid" and extent.stop > written:
            size = data[extent.start + 4 : min(extent.stop, extent.start + 12)]
            width, height = size[: len(size) // 2], size[len(size) // 2 :]
            if width.rjust(4, b"\0") + height.rjust(4, b"\0") not in sizes:
                return True
    return False
