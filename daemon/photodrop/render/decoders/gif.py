"""GIF. Of an animation, the first frame."""

from io import BytesIO

from PIL.GifImagePlugin import GifImageFile

from photodrop.formats.metadata import Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.photo import PhotoHeader

_PROFILE = b"!\xff\x0bICCRGBG1012"


class _FirstFrame(GifImageFile):
    # Or opening it fills a background for the next frame, before any limit has been checked.
    disposal_method = property(lambda self: 0, lambda self, method: None)


def read(data: bytes) -> PhotoHeader:
    file = Plugin(Format.GIF, lambda: _FirstFrame(BytesIO(data)), lambda: not data.endswith(b"\0;"))
    decoding = file.decoding(icc=_profile(data))
    return PhotoHeader(Format.GIF, decoding.size, Metadata(), (decoding,))


def _profile(data: bytes) -> bytes:
    """An application extension, in pieces that each begin with their length."""
    if (found := data.find(_PROFILE)) < 0:
        return b""
    at, profile = found + len(_PROFILE), bytearray()
    while at < len(data) and data[at]:
        profile += data[at + 1 : at + 1 + data[at]]
        at += 1 + data[at]
    return bytes(profile)
