"""A HEIF or AVIF file is whole when its index is, and so is every item that the index lists.

Box lengths prove little, as they add up in a file that is mostly zeros. But HEVC and AV1 both
close a picture with a one bit, and neither codes even a flat one as a long run of zeros.
"""

from photodrop.formats.boxes import BadBox, Box, boxes
from photodrop.formats.endings import heif_index
from photodrop.formats.endings.verdict import WHOLE, Ending, cut, unsure, worst
from photodrop.formats.endings.zeros import HOLE, has_zero_run, written_length
from photodrop.formats.heif_items import Item, read_items

_STOPS = cut("the file stops in the middle of its picture data")
_HOLE = cut("the picture data has a gap of zeros")
_NO_INDEX = cut("the index of its pictures has not all been written")
_DAMAGED = unsure("the index of its pictures is damaged")
_CODED = (b"hvc1", b"av01", b"avc1", b"vvc1")
_AV1_PADDING = 15
_TONE_MAP_LENGTHS = (62, 142)  # for one channel and for three


def check(data: bytes) -> Ending:
    written = written_length(data)
    top = list(boxes(data))
    if any(box.kind in (b"meta", b"moov", b"mdat") and box.end > len(data) for box in top):
        return _STOPS
    first = {box.kind: box for box in reversed(top)}
    meta, movie = first.get(b"meta"), first.get(b"moov")
    if not movie and (not meta or data[8:12] == b"avis"):
        return _NO_INDEX
    if meta and heif_index.has_hole(data, meta, written):
        return _NO_INDEX
    try:
        items = read_items(data, meta) if meta else {}
    except BadBox:
        items = {}
    if meta and not items and not movie:
        blank = meta.end > written or has_zero_run(data, meta.start, meta.end + HOLE)
        return _NO_INDEX if blank else _DAMAGED
    if meta and items and heif_index.ends_early(data, meta, items, written):
        return _NO_INDEX
    endings = [_check_items(data, list(items.values()), written)] if items else []
    if movie:
        endings.append(_check_sequence(data, top, movie, list(items.values()), written))
    return worst(endings)


def _check_items(data: bytes, items: list[Item], written: int) -> Ending:
    extents = [extent for item in items for extent in item.extents]
    if any(max(extent.start, extent.stop) > len(data) for extent in extents):
        return _STOPS
    # Items may share their bytes, but reading them over and over would not be linear.
    distinct = {(item.kind, *item.extents): item for item in items}.values()
    if sum(len(extent) for item in distinct for extent in item.extents) > 4 * len(data):
        return _DAMAGED
    tails = []  # the zeros at the end of each coded picture, and whether the file ends in them
    for item in distinct:
        unfinished = item.extents[-1].stop > written
        if item.kind == b"tmap" and unfinished and _lacks_its_last_divisor(item.read(data)):
            return _STOPS
        if item.kind in _CODED:
            coded = (
                _without_av1_padding(item.read(data)) if item.kind == b"av01" else item.read(data)
            )
            length = written_length(coded)
            if not length or has_zero_run(coded, 0, length):
                return _STOPS if unfinished else _HOLE
            tails.append((len(coded) - length, unfinished))
    if not tails:
        return unsure("the coding of its picture cannot be checked")
    # An encoder that pads one tile pads others, whereas a copy stops in only one.
    *others, _ = sorted(zeros for zeros, _ in tails)
    padding = 2 * max(others, default=0)
    for zeros, unfinished in tails:
        if zeros > padding and (unfinished or zeros >= HOLE):
            return _STOPS if unfinished else _HOLE
    return WHOLE


def _lacks_its_last_divisor(tone_map: bytes) -> bool:
    """A gain map's parameters end with a fraction, and libavif refuses the file over a bad one."""
    return len(tone_map) in _TONE_MAP_LENGTHS and tone_map.endswith(bytes(4))


def _without_av1_padding(coded: bytes) -> bytes:
    """Drop the padding units, which may hold any bytes."""
    kept, start = [], 0
    while start < len(coded) and (header := coded[start]) & 2:  # it states its length
        at, length = start + (2 if header & 4 else 1), 0
        for shift, byte in enumerate(coded[at : at + 8]):
            at, length = at + 1, length | (byte & 0x7F) << 7 * shift
            if byte < 0x80:
                break
        if header >> 3 != _AV1_PADDING:
            kept.append(coded[start : at + length])
        start = at + length
    return b"".join([*kept, coded[start:]])


def _check_sequence(
    data: bytes, top: list[Box], movie: Box, items: list[Item], written: int
) -> Ending:
    """The frames of an animation or a burst are not items, but the last one ends as items do."""
    if movie.end - written > 8:
        return _NO_INDEX
    media = [box for box in top if box.kind == b"mdat" and box.end > box.start]
    if not media:
        return _STOPS
    end = media[-1].end
    has_sound = data.find(b"soun", movie.start, movie.end) >= 0
    ends_with_item = any(item.extents[-1].stop == end for item in items)
    if end > written and not ends_with_item:
        return unsure("the sequence ends in zeros") if has_sound else _STOPS
    return WHOLE if items or not has_zero_run(data, media[-1].start, end) else _HOLE
