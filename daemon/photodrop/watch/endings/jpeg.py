"""A JPEG is whole when its markers lead to the end marker."""

from photodrop.formats.jpeg import EOI, SOS, segments
from photodrop.watch.endings.verdict import WHOLE, Ending, Verdict, cut


def check(data: bytes) -> Ending:
    markers = {segment.marker for segment in segments(data)}
    if EOI in markers:
        return WHOLE
    if SOS not in markers:
        return cut("the JPEG stops before its picture data")
    return Ending(Verdict.NO_END_MARKER, "the JPEG has no end marker")
