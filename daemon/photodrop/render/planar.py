"""A picture as JPEG and HEVC store it, which is half as many bytes as Pillow's RGB."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from PIL import Image

from photodrop.render.plan import Size


class Coding(NamedTuple):
    """How levels stand for colours. The defaults are JPEG's."""

    shares: tuple[float, float] = (0.299, 0.114)  # of red and of blue in brightness
    is_full_range: bool = True

    @property
    def to_rgb(self) -> tuple[float, ...]:
        red, blue = self.shares
        luma, chroma, black = (1.0, 1.0, 0) if self.is_full_range else (255 / 219, 255 / 224, 16)
        to_red, to_blue, green = 2 * (1 - red) * chroma, 2 * (1 - blue) * chroma, 1 - red - blue
        rows = (0, to_red), (-to_blue * blue / green, -to_red * red / green), (to_blue, 0)
        return tuple(n for cb, cr in rows for n in (luma, cb, cr, -luma * black - 128 * (cb + cr)))


@dataclass(frozen=True)
class Planar:
    planes: Sequence[Image.Image]  # brightness, and the differences of blue and red from it
    coding: Coding
    sampling: tuple[int, int] = (2, 2)  # pixels to each sample of colour, across and down
    mode = "RGB"  # what it stands for

    @property
    def size(self) -> Size:
        return self.planes[0].size

    def transpose(self, turn: Image.Transpose) -> "Planar":
        return replace(self, planes=[plane.transpose(turn) for plane in self.planes])


def as_image(picture: Image.Image | Planar) -> Image.Image:
    if not isinstance(picture, Planar):
        return picture
    (brightness, *colour), (width, height) = picture.planes, picture.size
    area = 0, 0, width / picture.sampling[0], height / picture.sampling[1]
    bands = [plane.resize(picture.size, Image.Resampling.NEAREST, area) for plane in colour]
    return Image.merge("RGB", [brightness, *bands]).convert("RGB", picture.coding.to_rgb)


def extended(plane: Image.Image, size: Size, at: tuple[int, int] = (0, 0)) -> Image.Image:
    """The plane, placed in one that is up to a pixel larger, with its edge repeated to fill it."""
    if plane.size == size:
        return plane
    result = Image.new("L", size, None)
    lefts, tops = (dict.fromkeys([size[n] - plane.size[n] - at[n], at[n]]) for n in (0, 1))
    for place in product(lefts, tops):  # its own comes last
        result.paste(plane, place)
    return result
