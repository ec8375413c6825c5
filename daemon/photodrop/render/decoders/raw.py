"""Camera RAW, through LibRaw: the camera's own preview if it is large enough, else developed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from math import sqrt
from typing import TYPE_CHECKING

from photodrop.formats import tiff
from photodrop.formats.boxes import boxes, overruns
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format, sniff
from photodrop.render.decoders import jpeg
from photodrop.render.errors import BadPicture, MissingExtra
from photodrop.render.photo import Decoding, Packed, PhotoHeader, Pixels, decoder_errors, turned
from photodrop.render.plan import Size, installed_extras
from photodrop.render.turning import unless_exifs

if TYPE_CHECKING:
    from rawpy import ImageSizes, RawPy

_ORIENTATIONS = dict(zip((0, 1, 3, 2, 4, 6, 7, 5), range(1, 9), strict=True))  # by LibRaw's flip
_SRGB = 1, 13
_SHAPE_SLACK = 0.02  # a preview leaves out the sensor's margins
_LIBRARY_COST = 24 << 20  # LibRaw, and numpy with it


def read(data: bytes) -> PhotoHeader:
    if "raw" not in installed_extras():
        raise MissingExtra("raw", "a camera RAW")
    with decoder_errors(Format.RAW, partial(_is_cut, data)), _open(data) as raw:
        sizes, preview = raw.sizes, _preview(raw)
    stored, orientation = _developed_size(sizes, preview), _ORIENTATIONS.get(sizes.flip, 1)
    size, sensor = turned(stored, orientation), sizes.raw_width * sizes.raw_height
    half = size[0] // 2, size[1] // 2
    develop = partial(_develop, data, stored, orientation)
    decodings = (
        # A preview can be whole in a file that is not. Developing finds out.
        *(_from_preview(preview, stored, orientation) if preview and not _is_cut(data) else ()),
        Decoding(half, 12 * sensor, partial(develop, half=True)),
        Decoding(size, 24 * sensor, partial(develop, half=False)),
    )
    held = _LIBRARY_COST + 2 * len(data)
    decodings = tuple(replace(each, cost=each.cost + held) for each in decodings)
    metadata = _metadata(data, preview)
    turn = unless_exifs(orientation, metadata)
    return PhotoHeader(Format.RAW, size, metadata, decodings, orientation=turn)


def _open(data: bytes) -> "RawPy":
    import rawpy

    return rawpy.imread(BytesIO(data))


def _is_cut(data: bytes) -> bool:
    """Whether the file's own structure points past its end, as a few whole files' does too."""
    if data[4:8] == b"ftyp":
        return overruns(data)
    pages = tiff.directories(data) if sniff(data) is Format.TIFF else ()
    return any(page.cut or tiff.overruns(page, len(data)) for page in pages)


def _developed_size(sizes: "ImageSizes", preview: PhotoHeader | None) -> Size:
    if preview and sizes.height == sizes.width - 1:
        # Fujifilm's diagonal sensors: LibRaw gives the size of the square around the picture.
        edges = sorted(preview.size, reverse=True)
        width, height = (round(sizes.width * sqrt(2) * edge / sum(edges)) for edge in edges)
        return width, height
    aspect = sizes.pixel_aspect or 1  # LibRaw stretches pixels that are not square
    return round(sizes.width * max(1, aspect)), round(sizes.height / min(1, aspect))


def _preview(raw: "RawPy") -> PhotoHeader | None:
    import rawpy

    with suppress(rawpy.LibRawError, NotImplementedError, BadPicture):
        thumbnail = raw.extract_thumb()
        if isinstance(thumbnail.data, bytes):
            return jpeg.read(thumbnail.data)
    return None


def _from_preview(preview: PhotoHeader, stored: Size, orientation: int) -> Iterator[Decoding]:
    """The preview's decodings, cropped to the photo's shape. None, if it has another shape."""
    own_turn = preview.metadata.exif.orientation
    width, height = turned(preview.size, own_turn)
    if orientation >= 5 and (width > height) != (stored[0] > stored[1]):
        stored, orientation = turned(stored, orientation), 1  # the camera has turned it already
    shape = stored[0] / stored[1]
    if abs(width / height / shape - 1) > _SHAPE_SLACK:
        return

    def run(decoding: Decoding) -> Pixels:
        return _cropped(replace(decoding.run(), orientation=orientation), stored)

    for decoding in preview.decodings:
        width, height = turned(decoding.size, own_turn)
        size = min(width, round(height * shape)), min(height, round(width / shape))
        yield replace(decoding, size=turned(size, orientation), run=partial(run, decoding))


def _develop(data: bytes, stored: Size, orientation: int, *, half: bool) -> Pixels:
    with decoder_errors(Format.RAW, partial(_is_cut, data)), _open(data) as raw:
        developed = raw.postprocess(use_camera_wb=True, half_size=half, user_flip=0)
    height, width, channels = developed.shape
    mode = "RGB" if channels == 3 else "L"
    packed = Packed(mode, (width, height), developed.data.cast("B"), width * channels)
    return _cropped(Pixels(packed, orientation, cicp=_SRGB), stored)


def _cropped(pixels: Pixels, like: Size) -> Pixels:
    shape = like[0] / like[1]
    _, _, right, bottom = pixels.area or (0, 0, *pixels.image.size)
    left, top = max(0, right - bottom * shape) // 2, max(0, bottom - right / shape) // 2
    return replace(pixels, area=(left, top, right - left, bottom - top))


def _metadata(data: bytes, preview: PhotoHeader | None) -> Metadata:
    own = Metadata.in_tiff(data)
    # Canon's CR3 has each EXIF directory in a box of its own.
    blocks = {
        block.kind: tiff.directory(data[block.start : block.end])
        for moov in boxes(data)
        if moov.kind == b"moov"
        for canon in boxes(data, moov.start, moov.end)
        if canon.kind == b"uuid"
        for block in boxes(data, canon.start + 16, canon.end)
    }
    if b"CMT1" in blocks:
        names = b"CMT1", b"CMT2", b"CMT4"
        return Metadata(Exif(*(blocks.get(name, tiff.Directory()) for name in names)))
    return own if own.exif.main.fields or not preview else preview.metadata
