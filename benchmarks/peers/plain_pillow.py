"""The default renditions as a first Pillow script makes them: python plain_pillow.py DROP OUT"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

SIZES = {"high": 2048, "low": 960, "thumb": 320}

register_heif_opener()


def render(file):
    upright = ImageOps.exif_transpose(Image.open(file))
    for name, size in SIZES.items():
        image = upright.copy()
        image.thumbnail((size, size), Image.Resampling.LANCZOS)
        profile = upright.info.get("icc_profile")
        image.save(Path(sys.argv[2], name, f"{file.name}.jpg"), quality=85, icc_profile=profile)


if __name__ == "__main__":
    for name in SIZES:
        Path(sys.argv[2], name).mkdir(parents=True)
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(render, Path(sys.argv[1]).iterdir()))
