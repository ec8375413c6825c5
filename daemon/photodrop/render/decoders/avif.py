"""AVIF, through Pillow's libavif."""

from dataclasses import replace
from functools import partial
from io import BytesIO

from PIL import AvifImagePlugin

from photodrop.formats import heif
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.render import threads
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.photo import Decoding, PhotoHeader, turned


def read(data: bytes) -> PhotoHeader:
    primary, is_cut = heif.primary(data), partial(heif.is_cut, data)
    if (at := primary.exif_type_at) is not None:
        # Hidden from libavif and Pillow, which both refuse a picture whose EXIF is damaged.
        data = b"".join([memoryview(data)[:at], b"skip", memoryview(data)[at + 4 :]])
    AvifImagePlugin.DEFAULT_MAX_THREADS = threads.limit or AvifImagePlugin.DEFAULT_MAX_THREADS
    file = Plugin(Format.AVIF, lambda: AvifImagePlugin.AvifImageFile(BytesIO(data)), is_cut)
    metadata = Metadata(Exif.in_block(primary.exif), file.info.get("xmp", b""))
    orientation = primary.orientation or metadata.exif.orientation
    decoding = file.decoding(
        extra_cost=2 * len(data) + (20 if primary.deep else 12) * file.area,
        orientation=orientation,
        icc=file.info.get("icc_profile", b""),
        cicp=primary.cicp,
    )
    area = left, top, right, bottom = primary.crop(file.size)  # libavif leaves this to its caller
    size = turned((right - left, bottom - top), orientation)
    cropped = Decoding(size, decoding.cost, lambda: replace(decoding.run(), area=area))
    gain_map = None
    if primary.announces_gain_map:
        from photodrop.formats.gain_maps import in_heif

        gain_map = in_heif.find(data, primary, metadata.exif)
    return PhotoHeader(
        Format.AVIF, size, metadata, (cropped,), orientation=primary.orientation, gain_map=gain_map
    )
