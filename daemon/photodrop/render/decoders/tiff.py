"""TIFF. Of several pages, the first that is not a thumbnail."""

from dataclasses import replace
from io import BytesIO

from PIL import Image, ImageChops, ImageFile, TiffImagePlugin

from photodrop.formats import tiff
from photodrop.formats.metadata import MAKE, Metadata
from photodrop.formats.sniff import Format
from photodrop.formats.tiff import (
    BITS,
    COMPRESSION,
    PHOTOMETRIC,
    PLANAR,
    ROWS_A_STRIP,
    SAMPLES,
    SENSOR_PHOTOMETRICS,
    SUBFILE_TYPE,
    TILE_LENGTH,
    TILE_WIDTH,
)
from photodrop.render.decoders import raw
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.errors import BadPicture, CutPicture
from photodrop.render.photo import PhotoHeader, Pixels
from photodrop.render.plan import Size

_EXTRA_SAMPLES, _SAMPLE_FORMAT, _ICC = 338, 339, 34675
_WHITE_IS_ZERO, _GREY, _RGB, _SIGNED_LAB, _UNSIGNED_LAB = 0, 1, 2, 8, 9
# The tags that describe the pixels. Pillow sees no other, as a damaged one can stop it.
_PIXEL_TAGS = frozenset(
    {*range(256, 260), 262, 266, 273, 277, 278, 279, 284, 292, 293, 317, 320, *range(322, 326)}
    | {332, 338, 339, 347, *range(512, 522), *range(529, 533)}
)
_NATIVE_LAYOUTS = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}
_CAMERA_COMPRESSIONS = 262, 32767, 32769, 32770, 32772, 32867, 34316, 34713, 65000, 65535


def read(data: bytes) -> PhotoHeader:
    pages = list(tiff.directories(data))
    page = next((each for each in pages if not each.number(SUBFILE_TYPE) & 1), None)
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
    disguise = _disguise(page)

    def open_file() -> ImageFile.ImageFile:
        return _in_native_order(_open(tiff.reduced_to(data, page, _PIXEL_TAGS), page, disguise))

    file = Plugin(Format.TIFF, open_file, is_cut)
    as_rgb = disguise.get(PHOTOMETRIC) == _RGB
    metadata = Metadata.in_tiff(data)
    decoding = file.decoding(
        extra_cost=len(data) + _strip_cost(page, file.size) + (16 * file.area if as_rgb else 0),
        orientation=metadata.exif.orientation,
        icc=page.blob(_ICC),
    )

    def run() -> Pixels:
        pixels = decoding.run()
        if as_rgb and isinstance(pixels.image, Image.Image):
            pixels = replace(pixels, image=_undisguised(pixels.image, page, data))
        if pixels.image.mode == "LAB" and page.number(BITS) == 16 and page.number(PLANAR) != 2:
            low = Plugin(Format.TIFF, lambda: _low_bytes(open_file()), is_cut).decoding().run()
            pixels = replace(pixels, image=_rounded(pixels, low))
        return replace(pixels, levels=_levels(page, pixels))

    return PhotoHeader(Format.TIFF, decoding.size, metadata, (replace(decoding, run=run),))


def _refuse_unknown_samples(page: tiff.Directory) -> None:
    """Names the usual cases, of which Pillow says only "unknown pixel mode"."""
    bits, floating = page.number(BITS), page.number(_SAMPLE_FORMAT) == 3
    if page.number(SAMPLES) > 1 and (floating or bits not in (8, 16)):
        kind = "floating-point" if floating else "integer"
        raise BadPicture(
            f"a TIFF in {bits}-bit {kind} colour cannot be read; save it as 16-bit RGB"
        )


def _is_raw(data: bytes, pages: list[tiff.Directory], picture: tiff.Directory | None) -> bool:
    """Most RAW files are TIFFs whose first page is a thumbnail or a preview."""
    if data[8:10] == b"CR" or data[8:12] in (b"IIII", b"MMMM"):  # Canon; Phase One
        return True
    only_thumbnails = picture is None and any(MAKE in page.fields for page in pages)
    return only_thumbnails or any(
        page.number(PHOTOMETRIC) in SENSOR_PHOTOMETRICS
        or page.number(COMPRESSION) in _CAMERA_COMPRESSIONS
        for page in pages
    )


def _disguise(page: tiff.Directory) -> dict[int, object]:
    """Tags under which Pillow unpacks samples that it has no mode for, or gets wrong."""
    kind, samples = page.number(PHOTOMETRIC, _GREY), page.number(SAMPLES, 1)
    bits = page.number(BITS)
    if kind in (_SIGNED_LAB, _UNSIGNED_LAB) and samples == 3:
        return {PHOTOMETRIC: _RGB}
    if (kind, samples, bits) == (_GREY, 2, 16) and page.number(PLANAR) != 2:
        return {PHOTOMETRIC: _RGB, SAMPLES: 4, BITS: (8,), _EXTRA_SAMPLES: (2,)}
    return {PHOTOMETRIC: _GREY} if kind == _WHITE_IS_ZERO and bits > 8 else {}


