"""The sensor sees the card and the preview shows other colours, which tells which was used."""

import pytest

from photodrop import resize
from photodrop.formats.tiff import LONG, Field
from photodrop.render.errors import BadPicture, CutPicture
from tests.pictures import (
    COLOURS,
    assert_shows,
    card,
    dng,
    exif_of,
    opened,
    saved,
    shorts,
    stored,
    text,
    tiff_of,
)

PREVIEW = COLOURS[::-1]
DEVELOPED = 50  # how far LibRaw's own exposure and tone curve move the card's colours


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_large_preview_is_used_and_anything_less_is_developed(orientation):
    preview = saved(stored(card((144, 96), PREVIEW), orientation))
    photo = dng(stored(card((288, 192)), orientation), preview, orientation)
    assert_shows(resize(photo, 120).data, PREVIEW)
    large = resize(photo, 180)
    assert (large.original_size, large.size) == ((288, 192), (180, 120))
    assert_shows(large.data, within=DEVELOPED)
    assert opened(large.data).getexif()[271] == "Example"


@pytest.mark.parametrize("box", [60, 500])
def test_a_thumbnail_is_never_passed_off_as_the_photo(box):
    assert_shows(resize(dng(card()), box).data, within=DEVELOPED)


@pytest.mark.parametrize(
    "preview",
    [
        pytest.param(saved(card((128, 192), PREVIEW)), id="turned already"),
        pytest.param(
            saved(stored(card((128, 192), PREVIEW), 6), exif=exif_of({274: 6})), id="tagged too"
        ),
        pytest.param(saved(stored(card((128, 190), PREVIEW), 6)), id="without margins"),
    ],
)
def test_a_preview_is_turned_once(preview):
    made = resize(dng(stored(card((128, 192)), 6), preview, 6), 96)
    assert made.size == (64, 96)
    assert_shows(made.data, PREVIEW)


def test_a_preview_of_another_shape_is_not_used():
    photo = dng(card(), saved(card((192, 192), PREVIEW)))
    assert_shows(resize(photo, 96).data, within=DEVELOPED)


def test_a_preview_never_passes_through():
    assert not resize(dng(card(), saved(card())), 500).skipped


def test_an_unknown_cameras_thumbnail_is_not_rendered():
    photo = tiff_of((192, 128), card().tobytes(), t254=shorts(1), t271=text(b"Unknown"))
    with pytest.raises(BadPicture, match="RAW"):
        resize(photo, 96)


def test_sensor_data_that_runs_out_is_cut_even_where_libraw_says_nothing():
    width, height = 288, 192
    sony = {50706: None, 271: text(b"SONY"), 272: text(b"ILCE-7")}
    a_byte_a_pixel = {258: shorts(12), 259: shorts(32767), 279: Field.of(LONG, width * height)}
    photo = dng(card((width, height)), on_preview=sony, on_sensor=a_byte_a_pixel)
    whole = photo[: -width * height]
    assert resize(whole, 180).size[0] == 180
    with pytest.raises(CutPicture):
        resize(whole[:-1000], 180)


def test_a_whole_file_that_overstates_its_sensor_data_is_rendered():
    photo = dng(card((288, 192)), on_sensor={279: Field.of(LONG, 2 * 288 * 192 + 5000)})
    assert_shows(resize(photo, 180).data, within=DEVELOPED)
