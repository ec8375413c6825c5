"""What a DNG says of its crop, of its previews' colours and of its compression."""

import pytest
from PIL import Image

from photodrop import resize
from photodrop.formats import tiff
from photodrop.formats.tiff import LONG, RATIONAL, UNDEFINED, Field
from photodrop.render import colour
from photodrop.render.decoders import jxl
from photodrop.render.errors import BadPicture, CutPicture, MissingExtra
from tests.pictures import (
    COLOURS,
    assert_shows,
    card,
    dng,
    opened,
    quarters,
    saved,
    shorts,
    stored,
)
from tests.raw_files import JPEG_XL, jpeg_xl_dng
from tests.render.test_raw import DEVELOPED, PREVIEW

CROP = {50719: shorts(16, 60), 50720: shorts(192, 108)}
JPEG = {259: shorts(7), 262: shorts(6)}


def fractions(*pairs):
    return Field.of(RATIONAL, *(number for pair in pairs for number in pair))


def with_margins(image):
    sensor = Image.new("RGB", (288, 192))
    sensor.paste(image, (16, 60))
    return sensor


@pytest.mark.parametrize(
    "crop",
    [
        pytest.param(CROP, id="default"),
        pytest.param({50719: fractions((32, 2), (60, 1)), 50720: CROP[50720]}, id="in fractions"),
        pytest.param(
            {50719: shorts(8, 50), 50720: CROP[50720], 50829: shorts(10, 8, 192, 288)},
            id="in the active area",
        ),
        pytest.param(
            {50719: shorts(16, 0), 50720: shorts(256, 168)}
            | {51125: fractions((60, 168), (0, 1), (1, 1), (3, 4))},
            id="the user's",
        ),
    ],
)
@pytest.mark.parametrize("box", [80, 500])
def test_a_developed_dng_is_cropped(crop, box):
    made = resize(dng(with_margins(card((192, 108))), on_sensor=crop), box)
    assert made.original_size == (192, 108)
    assert_shows(made.data, within=DEVELOPED)
    assert opened(made.data).convert("L").getextrema()[0] > 30  # none of the margins


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("is_cropped", [False, True])
def test_a_preview_is_cropped_once(is_cropped, orientation):
    upright = (108, 192) if orientation == 6 else (192, 108)
    preview = stored(card(upright, PREVIEW), orientation)
    preview = saved(preview if is_cropped else with_margins(preview))
    made = resize(dng(card((288, 192)), preview, orientation, on_sensor=CROP), 500)
    assert made.size == upright
    assert_shows(made.data, PREVIEW)


@pytest.mark.parametrize(
    "size", [shorts(0, 0), shorts(999, 100), shorts(5), fractions((1, 0), (1, 0))]
)
def test_a_crop_that_makes_no_sense_is_disregarded(size):
    assert resize(dng(card(), on_sensor={50720: size}), 500).size == (192, 128)


def test_pixels_that_are_not_square_are_stretched_after_the_crop():
    tags = CROP | {50718: fractions((2, 1), (1, 1))}
    made = resize(dng(with_margins(card((192, 108))), on_sensor=tags), 500)
    assert made.size == (384, 108)
    assert_shows(made.data, within=DEVELOPED)


@pytest.mark.parametrize(
    ("space", "profile"),
    [(3, colour.adobe_rgb()), (4, colour.prophoto_rgb())],
    ids=["Adobe", "ProPhoto"],
)
def test_a_preview_is_in_the_colour_space_that_its_page_names(space, profile):
    photo = dng(card(), saved(card()), on_preview={50970: Field.of(LONG, space)})
    wanted = quarters(saved(card(), icc_profile=profile))
    assert wanted[1][0] < COLOURS[1][0] - 30
    assert_shows(resize(photo, 96).data, wanted)


@pytest.mark.parametrize(("space", "is_adobe"), [(1, False), (2, True)])
def test_a_preview_is_in_the_colour_space_of_nikons_maker_note(space, is_adobe):
    note = b"Nikon\0\2\x10\0\0" + tiff.write({0x1E: shorts(space)}, {})
    photo = dng(card(), saved(card()), shot={0x927C: Field(UNDEFINED, note)})
    profile = opened(resize(photo, 96).data).info.get("icc_profile")
    assert profile == (colour.adobe_rgb() if is_adobe else None)


def whole(size, kind, colours=COLOURS, orientation=1):
    image = stored(card(size, colours), orientation)
    return image.size, [saved(image, kind)], JPEG if kind == "JPEG" else {259: JPEG_XL}


def in_tiles(size, kind):
    corners = [(x, y) for y in range(0, size[1], 128) for x in range(0, size[0], 128)]
    image = card(size)
    tiles = [saved(image.crop((x, y, x + 128, y + 128)), kind) for x, y in corners]
    return size, tiles, whole(size, kind)[2] | {322: shorts(128), 323: shorts(128)}


THUMBNAIL = (96, 64), [card((96, 64), PREVIEW).tobytes()], {}


@pytest.mark.parametrize(
    "best",
    [
        pytest.param(whole((301, 200), "JPEG"), id="JPEG"),
        pytest.param(whole((301, 200), "JXL"), id="JPEG XL"),
        pytest.param(in_tiles((301, 200), "JPEG"), id="JPEG tiles"),
        pytest.param(in_tiles((301, 200), "JXL"), id="JPEG XL tiles"),
        pytest.param(((301, 200), [card((301, 200)).tobytes()], {}), id="uncompressed"),
    ],
)
def test_a_jpeg_xl_dng_is_rendered_from_its_largest_preview(best):
    made = resize(
        jpeg_xl_dng((3000, 2000), THUMBNAIL, best, whole((150, 100), "JPEG", PREVIEW)), 2048
    )
    assert made.size == (301, 200)
    assert_shows(made.data)


@pytest.mark.parametrize("turn_of_preview", [1, 6])
def test_a_jpeg_xl_preview_is_turned_once(turn_of_preview):
    preview = whole((200, 300), "JXL", orientation=turn_of_preview)
    made = resize(jpeg_xl_dng((3000, 2000), preview, orientation=6), 2048)
    assert made.size == (200, 300)
    assert_shows(made.data)


def test_without_the_extra_another_preview_serves_but_no_thumbnail(monkeypatch):
    monkeypatch.setattr(jxl, "installed_extras", frozenset)
    previews = whole((600, 400), "JXL"), THUMBNAIL
    with pytest.raises(MissingExtra, match=r"JPEG XL preview.*'jxl' extra"):
        resize(jpeg_xl_dng((3000, 2000), *previews), 2048)
    photo = jpeg_xl_dng((3000, 2000), *previews, whole((300, 200), "JPEG"))
    assert resize(photo, 2048).size == (300, 200)


def test_a_jpeg_xl_dng_with_no_preview_says_so():
    with pytest.raises(BadPicture, match=r"compressed with JPEG XL.*no preview"):
        resize(jpeg_xl_dng((3000, 2000)), 2048)


def test_a_jpeg_xl_dng_that_ends_early_is_cut():
    with pytest.raises(CutPicture):
        resize(jpeg_xl_dng((3000, 2000), whole((300, 200), "JPEG"))[:-10], 2048)
