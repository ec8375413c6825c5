"""TIFF. Of several pages, the first that is not a thumbnail."""

from dataclasses import replace
from io import BytesIO

from PIL import Image, TiffImagePlugin

from photodrop.formats import tiff
from photodrop.formats.metadata import Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders import raw
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.errors import BadPicture, CutPicture
from photodrop.render.photo import Photo, Pixels
from photodrop.render.plan import Size

_SUBFILE_TYPE, _BITS, _COMPRESSION, _PHOTOMETRIC, _MAKE = 254, 258, 259, 262, 271
_SAMPLES, _ROWS_A_STRIP, _PLANAR, _TILE_WIDTH, _TILE_LENGTH = 277, 278, 284, 322, 323
_SAMPLE_FORMAT, _ICC = 339, 34675
# The tags that describe the pixels. Pillow sees no other, as a damaged one can stop it.
_PIXEL_TAGS = frozenset(
    {*range(256, 260), 262, 266, 273, 277, 278, 279, 284, 292, 293, 317, 320, *range(322, 326)}
    | {332, 338, 339, 347, *range(512, 522), *range(529, 533)}
)
_SENSOR_PHOTOMETRICS = 32803, 34892  # a colour filter array, and linear raw
_CAMERA_COMPRESSIONS = 262, 32767, 32769, 32770, 32772, 32867, 34316, 34713, 65000, 65535


def read(data: bytes) -> Photo:
    pages = list(tiff.directories(data))
    page = next((each for each in pages if not each.number(_SUBFILE_TYPE) & 1), None)
    if _is_raw(data, pages, page):
        return raw.read(data)
    if page is None or not page.fields:
        if not pages or any(each.cut for each in pages):
            raise CutPicture("the TIFF file ends before its picture does")
        page = pages[0]

    def is_cut() -> bool:
        return page.cut or tiff.overruns(page, len(data))

    if not is_cut():
        _refuse_unknown_samples(page)
    file = Plugin(
        Format.TIFF, lambda: _open(tiff.reduced_to(data, page, _PIXEL_TAGS), page), is_cut
    )
    metadata = Metadata.in_tiff(data)
    decoding = file.decoding(
        extra_cost=len(data) + _strip_cost(page, file.size),
        orientation=metadata.exif.orientation,
        icc=page.blob(_ICC),
    )

    def run() -> Pixels:
        pixels = decoding.run()
        return replace(pixels, levels=_levels(page, pixels))

    return Photo(Format.TIFF, decoding.size, metadata, (replace(decoding, run=run),))


def _refuse_unknown_samples(page: tiff.Directory) -> None:
    """Names the usual cases, of which Pillow says only "unknown pixel mode"."""
    bits, lab = page.number(_BITS), page.number(_PHOTOMETRIC) in (8, 9)
    floating = page.number(_SAMPLE_FORMAT) == 3
    if page.number(_SAMPLES) > 1 and (floating or bits > (8 if lab else 16)):
        kind = "Lab" if lab else "floating-point" if floating else "integer"
        raise BadPicture(
            f"a TIFF in {bits}-bit {kind} colour cannot be read; save it as 16-bit RGB"
        )


def _is_raw(data: bytes, pages: list[tiff.Directory], picture: tiff.Directory | None) -> bool:
    """Most RAW files are TIFFs whose first page is a thumbnail or a preview."""
    if data[8:10] == b"CR" or data[8:12] in (b"IIII", b"MMMM"):  # Canon; Phase One
        return True
    only_thumbnails = picture is None and any(_MAKE in page.fields for page in pages)
    return only_thumbnails or any(
        page.number(_PHOTOMETRIC) in _SENSOR_PHOTOMETRICS
        or page.number(_COMPRESSION) in _CAMERA_COMPRESSIONS
        for page in pages
    )


def _open(data: bytes, page: tiff.Directory) -> TiffImagePlugin.TiffImageFile:
    # Pillow's own reader scrambles separate planes of more than 8 bits; libtiff does not.
    before = TiffImagePlugin.READ_LIBTIFF
    if page.number(_PLANAR) != 2 or before:
        return TiffImagePlugin.TiffImageFile(BytesIO(data))
    TiffImagePlugin.READ_LIBTIFF = True
    try:
        return TiffImagePlugin.TiffImageFile(BytesIO(data))
    finally:
        TiffImagePlugin.READ_LIBTIFF = before


def _strip_cost(page: tiff.Directory, size: Size) -> int:
    """libtiff decodes a strip or a tile at a time, and one strip can be the whole picture."""
    if page.number(_COMPRESSION, 1) == 1 and page.number(_PLANAR) != 2:
        return 0
    rows = min(page.number(_ROWS_A_STRIP) or size[1], size[1])
    pixels = page.number(_TILE_WIDTH, size[0]) * page.number(_TILE_LENGTH, rows)
    bits = page.number(_SAMPLES, 1) * page.number(_BITS, 1)
    return pixels * (bits + 32 * (page.number(_PHOTOMETRIC) == 6)) // 8  # YCbCr goes by way of RGBA


def _levels(page: tiff.Directory, pixels: Pixels) -> tuple[float, float]:
    signed = page.number(_SAMPLE_FORMAT) == 2
    white = 2 ** (page.number(_BITS, 8) - signed) - 1
    if white > 65535 and isinstance(pixels.image, Image.Image):
        # Nothing says where white is. Take the usual range that the values fit, give or take.
        _, brightest = pixels.image.im.getextrema()
        white = next((top for top in (1, 255, 65535) if brightest <= 4 * top), 2**31)
    return (white, 0) if page.number(_PHOTOMETRIC, 1) == 0 else (0, white)
