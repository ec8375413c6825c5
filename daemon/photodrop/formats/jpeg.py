"""Takes a JPEG apart, and puts it together again, without decoding it."""

import re
from collections.abc import Iterator
from itertools import islice
from math import ceil, prod
from typing import NamedTuple

from photodrop.formats import jpeg_trailer

SOI, EOI, SOS = 0xD8, 0xD9, 0xDA
TRAILER = 0x100  # no real marker: the start of a trailer that no end marker precedes
DRI, APP0, APP1, APP2, APP13, APP14 = 0xDD, 0xE0, 0xE1, 0xE2, 0xED, 0xEE
END_MARKER = b"\xff\xd9"
EXIF = APP1, b"Exif\0"
XMP = APP1, b"http://ns.adobe.com/xap/1.0/\0"
ICC = APP2, b"ICC_PROFILE\0"
ISO_GAIN = APP2, b"urn:iso:std:iso:ts:21496:-1\0"
PHOTOSHOP = APP13, b"Photoshop 3.0\0"

FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_CODING = FRAMES | {0xC4, 0xCC, 0xDB, DRI, SOS}  # all that a decoder needs
_ICC_PIECE = 65519  # what is left of a segment after its name and numbering
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")

# Inside a scan, FF is followed only by a stuffed zero, a restart marker or more fill bytes.
# Searching for anything else also steps over the stray bytes that some cameras leave.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")


class Segment(NamedTuple):
    marker: int
    start: int  # of its FF byte
    end: int  # of its declared length; a scan's coded data runs from here to the next segment

    def payload(self, data: bytes) -> bytes:
        return data[self.start + 4 : self.end]


def segments(data: bytes, position: int = 0) -> Iterator[Segment]:
    """Yield the first picture's segments, up to its end marker, a trailer or the data's end."""
    is_in_scan = False
    while True:
        segment = _next_segment(data, position)
        if is_in_scan:
            segment = _trailer_before(data, position, segment) or segment
        if segment is None or segment.end > len(data):
            return
        yield segment
        if segment.marker in (EOI, TRAILER):
            return
        position, is_in_scan = segment.end, segment.marker == SOS


def _trailer_before(data: bytes, scan_start: int, following: Segment | None) -> Segment | None:
    """A trailer's bytes can look like any marker, so a doubtful one has the scan searched."""
    if following and _surely_ends_scan(data, following):
        return None
    start = jpeg_trailer.find(data, scan_start, following.start if following else len(data))
    return None if start is None else Segment(TRAILER, start, start)


def _surely_ends_scan(data: bytes, segment: Segment) -> bool:
    if segment.marker != EOI:
        return _is_plausible(data, segment)
    is_before_picture_or_nothing = data[segment.end : segment.end + 2] in (b"", b"\xff\xd8")
    return is_before_picture_or_nothing or jpeg_trailer.starts_at(data, segment.end)


def _next_segment(data: bytes, position: int) -> Segment | None:
    if not (found := _MARKER.search(data, position)):
        return None
    start, end = found.span()
    if data[start + 1] not in (SOI, EOI):
        end += max(2, int.from_bytes(data[end : end + 2]))
    return Segment(data[start + 1], start, end)


class Frame(NamedTuple):
    marker: int
    bits: int
    size: tuple[int, int]
    sampling: dict[int, tuple[int, int]]  # across and down, for each component's id

    @property
    def progressive(self) -> bool:
        return self.marker & 3 == 2

    @property
    def lossless(self) -> bool:
        return self.marker & 3 == 3

    @property
    def hierarchical(self) -> bool:
        return bool(self.marker & 4)

    @property
    def arithmetic(self) -> bool:
        return bool(self.marker & 8)

    def units(self, components: bytes) -> int:
        """How many units a scan of these components codes: its MCUs, in the standard's terms."""
        most: list[int] = [max(factors) for factors in zip(*self.sampling.values(), strict=True)]
        own = self.sampling.get(components[0], (1, 1)) if len(components) == 1 else (1, 1)
        return prod(ceil(self.size[n] * own[n] / most[n] / 8) for n in (0, 1))


class Header(NamedTuple):
    """The segments up to and including the first scan's."""

    data: bytes
    segments: list[Segment]

    def payloads(self, marker: int, name: bytes) -> list[bytes]:
        found = (each.payload(self.data) for each in self.segments if each.marker == marker)
        return [payload[len(name) :] for payload in found if payload.startswith(name)]

    @property
    def frame(self) -> Frame | None:
        frames = [each for each in self.segments if each.marker in FRAMES]
        if len(frames) != 1 or len(body := frames[0].payload(self.data)) < 9:
            return None
        size = int.from_bytes(body[3:5]), int.from_bytes(body[1:3])
        factors = [(body[at], divmod(body[at + 1], 16)) for at in range(6, len(body) - 2, 3)]
        if 0 in size or len(factors) != body[5] or any(0 in pair for _, pair in factors):
            return None
        sampling: dict[int, tuple[int, int]] = {}
        for component, pair in factors:  # some encoders give every component the same id
            sampling[max(sampling) + 1 if component in sampling else component] = pair
        return Frame(frames[0].marker, body[0], size, sampling)

    @property
    def icc(self) -> bytes:
        return b"".join(piece[2:] for piece in sorted(set(self.payloads(*ICC))))

    @property
    def announces_gain_map(self) -> bool:
        in_xmp = any(b"hdrgm:" in packet for packet in self.payloads(*XMP))
        return in_xmp or bool(self.payloads(*ISO_GAIN))

    def bare(self, size: tuple[int, int] | None = None) -> bytes:
        """A header with only what it takes to decode the picture, or one of another `size`."""
        # These two tell a decoder whether the components are YCbCr, RGB, YCCK or CMYK.
        parts = [_JFIF] if self.payloads(APP0, b"JFIF\0") else []
        for adobe in self.payloads(APP14, b"Adobe")[-1:]:
            parts.append(segment_of(APP14, b"Adobe\0\x64\0\0\0\0" + adobe[6:7]))
        for segment in (each for each in self.segments if each.marker in _CODING):
            part = self.data[segment.start : segment.end]
            if size and segment.marker in FRAMES:
                part = part[:5] + size[1].to_bytes(2) + size[0].to_bytes(2) + part[9:]
            parts.append(part)
        return b"\xff\xd8" + b"".join(parts)


