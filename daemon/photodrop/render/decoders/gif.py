"""GIF. Of an animation, the first frame."""

from io import BytesIO

from PIL.GifImagePlugin import GifImageFile

from photodrop.formats.metadata import Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.photo import Photo


class _FirstFrame(GifImageFile):
    # Or opening it fills a background for the next frame, before any limit has been checked.
    disposal_method = property(lambda self: 0, lambda self, method: None)


def read(data: bytes) -> Photo:
    file = Plugin(Format.GIF, lambda: _FirstFrame(BytesIO(data)), lambda: not data.endswith(b"\0;"))
    decoding = file.decoding()
    return Photo(Format.GIF, decoding.size, Metadata(), (decoding,))
