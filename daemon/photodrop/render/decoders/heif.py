"""HEIC and HEIF, through libheif, unless FFmpeg can be given its tiles."""

from functools import partial
from math import ceil

from pillow_heif import HeifFile, open_heif, options

from photodrop.formats import heif
from photodrop.formats.heif_grid import grid_of
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.render import threads
from photodrop.render.decoders import hevc
from photodrop.render.photo import Decoding, Packed, PhotoHeader, Pixels, decoder_errors, turned


def read(data: bytes) -> PhotoHeader:
    errors = partial(decoder_errors, Format.HEIF, partial(heif.is_cut, data))
    with errors():
        header = open_heif(data)
        if not len(header):
            raise ValueError("it holds no picture")
    primary = heif.primary(data)
    metadata = Metadata(Exif.in_block(primary.exif), header.info.get("xmp", b""))
    # Phones record the same turn in both places, and libheif makes the container's itself.
    orientation = 1 if primary.orientation else metadata.exif.orientation

    def run() -> Pixels:
        options.DECODE_THREADS = threads.limit or options.DECODE_THREADS
        with errors():
            file = open_heif(data, remove_stride=False)  # anew, so that only the result holds it
            picture = file[file.primary_index]
            packed = Packed(picture.mode, picture.size, memoryview(picture.data), picture.stride)
        return Pixels(packed, orientation, icc, primary.cicp)

    icc = header.info.get("icc_profile", b"")
    size = turned(header.size, orientation)
    cost = 2 * len(data) + ceil(_decoding_bytes(header, primary))
    decodings = [Decoding(size, cost, run)]
    grid = None if header.has_alpha else grid_of(data, primary)
    if grid and turned(grid.size, primary.orientation or 1) == header.size:
        turn = primary.orientation or orientation
        decodings[:0] = hevc.decodings(data, grid, turn, icc, primary.cicp)
    return PhotoHeader(
        Format.HEIF, size, metadata, tuple(decodings), orientation=primary.orientation
    )


def _decoding_bytes(header: HeifFile, primary: heif.Primary) -> float:
    """libheif holds each stage of its conversion: the decoded planes, RGB planes, and then RGB."""
    width, height = header.size
    area: int = width * height
    channels = 4 if header.has_alpha else 3
    if header.info["bit_depth"] > 8:
        return 6.5 * channels * area
    if header.info.get("chroma") != 420 or header.has_alpha or width % 2 or height % 2:
        return 4 * channels * area
    # It frees a second set of planes first, but malloc may keep them unless they are huge.
    spare = min(1.5 * area, 48 << 20) if primary.moved or len(primary.tiles) < 2 else 0
    return 7.75 * area + spare
