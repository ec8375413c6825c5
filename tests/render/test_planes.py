"""A JPEG that stays in planes has to give the picture that it gives in RGB."""

import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import pytest
from PIL import Image, ImageChops, ImageStat

from photodrop.formats import jpeg
from photodrop.render import jpeg_planes, resample
from photodrop.render.errors import BadPicture, CutPicture
from photodrop.render.fast_paths import FastPath
from photodrop.render.pipeline import render
from photodrop.render.plan import Plan, RenditionSpec
from tests.needs import need_shared
from tests.pictures import DEFAULT_PLAN, card, exif_of, noise, opened, saved, scene, stored

pytestmark = pytest.mark.usefixtures("turbojpeg")


@pytest.fixture
def encodings(monkeypatch):
    sizes, encode = [], jpeg_planes.encode

    def counted(picture, *arguments, **options):
        sizes.append(picture.size)
        return encode(picture, *arguments, **options)

    monkeypatch.setattr(jpeg_planes, "encode", counted)
    return sizes


def both_ways(photo, edge, **options):
    plan = Plan((RenditionSpec("only", (edge, edge), quality=100, **options),))
    plans = plan, replace(plan, without=frozenset({FastPath.TURBOJPEG}))
    return [render(photo, each).renditions[0].data for each in plans]


def assert_same_picture(photo, edge, **options):
    fast, ordinary = map(opened, both_ways(photo, edge, **options))
    assert (fast.size, fast.info.get("icc_profile")) == (
        ordinary.size,
        ordinary.info.get("icc_profile"),
    )
    difference = ImageChops.difference(fast.convert("L"), ordinary.convert("L"))
    width, height = fast.size
    for part in (
        (0, 0, width, height),
        (width - 1, 0, width, height),
        (0, height - 1, width, height),
    ):
        assert ImageStat.Stat(difference.crop(part)).rms[0] < 2
    assert max(ImageStat.Stat(ImageChops.difference(fast.reduce(8), ordinary.reduce(8))).rms) < 3


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("size", [(640, 480), (643, 477)])
@pytest.mark.parametrize("edge", [501, 300, 150, 75])
def test_every_sampling_is_read_at_every_scale(subsampling, size, edge, encodings):
    assert_same_picture(saved(scene(size), subsampling=subsampling, quality=95), edge)
    assert len(encodings) == 1


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("square", [False, True])
def test_planes_are_turned_and_cropped_together(orientation, square):
    photo = saved(scene((643, 477)), exif=exif_of({274: orientation}))
    assert_same_picture(photo, 333, square=square)


