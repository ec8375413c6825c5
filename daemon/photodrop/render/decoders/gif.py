"""GIF. Of an animation, the first frame."""

from io import BytesIO

from PIL.GifImagePlugin import GifImageFile

from photodrop.formats.metadata import Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import decoding_of
from photodrop.render.photo import Photo, decoder_errors


def read(data: bytes) -> Photo:
    file = BytesIO(data)
    with decoder_errors(Format.GIF, lambda: file.tell() >= len(data)):
        image = GifImageFile(file)
    # Pillow keeps a background to restore after the frame.
    decoding = decoding_of(Format.GIF, image, extra_cost=image.width * image.height)
    return Photo(Format.GIF, decoding.size, Metadata(), (decoding,))
