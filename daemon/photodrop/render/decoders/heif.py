"""HEIC and HEIF, through libheif, unless FFmpeg can be given its tiles."""

from dataclasses import replace
from functools import partial
from math import ceil

from pillow_heif import HeifFile, open_heif, options

from photodrop.formats import heif
from photodrop.formats.heif_grid import grid_of
from photodrop.formats.hevc import is_grey, stream_of
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.orientation import REVERSING
from photodrop.formats.sniff import Format
from photodrop.render import threads
from photodrop.render.decoders import hevc
from photodrop.render.photo import Decoding, Packed, PhotoHeader, Pixels, decoder_errors, turned
from photodrop.render.plan import Size

# An encoder pads a picture to whole blocks, and HEVC's largest has this edge.
_MOST_PADDING = 64


def read(data: bytes) -> PhotoHeader:
    errors = partial(decoder_errors, Format.HEIF, partial(heif.is_cut, data))
    primary = heif.primary(data)
    coded = (primary.tiles or [primary.picture])[0]
    stream = stream_of(coded.configuration)
    stated, copied = primary.picture.size, 0
    if stream and _is_nearly(coded.size, stream.size):
        # HEVC cannot give most pictures an odd size, so some writers state one in the container
        # alone. libheif refuses that: it is told the stream's size, and we leave out the padding.
        data, copied = heif.restated(data, coded.size, stream.size), len(data)
        primary = heif.primary(data)
    with errors():
        header = open_heif(data)
        if not len(header):
            raise ValueError("it holds no picture")
    metadata = Metadata(Exif.in_block(primary.exif), header.info.get("xmp", b""))
    # Phones record the same turn in both places, and libheif makes the container's itself.
    orientation = 1 if primary.orientation else metadata.exif.orientation
    area = left, top, right, bottom = _without_padding(header.size, primary, stated)
    icc = header.info.get("icc_profile", b"")
    cicp = stream.cicp if stream and not primary.has_colours else primary.cicp

    def run() -> Pixels:
        options.DECODE_THREADS = threads.limit or options.DECODE_THREADS
        with errors():
            file = open_heif(data, remove_stride=False)  # anew, so that only the result holds it
            picture = file[file.primary_index]
            packed = Packed(picture.mode, picture.size, memoryview(picture.data), picture.stride)
        return Pixels(packed, orientation, icc, cicp, area if copied else None)

    shown = right - left, bottom - top
    size = turned(shown, orientation)
    decodings = [Decoding(size, 2 * len(data) + ceil(_decoding_bytes(header, primary)), run)]
    # FFmpeg's path takes only three planes, and would find a grey picture out by decoding it.
    grid = None if header.has_alpha or is_grey(coded.configuration) else grid_of(data, primary)
    if grid and turned(grid.size, primary.orientation or 1) == header.size:
        grid = grid._replace(size=turned(shown, primary.orientation or 1))
        decodings[:0] = hevc.decodings(data, grid, primary.orientation or orientation, icc, cicp)
    costed = tuple(replace(each, cost=each.cost + copied) for each in decodings)
    gain_map = None
    if primary.announces_gain_map:
        from photodrop.formats.gain_maps import in_heif

        gain_map = in_heif.find(data, primary, metadata.exif)
    return PhotoHeader(
        Format.HEIF, size, metadata, costed, orientation=primary.orientation, gain_map=gain_map
    )


def _is_nearly(stated: Size, coded: Size) -> bool:
    apart = max(abs(a - b) for a, b in zip(stated, coded, strict=True))
    return 0 < apart < _MOST_PADDING and min(*stated, *coded) > 0


def _without_padding(size: Size, primary: heif.Primary, stated: Size) -> tuple[int, int, int, int]:
    """The part of libheif's picture that is the photo. It has turned the padding with the rest."""
    if primary.aperture:
        return 0, 0, *size  # the container's own crop has been made
    turn = primary.orientation or 1
    across, down = (max(0, primary.picture.size[n] - stated[n]) for n in (0, 1))
    leading = across * (turn in REVERSING[0]), down * (turn in REVERSING[1])
    (left, top), (across, down) = turned(leading, turn), turned((across, down), turn)
    return left, top, left + size[0] - across, top + size[1] - down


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
