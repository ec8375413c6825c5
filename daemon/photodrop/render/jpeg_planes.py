"""Takes a JPEG to its planes and back, which saves converting it to Pillow's RGB and from it."""

import ctypes
from array import array
from collections.abc import Callable, Sequence
from ctypes import byref, c_char, c_char_p, c_ulong, c_void_p
from math import ceil, prod
from typing import Any, NamedTuple

from PIL import Image

from photodrop.formats.jpeg import END_MARKER, Frame, Header
from photodrop.render import libjpeg
from photodrop.render.errors import Declined
from photodrop.render.fast_paths import FastPath
from photodrop.render.plan import Size
from photodrop.render.planar import Coding, Planar

_SAMPLINGS = (1, 1), (2, 1), (2, 2), (1, 2)  # of brightness, with colour at (1, 1)
_BLOCK = 8
_LONGEST_EDGE = 65500
# For the encoded picture, in a buffer that doubles, and a progressive one's coefficients.
_ENCODER_BYTES_A_PIXEL = 8


class _Rows(NamedTuple):
    """A plane as libjpeg takes it: the address of each row, a band of rows at a time."""

    addresses: "array[int]"
    in_band: int


def can_decode(frame: Frame, *, has_many_scans: bool) -> bool:
    """libjpeg meets no error inside a single Huffman scan, whatever the damage. It only warns."""
    brightness, *colour = frame.sampling.values()
    is_usual = brightness in _SAMPLINGS and colour == [(1, 1)] * 2
    is_one_plain_scan = not (has_many_scans or frame.arithmetic or frame.lossless)
    return is_usual and is_one_plain_scan and max(frame.size) <= _LONGEST_EDGE


def decode(picture: bytes, header: Header, frame: Frame, reduction: int) -> Planar:
    """`picture` starts with the bare `header`. Raises `Declined` if Pillow has to do it."""
    if not _is_sound(header):
        raise Declined(FastPath.TURBOJPEG)
    library, state, block = libjpeg.library(), libjpeg.Decompressor(), _BLOCK // reduction
    across, down = sampling = next(iter(frame.sampling.values()))
    with libjpeg.opened(state) as handle:
        library.jpeg_mem_src(handle, picture, c_ulong(len(picture)))
        library.jpeg_read_header(handle, True)
        if state.jpeg_color_space != libjpeg.YCBCR:
            raise Declined(FastPath.TURBOJPEG)
        state.scale_denom, state.raw_data_out = reduction, True
        library.jpeg_start_decompress(handle)

        # In a reduced picture, libjpeg would bring colour up to the resolution of brightness.
        components = state.comp_info[:3]
        for each in components:
            each.DCT_scaled_size, each.MCU_sample_width = block, each.MCU_width * block
        state.idct[0](handle)

        bands = ceil(frame.size[1] / (_BLOCK * down))
        strides = [each.width_in_blocks * block for each in components]
        heights = [bands * each.v_samp_factor * block for each in components]
        buffers = [(c_char * prod(size))() for size in zip(strides, heights, strict=True)]
        rows = [
            _Rows(_row_addresses(ctypes.addressof(buffer), stride, height), height // bands)
            for buffer, stride, height in zip(buffers, strides, heights, strict=True)
        ]
        errors = state.err.contents
        errors.num_warnings = 0
        _transfer(library.jpeg_read_raw_data, handle, rows, bands)
        if errors.num_warnings:  # the scan is damaged, and Pillow judges whether it can be used
            raise Declined(FastPath.TURBOJPEG)

    width, height = (ceil(edge / reduction) for edge in frame.size)
    colour = ceil(width / across), ceil(height / down)
    planes = [
        Image.frombuffer("L", size, buffer, "raw", "L", stride, 1)  # type: ignore[arg-type]
        for size, buffer, stride in zip(
            [(width, height), colour, colour], buffers, strides, strict=True
        )
    ]
    return Planar(planes, Coding(), sampling)


def encode(picture: Planar, quality: int, *, progressive: bool) -> bytes:
    """For planes in JPEG's coding, with colour at half the size each way."""
    assert max(picture.size) <= _LONGEST_EDGE  # which would be an error
    library, state = libjpeg.library(), libjpeg.Compressor()
    bands = ceil(picture.size[1] / (2 * _BLOCK))
    buffers = [_in_whole_blocks(plane).tobytes() for plane in picture.planes]
    rows = [
        _rows_to_encode(buffer, plane.size, bands, in_band)
        for buffer, plane, in_band in zip(
            buffers, picture.planes, (2 * _BLOCK, _BLOCK, _BLOCK), strict=True
        )
    ]
    data, length = c_void_p(), c_ulong()
    with libjpeg.opened(state, _ENCODER_BYTES_A_PIXEL * prod(picture.size)) as handle:
        state.image_width, state.image_height = picture.size
        state.input_components, state.in_color_space = 3, libjpeg.YCBCR
        library.jpeg_set_defaults(handle)
        library.jpeg_set_quality(handle, quality, True)
        if progressive:
            library.jpeg_simple_progression(handle)
        state.raw_data_in = True
        library.jpeg_mem_dest(handle, byref(data), byref(length))
        library.jpeg_start_compress(handle, True)
        _transfer(library.jpeg_write_raw_data, handle, rows, bands)
        library.jpeg_finish_compress(handle)
    try:
        return ctypes.string_at(data, length.value)
    finally:
        libjpeg.free(data)


def _is_sound(header: Header) -> bool:
    """Whether libjpeg takes this header with no error. Pillow, which survives one, finds out."""
    try:
        Image.frombytes("RGB", (1, 1), header.bare(size=(1, 1)) + END_MARKER, "jpeg", "RGB", "")
    except (OSError, ValueError):
        return False
    return True


def _transfer(function: Callable[..., int], handle: Any, rows: Sequence[_Rows], bands: int) -> None:
    """Read or write the planes, in the bands that libjpeg works in."""
    starts = [each.addresses.buffer_info()[0] for each in rows]
    steps = [each.in_band * each.addresses.itemsize for each in rows]
    planes = (c_void_p * 3)()
    for band in range(bands):
        planes[:] = [start + band * step for start, step in zip(starts, steps, strict=True)]
        function(handle, planes, rows[0].in_band)


def _row_addresses(start: int, stride: int, count: int) -> "array[int]":
    return array("Q", range(start, start + count * stride, stride))


def _rows_to_encode(buffer: bytes, size: Size, bands: int, in_band: int) -> _Rows:
    """The last row is repeated to fill the last band."""
    start, height = ctypes.cast(c_char_p(buffer), c_void_p).value, size[1]
    assert start
    addresses = _row_addresses(start, len(buffer) // height, height)
    addresses.extend([addresses[-1]] * (bands * in_band - height))
    return _Rows(addresses, in_band)


def _in_whole_blocks(plane: Image.Image) -> Image.Image:
    """The last column is repeated to fill the last block."""
    width, height = plane.size
    if not (lacking := -width % _BLOCK):
        return plane
    wider = plane.crop((0, 0, width + lacking, height))
    last_column = plane.crop((width - 1, 0, width, height))
    wider.paste(last_column.resize((lacking, height), Image.Resampling.NEAREST), (width, 0))
    return wider
