"""The quicker ways to a picture, each of which can be done without. Standard library only."""

import sys
from enum import StrEnum
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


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
def pillows_libjpeg() -> str | None:
    """The library's file. A Pillow that is not from its wheel may have another interface."""
    pillow = find_spec("PIL")
    if not (pillow and pillow.origin and sys.maxsize > 2**32):
        return None
    bundled = Path(pillow.origin).parents[1].glob("pillow.libs/libjpeg-*.so.62.*")
    return next(map(str, bundled), None)


@cache
def not_installed() -> frozenset[FastPath]:
    found = {path: module_of(path) for path in LOADED} | {FastPath.TURBOJPEG: pillows_libjpeg()}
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
