"""Finds the HEVC tiles of a HEIF file's primary picture, where it is nothing more than those."""

from math import ceil
from typing import NamedTuple

from photodrop.formats.heif import Part, Primary

# Any other property may change what is shown.
_PLAIN = {b"hvcC", b"ispe", b"pixi", b"colr", b"clli", b"mdcv"}
_TURNING = [[], [b"irot"], [b"imir"], [b"irot", b"imir"]]  # in the only order that is allowed


class Grid(NamedTuple):
    size: tuple[int, int]  # as stored; the last row and column of tiles may reach past it
    tile_size: tuple[int, int]
    tiles: list[range]  # where each lies in the file, in reading order
    configuration: bytes  # the decoder's, for all of them
    nclx: tuple[int, bool] | None  # the H.273 code of the matrix, and whether the range is full

    @property
    def columns(self) -> int:
        return ceil(self.size[0] / self.tile_size[0])


def grid_of(data: bytes, primary: Primary) -> Grid | None:
    """None for any picture that takes more than decoding, joining and turning."""
    picture, parts = primary.picture, primary.tiles or [primary.picture]
    first = parts[0]
    size, tile_size = picture.size, first.size
    turns = [kind for kind, _ in picture.properties if kind not in _PLAIN]
    if 0 in (*size, *tile_size) or turns not in _TURNING:
        return None
    columns, rows = ceil(size[0] / tile_size[0]), ceil(size[1] / tile_size[1])
    if primary.tiles and not _is_grid(data, primary, size, columns, rows):
        return None
    extents = [part.item.extents[0] for part in parts if _is_like(part, first)]
    if len(extents) != len(parts) or any(extent.stop > len(data) for extent in extents):
        return None
    nclx = primary.nclx
    signal = (int.from_bytes(nclx[4:6]), nclx[6:7] >= b"\x80") if nclx else None
    return Grid(size, tile_size, extents, first.configuration, signal)


def _is_like(part: Part, first: Part) -> bool:
    is_coded = part.item.kind == b"hvc1" and len(part.item.extents) == 1
    return is_coded and part.properties == first.properties


def _is_grid(data: bytes, primary: Primary, size: tuple[int, int], columns: int, rows: int) -> bool:
    item, first = primary.picture.item, primary.tiles[0]
    if item.kind != b"grid" or len(primary.tiles) != columns * rows or max(columns, rows) > 256:
        return False
    described = data[item.extents[0].start : item.extents[0].stop]
    is_wide = described[1:2] == b"\1"
    edges = b"".join(edge.to_bytes(4) for edge in size)
    stated = described[4:] if is_wide else b"\0\0" + described[4:6] + b"\0\0" + described[6:]
    return (
        described[:4] == bytes([0, 1 if is_wide else 0, rows - 1, columns - 1])
        and stated == edges
        and all(kind in _PLAIN for kind, _ in first.properties)
        and not any(edge % 2 for edge in first.size)  # or colour would straddle two tiles
    )
