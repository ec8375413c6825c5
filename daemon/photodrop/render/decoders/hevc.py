"""The tiles of a HEIC through FFmpeg, which decodes them in half of libheif's time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil, prod
from typing import TYPE_CHECKING

from PIL import Image

from photodrop.formats.heif_grid import Grid
from photodrop.render import threads
from photodrop.render.colour import HDR_TRANSFERS
from photodrop.render.errors import Declined
from photodrop.render.fast_paths import FastPath
from photodrop.render.photo import Decoding, Pixels, turned
from photodrop.render.plan import Size
from photodrop.render.planar import Coding, Planar

if TYPE_CHECKING:
    from av import VideoFrame

_LIBRARY_COST = 24 << 20
_BYTES_A_TILE_PIXEL = 16  # for each thread: a frame, the decoder's tables and a converted copy
_LARGEST_TILE = 4_000_000  # pixels; past that, libheif takes less memory
_FORMATS = {
    f"yuv{j}{ratio}p{bits}"
    for j, bits in [("", ""), ("j", ""), ("", "10le")]
    for ratio in (420, 422, 444)
}
# The shares of red and of blue in brightness, by H.273 code. 2 is "unspecified".
_BT601 = Coding().shares
_MATRICES = {1: (0.2126, 0.0722), 2: _BT601, 5: _BT601, 6: _BT601, 9: (0.2627, 0.0593)}
_FULL_RANGE = 2
# Each reduction of the tiles, with the largest share of the picture's edge that it serves.
# Averaging blurs, unless Lanczos has at least another half to take off.
_SHARES = (8, 1 / 16), (4, 1 / 8), (2, 1 / 4), (1, 0.6), (1, 1)
# In a picture with this much data, shrinking hides the blocks' edges as well as HEVC's filters do.
_FINE_BITS_A_PIXEL = 0.4


def decodings(
    data: bytes, grid: Grid, orientation: int, icc: bytes, cicp: tuple[int, int] | None
) -> Iterator[Decoding]:
    """A large picture's tiles are averaged down as they come, so it is never held at full size."""

    def run(reduction: int, deblocks: bool) -> Pixels:
        try:
            pixels = _decode(data, grid, reduction, deblocks)
        except ImportError as error:
            raise Declined(FastPath.FFMPEG) from error
        return replace(pixels, orientation=orientation, icc=icc, cicp=cicp)

    if cicp and cicp[1] in HDR_TRANSFERS:
        return  # so steep a curve would show the rounding of 8-bit planes
    if prod(grid.tile_size) > _LARGEST_TILE:
        return
    width, height = grid.size
    decoder = _BYTES_A_TILE_PIXEL * prod(grid.tile_size) * min(threads.allowed(), len(grid.tiles))
    is_fine = 8 * sum(map(len, grid.tiles)) >= _FINE_BITS_A_PIXEL * width * height
    for reduction, share in _SHARES:
        if reduction == 1 or not any(edge % (2 * reduction) for edge in grid.tile_size):
            serves = turned((ceil(width * share), ceil(height * share)), orientation)
            cost = _LIBRARY_COST + 2 * len(data) + decoder + 2 * width * height // reduction**2
            deblocks = share == 1 or not is_fine
            yield Decoding(serves, cost, partial(run, reduction, deblocks), (FastPath.FFMPEG,))