def _undisguised(image: Image.Image, page: tiff.Directory, data: bytes) -> Image.Image:
    bands, kind = image.split(), page.number(PHOTOMETRIC, _GREY)
    if kind == _GREY:
        # libtiff gives the machine's byte order, and Pillow's own reader the file's.
        high = 0 if data[:2] == b"MM" and image.info["compression"] == "raw" else 1
        mode = {1: "La", 2: "LA"}.get(page.number(_EXTRA_SAMPLES), "L")
        return Image.merge(mode, bands[high::2][: len(mode)])
    sign = 128 if kind == _SIGNED_LAB else 0
    return Image.merge("LAB", [bands[0], *(band.point(lambda n: n ^ sign) for band in bands[1:])])


def _low_bytes(file: ImageFile.ImageFile) -> ImageFile.ImageFile:
    """Pillow keeps a sample's high byte. Told the wrong byte order, it keeps the low one."""
    for n, tile in enumerate(file.tile):
        assert isinstance(tile.args, tuple)
        wrong = "RGB;16L" if tile.args[0] == "RGB;16B" else "RGB;16B"
        file.tile[n] = tile._replace(args=(wrong, *tile.args[1:]))
    return file


def _in_native_order(file: ImageFile.ImageFile) -> ImageFile.ImageFile:
    """libtiff gives samples in the machine's byte order. Pillow allows for that only in some."""
    for n, tile in enumerate(file.tile):
        if tile.codec_name == "libtiff" and isinstance(tile.args, tuple):
            layout, *rest = tile.args
            file.tile[n] = tile._replace(args=(_NATIVE_LAYOUTS.get(layout, layout), *rest))
    return file


def _rounded(high: Pixels, low: Pixels) -> Image.Image:
    """Lab with a and b rounded: merely cutting them to 8 bits gives a green-blue cast."""
    assert isinstance(high.image, Image.Image)
    assert isinstance(low.image, Image.Image)
    bands = list(high.image.split())
    for n in (1, 2):
        bands[n] = ImageChops.add(bands[n], low.image.getchannel(n).point(lambda byte: byte >> 7))
    return Image.merge("LAB", bands)


def _open(data: bytes, page: tiff.Directory, disguise: dict[int, object]) -> ImageFile.ImageFile:
    class File(TiffImagePlugin.TiffImageFile):
        def _setup(self) -> None:
            self.tag_v2.update(disguise)
            super()._setup()

    # Pillow's own reader scrambles separate planes of more than 8 bits; libtiff does not.
    before = TiffImagePlugin.READ_LIBTIFF
    if page.number(PLANAR) != 2 or before:
        return File(BytesIO(data))
    TiffImagePlugin.READ_LIBTIFF = True
    try:
        return File(BytesIO(data))
    finally:
        TiffImagePlugin.READ_LIBTIFF = before


def _strip_cost(page: tiff.Directory, size: Size) -> int:
    """libtiff decodes a strip or a tile at a time, and one strip can be the whole picture."""
    if page.number(COMPRESSION, 1) == 1 and page.number(PLANAR) != 2:
        return 0
    rows = min(page.number(ROWS_A_STRIP) or size[1], size[1])
    pixels = page.number(TILE_WIDTH, size[0]) * page.number(TILE_LENGTH, rows)
    bits = page.number(SAMPLES, 1) * page.number(BITS, 1)
    rgba_bits = 32 if page.number(PHOTOMETRIC) == 6 else 0  # YCbCr goes by way of RGBA
    return pixels * (bits + rgba_bits) // 8


def _levels(page: tiff.Directory, pixels: Pixels) -> tuple[float, float]:
    signed = page.number(_SAMPLE_FORMAT) == 2
    white = 2 ** (page.number(BITS, 8) - (1 if signed else 0)) - 1
    black = 0
    if isinstance(pixels.image, Image.Image) and pixels.image.mode in ("I", "F"):
        darkest, brightest = pixels.image.im.getextrema()
        if white > 65535:
            # Nothing says where white is. Take the usual range that the values fit, give or take.
            white = next((top for top in (1, 255, 65535) if brightest <= 4 * top), 2**31)
        # Some writers keep black at zero, with only noise below it. Others use the whole range.
        if signed and darkest < -white / 32:
            black = -white - 1
    is_inverted = page.number(PHOTOMETRIC, _GREY) == _WHITE_IS_ZERO
    return (white, black) if is_inverted else (black, white)
