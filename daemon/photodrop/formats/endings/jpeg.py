"""A JPEG is whole when its markers lead to the end marker and its scans have no holes."""

from itertools import pairwise

from photodrop.formats import jpeg_trailer
from photodrop.formats.endings.jpeg_scans import Scan, scans
from photodrop.formats.endings.verdict import (
    WHOLE,
    Completeness,
    Decodes,
    Ending,
    cut,
    unsure,
    worst,
)
from photodrop.formats.endings.zeros import has_blank_pages, has_zero_run, written_length, zero_runs
from photodrop.formats.jpeg import EOI, TRAILER, Segment, segments

_HOLE = cut("the JPEG has a gap of zeros")
_SUSPICIOUS = unsure("the JPEG has a long run of zeros")
_LONG_RUN = 32 * 1024
_READ_AHEAD = 64  # a decoder wants a few bytes more than it uses


def check(data: bytes, decodes: Decodes | None = None) -> Ending:
    found = list(segments(data))
    coded = list(scans(data, found))
    if found and found[-1].marker == TRAILER and jpeg_trailer.is_cut(data, found[-1].start):
        return cut("the JPEG has no end marker, and what follows its picture stops early")
    if not found or found[-1].marker != EOI:
        return _without_end_marker(data, coded)
    if not coded:
        return _HOLE if has_zero_run(data, 0, found[-1].start) else unsure("the JPEG is damaged")
    if _has_hole_across_headers(data, found, coded[0].start):
        return _HOLE
    # Zeros before a missing scan stand where its header was.
    if not coded[-1].is_last and has_zero_run(data, coded[0].start, found[-1].start):
        return _HOLE
    # Only a picture in one scan can be decoded without its end marker.
    alone = len(coded) == 1
    return worst([_check_scan(data, scan, decodes if alone else None) for scan in coded])


def _without_end_marker(data: bytes, coded: list[Scan]) -> Ending:
    written = written_length(data)
    if not coded or written <= coded[0].start:
        return cut("the JPEG stops before its picture data")
    last = coded[-1]
    if not last.is_last or _lacks_restarts(data, last):
        return cut("the JPEG stops in the middle of its picture data")
    # With no marker to end the last scan, other zeros may belong to a trailer.
    if has_blank_pages(data, coded[0].start, min(last.end, written)):
        return _HOLE
    return Ending(Completeness.NO_END_MARKER, "the JPEG has no end marker")


def _has_hole_across_headers(data: bytes, found: list[Segment], picture_start: int) -> bool:
    """Metadata is often padded with zeros. A hole also wipes out the marker that follows."""
    return any(
        segment.end < following.start < picture_start
        and has_blank_pages(data, segment.start, following.start)
        for segment, following in pairwise(found)
    )


def _check_scan(data: bytes, scan: Scan, decodes: Decodes | None) -> Ending:
    runs = list(zero_runs(data, scan.start, scan.end))
    if not runs:
        return WHOLE
    if _lacks_restarts(data, scan) or has_blank_pages(data, scan.start, scan.end):
        return _HOLE
    if scan.can_be_zeros:
        # Fine detail is coded in runs of blocks, so a flat area takes next to no room there.
        return _SUSPICIOUS if scan.detail_only and max(map(len, runs)) >= _LONG_RUN else WHOLE
    if data[runs[0].stop : scan.end].strip(b"\xff"):
        return _HOLE
    # Zeros up to the next marker are a camera's padding if the picture ends before them.
    if decodes is None:
        return _SUSPICIOUS
    return WHOLE if decodes(data[: runs[0].start + _READ_AHEAD]) else _HOLE


def _lacks_restarts(data: bytes, scan: Scan) -> bool:
    markers = (bytes([0xFF, code]) for code in range(0xD0, 0xD8))
    return scan.restarts > 0 and (
        sum(data.count(marker, scan.start, scan.end) for marker in markers) < scan.restarts
    )
