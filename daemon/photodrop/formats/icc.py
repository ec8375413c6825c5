"""Checks ICC profiles, and builds them from primaries and a tone curve."""

import struct
from collections.abc import Callable, Sequence

# x and y of white, red, green and blue.
Primaries = tuple[float, ...]
# A gamma, or a function from an encoded value to linear light, both from 0 to 1.
Curve = float | Callable[[float], float]
_Matrix = Sequence[Sequence[float]]

_MOST_BYTES = 8 << 20
_SUFFICIENT_TAGS = {
    b"RGB ": [{b"A2B0"}, {b"rXYZ", b"gXYZ", b"bXYZ", b"rTRC", b"gTRC", b"bTRC"}],
    b"GRAY": [{b"A2B0"}, {b"kTRC"}],
    b"CMYK": [{b"A2B0"}],
}
_DEVICE_TAGS = {b"mmod", b"meta"}  # a display's profile holds its serial number in these
_D50 = (0.9642, 1.0, 0.8249)
_BRADFORD = ((0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296))


def tags(profile: bytes) -> dict[bytes, memoryview]:
    """The profile's tags, or none if it is damaged."""
    count = int.from_bytes(profile[128:132])
    if profile[36:40] != b"acsp" or count > 100 or len(profile) < 132 + 12 * count:
        return {}
    table = list(struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count]))
    if any(start + length > len(profile) for _, start, length in table):
        return {}
    return {name: memoryview(profile)[start : start + length] for name, start, length in table}


def usable(profile: bytes, space: bytes) -> bytes:
    """The profile, less what identifies a device, or nothing if it cannot describe `space`."""
    profile = profile[: int.from_bytes(profile[:4])]
    found = tags(profile)
    if profile[16:20] != space or sum(map(len, found.values())) + len(profile) > 2 * _MOST_BYTES:
        return b""
    if not any(needed <= found.keys() for needed in _SUFFICIENT_TAGS.get(space, [])):
        return b""
    if _DEVICE_TAGS & found.keys():
        kept = {name: bytes(tag) for name, tag in found.items() if name not in _DEVICE_TAGS}
        return _assemble(profile[:84], kept)
    return profile


def build(name: str, primaries: Primaries | None, curve: Curve) -> bytes:
    """A version 2 display profile. It is grey if there are no primaries."""
    if callable(curve):
        points = [round(65535 * curve(level / 255)) for level in range(256)]
    else:
        points = [round(256 * curve)]
    tone = b"curv" + struct.pack(f">4xI{len(points)}H", len(points), *points)
    built = {
        b"desc": b"desc" + struct.pack(">4xI", len(name) + 1) + name.encode() + bytes(79),
        b"cprt": b"text\0\0\0\0No copyright\0",
        b"wtpt": _xyz(_D50),
    }
    if primaries:
        built |= zip([b"rXYZ", b"gXYZ", b"bXYZ"], map(_xyz, _colourants(primaries)), strict=True)
    built |= dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"] if primaries else [b"kTRC"], tone)
    kind = b"\x02\x40\0\0mntr" + (b"RGB " if primaries else b"GRAY") + b"XYZ "
    head = bytes(8) + kind + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + b"acsp"
    return _assemble(head.ljust(68, b"\0") + _xyz(_D50)[8:], built)


def _assemble(head: bytes, named: dict[bytes, bytes]) -> bytes:
    table, body = len(named).to_bytes(4), b""
    starts: dict[bytes, int] = {}  # equal tags share their bytes
    for name, tag in named.items():
        if tag not in starts:
            starts[tag] = 132 + 12 * len(named) + len(body)
            body += tag + bytes(-len(tag) % 4)
        table += struct.pack(">4sII", name, starts[tag], len(tag))
    return (128 + len(table) + len(body)).to_bytes(4) + head[4:].ljust(124, b"\0") + table + body


def _xyz(colour: Sequence[float]) -> bytes:
    return b"XYZ " + struct.pack(">4x3i", *(round(65536 * value) for value in colour))


def _colourants(primaries: Primaries) -> list[list[float]]:
    """Red, green and blue in XYZ, adapted to the D50 white that profiles are joined by."""
    pairs = zip(primaries[::2], primaries[1::2], strict=True)
    white, *colours = [(x, y, 1 - x - y) for x, y in pairs]
    white = (white[0] / white[1], 1, white[2] / white[1])
    shares = _solve(list(zip(*colours, strict=True)), white)
    gains = [to / of for to, of in zip(_cones(_D50), _cones(white), strict=True)]
    return [
        _solve(_BRADFORD, [share * gains[n] * cone for n, cone in enumerate(_cones(colour))])
        for share, colour in zip(shares, colours, strict=True)
    ]


def _cones(xyz: Sequence[float]) -> list[float]:
    return [sum(row[n] * xyz[n] for n in range(3)) for row in _BRADFORD]


def _solve(matrix: _Matrix, result: Sequence[float]) -> list[float]:
    """Cramer's rule."""

    def determinant(rows: _Matrix) -> float:
        a, b, c = rows
        return sum(a[n] * (b[n - 2] * c[n - 1] - b[n - 1] * c[n - 2]) for n in range(3))

    swapped = [[[*r[:n], result[i], *r[n + 1 :]] for i, r in enumerate(matrix)] for n in range(3)]
    return [determinant(each) / determinant(matrix) for each in swapped]
