"""FFmpeg's way through a HEIC has to give libheif's picture, or leave the file to libheif."""

import io
import math
import random
import struct
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pillow_heif
import pytest
from PIL import Image, ImageChops, ImageStat

from photodrop.formats.heif import primary
from photodrop.formats.hevc import HevcStream, stream_of
from photodrop.render import threads
from photodrop.render.decoders import heif, hevc
from photodrop.render.errors import BadPicture, NeedsMemory
from photodrop.render.fast_paths import FastPath
from photodrop.render.pipeline import render
from photodrop.render.plan import Plan, RenditionSpec
from tests.needs import SHARED, need_shared
from tests.pictures import (
    COLOURS,
    assert_shows,
    card,
    exif_of,
    noise,
    opened,
    quarters,
    saved,
    scene,
    stored,
)

SAMPLES = [
    str(file.relative_to(SHARED))
    for folder in ("cases", "photos")
    for file in sorted((SHARED / folder).rglob("*"))
    if file.suffix.lower() in (".heic", ".heif", ".hif")
]
# In the tests' time and memory, libheif cannot decode this many pixels.
MOST_MEGAPIXELS = 50


def plan_of(edge, **options):
    return Plan((RenditionSpec("only", (edge, edge), quality=100, **options),))


@pytest.fixture
def libheif_decodes(monkeypatch):
    decoded = []

    def open_heif(data, **options):
        decoded.extend(options)  # only a decoding has any
        return pillow_heif.open_heif(data, **options)

    monkeypatch.setattr(heif, "open_heif", open_heif)
    return decoded


def both_ways(photo, plan):
    plans = plan, replace(plan, without=frozenset({FastPath.FFMPEG}))
    return [render(photo, each).renditions[0].data for each in plans]


def assert_same_picture(photo, plan):
    fast, ordinary = map(opened, both_ways(photo, plan))
    assert fast.size == ordinary.size
    assert fast.info.get("icc_profile") == ordinary.info.get("icc_profile")
    (brightness,) = ImageStat.Stat(
        ImageChops.difference(fast.convert("L"), ordinary.convert("L"))
    ).rms
    colours = ImageStat.Stat(ImageChops.difference(fast.reduce(8), ordinary.reduce(8))).rms
    assert brightness < 2
    assert max(colours) < 1.6


@pytest.mark.parametrize("path", SAMPLES or ["photos/formats/heic"])
def test_every_sample_comes_out_as_it_does_from_libheif(path, libheif_decodes):
    photo = need_shared(path).read_bytes()
    width, height = pillow_heif.open_heif(photo).size
    if width * height > MOST_MEGAPIXELS * 1e6:
        with pytest.raises(NeedsMemory) as raised:
            render(photo, plan_of(2048), granted_bytes=0)
        assert raised.value.cost < 1.25 * width * height  # less than its planes at full size
        return
    assert_same_picture(photo, plan_of(2048))
    if "/heic/" in path:
        assert len(libheif_decodes) == 1


@pytest.mark.parametrize("tile_size", [0, 64])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_turn_of_the_container_is_made(orientation, tile_size, libheif_decodes):
    exif = exif_of({274: orientation})
    photo = saved(stored(card((200, 136)), orientation), "HEIF", exif=exif, tile_size=tile_size)
    assert_shows(render(photo, plan_of(100)).renditions[0].data)
    assert not libheif_decodes


