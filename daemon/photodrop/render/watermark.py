"""Draws a watermark on a rendition, with an outline that shows on light and on dark."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from io import BytesIO
from math import ceil, prod
from typing import TYPE_CHECKING

from PIL import Image, ImageChops, ImageOps, ImageStat

from photodrop.formats.sniff import Format, sniff
from photodrop.render import colour
from photodrop.render.decoders import read_header
from photodrop.render.errors import BadPicture
from photodrop.render.plan import CORNERS, Size, Watermark
from photodrop.render.planar import as_image
from photodrop.render.resample import Resampler
from photodrop.render.shrink import shrink

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

_MARGIN = 0.025  # of the picture's shorter edge
_LIGHT = 170  # of 255, in every colour
_MOST_LOGO_MEGAPIXELS = 25
_MEASURING_SIZE, _SMALLEST_FONT_SIZE = 200, 32
_NO_LETTER = "\U0010ffff"  # no font has it, so it is drawn as every missing letter is
# The picture is converted to RGB and copied. The watermark has up to eight layers at a time.
_BYTES_A_PIXEL, _BYTES_A_STAMP_PIXEL = 10, 32
_FONT_COST = 16 << 20


@dataclass(frozen=True)
class Stamp:
    """A watermark as it lies on a picture of one size."""

    image: Image.Image  # RGBA in sRGB, at full strength
    place: tuple[int, int]
    mark: Watermark
    picture_size: Size

    def on(self, picture: Image.Image, icc: bytes) -> Image.Image:
        """A marked copy of a picture that has this profile. Other renditions share the original."""
        marked = picture.convert("RGB") if picture.mode == "L" else picture.copy()
        paint = self.image.convert("RGB")
        if self.mark.text and self._lies_on_light(marked):  # where white letters would look hollow
            paint = ImageOps.invert(paint)
        paint = colour.from_srgb(paint, icc)
        strength = self.image.getchannel("A").point(lambda level: round(level * self.mark.opacity))
        marked.paste(paint.convert(marked.mode), self.place, strength)
        return marked

    def covered(self) -> Image.Image:
        """A mask of the picture's size."""
        mask = Image.new("L", self.picture_size)
        mask.paste(self.image.getchannel("A"), self.place)
        return mask

    def _lies_on_light(self, picture: Image.Image) -> bool:
        (left, top), (width, height) = self.place, self.image.size
        beneath = picture.crop((left, top, left + width, top + height))
        return min(ImageStat.Stat(beneath).mean) >= _LIGHT


def stamp_for(mark: Watermark, picture_size: Size) -> Stamp:
    margin = round(_MARGIN * min(picture_size))
    image = _drawn(mark, _box(mark, picture_size))
    across, down = (
        margin + round(share * (picture_size[n] - 2 * margin - image.size[n]))
        for n, share in enumerate(CORNERS[mark.corner])
    )
    return Stamp(image, (across, down), mark, picture_size)


def cost(mark: Watermark, picture_size: Size) -> int:
    """An upper bound on the memory that drawing it takes."""
    source = _FONT_COST + 3 * len(mark.font)
    if mark.image:  # decoded, and then narrowed band by band
        logo = read_header(mark.image)
        source = len(mark.image) + logo.decodings[-1].cost + 4 * picture_size[0] * logo.size[1]
    layers = _BYTES_A_STAMP_PIXEL * prod(_box(mark, picture_size))
    return source + layers + _BYTES_A_PIXEL * prod(picture_size)


def fault_in(mark: Watermark) -> str | None:
    """Why it cannot be drawn, if it cannot."""
    try:
        if fault := _fault_in_logo(mark.image) if mark.image else _fault_in_text(mark):
            return fault
        is_blank = not _drawn(mark, (400, 400)).getchannel("A").getbbox()
    except BadPicture as error:
        return str(error)
    except OSError as error:  # as FreeType reports every fault
        return f"it is not a TrueType or OpenType font that can be scaled ({error})"
    return "nothing of it would show" if is_blank else None


def _fault_in_logo(data: bytes) -> str | None:
    if sniff(data) is not Format.PNG:
        return "it is not a PNG"
    if prod(read_header(data).size) > _MOST_LOGO_MEGAPIXELS * 1e6:
        return f"it has more than {_MOST_LOGO_MEGAPIXELS} megapixels"
    return None


