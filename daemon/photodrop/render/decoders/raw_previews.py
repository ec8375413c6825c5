"""Finds the finished pictures that a camera or a converter has put into a RAW file."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from math import ceil, prod
from typing import NamedTuple

from PIL import Image

from photodrop.formats import dng, raw_metadata, tiff
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.formats.tiff import Directory
from photodrop.render import colour
from photodrop.render.decoders import jpeg, jxl
from photodrop.render.errors import BadPicture, MissingExtra
from photodrop.render.photo import Decoding, Packed, PhotoHeader, Pixels, turned
from photodrop.render.plan import Size

_JPEG_COMPRESSIONS = 6, 7, 34892
_ICC = 34675
_SRGB, _ADOBE_RGB, _PROPHOTO_RGB = 2, 3, 4  # as DNG's PreviewColorSpace numbers them
_MOST_PIECES = 10_000


class RawPreview(NamedTuple):
    """Its sizes are as its pixels lie. The RAW file says how to turn them."""

    decodings: tuple[Decoding, ...]  # as in a `PhotoHeader`
    metadata: Metadata
    page: Directory  # that describes it in a DNG

    @property
    def size(self) -> Size:
        return self.decodings[-1].size

    def pixels(self, decoding: Decoding, exif: Exif) -> Pixels:
        """With the colour space that the RAW file names, if the preview has no profile itself."""
        pixels = decoding.run()
        if icc := pixels.icc or self.page.blob(_ICC):
            return replace(pixels, icc=icc, metadata=None)
        space = self.page.number(dng.PREVIEW_COLOUR_SPACE)
        if space == _SRGB:
            pixels = replace(pixels, cicp=colour.SRGB_CODES)
        elif space == _PROPHOTO_RGB:
            icc = colour.prophoto_rgb()
        elif space == _ADOBE_RGB or raw_metadata.nikon_says_adobe_rgb(exif):
            icc = colour.adobe_rgb()
        return replace(pixels, icc=icc, metadata=None)


def of_jpeg(data: bytes) -> RawPreview:
    return _as_it_lies(jpeg.read(data), Directory())


def of_dng(data: bytes, pages: list[Directory]) -> tuple[list[RawPreview], bool]:
    """Those that can be read, the largest first, and whether another needs the extra `jxl`."""
    previews, lacks_jxl = [], False
    for page in pages:
        with suppress(BadPicture):
            try:
                previews.append(_of_page(data, page))
            except MissingExtra:
                lacks_jxl = True
    return sorted(previews, key=lambda preview: -prod(preview.size)), lacks_jxl


def _as_it_lies(header: PhotoHeader, page: Directory) -> RawPreview:
    # libjxl makes a picture's own turn itself, but the JPEG decoder only reports one.
    turn = header.metadata.exif.orientation if header.format is Format.JPEG else 1
    decodings = tuple(replace(each, size=turned(each.size, turn)) for each in header.decodings)
    return RawPreview(decodings, header.metadata, page)


def _of_page(data: bytes, page: Directory) -> RawPreview:
    size = page.number(tiff.WIDTH), page.number(tiff.HEIGHT)
    rows = min(page.number(tiff.ROWS_A_STRIP, size[1]), size[1])
    piece_size = page.number(tiff.TILE_WIDTH, size[0]), page.number(tiff.TILE_LENGTH, rows)
    pieces = list(islice(tiff.pieces(page), _MOST_PIECES))
    if not pieces or min(*size, *piece_size) < 1:
        raise BadPicture("the preview is damaged")
    columns = ceil(size[0] / piece_size[0])
    if len(pieces) != columns * ceil(size[1] / piece_size[1]):
        raise BadPicture("the preview lacks some of its pieces")
    read = partial(_read_piece, data, page, piece_size)
    first = read(pieces[0])
    if len(pieces) == 1 and (tiff.TILE_WIDTH not in page.fields or first.size == size):
        return first
    most = first.decodings[-1].cost + 8 * max(map(len, pieces))
    run = partial(_joined, [partial(read, each) for each in pieces], size, piece_size, most)
    return first._replace(decodings=(Decoding(size, 4 * prod(size) + 2 * most, run),))


def _read_piece(data: bytes, page: Directory, size: Size, piece: range) -> RawPreview:
    coded, compression = data[piece.start : piece.stop], page.number(tiff.COMPRESSION)
    if compression == dng.JPEG_XL:
        return _as_it_lies(jxl.read(coded), page)
    if compression in _JPEG_COMPRESSIONS:
        if tables := page.blob(dng.JPEG_TABLES):
            coded = tables[:-2] + coded[2:]  # without the markers that end one and start the other
        return _as_it_lies(jpeg.read(coded), page)
    layout = [
        page.number(tag, 1) for tag in (tiff.PHOTOMETRIC, tiff.BITS, tiff.SAMPLES, tiff.PLANAR)
    ]
    rows = min(size[1], len(coded) // (3 * size[0]))  # the last strip may be short
    if compression != dng.UNCOMPRESSED or layout != [2, 8, 3, 1] or not rows:
        raise BadPicture("the preview is of a kind that cannot be read")
    packed = Packed("RGB", (size[0], rows), memoryview(coded), 3 * size[0])
    return RawPreview(
        (Decoding(packed.size, len(coded), lambda: Pixels(packed)),), Metadata(), page
    )


def _joined(
    pieces: list[Callable[[], RawPreview]], size: Size, piece_size: Size, most_cost: int
) -> Pixels:
    whole, icc = Image.new("RGB", size), b""
    for number, read in enumerate(pieces):
        decoding = read().decodings[-1]
        if decoding.cost > most_cost:
            raise BadPicture("the RAW file is damaged: its preview's tiles differ in size")
        pixels = decoding.run()
        assert isinstance(pixels.image, Image.Image | Packed)  # only a fast path gives planes
        row, column = divmod(number, ceil(size[0] / piece_size[0]))
        place = column * piece_size[0], row * piece_size[1]
        whole.paste(pixels.image.crop((0, 0, *pixels.image.size)), place)
        icc = pixels.icc
    return Pixels(whole, icc=icc)