@pytest.mark.parametrize(
    "options",
    [
        {"matrix_coefficients": 1},
        {"matrix_coefficients": 1, "full_range_flag": 0},
        {"matrix_coefficients": 6, "full_range_flag": 0},
        {"matrix_coefficients": 9},
        {"chroma": 422},
        {"chroma": 444},
        {"chroma": 444, "full_range_flag": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("edge", [600, 250, 70])
def test_every_coding_of_colour_is_read_at_every_reduction(options, edge, libheif_decodes):
    assert_same_picture(saved(scene((600, 400)), "HEIF", tile_size=128, **options), plan_of(edge))
    assert len(libheif_decodes) == 1


@pytest.mark.parametrize("full_range_flag", [0, 1])
def test_ten_bits_are_read(full_range_flag, libheif_decodes):
    deep = bytes(byte for level in scene((256, 128)).tobytes() for byte in (level, level))
    picture, photo = pillow_heif.from_bytes("RGB;16", (256, 128), deep), io.BytesIO()
    picture.save(photo, quality=90, full_range_flag=full_range_flag)
    assert_same_picture(photo.getvalue(), plan_of(200))
    assert len(libheif_decodes) == 1


def test_a_square_is_the_same_square():
    assert_same_picture(saved(scene((600, 400)), "HEIF", tile_size=128), plan_of(199, square=True))


def test_the_limit_on_threads_reaches_libheif_and_changes_no_byte(monkeypatch):
    photo, made = saved(scene((600, 400)), "HEIF", tile_size=64), []
    for limit in (1, 4):
        monkeypatch.setattr(threads, "limit", limit)
        monkeypatch.setattr(pillow_heif.options, "DECODE_THREADS", 9)
        made.append(both_ways(photo, plan_of(300)))
        assert limit == pillow_heif.options.DECODE_THREADS
    assert made[0] == made[1]


def with_another_range(photo):
    at = photo.index(b"nclx") + 10
    return photo[:at] + bytes([photo[at] ^ 0x80]) + photo[at + 1 :]


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(
            lambda: saved(card(mode="RGBA", colours=[(9, 99, 9, 99)] * 4), "HEIF"), id="alpha"
        ),
        pytest.param(lambda: saved(card((191, 127)), "HEIF"), id="cropped"),
        pytest.param(lambda: saved(card().convert("L"), "HEIF"), id="grey"),
        pytest.param(lambda: saved(card(), "HEIF", chroma=444, matrix_coefficients=0), id="RGB"),
        pytest.param(lambda: with_another_range(saved(card(), "HEIF")), id="contradictory"),
    ],
)
def test_what_is_not_fully_understood_goes_to_libheif(make):
    fast, ordinary = both_ways(make(), plan_of(100))
    assert fast == ordinary


def with_damaged_tiles(count):
    photo = saved(scene((1024, 512)), "HEIF", tile_size=512, quality=50)
    start, chance = photo.index(b"mdat") + 4, random.Random(1)
    for _ in range(count):
        at = chance.randrange(start, len(photo) - 40)
        yield photo[:at] + chance.randbytes(40) + photo[at + 40 :]


def test_a_damaged_tile_is_not_decoded_from_the_memory_that_follows_it():
    chance = random.Random(2)
    for damaged in with_damaged_tiles(10):
        made = set()
        for _ in range(4):
            # Once freed, these leave other bytes wherever a tile's data is put next.
            litter = [chance.randbytes(chance.randrange(1000, 60_000)) for _ in range(100)]
            del litter
            with suppress(BadPicture):
                made.add(render(damaged, plan_of(1024)).renditions[0].data)
        assert len(made) <= 1


def test_a_damaged_tile_is_for_libheif_to_judge(libheif_decodes):
    passed_on = 0
    for damaged in with_damaged_tiles(30):
        libheif_decodes.clear()
        with suppress(BadPicture):
            made = opened(render(damaged, plan_of(1024)).renditions[0].data)
            undecoded = (0, 135, 0)  # as zeros look
            assert libheif_decodes or all(
                math.dist(made.getpixel((x, y)), undecoded) > 5 for x in (511, 1023) for y in (511,)
            )
        passed_on += bool(libheif_decodes)
    assert passed_on >= 2


def test_a_file_with_no_picture_in_its_data_is_a_bad_picture():
    photo = saved(card(), "HEIF")
    at = photo.index(b"mdat") + 8
    with pytest.raises(BadPicture):
        render(photo[:at] + b"\x4c" + photo[at + 1 :], plan_of(100))


def test_libheif_is_not_started_on_the_memory_that_ffmpeg_was_granted():
    attempt = partial(
        render, with_another_range(saved(card((4096, 3072)), "HEIF", tile_size=512)), plan_of(500)
    )
    granted = [0]
    for _ in range(2):
        with pytest.raises(NeedsMemory) as raised:
            attempt(granted_bytes=granted[-1])
        granted.append(raised.value.cost)
    assert granted == sorted(granted)
    assert_shows(attempt(granted_bytes=granted[-1]).renditions[0].data, within=25)


def test_an_ffmpeg_that_does_not_import_is_done_without(monkeypatch, libheif_decodes):
    monkeypatch.setitem(sys.modules, "av", None)
    assert_shows(render(saved(card(), "HEIF"), plan_of(100)).renditions[0].data)
    assert libheif_decodes


def stating(size, photo):
    at = photo.index(b"ispe") + 8
    return photo[:at] + struct.pack(">II", *size) + photo[at + 8 :]


@pytest.mark.parametrize("size", [(199, 135), (198, 136), (200, 133)])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_padding_past_the_stated_size_is_left_out(size, orientation, libheif_decodes):
    upright = size[::-1] if orientation >= 5 else size
    padded = Image.new("RGB", (200, 136), "white")
    padded.paste(stored(card(upright), orientation))
    photo = stating(size, saved(padded, "HEIF", exif=exif_of({274: orientation})))
    for made in both_ways(photo, plan_of(500)):
        assert opened(made).size == upright
        assert_shows(made)
        assert opened(made).convert("L").getextrema()[1] < 225
    assert len(libheif_decodes) == 1


def test_a_stated_size_just_past_the_coded_one_gives_way():
    for made in both_ways(stating((193, 129), saved(card(), "HEIF")), plan_of(500)):
        assert opened(made).size == (192, 128)


def test_a_stated_size_far_from_the_coded_one_is_damage():
    with pytest.raises(BadPicture, match="damaged"):
        render(stating((64, 64), saved(card(), "HEIF")), plan_of(500))


def without_colr(photo):
    """Its place is taken by a property that says nothing, and that no reader has to know."""
    return photo.replace(b"colrnclx", b"freenclx")


@pytest.mark.parametrize("tile_size", [0, 64])
@pytest.mark.parametrize(
    "codes",
    [
        {"color_primaries": 12, "transfer_characteristics": 13},
        {"color_primaries": 9, "transfer_characteristics": 16, "matrix_coefficients": 9},
        {"color_primaries": 9, "transfer_characteristics": 18, "matrix_coefficients": 9},
        {"color_primaries": 12, "matrix_coefficients": 1, "full_range_flag": 0},
    ],
    ids=str,
)
def test_colours_that_only_the_stream_describes_are_read(codes, tile_size):
    photo = saved(card(), "HEIF", tile_size=tile_size, **codes)
    wanted = quarters(render(photo, plan_of(100)).renditions[0].data)
    assert math.dist(wanted[1], COLOURS[1]) > 15
    for made in both_ways(without_colr(photo), plan_of(100)):
        assert_shows(made, wanted, within=3)


@pytest.mark.parametrize(
    "options",
    [
        {"chroma": 444},
        {"chroma": 422},
        {
            "enc_params": {
                "x265:scaling-list": "default",
                "x265:sar": "7:5",
                "x265:overscan": "show",
            }
        },
    ],
    ids=str,
)
def test_the_streams_size_and_colours_are_found_after_its_other_fields(options):
    photo = saved(
        card((202, 130)), "HEIF", color_primaries=12, transfer_characteristics=13, **options
    )
    assert stream_of(primary(photo).picture.configuration) == HevcStream((202, 130), (12, 13))


@pytest.mark.parametrize(
    ("quality", "edge", "is_deblocked"), [(45, 256, False), (45, 500, True), (5, 256, True)]
)
def test_deblocking_is_left_out_only_of_a_fine_picture_that_is_shrunk(
    quality, edge, is_deblocked, monkeypatch
):
    grainy = Image.blend(scene((512, 384)), noise((512, 384)), 0.15)
    photo = saved(grainy, "HEIF", quality=quality)
    assert_same_picture(photo, plan_of(edge))
    made = both_ways(photo, plan_of(edge))[0]
    monkeypatch.setattr(hevc, "_FINE_BITS_A_PIXEL", math.inf)
    assert (made == both_ways(photo, plan_of(edge))[0]) == is_deblocked
