"""Finds the gain map that follows a JPEG's picture, and writes a JPEG that has one."""

from collections.abc import Iterator, Mapping

from photodrop.formats import jpeg, mpf, xmp
from photodrop.formats.gain_maps.gain import ISO_VERSIONS, XMP_VERSION, Gain, StoredMap
from photodrop.formats.gain_maps.meaning import meaning_of
from photodrop.formats.metadata import Exif

_START = b"\xff\xd8\xff"
_LONGEST_HEADER = 1 << 20
_MOST_UNLISTED = 8


def find(photo: jpeg.Header, exif: Exif) -> StoredMap | None:
    for start in _starts(photo):
        if not photo.data.startswith(_START, start):
            continue
        if not (header := jpeg.header(photo.data[start : start + _LONGEST_HEADER])):
            continue
        iso, packet = (b"".join(header.payloads(*kind)) for kind in (jpeg.ISO_GAIN, jpeg.XMP))
        if meaning := meaning_of(iso, packet, exif):
            scans, is_whole = jpeg.bare_scans(header._replace(data=photo.data[start:]))
            file = header.bare() + scans + jpeg.END_MARKER
            return StoredMap(file, meaning) if is_whole else None
    return None


def _starts(photo: jpeg.Header) -> Iterator[int]:
    """Editors drop the list of pictures or leave it stale, so the file is searched too."""
    yield from mpf.attached_starts(photo)
    if not photo.announces_gain_map:
        return
    start = photo.segments[-1].start
    for _ in range(_MOST_UNLISTED):
        end = max((segment.end for segment in jpeg.segments(photo.data, start)), default=start)
        if (start := photo.data.find(_START, end)) < 0:
            return
        yield start


def write(
    picture: bytes,
    gain_map: bytes,
    gain: Gain,
    *,
    exif: bytes,
    properties: Mapping[str, str],
    icc: bytes,
) -> bytes:
    """Join two JPEGs that have no metadata. `properties` go into the first one's XMP."""
    second = jpeg.with_metadata(gain_map, xmp=gain.as_xmp(), iso_gain=gain.as_iso())
    items = 'Item:Semantic="Primary"', f'Item:Semantic="GainMap" Item:Length="{len(second)}"'
    directory = "".join(
        f'<rdf:li rdf:parseType="Resource"><Container:Item {item} Item:Mime="image/jpeg"/></rdf:li>'
        for item in items
    )
    listed = {"Container:Directory": xmp.Markup(f"<rdf:Seq>{directory}</rdf:Seq>")}
    packet = xmp.packet({**properties, **XMP_VERSION, **listed})
    first = jpeg.with_metadata(picture, exif=exif, xmp=packet, icc=icc, iso_gain=ISO_VERSIONS)
    return mpf.joined(first, second)
