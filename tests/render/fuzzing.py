"""Damages small pictures at random, and hands them to everything that parses a photo."""

import random
import struct
from contextlib import suppress
from functools import partial

from PIL import Image

from photodrop.formats import gif, heif, icc, jpeg, jxl, png, raw_metadata, tiff, webp
from photodrop.formats.boxes import boxes
from photodrop.formats.endings import check_ending
from photodrop.formats.metadata import Metadata
from photodrop.formats.recorded import in_sidecar
from photodrop.render.errors import BadPicture, NeedsMemory
from photodrop.render.pipeline import render
from photodrop.render.plan import Plan, RenditionSpec
from tests import hdr_photos
from tests.pictures import (
    card,
    chunk,
    dng,
    exif_of,
    iptc_segment,
    lossless_jpeg,
    mp4_like,
    noise,
    samsung_trailer,
    saved,
    shorts,
    with_chunks,
    with_gif_xmp,
    with_segments,
    xmp_of,
)
from tests.raw_files import crw, jpeg_xl_dng, mrw, x3f
from tests.render.test_colour import ADOBE
from tests.render.test_credits import XMP as CREDITS
from tests.render.test_dng import THUMBNAIL, fractions, in_tiles
from tests.render.test_formats import ARITHMETIC, CROPPED_AVIF
from tests.render.test_hevc import stating, without_colr
from tests.render.test_metadata import EXIF, PANORAMA, private_photo

PLAN = Plan(
    (
        RenditionSpec("whole", (200, 200), metadata="location", panorama_scale=3, hdr=True),
        RenditionSpec("small", (20, 20), "webp", srgb=True, square=True, metadata="credits"),
    ),
    max_megapixels=2,
)
# Values on which lengths, counts and markers tend to go wrong.
_EDGES = [b"\0", b"\0\0\0\0", b"\0\0\0\1", b"\xff\xff", b"\xff" * 8, b"\x7f\xff\xff\xff", b"\x80"]
_EDGES += [b"\xff\xd8\xff", b"\xff\xd9", b"\xff\xda", b"\xff\xc2", b"\0\x08", b"\0\x02", b"\x0b"]


def originals():
    picture = Image.blend(card((48, 32)), noise((48, 32)), 0.1)
    tagged = {"exif": EXIF, "xmp": PANORAMA, "icc_profile": ADOBE}
    gamma = chunk(b"gAMA", (50_000).to_bytes(4)), chunk(b"cHRM", bytes(range(32)))
    crops = {50718: fractions((1, 1), (1, 1)), 50719: shorts(2, 2), 50720: shorts(42, 28)}
    crops[51125] = fractions((1, 9), (1, 9), (1, 1), (1, 1))
    return [
        *(
            saved(picture, kind, **tagged)
            for kind in ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF")
        ),
        *(saved(picture, kind) for kind in ("GIF", "BMP", "JXL")),
        *(saved(picture.convert(mode), "TIFF") for mode in ("F", "I", "P", "LAB", "CMYK", "1")),
        saved(picture, "JXL", use_container=True, exif=EXIF),
        saved(picture.convert("LA"), "TIFF", big_tiff=True),
        saved(picture.convert("L").convert("I;16"), "PNG", transparency=3),
        saved(picture.convert("P"), "PNG", transparency=bytes(range(99))),
        saved(card((128, 64)), "HEIF", tile_size=64),
        saved(picture, progressive=True, restart_marker_blocks=2)[:-2],
        with_chunks(saved(picture, "PNG"), *gamma),
        private_photo(),
        lossless_jpeg(picture.convert("L")),
        ARITHMETIC,
        CROPPED_AVIF,
        dng(picture, saved(picture), 6),
        dng(picture, saved(picture.reduce(2)), on_sensor=crops),
        jpeg_xl_dng((480, 320), in_tiles((130, 40), "JXL"), THUMBNAIL),
        crw(saved(card())),
        mrw(exif_of({271: "Minolta", 272: "DiMAGE 7"})[6:]),
        x3f(saved(card())),
        saved(picture)[:-2] + samsung_trailer(mp4_like(b"\xff\xd9")),
        without_colr(stating((63, 63), saved(card((64, 64)), "HEIF"))),
        saved(picture, "JXL", use_container=True, compress_metadata=True, exif=EXIF),
        with_gif_xmp(saved(picture, "GIF"), xmp_of('tiff:Orientation="6"')),
        with_chunks(
            saved(picture, "PNG"), chunk(b"tEXt", b"Creation Time\0Sun, 14 Sep 2003 12:34")
        ),
        with_segments(saved(picture, xmp=CREDITS), iptc_segment({80: b"Jos\xe9", 120: b"a"})),
        *_with_gain_maps(picture),
    ]


def _with_gain_maps(picture):
    small, iso = hdr_photos.cells((24, 16)), hdr_photos.iso(*[(0, n, 1, 0, 0) for n in (1, 2, 3)])
    exif, xmp = hdr_photos.apple_exif({33: 1.5, 48: 0.1}), hdr_photos.apple_xmp()
    crop = b"clap", struct.pack(">8i", 32, 1, 32, 1, 0, 1, 0, 1)
    in_heif = partial(hdr_photos.heif_with_map, size=(96, 64), gain_map=small)
    return [
        hdr_photos.ultra_hdr(picture, small, orientation=6),
        hdr_photos.with_pictures(saved(picture), hdr_photos.map_jpeg(small, in_iso=iso)),
        hdr_photos.with_pictures(saved(picture, exif=exif), hdr_photos.map_jpeg(small, xmp=xmp)),
        in_heif(name=hdr_photos.APPLE, xmp=xmp, exif=exif),
        in_heif(gain_map=card((96, 64)), tmap=iso, tile_size=64),
        in_heif("AVIF", tmap=iso, on_photo=[crop]),
    ]


def damaged(pictures, seed):
    chance = random.Random(seed)
    data = bytearray(chance.choice(pictures))
    for _ in range(chance.choice([1, 1, 2, 4, 16])):
        at = int(len(data) * chance.random() ** 2)  # headers come first
        length = chance.randint(1, 40)
        match chance.randrange(10):
            case 0:
                data[at:] = chance.choice([b"", bytes(len(data) - at)])
            case 1:
                del data[at : at + length]
            case 2:
                data[at:at] = data[chance.randint(0, at) :][:length]
            case 3 | 4 | 5:
                edge = chance.choice(_EDGES)
                data[at : at + len(edge)] = edge
            case _:
                data[at : at + 1] = chance.randbytes(1)
    if chance.random() < 0.8:  # or a PNG's damage would seldom get past its checksums
        for each in list(png.chunks(bytes(data))):
            if each.end <= len(data):
                data[each.start : each.end] = chunk(each.kind, bytes(each.payload(data)))
    return bytes(data)


def exercise(data):
    """Whether `data` still renders. Anything raised is a fault."""
    check_ending(data)
    for walk in (boxes, jpeg.segments, png.chunks, tiff.directories):
        list(walk(data))
    for parse in (heif.primary, jpeg.header, jxl.header, icc.tags, Metadata.in_tiff, webp.bare):
        parse(data)
    gif.xmp(data)
    in_sidecar(".xmp", data)
    raw_metadata.read(data, Metadata())
    with suppress(BadPicture, NeedsMemory):
        return bool(render(data, PLAN, granted_bytes=300 << 20))
    return False
