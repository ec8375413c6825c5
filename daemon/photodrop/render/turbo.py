"""Takes a JPEG to its planes and back with the system's TurboJPEG, as Pillow only does RGB.

These calls are in every version from 2.0 on.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_char, c_char_p, c_int, c_ulong, c_void_p
from math import ceil, prod
from typing import Any

from PIL import Image

from photodrop.render.errors import Declined
from photodrop.render.fast_paths import FastPath, turbojpeg
from photodrop.render.plan import Size
from photodrop.render.planar import Coding, Planar, extended

# The library's code for each sampling of brightness, with colour at (1, 1). Version 2.0 gives the
# same codes for some other samplings, and then writes past the planes.
SAMPLINGS = {(1, 1): 0, (2, 1): 1, (2, 2): 2, (1, 2): 4}
_YCBCR = 1
_ACCURATE_DCT, _PROGRESSIVE = 4096, 16384
_TOLERATED = b"Corrupt JPEG data", b"Invalid SOS"  # warnings, which Pillow passes over too


def decode(picture: bytes, size: Size, sampling: tuple[int, int]) -> Planar:
    """`size` is the picture's at the wanted scale. Raises `Declined` if it cannot be done."""
    with _session("tjInitDecompress") as call:
        source, (width, height) = (picture, c_ulong(len(picture))), size
        _, _, code, space = facts = [c_int() for _ in range(4)]
        call("tjDecompressHeader3", *source, *map(byref, facts))
        if (code.value, space.value) != (SAMPLINGS[sampling], _YCBCR):
            raise Declined(FastPath.TURBOJPEG)
        across, down = sampling
        colour = ceil(width / across), ceil(height / down)
        written = [(colour[0] * across, colour[1] * down), colour, colour]
        buffers = [(c_char * prod(each))() for each in written]
        pointers = (c_void_p * 3)(*map(ctypes.addressof, buffers))
        call("tjDecompressToYUVPlanes", *source, pointers, width, None, height, _ACCURATE_DCT)
    planes = [
        Image.frombuffer("L", shown, buffer, "raw", "L", stride, 1)  # type: ignore[arg-type]
        for shown, buffer, (stride, _) in zip([size, colour, colour], buffers, written, strict=True)
    ]
    return Planar(planes, Coding(), sampling)


def encode(picture: Planar, quality: int, *, progressive: bool) -> bytes:
    """For planes in JPEG's coding, with colour at half the size each way."""
    brightness, *colour = picture.planes
    # The library reads two pixels each way for each sample of colour.
    brightness = extended(brightness, (2 * colour[0].width, 2 * colour[0].height))
    planes = (c_char_p * 3)(*(plane.tobytes() for plane in (brightness, *colour)))
    (width, height), flags = picture.size, _ACCURATE_DCT | (_PROGRESSIVE if progressive else 0)
    source, data, length = (planes, width, None, height, SAMPLINGS[2, 2]), c_void_p(), c_ulong()
    with _session("tjInitCompress") as call:
        try:
            call("tjCompressFromYUVPlanes", *source, byref(data), byref(length), quality, flags)
            return ctypes.string_at(data, length.value)
        finally:
            _function("tjFree", None)(data)


@contextmanager
def _session(opener: str) -> Iterator[Callable[..., None]]:
    """Gives a way to call a function by name, with the session's handle as its first argument."""

    def call(name: str, *arguments: object) -> None:
        status = _function(name, c_int)(handle, *arguments)
        # By its words, as the code calls an error a warning if one came before it.
        if status and not _function("tjGetErrorStr2", c_char_p)(handle).startswith(_TOLERATED):
            raise Declined(FastPath.TURBOJPEG)

    if not (handle := c_void_p(_function(opener, c_void_p)())):
        raise MemoryError
    try:
        yield call
    finally:
        _function("tjDestroy", c_int)(handle)


def _function(name: str, result: Any) -> Any:
    library = turbojpeg()
    assert library is not None
    function = library[name]
    function.restype = result
    return function
