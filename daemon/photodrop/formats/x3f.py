"""Reads the list of properties in which Sigma's X3F keeps its facts."""

import struct
from contextlib import suppress

from photodrop.formats.metadata import Exif

_SECTION = struct.Struct("<II4s")  # its start, its length and its kind
_MOST_SECTIONS, _LONGEST_LIST = 64, 1 << 16


def exif_of(data: bytes) -> Exif:
    """Its make, model and capture time, as the EXIF fields of the same meaning."""
    found = _properties(data)
    time = found.get(b"TIME", b"")[:20]
    make, model = found.get(b"CAMMANUF", b""), found.get(b"CAMMODEL", b"")
    return Exif.of_camera(make, model, int(time) if time.isdigit() else 0)


def _properties(data: bytes) -> dict[bytes, bytes]:
    """The file ends with the place of its table of sections."""
    table = int.from_bytes(data[-4:], "little")
    with suppress(struct.error):
        for n in range(min(struct.unpack_from("<I", data, table + 8)[0], _MOST_SECTIONS)):
            start, length, kind = _SECTION.unpack_from(data, table + 12 + n * _SECTION.size)
            if kind == b"PROP":
                return _listed(data[start : start + min(length, _LONGEST_LIST)])
    return {}


def _listed(section: bytes) -> dict[bytes, bytes]:
    """After a header come the places of each name and value, and then their text."""
    count = struct.unpack_from("<I", section, 8)[0]
    places = struct.unpack_from(f"<{2 * count}I", section, 24)
    text = section[24 + 8 * count :].decode("utf-16-le", errors="replace")
    words = [text[at : at + 200].partition("\0")[0].encode() for at in places]
    return dict(zip(words[::2], words[1::2], strict=True))
