"""The quicker ways to a picture, each of which can be done without. Standard library only."""

import ctypes
from contextlib import suppress
from enum import StrEnum
from functools import cache
from importlib import import_module
from importlib.util import find_spec


class FastPath(StrEnum):
    SIMD = "simd"
    SCALED_DECODE = "scaled_decode"
    TURBOJPEG = "turbojpeg"
    FFMPEG = "ffmpeg"


_MODULES = {FastPath.SIMD: ("cykooz_resizer", "pic_scale"), FastPath.FFMPEG: ("av",)}
LOADED = tuple(_MODULES)  # their wheels may be built for a newer processor


def module_of(path: FastPath) -> str | None:
    return next(filter(find_spec, _MODULES[path]), None)


@cache
def turbojpeg() -> ctypes.CDLL | None:
    with suppress(OSError):
        library = ctypes.CDLL("libturbojpeg.so.0")
        return library if hasattr(library, "tjGetErrorStr2") else None  # which came with 2.0
    return None


@cache
def not_installed() -> frozenset[FastPath]:
    found = {path: module_of(path) for path in LOADED} | {FastPath.TURBOJPEG: turbojpeg()}
    return frozenset(path for path, provider in found.items() if provider is None)


def try_out(module: str) -> None:
    """Run a little of a module's native code. On the wrong processor, that kills the process."""
    library = import_module(module)
    if module == "av":
        library.CodecContext.create("hevc", "r").open()
    elif module == "cykooz_resizer":
        images = [library.ImageData(edge, edge, library.PixelType.U8x4) for edge in (64, 32)]
        library.Resizer().resize(*images)
    else:
        library.resize(import_module("PIL.Image").new("RGB", (64, 64)), (32, 32))
