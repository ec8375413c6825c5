"""The default renditions by tuned libvips: python vips.py DROP OUT thumbnail|least

Each photo gets one shrink-on-load decode, and each size is made from the one before. `thumbnail`
leaves the scale of that decode to libvips, which keeps twice the size in hand. `least` decodes at
the smallest scale that covers the size, as photodrop does. Two processes run with one libvips
thread each, as that beats both two threads and spreading one photo over both cores.
pyvips's wheel cannot decode HEVC, so a HEIC comes from the very libheif that photodrop uses.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["VIPS_CONCURRENCY"] = "1"

import pyvips

SIZES = {"high": 2048, "low": 960, "thumb": 320}


def load(file, size):
    if file.suffix.lower() in (".jpg", ".jpeg"):
        if sys.argv[3] == "least":
            header = pyvips.Image.jpegload(str(file))
            if scales := [n for n in (8, 4, 2) if max(header.width, header.height) >= n * size]:
                image = pyvips.Image.jpegload(str(file), shrink=scales[0], access="sequential")
                return image.thumbnail_image(size, height=size, size="down")
        return pyvips.Image.thumbnail(str(file), size, height=size, size="down")
    import pillow_heif

    pillow_heif.options.DECODE_THREADS = 1
    heif = pillow_heif.open_heif(file)
    image = pyvips.Image.new_from_memory(heif.data, *heif.size, len(heif.mode), "uchar")
    image = image.copy(interpretation="srgb").thumbnail_image(size, height=size, size="down").copy()
    if profile := heif.info.get("icc_profile"):
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image.copy_memory()  # while `heif` still holds the pixels


def render(file):
    image = None
    for name, size in SIZES.items():
        if image is None:
            image = load(file, size).copy_memory()
        else:
            image = image.thumbnail_image(size, height=size, size="down").copy_memory()
        image.jpegsave(str(Path(sys.argv[2], name, f"{file.name}.jpg")), Q=85, keep="icc")


if __name__ == "__main__":
    pyvips.cache_set_max(0)
    for name in SIZES:
        Path(sys.argv[2], name).mkdir(parents=True)
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(render, Path(sys.argv[1]).iterdir()))
