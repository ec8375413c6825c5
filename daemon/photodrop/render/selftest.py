"""Shows what a worker on this machine can do."""

import io
from dataclasses import replace
from importlib import import_module

from PIL import Image, ImageStat, features

from photodrop.render.pipeline import render
from photodrop.render.plan import Plan

_PILLOW_FEATURES = {
    "JPEG": "jpg",
    "PNG": "zlib",
    "WebP": "webp",
    "AVIF": "avif",
    "TIFF": "libtiff",
    "colour profiles": "littlecms2",
}
_MODULES = {"HEIC": "pillow_heif", "RAW": "rawpy", "JPEG XL": "pillow_jxl"}
_RED, _BLUE = (200, 30, 30), (30, 30, 200)


def codecs() -> dict[str, bool]:
    found = {name: bool(features.check(feature)) for name, feature in _PILLOW_FEATURES.items()}
    for name, module in _MODULES.items():
        try:
            found[name] = bool(import_module(module))
        except ImportError:
            found[name] = False
    return found


def render_test_picture(plan: Plan) -> str:
    """Render a photo that was taken on its side. Raises `ValueError` for a wrong result."""
    picture = Image.new("RGB", (4000, 3000), _BLUE)
    picture.paste(_RED, (0, 0, 2000, 3000))
    exif = Image.Exif()
    exif[0x0112] = 6  # its left is the top
    picture.save(photo := io.BytesIO(), "JPEG", exif=exif)
    # A watermark may cover what is looked at, and has been tried out with the settings.
    unmarked = tuple(replace(spec, watermark=None) for spec in plan.renditions)
    rendered = render(photo.getvalue(), replace(plan, renditions=unmarked))
    for rendition in rendered.renditions:
        image = Image.open(io.BytesIO(rendition.data)).convert("RGB")
        top = ImageStat.Stat(image.crop((0, 0, image.width, image.height // 4 or 1))).mean
        if any(abs(got - wanted) > 40 for got, wanted in zip(top, _RED, strict=True)):
            raise ValueError(f"{rendition.name} is turned wrongly, or has the wrong colours")
    return (
        f"{len(rendered.renditions)} renditions of 12 MP in {sum(rendered.seconds.values()):.2f} s"
    )


def render_test_video() -> str:
    from photodrop.render.video import selftest

    return selftest.render_test_video()
