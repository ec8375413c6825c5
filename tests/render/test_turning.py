"""Orientations in XMP and in sidecars. Those in EXIF and containers are in `test_formats.py`."""

from itertools import product

import pytest

from photodrop.formats import tiff
from photodrop.formats.orientation import combined, undoing
from photodrop.formats.recorded import in_sidecar
from photodrop.render import pipeline
from photodrop.render.plan import Plan, RenditionSpec
from tests.pictures import (
    COLOURS,
    assert_shows,
    card,
    chunk,
    dng,
    exif_of,
    saved,
    stored,
    with_chunks,
    with_gif_xmp,
    xmp_of,
)

PLAN = Plan((RenditionSpec("only", (500, 500)),))
TURNS = range(1, 9)


def saying(orientation):
    return xmp_of(f'tiff:Orientation="{orientation}"')


def assert_upright(photo, sidecar=b"", colours=COLOURS):
    rendered = pipeline.render(photo, PLAN, beside=in_sidecar(".xmp", sidecar))
    assert rendered.size == rendered.renditions[0].size == (192, 128)
    assert_shows(rendered.renditions[0].data, colours)


def with_xmp(image, kind, xmp):
    match kind:
        case "PNG":
            return with_chunks(
                saved(image, kind), chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp)
            )
        case "GIF":
            return with_gif_xmp(saved(image, kind), xmp)
        case "TIFF":
            return saved(image, kind, tiffinfo={700: xmp})
        case "DNG":
            return dng(image, saved(image), on_preview={274: None, 700: tiff.Field(tiff.BYTE, xmp)})
    # Some encoders would move the turn into the container, so it goes in under another name.
    options = {"use_container": True} if kind == "JXL" else {}
    photo = saved(image, kind, xmp=xmp.replace(b"Orientation", b"Orientatiox"), **options)
    return photo.replace(b"Orientatiox", b"Orientation")


def test_two_turns_combine_as_the_pixels_do():
    for first, second in product(TURNS, TURNS):
        twice = stored(stored(card(), second), first)
        assert twice == stored(card(), combined(first, second))
        assert combined(first, undoing(first)) == 1


@pytest.mark.parametrize("orientation", [3, 6, 7])
@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "GIF", "JXL", "DNG"]
)
def test_a_turn_that_only_xmp_holds_is_made(kind, orientation):
    assert_upright(with_xmp(stored(card(), orientation), kind, saying(orientation)))


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "AVIF", "WEBP"])
def test_xmp_that_repeats_the_files_turn_adds_none(kind):
    photo = saved(stored(card(), 6), kind, exif=exif_of({274: 6}), xmp=saying(6))
    assert_upright(photo)
    assert_upright(photo, saying(6))


def test_exif_beats_the_xmp_that_an_editor_left_behind():
    assert_upright(saved(card(), exif=exif_of({274: 1}), xmp=saying(6)))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF"])
@pytest.mark.parametrize(("own", "right"), [(1, 6), (6, 8), (6, 3), (5, 2), (2, 7), (8, 5)])
def test_a_sidecars_turn_replaces_the_files(kind, own, right):
    assert_upright(saved(stored(card(), right), kind, exif=exif_of({274: own})), saying(right))


@pytest.mark.parametrize("kind", ["GIF", "BMP", "JXL"])
def test_a_sidecar_turns_a_format_that_exif_does_not(kind):
    assert_upright(saved(stored(card(), 8), kind), saying(8))


def test_a_sidecar_can_take_a_turn_back():
    assert_upright(saved(card(), exif=exif_of({274: 6})), saying(1))
    assert_upright(saved(card(), xmp=saying(6)), saying(1))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_a_sidecar_that_copies_exif_leaves_the_containers_turn(kind):
    photo = saved(stored(card(), 6), kind, exif=exif_of({274: 6}))
    photo = photo.replace(b"\x01\x12\0\x03\0\0\0\x01\0\x06", b"\x01\x12\0\x03\0\0\0\x01\0\x01")
    assert_upright(photo, saying(1))


@pytest.mark.parametrize("is_preview_turned", [False, True])
@pytest.mark.parametrize("right", [6, 8, 1])
def test_a_raws_preview_is_turned_once(right, is_preview_turned):
    sensor, preview = (stored(card(colours=each), right) for each in (COLOURS, COLOURS[::-1]))
    preview = stored(preview, 8) if is_preview_turned else preview
    assert_upright(dng(sensor, saved(preview), 6), saying(right), COLOURS[::-1])


@pytest.mark.parametrize("orientation", [2, 3])
def test_a_jpeg_that_fits_is_not_passed_through_unturned(orientation):
    photo = saved(stored(card(), orientation))
    assert_upright(photo, saying(orientation))
    assert pipeline.render(photo, PLAN, beside=in_sidecar(".xmp", saying(1))).renditions[0].skipped


@pytest.mark.parametrize("sidecar", [saying(0), saying(9), saying("\u00b2"), xmp_of(), b"\xff\0"])
def test_a_sidecar_with_no_sensible_turn_changes_nothing(sidecar):
    assert_upright(saved(stored(card(), 6), exif=exif_of({274: 6})), sidecar)
