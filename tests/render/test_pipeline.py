import math

import pillow_heif
import pytest
from PIL import Image, ImageChops, ImageFilter, ImageStat

from photodrop import resize
from photodrop.render import shrink
from photodrop.render.errors import BadPicture
from photodrop.render.pipeline import render
from photodrop.render.plan import Plan, RenditionSpec
from tests.pictures import (
    COLOURS,
    DEFAULT_PLAN,
    assert_shows,
    card,
    exif_of,
    noise,
    opened,
    saved,
    stored,
)

pytestmark = pytest.mark.usefixtures("each_way")


def test_the_default_plan_makes_three_upright_sizes():
    photo = saved(stored(card((2400, 3000)), 6), exif=exif_of({274: 6}))
    rendered = render(photo, DEFAULT_PLAN)
    assert (rendered.size, rendered.format) == ((2400, 3000), "JPEG")
    assert rendered.seconds.keys() == {"decode", "resize", "encode"}
    sizes = {made.name: made.size for made in rendered.renditions}
    assert sizes == {"high": (1638, 2048), "low": (768, 960), "thumb": (256, 320)}
    for made in rendered.renditions:
        assert opened(made.data).size == made.size
        assert_shows(made.data)


@pytest.mark.parametrize(
    ("kind", "box"), [("JPEG", 500), ("JPEG", 170), ("PNG", 300), ("GIF", 300)]
)
def test_the_picture_is_close_to_a_full_size_lanczos_resize(kind, box, monkeypatch):
    monkeypatch.setattr(shrink, "BAND_PIXELS", 50_000)
    photo = saved(noise((801, 603), "L").filter(ImageFilter.GaussianBlur(1.5)), kind, quality=95)
    made = opened(resize(photo, box, 100).data).convert("L")
    wanted = opened(photo).convert("L").resize(made.size, Image.Resampling.LANCZOS)
    (error,) = ImageStat.Stat(ImageChops.difference(made, wanted)).rms
    assert 20 * math.log10(255 / error) > 38


def test_progress_counts_up_to_its_total():
    reports = []
    render(saved(card((1000, 700))), DEFAULT_PLAN, on_progress=lambda *pair: reports.append(pair))
    assert reports == [(done, 6) for done in range(7)]


@pytest.mark.parametrize("kind", ["jpeg", "webp", "avif"])
def test_each_output_format_follows_its_quality(kind):
    photo = saved(Image.blend(card(), noise((192, 128)), 0.03), "PNG")
    fine, coarse = (resize(photo, 150, quality, format=kind).data for quality in (95, 30))
    assert opened(fine).format == kind.upper()
    assert len(fine) > len(coarse)
    assert_shows(fine, within=8)


@pytest.mark.parametrize("quality", [85, 94, 100])
def test_progressive_holds_even_noise(quality):
    made = resize(saved(noise((700, 700)), "BMP"), 700, quality, progressive=True)
    assert opened(made.data).info["progressive"]


@pytest.mark.parametrize(
    "larger", [(), (RenditionSpec("large", (250, 250)),), (RenditionSpec("wide", (90, 90)),)]
)
@pytest.mark.parametrize("kind", ["JPEG", "GIF"])
def test_a_square_is_the_middle_at_full_size_whatever_is_beside_it(kind, larger):
    picture = Image.new("RGB", (300, 100))
    picture.paste(card((100, 100)), (100, 0))
    plan = Plan((RenditionSpec("square", (64, 80), square=True), *larger))
    made = render(saved(picture, kind), plan).renditions[0]
    assert opened(made.data).size == (64, 64)
    assert_shows(made.data)


def test_a_square_is_never_enlarged():
    assert resize(saved(card((90, 50))), 320, square=True).size == (50, 50)


@pytest.mark.parametrize(
    ("kind", "undershoot", "size"),
    [
        ("JPEG", 0, (256, 192)),
        ("JPEG", 0.01, (256, 192)),
        ("JPEG", 0.025, (252, 189)),
        ("PNG", 0.025, (256, 192)),
    ],
)
def test_undershoot_gives_up_its_share_only_for_a_cheaper_decode(kind, undershoot, size):
    made = resize(saved(card((504, 378)), kind), 256, undershoot=undershoot)
    assert opened(made.data).size == size
    assert_shows(made.data)


def clear_pictures():
    rgba = card(
        colours=[(*COLOURS[0], 255), (0, 0, 0, 0), (0, 0, 0, 128), (0, 0, 0, 0)], mode="RGBA"
    )
    palette = card(colours=[0, 1, 2, 1], mode="P")
    palette.putpalette([*COLOURS[0], 0, 0, 0, 0, 0, 0])
    yield "palette", saved(palette, "PNG", transparency=bytes([255, 0, 128]))
    for kind in ("PNG", "WEBP", "AVIF", "HEIF", "TIFF", "JXL"):
        yield kind, saved(rgba, kind)


@pytest.mark.parametrize("photo", [pytest.param(data, id=name) for name, data in clear_pictures()])
def test_transparency_goes_onto_white_in_jpeg_and_stays_in_the_others(photo):
    assert_shows(resize(photo, 96).data, [COLOURS[0], 255, 127, 255])
    for kind in ("webp", "avif"):
        alpha = opened(resize(photo, 96, format=kind).data).getchannel("A")
        assert_shows(saved(alpha, "BMP"), [255, 0, 128, 0])


@pytest.mark.parametrize(("mode", "levels"), [("L", [0, 90, 0, 90]), ("I;16", [0, 90 * 257] * 2)])
def test_a_colour_keyed_as_clear_goes_onto_white(mode, levels):
    photo = saved(card(colours=levels, mode=mode), "PNG", transparency=0)
    assert_shows(resize(photo, 96).data, [255, 90, 255, 90])


@pytest.mark.parametrize(("kind", "mode"), [("PNG", "LA"), ("HEIF", "LA"), ("HEIF", "La")])
def test_clear_grey_goes_onto_white(kind, mode):
    picture = card(colours=[(90, 255), (0, 0)] * 2, mode=mode)
    if kind == "HEIF":
        picture = pillow_heif.from_bytes(mode, picture.size, picture.tobytes())
    assert_shows(resize(saved(picture, kind), 96).data, [90, 255, 90, 255])


def test_the_colour_hidden_under_clear_pixels_does_not_bleed():
    stripes = Image.frombytes("RGBA", (200, 100), bytes([255, 0, 0, 0, 0, 0, 0, 255]) * 10_000)
    assert_shows(resize(saved(stripes, "PNG"), 50).data, [127] * 4)


def test_a_rendition_too_long_for_its_format_is_refused_by_name():
    with pytest.raises(BadPicture, match="webp holds at most 16383"):
        resize(saved(Image.new("L", (17000, 2)), "PNG"), 20000, format="webp")
