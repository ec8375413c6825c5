"""Calls the libjpeg-turbo that comes in Pillow's wheel, for what Pillow does not offer.

libjpeg reports an error by a jump that Python cannot make, so here an error ends the process.
A caller has to rule every error out beforehand; `jpeg_planes` says how it does.

The offsets are those of jpeglib.h for version 6.2 of the interface, on a 64-bit processor.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_char,
    c_int,
    c_long,
    c_size_t,
    c_void_p,
    sizeof,
)
from functools import cache
from typing import Any

from photodrop.render.exhaustion import require_address_space
from photodrop.render.fast_paths import pillows_libjpeg

YCBCR = 3  # the code of that colour space
_VERSION = 62
_WORKING_BYTES = 8 << 20  # ample for its tables and its row buffers

_PROCESS = ctypes.CDLL(None)

Method = CFUNCTYPE(None, c_void_p)


def _fields(size: int, **wanted: tuple[int, Any]) -> list[tuple[str, Any]]:
    """Names the wanted fields of a C structure, each by its offset and type, and pads the rest."""
    fields, end = [], 0
    for name, (offset, kind) in wanted.items():
        fields += [(f"_before_{name}", c_char * (offset - end)), (name, kind)]
        end = offset + sizeof(kind)
    return [*fields, ("_rest", c_char * (size - end))]


class ErrorManager(Structure):
    _fields_ = _fields(168, output_message=(16, Method), num_warnings=(128, c_long))


class Component(Structure):
    _fields_ = _fields(
        96,
        h_samp_factor=(8, c_int),
        v_samp_factor=(12, c_int),
        width_in_blocks=(28, c_int),
        height_in_blocks=(32, c_int),
        DCT_scaled_size=(36, c_int),
        MCU_width=(52, c_int),
        MCU_sample_width=(64, c_int),
    )


class Decompressor(Structure):
    _fields_ = _fields(
        632,
        err=(0, POINTER(ErrorManager)),
        jpeg_color_space=(60, c_int),
        scale_denom=(72, c_int),
        raw_data_out=(92, c_int),
        comp_info=(304, POINTER(Component)),
        idct=(600, POINTER(Method)),  # its first method chooses each component's transform
    )


class Compressor(Structure):
    _fields_ = _fields(
        520,
        err=(0, POINTER(ErrorManager)),
        image_width=(48, c_int),
        image_height=(52, c_int),
        input_components=(56, c_int),
        in_color_space=(60, c_int),
        raw_data_in=(256, c_int),
    )


# It would print its warnings. They are still counted.
_SAY_NOTHING = Method(lambda _: None)


@cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(pillows_libjpeg())


def free(buffer: c_void_p) -> None:
    """With the process's own `free`, which is not glibc's if another allocator is preloaded."""
    _PROCESS.free(buffer)


@contextmanager
def opened(state: Decompressor | Compressor, extra_bytes: int = 0) -> Iterator[Any]:
    """Gives the first argument of the library's functions.

    Raises `OutOfMemory` unless the library could have its usual memory, and `extra_bytes`.
    """
    require_address_space(_WORKING_BYTES + extra_bytes)
    errors = ErrorManager()
    library().jpeg_std_error(byref(errors))
    errors.output_message = _SAY_NOTHING
    state.err = ctypes.pointer(errors)
    is_reading = isinstance(state, Decompressor)
    create = library().jpeg_CreateDecompress if is_reading else library().jpeg_CreateCompress
    create(byref(state), _VERSION, c_size_t(sizeof(state)))
    try:
        yield byref(state)
    finally:
        library().jpeg_destroy(byref(state))
