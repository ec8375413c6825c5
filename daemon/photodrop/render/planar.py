"""A picture as JPEG and HEVC store it, which is half as many bytes as Pillow's RGB."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
    bands = [plane.resize(picture.size, Image.Resampling.NEAREST) for plane in picture.planes]
    return Image.merge("RGB", bands).convert("RGB", picture.coding.to_rgb)
