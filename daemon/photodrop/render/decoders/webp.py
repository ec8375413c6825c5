"""WebP. Of an animation, the first frame."""

from io import BytesIO

from PIL.WebPImagePlugin import WebPImageFile

from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.photo import Photo


def read(data: bytes) -> Photo:
    declared = 8 + int.from_bytes(data[4:8], "little")
    file = Plugin(Format.WEBP, lambda: WebPImageFile(BytesIO(data)), lambda: declared > len(data))
    metadata = Metadata(Exif.in_block(file.info.get("exif", b"")), file.info.get("xmp", b""))
    decoding = file.decoding(
        # libwebp's two canvases, and the copy of one that Pillow reads from.
        extra_cost=2 * len(data) + 13 * file.area,
        orientation=metadata.exif.orientation,
        icc=file.info.get("icc_profile", b""),
    )
    return Photo(Format.WEBP, decoding.size, metadata, (decoding,))
