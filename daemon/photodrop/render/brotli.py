"""Inflates Brotli, in which JPEG XL files usually keep their metadata.

libjxl's binding hands such boxes over only with the decoded picture, and with no limit on their
size. Pillow's wheels hold Brotli's decoder for the sake of web fonts, so that one is called.
"""

import ctypes
from contextlib import suppress
from functools import cache
from importlib.util import find_spec

_MOST_INFLATED = 4 << 20
_SUCCESS = 1


def inflate(compressed: bytes) -> bytes:
    """Empty if it is damaged or too long, or if this machine has no decoder."""
    if (library := _library()) is None:
        return b""
    inflated, length = ctypes.create_string_buffer(_MOST_INFLATED), ctypes.c_size_t(_MOST_INFLATED)
    outcome = library.BrotliDecoderDecompress(
        ctypes.c_size_t(len(compressed)), compressed, ctypes.byref(length), inflated
    )
    return ctypes.string_at(inflated, length.value) if outcome == _SUCCESS else b""


@cache
def _library() -> ctypes.CDLL | None:
    fonts = find_spec("PIL._imagingft")
    for name in filter(None, [fonts.origin if fonts else None, "libbrotlidec.so.1"]):
        with suppress(OSError):
            if hasattr(library := ctypes.CDLL(name), "BrotliDecoderDecompress"):
                return library
    return None
