"""Lanczos3: with SIMD by cykooz-resizer or else pic-scale, or without it by Pillow.

All take L, RGB, CMYK and premultiplied RGBa, and treat every channel alike.
"""

from contextlib import suppress
from functools import cache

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
        library, (left, top, right, bottom) = self._library, area
        options = library.ResizeOptions(
            library.ResizeAlg.convolution(library.FilterType.lanczos3),
            crop_box=library.CropBox(left, top, right - left, bottom - top),
        )
        result = Image.new(image.mode, size, None)
        # A resizer keeps its largest scratch buffer for life, so none is kept.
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
