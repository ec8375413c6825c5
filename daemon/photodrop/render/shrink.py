"""Brings decoded pixels to a rendition's size, in a mode that the resamplers take."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from PIL import Image

from photodrop.formats.orientation import REVERSING
from photodrop.render.photo import Area, Packed, Pixels
from photodrop.render.plan import Size
from photodrop.render.planar import Planar, extended
from photodrop.render.resample import Resampler

BAND_PIXELS = 1 << 21
_READY_MODES = ("L", "RGB", "CMYK", "RGBa")


def shrink(
    pixels: Pixels, size: Size, resampler: Resampler, *, square: bool
) -> Image.Image | Planar:
    """`size` is as the pixels lie, before any turn."""
    image = pixels.image
    area = pixels.area or (0, 0, *image.size)
    if square:
        left, top, right, bottom = _around(area)
        side = min(right - left, bottom - top)
        left, top = (left + right - side) // 2, (top + bottom - side) // 2
        area = left, top, left + side, top + side
    if not isinstance(image, Planar):
        return _shrunk(image, area, size, resampler, pixels.levels)

    brightness, *colour = image.planes
    planes = [_shrunk(brightness, area, size, resampler, pixels.levels)]
    across, down = (
        _halved(area[n::2], image.sampling[n], size[n], pixels.orientation in REVERSING[n])
        for n in (0, 1)
    )
    part, inner = (across.start, down.start, across.end, down.end), (across.pairs, down.pairs)
    for plane in colour:
        shrunk = _shrunk(plane, part, inner, resampler, pixels.levels)
        half = ceil(size[0] / 2), ceil(size[1] / 2)
        planes.append(extended(shrunk, half, (across.place, down.place)))
    return Planar(planes, image.coding)


class _Span(NamedTuple):
    start: float  # these two in the source's plane of colour
    end: float
    pairs: int
    place: int  # of the first pair in the result


def _halved(span: Sequence[float], sampling: int, length: int, is_reversed: bool) -> _Span:
    """Colour gets a sample for each pair of pixels, which is all that a rendition's format keeps.

    An odd pixel has to come last once the picture is upright, or every pair would be out of step.
    """
    start, end = (edge / sampling for edge in span)
    if length % 2 == 0 or length == 1:
        return _Span(start, end, ceil(length / 2), 0)
    pixel = (end - start) / length
    if is_reversed:
        return _Span(start + pixel, end, length // 2, 1)
    return _Span(start, end - pixel, length // 2, 0)


def _around(area: Area) -> tuple[int, int, int, int]:
    return int(area[0]), int(area[1]), ceil(area[2]), ceil(area[3])


def _shrunk(
    image: Image.Image | Packed,
    area: Area,
    size: Size,
    resampler: Resampler,
    levels: tuple[float, float],
) -> Image.Image:
    left, top, right, bottom = _around(area)
    if isinstance(image, Packed) and not resampler.copies and (rows := image.as_grey()):
        # Shortening treats every byte of a row alike, so it can read the decoder's own buffer.
        short = resampler.resize(rows, (rows.width, size[1]), (0, area[1], rows.width, area[3]))
        short = Image.frombytes(image.mode, (image.size[0], size[1]), short.tobytes())
        return _shrunk(short, (area[0], 0, area[2], size[1]), size, resampler, levels)
    if isinstance(image, Image.Image) and _is_ready(image):
        if (right - left, bottom - top) == size:
            return image if image.size == size else image.crop((left, top, right, bottom))
        # A scaled decode can end in part of a pixel, which bands would stretch to a whole one.
        if not resampler.copies or area != (left, top, right, bottom):
            return resampler.resize(image, size, area)

    # Converting needs a copy, so convert and narrow a band at a time, and then shorten the whole.
    step = max(1, BAND_PIXELS // image.size[0])
    narrowed: Image.Image | None = None
    for y in range(top, bottom, step):
        band = _ready(image.crop((left, y, right, min(y + step, bottom))), levels)
        if narrowed is None:
            narrowed = Image.new(band.mode, (size[0], bottom - top), None)
        narrowed.paste(_resized(band, (size[0], band.height), resampler), (0, y - top))
    assert narrowed is not None
    return _resized(narrowed, size, resampler)


def _resized(image: Image.Image, size: Size, resampler: Resampler) -> Image.Image:
    if image.size == size:
        return image
    return resampler.resize(image, size, (0, 0, *image.size))


def _is_ready(image: Image.Image) -> bool:
    return image.mode in _READY_MODES and "transparency" not in image.info


def _ready(band: Image.Image, levels: tuple[float, float]) -> Image.Image:
    if _is_ready(band):
        return band
    if band.mode == "LAB":  # travels as three plain channels until its colour is converted
        return Image.merge("RGB", band.split())
    if band.mode[0] in "IF":
        band = _to_8_bits(band, *levels)
    if band.mode == "La":  # Pillow converts it to nothing else
        band = band.convert("LA")
    if band.has_transparency_data:  # premultiplied, so that hidden colours cannot bleed in
        return band.convert("RGBA").convert("RGBa")
    return band.convert("L" if band.mode in ("1", "L") else "RGB")


def _to_8_bits(band: Image.Image, black: float, white: float) -> Image.Image:
    scale, clear = 255 / (white - black), band.info.pop("transparency", None)
    wide = band if band.mode == "F" else band.convert("I")
    grey = wide.convert("F").point(lambda level: (level - black) * scale + 0.5).convert("L")
    if clear is not None:
        grey.putalpha(wide.point([0 if level == clear else 255 for level in range(65536)], "L"))
    return grey
