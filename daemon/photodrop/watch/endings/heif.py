"""A HEIF or AVIF file is whole when its boxes are."""

from photodrop.formats.boxes import boxes
from photodrop.watch.endings.verdict import WHOLE, Ending, cut


def check(data: bytes) -> Ending:
    ends = {box.kind: box.end for box in boxes(data)}
    if any(ends.get(kind, len(data) + 1) > len(data) for kind in (b"meta", b"mdat")):
        return cut("the file stops in the middle of its picture data")
    if data.endswith(bytes(64), 0, ends[b"mdat"]):
        return cut("the picture data ends in zeros")
    return WHOLE
