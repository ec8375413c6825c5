"""Finds the gain map of a HEIF or AVIF file's primary picture.

Decoders give only some kinds of further picture, so the map is copied into a file of its own.
"""

import struct

from photodrop.formats import heif_writer
from photodrop.formats.gain_maps.gain import StoredMap
from photodrop.formats.gain_maps.meaning import meaning_of
from photodrop.formats.heif import Contents, Part, Primary, Properties
from photodrop.formats.heif_writer import NewItem
from photodrop.formats.metadata import Exif

# The map is turned as its photo is, and no profile applies to it, so those properties stay behind.
_KEPT = b"ispe", b"pixi", b"hvcC", b"av1C", b"a1op", b"a1lx", b"lsel", b"clap"
_MOST_TILES = 2048
_MOST_CANDIDATES = 8
_LONGEST_DESCRIPTION = 1 << 20


def find(data: bytes, primary: Primary, exif: Exif) -> StoredMap | None:
    contents = primary.contents
    for number, iso in _candidates(data, contents).items():
        describing = contents.referring(b"cdsc", number)[:_MOST_CANDIDATES]
        packet = b"".join(_description(data, contents.part(each)) for each in describing)
        if (meaning := meaning_of(iso, packet, exif)) and (file := _alone(data, primary, number)):
            return StoredMap(file, meaning)
    return None


def _candidates(data: bytes, contents: Contents) -> dict[int, bytes]:
    """The items that may be the map, each with its ISO metadata if it has any."""
    found = {}
    for number in contents.referring(b"dimg", contents.primary)[:_MOST_CANDIDATES]:
        part, inputs = contents.part(number), contents.inputs_of(number)
        if part.item.kind == b"tmap" and len(inputs) == 2 and inputs[0] == contents.primary:
            body = _description(data, part)
            found[inputs[1]] = body[1:] if body[:1] == b"\0" else b""  # its version comes first
    # Apple and Samsung attach the map as an auxiliary picture, each under a name of its own.
    attached = contents.referring(b"auxl", contents.primary)
    named = [n for n in attached if b"hdrgainmap" in contents.part(n).body_of(b"auxC")]
    for number in named[:_MOST_CANDIDATES]:
        found.setdefault(number, b"")
    return found


def _description(data: bytes, part: Part) -> bytes:
    return part.item.read(data) if part.item.length <= _LONGEST_DESCRIPTION else b""


def _alone(data: bytes, primary: Primary, number: int) -> bytes | None:
    contents = primary.contents
    picture, *tiles = parts = [contents.part(n) for n in (number, *contents.inputs_of(number))]
    is_cut = any(extent.stop > len(data) for part in parts for extent in part.item.extents)
    # Items can share their bytes, and so add up to far more than the file holds.
    lengths = (part.item.length + sum(len(body) for _, body in _kept(part)) for part in parts)
    if is_cut or len(tiles) > _MOST_TILES or sum(lengths) > 2 * len(data):
        return None
    items = [NewItem(part.item.kind, part.item.read(data), _kept(part)) for part in parts]
    items[0] = items[0]._replace(
        properties=items[0].properties + _crop_like(primary, picture),
        references=[(b"dimg", range(2, 2 + len(tiles)))] if tiles else [],
    )
    return heif_writer.write(items)


def _kept(part: Part) -> Properties:
    codes = [each for each in part.properties if each[0] == b"colr" and each[1][:4] == b"nclx"]
    return codes[:1] + [(kind, body) for kind in _KEPT if (body := part.body_of(kind))]


def _crop_like(primary: Primary, gain_map: Part) -> Properties:
    """The photo's crop on the scale of its map, for a map that states none itself."""
    whole, size = primary.picture.size, gain_map.size
    if not primary.aperture or gain_map.body_of(b"clap") or 0 in whole or max(size) >= 1 << 30:
        return []
    left, top, right, bottom = (
        round(edge * size[n % 2] / whole[n % 2]) for n, edge in enumerate(primary.crop(whole))
    )
    # It is given as a size, and the offset of its centre from the picture's, all as fractions.
    offset = left + right - size[0], 2, top + bottom - size[1], 2
    return [(b"clap", struct.pack(">8i", right - left, 1, bottom - top, 1, *offset))]
