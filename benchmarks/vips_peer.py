"""The default renditions by tuned libvips: python vips_peer.py DROP OUT threads|processes

Each photo gets one shrink-on-load decode, and each size is made from the one before. Two photos
run at a time with one libvips thread each, as that beats spreading one photo over both cores.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

os.environ["VIPS_CONCURRENCY"] = "1"

import pyvips

SIZES = {"high": 2048, "low": 960, "thumb": 320}


def render(file):
    image = None
    for name, size in SIZES.items():
        if image is None:
            image = pyvips.Image.thumbnail(str(file), size, height=size, size="down")
        else:
            image = image.thumbnail_image(size, height=size, size="down")
        image = image.copy_memory()
        image.jpegsave(str(Path(sys.argv[2], name, file.name)), Q=85, keep="icc")


if __name__ == "__main__":
    pyvips.cache_set_max(0)
    for name in SIZES:
        Path(sys.argv[2], name).mkdir(parents=True)
    executor = ThreadPoolExecutor if sys.argv[3] == "threads" else ProcessPoolExecutor
    with executor(2) as pool:
        list(pool.map(render, Path(sys.argv[1]).iterdir()))
