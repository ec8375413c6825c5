"""Gathers a PNG's EXIF, XMP and IPTC from the several places where programs put them."""

from contextlib import suppress

from photodrop.formats import png
from photodrop.formats.metadata import Exif, Metadata

_LONGEST_TIME = 64


def read(data: bytes, chunks: list[png.Chunk]) -> Metadata:
    exif = next((chunk.payload(data) for chunk in reversed(chunks) if chunk.kind == b"eXIf"), b"")
    xmp = png.text(data, chunks, b"XML:com.adobe.xmp") or _hex_profile(data, chunks, b"xmp")
    return Metadata(
        Exif.in_block(exif or _hex_profile(data, chunks, b"exif", b"APP1")),
        xmp + _as_xmp(png.text(data, chunks, b"Creation Time")),
        _hex_profile(data, chunks, b"iptc", b"8bim"),
    )


def _hex_profile(data: bytes, chunks: list[png.Chunk], *names: bytes) -> bytes:
    """Metadata as ImageMagick and GIMP store it: a name, a length, then hexadecimal."""
    for name in names:
        with suppress(ValueError):
            _, length, lines = png.text(data, chunks, b"Raw profile type " + name).split(None, 2)
            digits = b"".join(lines.split())[: 2 * int(length)]  # some writers leave bytes after it
            return bytes.fromhex(digits.decode())
    return b""


def _as_xmp(creation_time: bytes) -> bytes:
    """PNG's own time as the XMP property of the same meaning. Put last, it yields to a real one."""
    if not creation_time:
        return b""
    from email.utils import parsedate_to_datetime
    from html import escape

    time = creation_time[:_LONGEST_TIME].decode(errors="replace").strip("\0 ")
    # PNG recommends the form that e-mail uses. Many programs write EXIF's or ISO 8601 instead.
    with suppress(ValueError, OverflowError):
        time = parsedate_to_datetime(time).isoformat()
    return f"<xmp:CreateDate>{escape(time)}</xmp:CreateDate>".encode()
