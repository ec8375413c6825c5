"""AVIF, through Pillow's libavif."""

from functools import partial
from io import BytesIO

from PIL.AvifImagePlugin import AvifImageFile

from photodrop.formats import heif
from photodrop.formats.metadata import ORIENTATION, Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import decoding_of
from photodrop.render.photo import Photo, decoder_errors


def read(data: bytes) -> Photo:
    primary, is_cut = heif.primary(data), partial(heif.is_cut, data)
    if (at := primary.exif_type_at) is not None:
        # Hidden from libavif and Pillow, which both refuse a picture whose EXIF is damaged.
        data = b"".join([memoryview(data)[:at], b"skip", memoryview(data)[at + 4 :]])
    with decoder_errors(Format.AVIF, is_cut):
        image = AvifImageFile(BytesIO(data))
    metadata = Metadata(Exif.in_block(primary.exif), image.info.get("xmp", b""))
    # Pillow reports the container's turn as if it were EXIF's.
    in_container = image.getexif().get(ORIENTATION, 1) if "exif" in image.info else 1
    decoding = decoding_of(
        Format.AVIF,
        image,
        extra_cost=2 * len(data) + 20 * image.width * image.height,
        orientation=in_container if primary.turned else metadata.exif.orientation,
        icc=image.info.get("icc_profile", b""),
        cicp=primary.cicp,
        is_cut=is_cut,
    )
    return Photo(Format.AVIF, decoding.size, metadata, (decoding,))
