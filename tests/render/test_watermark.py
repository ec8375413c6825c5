from dataclasses import replace

import pytest
from PIL import Image, ImageChops, ImageDraw

from photodrop.render.pipeline import render
from photodrop.render.plan import Plan, RenditionSpec, Watermark
from photodrop.render.selftest import render_test_picture
from tests.clips import usual
from tests.pictures import exif_of, opened, quarters, saved, stored
from tests.render.test_colour import ADOBE
from tests.video.test_render import renderer

GREY = Image.new("RGB", (1000, 600), (128, 128, 128))
RED = 200, 60, 50
TEXT = Watermark(text="© Zoë Ψ Я")


def logo(colour=RED, size=(200, 100), **options):
    return Watermark(image=saved(Image.new("RGB", size, colour), "PNG"), **{"opacity": 1} | options)


def marked(photo, mark, box=500, **options):
    spec = RenditionSpec("proof", (box, box), quality=95, watermark=mark, **options)
    return render(photo, Plan((spec,))).renditions[0].data


def changed_area(data, background=(128, 128, 128)):
    image = opened(data).convert("RGB")
    difference = ImageChops.difference(image, Image.new("RGB", image.size, background))
    return difference.convert("L").point(lambda level: level > 20).getbbox()


@pytest.mark.parametrize(
    ("corner", "area"),
    [
        ("top-left", (8, 8, 108, 59)),
        ("top-right", (392, 8, 492, 59)),
        ("bottom-left", (8, 241, 108, 292)),
        ("bottom-right", (392, 241, 492, 292)),
        ("center", (200, 124, 300, 175)),
    ],
)
def test_it_lies_in_its_corner(corner, area):
    assert changed_area(marked(saved(GREY), logo(corner=corner))) == pytest.approx(area, abs=1)


@pytest.mark.parametrize("mark", [TEXT, logo(size=(20, 10)), logo(size=(2000, 1000))])
@pytest.mark.parametrize(("box", "width"), [(400, 0.2), (900, 0.2), (900, 0.5)])
def test_it_is_scaled_to_the_picture(mark, box, width):
    left, _, right, _ = changed_area(marked(saved(GREY), replace(mark, width=width), box))
    assert right - left == pytest.approx(box * width, abs=3)


def test_a_tall_logo_stays_inside_the_picture():
    _, top, _, bottom = changed_area(marked(saved(GREY), logo(size=(10, 100), width=1)))
    assert (top, bottom) == pytest.approx((8, 292), abs=1)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 2)])
@pytest.mark.parametrize("mark", [TEXT, logo()])
def test_no_picture_is_too_small(size, mark):
    assert opened(marked(saved(GREY.resize(size)), mark, 900)).size == size


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize("kind", ["JPEG", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_it_is_upright_on_every_path(kind, orientation):
    photo = saved(stored(GREY, orientation), kind, exif=exif_of({274: orientation}))
    got, wanted = (opened(marked(each, TEXT)) for each in (photo, saved(GREY, "PNG")))
    assert changed_area(saved(wanted))
    assert ImageChops.difference(got, wanted).convert("L").getextrema()[1] < 12


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("mark", [TEXT, logo("white", opacity=0.6), logo("black", opacity=0.6)])
def test_it_shows_on_light_and_on_dark(level, mark):
    data = marked(saved(Image.new("L", (1000, 600), level)), mark, 1000)
    darkest, lightest = opened(data).convert("L").getextrema()
    assert lightest - darkest > 120


@pytest.mark.parametrize(("level", "letters"), [(255, 0), (0, 255)])
def test_letters_are_dark_on_light_and_light_on_dark(level, letters):
    block = Watermark(text="█", corner="center", opacity=1)
    image = opened(marked(saved(Image.new("L", (1000, 600), level)), block))
    assert image.getpixel((250, 150)) == pytest.approx((letters,) * 3, abs=2)


def test_opacity_mixes_it_with_the_picture():
    data = marked(saved(GREY), logo(opacity=0.25))
    assert opened(data).getpixel((440, 270)) == pytest.approx((146, 111, 108), abs=2)


def test_a_logos_clear_parts_leave_the_picture_alone():
    ring = Image.new("RGBA", (200, 200), (0, 255, 0, 0))
    ImageDraw.Draw(ring).ellipse((0, 0, 199, 199), outline=RED, width=30)
    mark = Watermark(image=saved(ring, "PNG"), corner="center", opacity=1)
    image = opened(marked(saved(GREY), mark))
    assert image.getpixel((250, 150)) == pytest.approx((128, 128, 128), abs=2)
    assert image.getpixel((208, 150)) == pytest.approx(RED, abs=6)


@pytest.mark.parametrize(
    ("photo", "options"),
    [
        (saved(GREY, icc_profile=ADOBE), {}),
        (saved(GREY, icc_profile=ADOBE), {"srgb": True}),
        (saved(GREY.convert("L")), {}),
        (saved(GREY.convert("CMYK")), {"format": "avif"}),
        (saved(Image.new("RGBA", GREY.size), "PNG"), {"format": "webp"}),
    ],
    ids=["Adobe RGB", "converted", "grey", "CMYK", "transparent"],
)
def test_a_logo_keeps_its_colour(photo, options):
    data = marked(photo, logo(size=(500, 300), width=1), **options)
    assert quarters(data)[0] == pytest.approx(RED, abs=4)


def test_a_photo_that_fits_is_not_passed_through():
    spec = RenditionSpec("proof", (2048, 2048), watermark=TEXT)
    (made,) = render(saved(GREY), Plan((spec,))).renditions
    assert not made.skipped
    assert changed_area(made.data)


@pytest.mark.usefixtures("each_way")
def test_no_other_rendition_gets_it():
    specs = [RenditionSpec(name, (box, box)) for name, box in [("a", 500), ("b", 500), ("c", 99)]]
    plain = render(saved(GREY), Plan(tuple(specs))).renditions
    proof, *others = render(
        saved(GREY), Plan((replace(specs[0], watermark=TEXT), *specs[1:]))
    ).renditions
    assert changed_area(proof.data)
    assert tuple(others) == plain[1:]


def test_a_videos_poster_gets_it():
    plan = Plan((RenditionSpec("proof", (500, 500), watermark=logo("magenta", corner="center")),))
    video = usual()
    poster = opened(renderer(video).posters(plan, len(video)).renditions[0].data)
    middle = poster.getpixel((poster.width // 2, poster.height // 2))
    assert middle == pytest.approx((255, 0, 255), abs=12)


def test_the_doctors_test_picture_is_not_faulted_for_a_watermark_that_covers_it():
    plan = Plan((RenditionSpec("proof", (99, 99), watermark=logo("white", (30, 40), width=1)),))
    assert render_test_picture(plan).startswith("1 renditions")


def test_each_of_its_settings_is_in_its_own_recipe_alone():
    changes = {"text": "x", "font": b"x", "image": b"x", "corner": "center"}
    changes |= {"width": 0.3, "opacity": 0.3}
    marks = [None, TEXT, *(replace(TEXT, **{key: value}) for key, value in changes.items())]
    small = RenditionSpec("small", (9, 9))
    plans = [Plan((RenditionSpec("proof", (99, 99), watermark=mark), small)) for mark in marks]
    assert len({plan.recipe("proof") for plan in plans}) == len(marks)
    assert len({plan.recipe("small") for plan in plans}) == 1
