"""Small pictures that differ by seed and compress like photos."""

import functools
import io
import random

import pillow_heif
from PIL import Image


def drawing(seed, size):
    noise = random.Random(seed).randbytes(48 * 32 * 3)
    return Image.frombytes("RGB", (48, 32), noise).resize(size, Image.Resampling.BICUBIC)


@functools.lru_cache(maxsize=64)
def photo(seed=0, size=(400, 300), kind="JPEG"):
    encoded = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(drawing(seed, size)).save(encoded)
    else:
        drawing(seed, size).save(encoded, kind)
    return encoded.getvalue()


def shows(file, seed):
    """Whether a rendition is of this seed's drawing, down to its last rows."""
    with Image.open(file) as image:
        got = image.convert("RGB").resize((8, 8), Image.Resampling.BOX)
        wanted = drawing(seed, image.size).resize((8, 8), Image.Resampling.BOX)
    return max(abs(a - b) for a, b in zip(got.tobytes(), wanted.tobytes(), strict=True)) <= 8
