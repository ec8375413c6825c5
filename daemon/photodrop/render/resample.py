"""Lanczos3: with SIMD by cykooz-resizer or else pic-scale, or without it by Pillow.

All take L, RGB, CMYK and premultiplied RGBa, and treat every channel alike.
"""

from contextlib import suppress
from functools import cache
from math import ceil

from PIL import Image

from photodrop.render.fast_paths import FastPath, module_of
from photodrop.render.photo import Area
from photodrop.render.plan import Size


class Resampler:
    copies = False  # whether it cannot read Pillow's memory in place

    def resize(self, image: Image.Image, size: Size, area: Area) -> Image.Image:
        return image.resize(size, Image.Resampling.LANCZOS, area)


class Cykooz(Resampler):
    def __init__(self) -> None:
        import cykooz_resizer

        self._library = cykooz_resizer

    def resize(self, image: Image.Image, size: Size, area: Area) -> Image.Image:
        """Down, and then across. Left to join the two, it would first clear a buffer for them."""
        (width, height), (left, top, right, bottom) = size, area
        if image.mode != "L" or width == image.width:
            shortened = self._pass(image, (image.width, height), (0, top, image.width, bottom))
            return self._pass(shortened, size, (left, 0, right, height))

        # Across, four channels take no longer than one. So four strips go as one picture.
        rows, scale = ceil(height / 4), (bottom - top) / height
        starts = [min(number * rows, height - rows) for number in range(4)]
        spans = [(top + row * scale, min(top + (row + rows) * scale, bottom)) for row in starts]
        strips = [self._pass(image, (image.width, rows), (0, a, image.width, b)) for a, b in spans]
        narrowed = self._pass(Image.merge("CMYK", strips), (width, rows), (left, 0, right, rows))
        result = Image.new("L", size, None)
        for strip, row in zip(narrowed.split(), starts, strict=True):
            result.paste(strip, (0, row))
        return result

    def _pass(self, image: Image.Image, size: Size, area: Area) -> Image.Image:
        if area == (0, 0, *size) and size == image.size:
            return image
        library, (left, top, right, bottom) = self._library, area
        options = library.ResizeOptions(
            library.ResizeAlg.convolution(library.FilterType.lanczos3),
            crop_box=library.CropBox(left, top, right - left, bottom - top),
        )
        result = Image.new(image.mode, size, None)
        library.Resizer().resize_pil(image, result, options)
        return result


class PicScale(Resampler):
    copies = True

    def __init__(self) -> None:
        import pic_scale

        self._library = pic_scale

    def resize(self, image: Image.Image, size: Size, area: Area) -> Image.Image:
        if area != (0, 0, *image.size):  # pic-scale takes only whole pictures
            return super().resize(image, size, area)
        mode = image.mode
        if mode in ("RGBa", "CMYK"):
            image = Image.merge("RGBA", image.split())
        lanczos = self._library.Resampling.LANCZOS
        result: Image.Image = self._library.resize(image, size, lanczos, premultiply_alpha=False)
        return result if result.mode == mode else Image.merge(mode, result.split())


@cache
def with_simd() -> Resampler:
    with suppress(ImportError):
        return Cykooz() if module_of(FastPath.SIMD) == "cykooz_resizer" else PicScale()
    return Resampler()


def chosen(without: frozenset[FastPath]) -> Resampler:
    return Resampler() if FastPath.SIMD in without else with_simd()
