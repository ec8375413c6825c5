"""A developed RAW takes its tones from its preview, if that is the same picture in colour."""

import pytest
from PIL import Image, ImageChops, ImageOps, ImageStat

from photodrop import resize
from tests.pictures import card, dng, noise, opened, saved, stored

SCENE = noise((18, 12)).resize((384, 256), Image.Resampling.BICUBIC)


def as_the_camera_shows(image):
    """Brighter and warmer, with less colour."""
    paler = Image.blend(image, image.convert("L").convert("RGB"), 0.3)
    return paler.point([round(255 * (n / 255) ** g) for g in (0.55, 0.65, 0.8) for n in range(256)])


CAMERAS = as_the_camera_shows(SCENE)
PREVIEW = CAMERAS.reduce(2)


def developed(preview=None, orientation=1):
    photo = dng(stored(SCENE, orientation), preview, orientation)
    return opened(resize(photo, 500, 100).data)


def distance(image, other):
    return max(ImageStat.Stat(ImageChops.difference(image.reduce(8), other.reduce(8))).mean)


def coded(image):
    return saved(image, quality=95)


@pytest.mark.parametrize(
    ("preview", "orientation"),
    [
        pytest.param(PREVIEW, 1, id="plain"),
        pytest.param(stored(PREVIEW, 6), 6, id="on its side"),
        pytest.param(PREVIEW, 6, id="turned already"),
        pytest.param(ImageOps.pad(PREVIEW, (160, 120)), 1, id="letterboxed"),
        pytest.param(PREVIEW.crop((0, 10, 192, 118)), 1, id="16:9"),
        pytest.param(PREVIEW.crop((6, 4, 186, 124)), 1, id="without the lens's edges"),
        pytest.param(
            ImageOps.pad(PREVIEW.crop((0, 10, 192, 118)), (192, 128)), 1, id="16:9 in bars"
        ),
    ],
)
def test_the_tones_come_close_to_the_previews(preview, orientation):
    assert distance(developed(), CAMERAS) > 30
    assert distance(developed(coded(preview), orientation), CAMERAS) < 6


def with_grey_half(image):
    spoiled = image.copy()
    spoiled.paste("grey", (0, image.height // 2, *image.size))
    return spoiled


@pytest.mark.parametrize(
    "preview",
    [
        pytest.param(coded(PREVIEW.convert("L")), id="grey"),
        pytest.param(coded(PREVIEW.convert("L").convert("RGB")), id="black and white"),
        pytest.param(coded(ImageOps.colorize(PREVIEW.convert("L"), "#210", "#fdb")), id="sepia"),
        pytest.param(
            coded(ImageOps.colorize(PREVIEW.convert("L"), "#000", "#fff", "#a75")), id="toned"
        ),
        pytest.param(coded(PREVIEW.crop((30, 20, 162, 108))), id="zoomed"),
        pytest.param(coded(PREVIEW.crop((0, 0, 128, 128))), id="cropped to one side"),
        pytest.param(coded(PREVIEW.rotate(180)), id="upside down"),
        pytest.param(coded(Image.new("RGB", (192, 128))), id="black"),
        pytest.param(coded(with_grey_half(PREVIEW)), id="half lost"),
        pytest.param(coded(PREVIEW)[:2000], id="cut"),
    ],
)
def test_a_preview_that_is_not_the_same_picture_changes_nothing(preview):
    assert developed(preview).tobytes() == developed().tobytes()


def test_a_small_flaw_in_the_preview_is_disregarded():
    flawed = PREVIEW.copy()
    flawed.paste("magenta", (0, 120, 192, 128))
    assert distance(developed(coded(flawed)), CAMERAS) < 6


def test_a_few_flat_colours_are_not_taken_for_a_toned_picture():
    cameras = as_the_camera_shows(card((384, 256)))
    photo = dng(card((384, 256)), coded(cameras.reduce(2)))
    assert distance(opened(resize(photo, 500).data), cameras) < 8
