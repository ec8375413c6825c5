"""How good renditions are, and how little time they could take."""

import io
import math
import statistics
import time

from PIL import Image, ImageChops, ImageOps, ImageStat
from pillow_heif import register_heif_opener

SIZES = {"high": 2048, "low": 960, "thumb": 320}

register_heif_opener()


class Judge:
    """Compares brightness with that of the whole photo, resized by Pillow's Lanczos3."""

    def __init__(self, photos):
        self._originals = {
            p.name: ImageOps.exif_transpose(Image.open(p)).convert("L") for p in photos
        }
        self._references = {}

    def psnr(self, folder):
        """The mean over the photos, in dB."""
        return statistics.mean(self._psnr(folder, name) for name in self._originals)

    def _psnr(self, folder, name):
        made = Image.open(next(f for f in folder.iterdir() if f.name.startswith(name))).convert("L")
        key = name, made.size
        if key not in self._references:
            self._references[key] = self._originals[name].resize(
                made.size, Image.Resampling.LANCZOS
            )
        (error,) = ImageStat.Stat(ImageChops.difference(made, self._references[key])).rms
        return 20 * math.log10(255 / error)


def floor_seconds(jpegs):
    """CPU time a photo to decode its entropy coding, and to encode its renditions."""
    decoding = encoding = 0
    for file in jpegs:
        started = time.process_time()
        image = Image.open(file)
        image.draft("L", (1, 1))  # one pixel a block, of brightness alone: next to no other work
        image.load()
        decoding += time.process_time() - started
        image = Image.open(file)
        for size in SIZES.values():
            image.thumbnail((size, size))
            started = time.process_time()
            image.save(io.BytesIO(), "JPEG", quality=85)
            encoding += time.process_time() - started
    return decoding / len(jpegs), encoding / len(jpegs)