def header(data: bytes) -> Header | None:
    """The header, or None if the data ends before the first scan."""
    found: list[Segment] = []
    position = expected = 2
    while segment := _next_segment(data, position):
        position = segment.end
        if segment.marker == SOI and data[position : position + 1] == b"\xff":
            # A thumbnail, spilled from metadata that is longer than it says.
            *_, last = segments(data, segment.start)
            position = last.end
        elif segment.start == expected or _is_plausible(data, segment):
            found.append(segment)
            expected = position
            if segment.marker == SOS:
                return Header(data, found) if position <= len(data) else None
        else:
            position = segment.start + 2
    return None


def _is_plausible(data: bytes, segment: Segment) -> bool:
    """After stray bytes: is this a segment, or more of them?"""
    if segment.marker == SOS:
        length = segment.end - segment.start
        return length == 8 + 2 * int.from_bytes(data[segment.start + 4 : segment.start + 5])
    known = _CODING | set(range(APP0, APP0 + 16)) | {0xFE}
    follower = data[segment.end : segment.end + 2]
    followed = len(follower) == 2 and follower[0] == 0xFF and follower[1] in known
    return segment.marker in known and followed


def bare_scans(head: Header) -> tuple[bytes, bool]:
    """What follows the header, up to the picture's end, and whether a marker says it is the end."""
    data, kept = memoryview(head.data), []
    start: int | None = head.segments[-1].end
    for segment in islice(segments(head.data, head.segments[-1].start), 1, None):
        if start is not None:
            kept.append(data[start : segment.start])
        if segment.marker in (SOI, EOI, TRAILER):
            return b"".join(kept), segment.marker == EOI
        if segment.marker in _CODING:
            kept.append(data[segment.start : segment.end])
        start = segment.end if segment.marker == SOS else None
    if start is not None:
        kept.append(data[start:])
    return b"".join(kept), False


def has_every_scan(picture: bytes, frame: Frame) -> bool:
    """Whether the scans that begin in `picture`, and their restart intervals, cover all of it."""
    covered: set[tuple[int, int]] = set()
    interval = intervals = last_start = 0
    for segment in segments(picture):
        body = segment.payload(picture)
        if segment.marker == DRI:
            interval = int.from_bytes(body[:2])
        elif segment.marker == SOS and len(body) >= 6:
            components, (first, last, bits) = body[1:-3:2], body[-3:]
            if not frame.progressive:
                first, last, bits = 0, 63, 0
            if bits & 15 == 0:  # the scan that brings these coefficients' last bit
                covered |= {(c, n) for c in components[:4] for n in range(first, min(last, 63) + 1)}
            intervals = ceil(frame.units(components) / interval) if interval else 1
            last_start = segment.end
    restarts = len(_RESTART.findall(picture, last_start))
    return len(covered) >= 64 * len(frame.sampling) and restarts + 1 >= intervals


def after_opening_segments(picture: bytes) -> int:
    """Where a segment can be added to a JPEG of ours. JFIF, EXIF and XMP have to come first."""
    at = 2
    while picture[at : at + 2] in (b"\xff\xe0", b"\xff\xe1"):
        at += 2 + int.from_bytes(picture[at + 2 : at + 4])
    return at


def with_metadata(
    picture: bytes, *, exif: bytes = b"", xmp: bytes = b"", icc: bytes = b"", iso_gain: bytes = b""
) -> bytes:
    """Add metadata to a JPEG that has none."""
    blocks = [(EXIF, b"\0" + exif)] if exif else []
    blocks += [(XMP, xmp)] if xmp else []
    blocks += [(ISO_GAIN, iso_gain)] if iso_gain else []
    pieces = [icc[at : at + _ICC_PIECE] for at in range(0, len(icc), _ICC_PIECE)]
    blocks += [(ICC, bytes([n, len(pieces)]) + piece) for n, piece in enumerate(pieces, 1)]
    added = [segment_of(marker, name + body) for (marker, name), body in blocks]
    split = 2 + len(_JFIF) if picture.startswith(_JFIF[:9], 2) else 2
    return b"".join([picture[:split], *added, memoryview(picture)[split:]])


def segment_of(marker: int, payload: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload


_JFIF = segment_of(APP0, b"JFIF\0\1\1\0\0\1\0\1\0\0")