@pytest.mark.parametrize("size", [(16, 16), (17, 900), (900, 17), (15, 15), (1, 1)])
@pytest.mark.parametrize("edge", [1, 2, 3, 14])
def test_the_smallest_pictures_keep_their_colour(size, edge):
    for made in both_ways(saved(Image.new("RGB", size, (200, 90, 30))), edge):
        assert ImageStat.Stat(opened(made)).mean == pytest.approx([200, 90, 30], abs=3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_colour_keeps_in_step_with_brightness_up_to_an_odd_edge(orientation):
    squares = Image.new("RGB", (33, 33))
    squares.putdata([[(200, 40, 40), (40, 40, 200)][n % 2] for n in range(33 * 33)])
    picture = squares.resize((990, 990), Image.Resampling.NEAREST)
    photo = saved(
        stored(picture, orientation), quality=100, subsampling=0, exif=exif_of({274: orientation})
    )
    wanted = picture.resize((319, 319), Image.Resampling.LANCZOS)
    fast, ordinary = (
        max(ImageStat.Stat(ImageChops.difference(opened(made), wanted)).rms)
        for made in both_ways(photo, 319)
    )
    assert fast < 1.15 * ordinary


@pytest.mark.parametrize(
    ("factors", "is_in_planes"),
    [("121111", True), ("411111", False), ("221212", False), ("222121", False), ("121212", False)],
)
def test_only_the_usual_samplings_are_given_to_the_library(factors, is_in_planes, monkeypatch):
    photo, decoded = bytearray(saved(card((320, 240)))), []
    at = photo.index(b"\xff\xc0") + 11
    photo[at : at + 9 : 3] = bytes.fromhex(factors)
    monkeypatch.setattr(
        jpeg_planes, "decode", lambda *a, real=jpeg_planes.decode: decoded.append(a) or real(*a)
    )
    assert opened(both_ways(bytes(photo), 100)[0]).size == (100, 75)
    assert bool(decoded) == is_in_planes


def test_a_warning_does_not_hide_that_scans_are_missing():
    photo = saved(scene((640, 480)), progressive=True)
    cut = photo[: photo.index(b"\xff\xc4", photo.index(b"\xff\xda"))]
    with pytest.raises(CutPicture):
        render(cut + b"stray" * 9 + b"\xff\xfe\xff\xf0\xff\xd9", DEFAULT_PLAN)


def test_a_jpeg_that_is_not_in_ycbcr_is_left_to_pillow():
    fast, ordinary = both_ways(saved(card(), keep_rgb=True), 100)
    assert fast == ordinary


def test_stray_bytes_before_the_end_marker_change_nothing(encodings):
    photo = saved(scene((640, 480)))
    assert both_ways(photo[:-2] + b"stray" * 9 + photo[-2:], 300) == both_ways(photo, 300)
    assert len(encodings) == 2


def test_an_error_after_a_warning_is_still_an_error():
    photo = saved(scene((640, 480)), progressive=True)
    at = photo.rindex(b"\xff\xc4")
    damaged = photo[:at] + b"stray" * 9 + photo[at : at + 5] + b"\xff" * 16 + photo[at + 21 :]
    with pytest.raises(BadPicture):
        render(damaged, DEFAULT_PLAN)


def test_every_camera_sample_comes_out_as_it_does_in_rgb(encodings):
    files = sorted(need_shared("photos/camera").iterdir())
    for file in files:
        assert_same_picture(file.read_bytes(), 700)
    assert len(encodings) == len(files)


@pytest.mark.parametrize("size", [(200, 150), (199, 149), (397, 3), (50, 1), (400, 301)])
@pytest.mark.parametrize("area", [(0, 0, 400, 301), (0, 0, 399.5, 300.25), (50, 20, 350, 290)])
def test_grey_that_goes_in_strips_has_no_seam(size, area):
    pytest.importorskip("cykooz_resizer", reason="it has no wheel for this processor")
    grey = noise((400, 301), "L").point(lambda level: 64 + level // 2)
    made, wanted = (
        each.resize(grey, size, area) for each in (resample.Cykooz(), resample.Resampler())
    )
    assert ImageChops.difference(made, wanted).getextrema()[1] <= 2


def render_every_damaged_copy():
    """Each byte of the header in turn, and then every marker in the middle of the scan."""
    photo = saved(scene((48, 40)), restart_marker_rows=1)
    scan = jpeg.header(photo).segments[-1].end
    copies = [
        photo[:at] + bytes([value]) + photo[at + 1 :]
        for at in range(2, scan)
        for value in (0, 1, 0x11, 0xC2, 0xFF)
    ]
    middle = (scan + len(photo)) // 2
    copies += [photo[:middle] + bytes([0xFF, code]) + photo[middle:] for code in range(256)]
    plan, outcomes = Plan((RenditionSpec("only", (20, 20)),), max_megapixels=0.1), Counter()
    for copy in copies:
        try:
            render(copy, plan)
            outcomes["rendered"] += 1
        except BadPicture:
            outcomes["refused"] += 1
    return outcomes


def test_no_damage_makes_libjpeg_end_the_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        outcomes = pool.submit(render_every_damaged_copy).result()
    assert min(outcomes["rendered"], outcomes["refused"]) > 500


def test_a_stray_marker_in_the_scan_ends_as_it_does_in_rgb():
    photo = saved(scene((96, 80)))
    middle = (jpeg.header(photo).segments[-1].end + len(photo)) // 2

    def outcome(copy, without):
        try:
            return render(
                copy, Plan((RenditionSpec("only", (40, 40)),), without=without)
            ).renditions
        except BadPicture as error:
            return type(error)

    outcomes = []
    for code in range(1, 255):
        copy = photo[:middle] + bytes([0xFF, code]) + photo[middle:]
        outcomes.append(outcome(copy, frozenset()))
        assert outcomes[-1] == outcome(copy, frozenset({FastPath.TURBOJPEG})), hex(code)
    assert BadPicture in outcomes


def test_a_picture_wider_than_libjpeg_allows_is_refused():
    photo = bytearray(saved(card((64, 16))))
    at = photo.index(b"\xff\xc0") + 7
    photo[at : at + 2] = (65501).to_bytes(2)
    with pytest.raises(BadPicture):
        render(bytes(photo), DEFAULT_PLAN)


def test_planes_can_be_saved_as_a_progressive_jpeg(encodings):
    photo = saved(scene((643, 477)))
    assert_same_picture(photo, 333, progressive=True)
    assert opened(both_ways(photo, 333, progressive=True)[0]).info["progressive"]
    assert encodings


def test_a_rendition_that_waits_to_be_viewed_does_not_decide_the_others_decode(monkeypatch):
    reductions, decode = [], jpeg_planes.decode
    monkeypatch.setattr(jpeg_planes, "decode", lambda *a: reductions.append(a[-1]) or decode(*a))
    high, *others = DEFAULT_PLAN.renditions
    waiting = Plan((replace(high, is_on_view=True), *others))
    photo = saved(card((4032, 3024)))
    for plan in (DEFAULT_PLAN, waiting):
        made = render(photo, plan, only=["low", "thumb"]).renditions
        assert [each.size for each in made] == [(960, 720), (320, 240)]
    assert reductions == [1, 4]
    assert render(photo, waiting, only=["high"]).renditions[0].size == (2048, 1536)
    assert waiting.recipes() == DEFAULT_PLAN.recipes()


@pytest.mark.parametrize("undershoot", [0, 0.2])
def test_when_a_larger_rendition_is_made_does_not_change_the_size_of_a_smaller(undershoot):
    """Its recipe is the same either way, so it would not be made again."""
    photo, low = saved(card((504, 378))), RenditionSpec("low", (140, 140), undershoot=undershoot)
    for is_on_view in (False, True):
        plan = Plan((RenditionSpec("high", (256, 256), is_on_view=is_on_view), low))
        assert render(photo, plan, only=["low"]).renditions[0].size == (140, 105)
