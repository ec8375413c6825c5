"""WebP. Of an animation, the first frame.

libwebp sees only the chunks that hold the picture, as it refuses damaged metadata.
"""

from io import BytesIO

from PIL.WebPImagePlugin import WebPImageFile

from photodrop.formats import webp
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.errors import CutPicture
from photodrop.render.exhaustion import memory_errors
from photodrop.render.photo import PhotoHeader


def read(data: bytes) -> PhotoHeader:
    if webp.declared_length(data) > len(data):
        raise CutPicture("the WebP file ends before its picture does")
    with memory_errors(8 * webp.area(data)):  # libwebp makes its canvases as it opens the file
        file = Plugin(Format.WEBP, lambda: WebPImageFile(BytesIO(webp.bare(data))))
    metadata = Metadata(Exif.in_block(webp.payload(data, b"EXIF")), webp.payload(data, b"XMP "))
    decoding = file.decoding(
        # libwebp's two canvases, and the copy of one that Pillow reads from.
        extra_cost=3 * len(data) + 13 * file.area,
        orientation=metadata.exif.orientation,
        icc=webp.payload(data, b"ICCP"),
    )
    return PhotoHeader(Format.WEBP, decoding.size, metadata, (decoding,))
