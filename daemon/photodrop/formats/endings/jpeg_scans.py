"""What a JPEG's headers promise about the coded data of its scans."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from photodrop.formats.jpeg import DRI, FRAMES, SOI, SOS, Frame, Segment

_DHT = 0xC4
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1), (0xC2, 0xCA)
_DC, _AC = 0x00, 0x10
_ALL_COEFFICIENTS = (1 << 64) - 1


class Scan(NamedTuple):
    start: int  # of its coded data
    end: int
    restarts: int  # how many restart markers it must hold
    can_be_zeros: bool  # whether a real picture could be coded as a long run of zeros here
    detail_only: bool  # a progressive scan without the blocks' brightness
    is_last: bool  # whether, with it, every coefficient of every component has come


def scans(data: bytes, found: list[Segment]) -> Iterator[Scan]:
    """Yield the scans, up to the last one or to where the headers stop making sense."""
    frame, interval = None, 0
    zero_symbols: dict[int, int] = {}
    received: dict[int, int] = {}  # by component, a bit for each coefficient at full precision
    for segment, following in pairwise([*found[1:], Segment(0, len(data), len(data))]):
        if segment.marker == SOI:
            return
        if segment.marker in FRAMES:
            frame = _read_frame(segment.marker, segment.payload(data))
        elif segment.marker == _DHT:
            zero_symbols.update(_zero_symbols(segment.payload(data)))
        elif segment.marker == DRI:
            interval = int.from_bytes(segment.payload(data)[:2])
        elif segment.marker == SOS:
            header = segment.payload(data)
            tables = dict(zip(header[1:-3:2], header[2:-3:2], strict=False))
            if not frame or not tables or not tables.keys() <= frame.sampling.keys():
                return
            # Some cameras leave nonsense in these three bytes of a sequential scan.
            low, high, bits = header[-3:] if frame.marker in _PROGRESSIVE else (0, 63, 0)
            if bits & 15 == 0:
                for component in tables:
                    received[component] = received.get(component, 0) | (2 << high) - (1 << low)
            is_last = all(received.get(each) == _ALL_COEFFICIENTS for each in frame.sampling)
            used = {_DC | each >> 4 for each in tables.values() if low == 0}
            used |= {_AC | each & 15 for each in tables.values() if high - low >= 8}
            # Zeros repeat each table's first symbol. That is a flat area if the symbols mean "no
            # change". Otherwise brightness runs off the scale, or a wide band of coefficients is
            # the same in every block. Refinements and other codings are not so bound.
            bound = frame.marker in _SEQUENTIAL or (frame.marker == 0xC2 and bits >> 4 == 0)
            flat = all(zero_symbols.get(table, 1) & 15 == 0 for table in used)
            restarts = (frame.units(bytes(tables)) - 1) // interval if interval else 0
            yield Scan(segment.end, following.start, restarts, flat or not bound, low > 0, is_last)
            if is_last:
                return


def _read_frame(marker: int, header: bytes) -> Frame | None:
    pairs = zip(header[6::3], header[7::3], strict=False)
    sampling = {component: divmod(factors, 16) for component, factors in pairs}
    if len(sampling) > 10 or not all(across and down for across, down in sampling.values()):
        return None
    size = int.from_bytes(header[3:5]), int.from_bytes(header[1:3])
    return Frame(marker, int.from_bytes(header[:1]), size, sampling)


def _zero_symbols(tables: bytes) -> Iterator[tuple[int, int]]:
    """Yield each Huffman table's id with the symbol whose code is all zeros: its first."""
    at = 0
    while at + 17 < len(tables):
        yield tables[at], tables[at + 17]
        at += 17 + sum(tables[at + 1 : at + 17])