def _fault_in_text(mark: Watermark) -> str | None:
    font = _font(mark, _SMALLEST_FONT_SIZE, is_shaping=False)

    def look_of(letter: str) -> tuple[object, ...]:
        return font.getbbox(letter), bytes(font.getmask(letter))

    # Joiners and variation selectors only change their neighbours.
    letters = [each for each in dict.fromkeys(mark.text) if not _is_unseen(each)]
    if missing := [each for each in letters if look_of(each) == look_of(_NO_LETTER)]:
        listed = ", ".join(f"{each} (U+{ord(each):04X})" for each in missing[:5])
        return f"the font lacks {listed}; set watermark.font to one that has every letter"
    return None


def _is_unseen(letter: str) -> bool:
    is_selector = "\ufe00" <= letter <= "\ufe0f"
    return letter in " \n" or is_selector or unicodedata.category(letter) == "Cf"


def _box(mark: Watermark, picture_size: Size) -> Size:
    """The most room that it may take."""
    width, height = (edge - 2 * round(_MARGIN * min(picture_size)) for edge in picture_size)
    return max(1, min(width, round(mark.width * picture_size[0]))), max(1, height)


@lru_cache(maxsize=2)  # most photos are of one shape, lying or standing
def _drawn(mark: Watermark, box: Size) -> Image.Image:
    return _outlined(_logo(mark.image, box) if mark.image else _text(mark, box))


def _filling(size: Size, box: Size) -> Size:
    """Larger or smaller, so that it just fits into the box once it has its outline."""
    scale = min(box[0] / size[0], box[1] / size[1])
    room = 2 * _outline_width((round(size[0] * scale), round(size[1] * scale)))
    scale = min((box[0] - room) / size[0], (box[1] - room) / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _outline_width(size: Size) -> int:
    return max(1, round(min(max(size) / 160, min(size) / 20)))


def _logo(data: bytes, box: Size) -> Image.Image:
    header = read_header(data)
    pixels = header.decodings[-1].run()
    size = _filling(pixels.image.size, box)
    image = as_image(shrink(pixels, size, Resampler(), square=False))
    return colour.to_srgb(image, colour.profile_of(pixels, header.metadata.exif)).convert("RGBA")


def _text(mark: Watermark, box: Size) -> Image.Image:
    from PIL import ImageDraw

    align = {0: "left", 0.5: "center", 1: "right"}[CORNERS[mark.corner][0]]

    def bounds(font: "FreeTypeFont") -> tuple[int, int, Size]:
        pen = ImageDraw.Draw(Image.new("L", (1, 1)))
        left, top, right, bottom = map(ceil, pen.textbbox((0, 0), mark.text, font, align=align))
        return left, top, (max(1, right - left), max(1, bottom - top))

    *_, measured = bounds(_font(mark, _MEASURING_SIZE))
    font_size = _MEASURING_SIZE * _filling(measured, box)[0] / measured[0]
    # Small letters keep their shapes better if they are drawn larger and then shrunk.
    font = _font(mark, max(_SMALLEST_FONT_SIZE, font_size))
    left, top, size = bounds(font)
    letters = Image.new("L", size)
    ImageDraw.Draw(letters).text((-left, -top), mark.text, 255, font, align=align)
    letters = letters.crop(letters.getbbox())
    image = Image.new("RGB", _filling(letters.size, box), "white")
    image.putalpha(letters.resize(image.size, Image.Resampling.LANCZOS))
    return image


def _font(mark: Watermark, size: float, *, is_shaping: bool = True) -> "FreeTypeFont":
    """Shaping joins letters, and may put a circle under an accent that stands alone."""
    from PIL import ImageFont

    data = mark.font or (files(__package__) / "fonts/DejaVuSans.ttf").read_bytes()
    engine = None if is_shaping else ImageFont.Layout.BASIC
    return ImageFont.FreeTypeFont(BytesIO(data), size, layout_engine=engine)


def _outlined(image: Image.Image) -> Image.Image:
    """In black around a light mark, and in white around a dark one."""
    width = _outline_width(image.size)
    image = ImageOps.expand(image, width)
    shape = spread = image.getchannel("A")
    for across, down in [(1, 0), (0, 1)] * width:
        both_ways = (ImageChops.offset(spread, n * across, n * down) for n in (1, -1))
        spread = ImageChops.lighter(spread, ImageChops.lighter(*both_ways))
    is_light = shape.getbbox() and ImageStat.Stat(image.convert("L"), shape).mean[0] >= 128
    outline = Image.new("RGB", image.size, "black" if is_light else "white")
    outline.putalpha(ImageChops.subtract(spread, shape))
    return Image.alpha_composite(outline, image)
