"""WebP. Of an animation, the first frame."""

from io import BytesIO

from PIL.WebPImagePlugin import WebPImageFile

from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import decoding_of
from photodrop.render.photo import Photo, decoder_errors


def read(data: bytes) -> Photo:
    with decoder_errors(Format.WEBP, lambda: 8 + int.from_bytes(data[4:8], "little") > len(data)):
        image = WebPImageFile(BytesIO(data))
    metadata = Metadata(Exif.in_block(image.info.get("exif", b"")), image.info.get("xmp", b""))
    decoding = decoding_of(
        Format.WEBP,
        image,
        # libwebp's two canvases, and the copy of one that Pillow reads from.
        extra_cost=2 * len(data) + 13 * image.width * image.height,
        orientation=metadata.exif.orientation,
        icc=image.info.get("icc_profile", b""),
    )
    return Photo(Format.WEBP, decoding.size, metadata, (decoding,))
