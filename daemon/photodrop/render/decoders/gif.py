"""GIF. Of an animation, the first frame."""

from io import BytesIO

from PIL.GifImagePlugin import GifImageFile

from photodrop.formats import gif
from photodrop.formats.metadata import Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.photo import PhotoHeader


class _FirstFrame(GifImageFile):
    # Or opening it fills a background for the next frame, before any limit has been checked.
    disposal_method = property(lambda self: 0, lambda self, method: None)


def read(data: bytes) -> PhotoHeader:
    file = Plugin(Format.GIF, lambda: _FirstFrame(BytesIO(data)), lambda: not data.endswith(b"\0;"))
    decoding = file.decoding(icc=gif.profile(data))
    return PhotoHeader(Format.GIF, decoding.size, Metadata(xmp=gif.xmp(data)), (decoding,))