def _decode(data: bytes, grid: Grid, reduction: int, deblocks: bool) -> Pixels:
    from av.video.reformatter import Interpolation, VideoReformatter

    width, height = grid.size[0] / reduction, grid.size[1] / reduction
    planes = [Image.new("L", (ceil(width / n), ceil(height / n)), None) for n in (1, 2, 2)]
    tile_size = grid.tile_size[0] // reduction, grid.tile_size[1] // reduction
    reformatter, codings = VideoReformatter(), []
    for number, frame in _frames(data, grid, deblocks):
        codings.append(_coding_of(frame, grid))
        # FFmpeg would squeeze the levels if the two formats' names differed over their range.
        wanted = "yuvj420p" if frame.color_range == _FULL_RANGE else "yuv420p"
        averaged = Interpolation.AREA | Interpolation.ACCURATE_RND
        tile = reformatter.reformat(frame, *tile_size, wanted, interpolation=averaged, threads=1)
        row, column = divmod(number, grid.columns)
        for whole, plane in zip(planes, tile.planes, strict=True):
            size: Size = plane.width, plane.height
            part = Image.frombuffer("L", size, plane, "raw", "L", plane.line_size, 1)  # type: ignore[arg-type]
            whole.paste(part, (column * size[0], row * size[1]))
    if len(codings) != len(grid.tiles) or len(set(codings)) != 1:
        raise Declined(FastPath.FFMPEG)
    return Pixels(Planar(planes, codings[0]), area=(0, 0, width, height))


def _frames(data: bytes, grid: Grid, deblocks: bool) -> Iterator[tuple[int, "VideoFrame"]]:
    """Each tile's number and picture. Anything unexpected is left to libheif to judge."""
    import av

    width, height = grid.tile_size
    decoder = av.CodecContext.create("hevc", "r")
    decoder.extradata = grid.configuration
    decoder.thread_count = min(threads.allowed(), len(grid.tiles))
    decoder.thread_type = "FRAME"
    # Coded pictures are padded to whole blocks.
    decoder.options = {
        "err_detect": "explode",
        "max_pixels": str((width + 128) * (height + 64)),
        "skip_loop_filter": "default" if deblocks else "all",
    }
    awaited = set(range(len(grid.tiles)))
    try:
        for number, extent in [*enumerate(grid.tiles), (0, None)]:
            packet = None  # which asks for the frames that are still held
            if extent is not None:
                # FFmpeg reads a little past a packet's end, and pads only those that it allocates.
                packet = av.Packet(len(extent))
                packet.update(data[extent.start : extent.stop])
                packet.pts = number
            for frame in decoder.decode(packet):
                if frame.pts not in awaited or not _is_plain_tile(frame, grid):
                    raise Declined(FastPath.FFMPEG)
                # Damage can end a tile early with no complaint. Frames start as zeros, which are
                # no colour, and come round again: so the last pixel is put back to that.
                corner = _last_pixel(frame, grid, frame.pts)
                if not any(map(any, corner)):
                    raise Declined(FastPath.FFMPEG)
                awaited.remove(frame.pts)
                yield frame.pts, frame
                for sample in corner:
                    sample[:] = bytes(len(sample))
    except av.FFmpegError as error:
        raise Declined(FastPath.FFMPEG) from error


def _is_plain_tile(frame: "VideoFrame", grid: Grid) -> bool:
    is_plain = frame.key_frame and not frame.is_corrupt and frame.format.name in _FORMATS
    return is_plain and (frame.width, frame.height) == grid.tile_size


def _last_pixel(frame: "VideoFrame", grid: Grid, number: int) -> list[memoryview]:
    """Of those that are shown, as some phones fill the rest of a tile with zeros."""
    place, depth = divmod(number, grid.columns)[::-1], ceil(frame.format.components[0].bits / 8)
    x, y = (min(edge, grid.size[n] - place[n] * edge) - 1 for n, edge in enumerate(grid.tile_size))
    samples = []
    for plane in frame.planes:
        row, column = y * plane.height // frame.height, x * plane.width // frame.width
        samples.append(memoryview(plane)[row * plane.line_size + column * depth :][:depth])
    return samples


def _coding_of(frame: "VideoFrame", grid: Grid) -> Coding:
    """The container and the stream both describe the colours, and have to agree."""
    shares, is_full = _MATRICES.get(frame.colorspace), frame.color_range == _FULL_RANGE
    # A stream that says nothing reads as limited, which decoders disagree about.
    code, says_full = grid.nclx or (frame.colorspace, True)
    if shares is None or (shares, is_full) != (_MATRICES.get(code), says_full):
        raise Declined(FastPath.FFMPEG)
    return Coding(shares, is_full)
