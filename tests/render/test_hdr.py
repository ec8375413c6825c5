"""Gain maps. libultrahdr, through libvips, reads each result."""

import struct
import subprocess
import sys
from dataclasses import replace
from math import log2

import pytest
from PIL import Image
from pytest import approx  # noqa: PT013

from photodrop import resize
from photodrop.formats import jpeg
from photodrop.formats.recorded import Recorded
from photodrop.render.pipeline import render
from photodrop.render.plan import Plan, RenditionSpec, Watermark
from photodrop.store.mark import Mark, read_mark, with_mark
from tests.hdr_photos import (
    APPLE,
    HDRGM,
    LEVELS,
    SAMSUNG,
    SIZE,
    STOPS,
    apple_exif,
    apple_gain,
    apple_xmp,
    as_read,
    base,
    boosts,
    cells,
    hdrgm,
    heif_with_map,
    iso,
    light_of,
    map_jpeg,
    ultra_hdr,
    with_pictures,
)
from tests.pictures import (
    card,
    exif_of,
    mp4_like,
    noise,
    opened,
    saved,
    scene,
    stored,
    xmp_of,
)
from tests.render.test_metadata import EXIF

HIGH = RenditionSpec("high", (400, 400), hdr=True)
ANNOUNCING = saved(base(), xmp=xmp_of(HDRGM))
TURNS = {
    1: [],
    2: [(b"imir", b"\1")],
    3: [(b"irot", b"\2")],
    4: [(b"imir", b"\0")],
    5: [(b"irot", b"\3"), (b"imir", b"\1")],
    6: [(b"irot", b"\3")],
    7: [(b"irot", b"\1"), (b"imir", b"\1")],
    8: [(b"irot", b"\1")],
}


def made(photo, box=400, **options):
    return resize(photo, box, hdr=True, **options).data


def assert_boosts(data, stops=STOPS):
    __tracebackhide__ = True
    assert boosts(data) == approx(stops, abs=0.06)


def second_picture(data):
    """Where Pillow's reading of the list of pictures puts it."""
    first, second = jpeg_list(data)
    assert first + second == len(data)
    return data[first:]


def jpeg_list(data):
    return [entry["Size"] for entry in opened(data)._getmp()[0xB002]]


def named(iso_numbers):
    return with_pictures(saved(base()), map_jpeg(in_iso=iso_numbers))


KINDS = {
    "Ultra HDR": ultra_hdr,
    "progressive": lambda: with_pictures(ANNOUNCING, map_jpeg(xmp=hdrgm(), progressive=True)),
    "ISO": lambda: named(iso()),
    "ISO with one denominator": lambda: named(iso(flags=0x48)),
    "ISO before XMP": lambda: with_pictures(
        ANNOUNCING, map_jpeg(in_iso=iso(), xmp=hdrgm(GainMapMax=1))
    ),
    "XMP beside a later ISO": lambda: with_pictures(
        ANNOUNCING, map_jpeg(in_iso=iso(version=1), xmp=hdrgm())
    ),
    "after a depth map": lambda: with_pictures(ANNOUNCING, saved(card()), map_jpeg(xmp=hdrgm())),
    "not listed": lambda: ANNOUNCING + saved(card()) + map_jpeg(xmp=hdrgm()),
    "listed in the wrong place": lambda: ultra_hdr().replace(b"\xff\xdb", b"\xff\xff\xff\xdb", 1),
    "before a video": lambda: ultra_hdr() + mp4_like(bytes(999)),
    "as large as its photo": lambda: ultra_hdr(gain_map=cells(SIZE)),
    "with a turn of its own": lambda: with_pictures(
        ANNOUNCING, map_jpeg(xmp=hdrgm(), exif=exif_of({274: 3}))
    ),
    "tmap in HEIC": lambda: heif_with_map(tmap=iso()),
    "tmap in AVIF": lambda: heif_with_map("AVIF", tmap=iso()),
    "Samsung's tiles": lambda: heif_with_map(
        gain_map=cells().convert("RGB"), name=SAMSUNG, xmp=hdrgm(), tile_size=128
    ),
}


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_keeps_its_boost_and_the_first_picture_is_the_plain_one(kind):
    photo = KINDS[kind]()
    assert_boosts(data := made(photo))
    assert jpeg.bare_scans(jpeg.header(data)) == jpeg.bare_scans(
        jpeg.header(resize(photo, 400).data)
    )


def test_the_judge_reads_the_built_original_as_meant():
    assert_boosts(ultra_hdr())


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_map_is_turned_with_its_photo(orientation):
    assert_boosts(made(ultra_hdr(orientation=orientation), 333))
    lying = {"gain_map": stored(cells(), orientation), "tmap": iso()}
    for kind in ("HEIF", "AVIF"):
        assert_boosts(made(heif_with_map(kind, **lying, on_photo=TURNS[orientation])))
    assert_boosts(made(heif_with_map(**lying, exif=exif_of({274: orientation}))))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_the_map_follows_a_sidecars_turn(orientation):
    photo = ultra_hdr(stored(base(), orientation), stored(cells(), orientation))
    rendered = render(photo, Plan((HIGH,)), beside=Recorded(orientation=orientation))
    assert_boosts(rendered.renditions[0].data)


@pytest.mark.parametrize("orientation", [1, 7])
def test_the_map_is_cropped_to_a_square(orientation):
    wide = Image.new("L", (480, 240), 255)
    wide.paste(cells((240, 240)), (120, 0))
    assert_boosts(made(ultra_hdr(base((960, 480)), wide, orientation=orientation), square=True))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_the_map_is_cropped_as_the_container_crops_its_photo(kind):
    whole = Image.new("L", (320, 240), 255)
    whole.paste(cells((160, 160)), (160, 0))
    crop = b"clap", struct.pack(">8i", 320, 1, 320, 1, 160, 1, -80, 1)
    assert_boosts(made(heif_with_map(kind, gain_map=whole, tmap=iso(), on_photo=[crop])))


def test_a_photo_that_fits_keeps_its_own_picture_and_its_map():
    result = resize(ultra_hdr(), 2048, hdr=True)
    assert result.skipped
    assert_boosts(result.data)


@pytest.mark.parametrize("options", [{"metadata": "none"}, {"srgb": True}, {"progressive": True}])
def test_no_other_option_loses_the_map(options):
    assert_boosts(made(ultra_hdr(), **options))


@pytest.mark.parametrize(
    ("tags", "stated", "stops"),
    [
        ({33: 0.9, 48: 0.005}, None, 1.7),
        ({33: 0.9, 48: 1}, None, 1.5),
        ({33: 1.5, 48: 0.005}, None, 2.65),
        ({33: 1.5, 48: 1}, None, 2),
        ({33: 0.9}, None, 1.8),
        ({33: 1.5, 48: 0}, 4, 2),
    ],
)
def test_apples_scale_is_converted_by_its_formula(tags, stated, stops):
    exif, xmp = apple_exif(tags), apple_xmp(stated)
    wanted = [log2(gain) for gain in apple_gain(LEVELS, 2**stops)]
    assert_boosts(made(with_pictures(saved(base(), exif=exif), map_jpeg(xmp=xmp))), wanted)
    assert_boosts(made(heif_with_map(name=APPLE, xmp=xmp, exif=exif)), wanted)


def test_apples_own_description_goes_before_the_iso_numbers_beside_it():
    photo = heif_with_map(name=APPLE, xmp=apple_xmp(8), tmap=iso())
    assert_boosts(made(photo), [log2(gain) for gain in apple_gain(LEVELS, 8)])


def test_every_number_is_kept_for_each_colour_in_both_kinds_of_metadata():
    listed = "".join(f"<rdf:li>{n}</rdf:li>" for n in (1, 2, 3))
    xmp = hdrgm(
        f"<hdrgm:GainMapMax><rdf:Seq>{listed}</rdf:Seq></hdrgm:GainMapMax>",
        GainMapMax=None,
        GainMapMin=-1,
        Gamma=2,
        OffsetSDR=None,
        OffsetHDR=0.25,
        HDRCapacityMin=0.5,
    )
    data = made(ultra_hdr(gain_map=card((320, 240)), xmp=xmp))
    wanted = {
        "max-content-boost": [2, 4, 8],
        "min-content-boost": [0.5] * 3,
        "gamma": [2] * 3,
        "offset-sdr": [1 / 64] * 3,
        "offset-hdr": [0.25] * 3,
        "hdr-capacity-min": 2**0.5,
        "hdr-capacity-max": 4,
    }
    again_by_xmp = made(data.replace(b"urn:iso", b"urn:xxx"))
    for each in (data, again_by_xmp):
        for name, value in wanted.items():
            assert as_read(each).get(f"gainmap-{name}") == approx(value, abs=1e-4), name
    assert opened(second_picture(data)).getpixel((10, 10)) == approx((200, 60, 50), abs=4)


@pytest.mark.parametrize("hidden", [b"urn:iso", b"http://ns.adobe.com/xap"])
def test_either_kind_of_metadata_is_enough_for_a_viewer(hidden):
    assert_boosts(made(ultra_hdr()).replace(hidden, hidden.upper()))


def test_the_directory_gives_the_maps_length():
    data = made(ultra_hdr())
    assert f'Item:Length="{len(second_picture(data))}"'.encode() in opened(data).info["xmp"]


@pytest.mark.parametrize("box", [400, 2048])
def test_nothing_private_comes_with_the_map(box):
    xmp = hdrgm("<aux:SerialNumber>secret</aux:SerialNumber>")
    second = map_jpeg(xmp=xmp, exif=EXIF, comment=b"secret", icc_profile=b"secret")
    data = made(with_pictures(ANNOUNCING, second + b"secret") + mp4_like(b"secret"), box)
    assert_boosts(data)
    assert b"secret" not in data
    assert not opened(second_picture(data)).getexif()


def _claiming(edges):
    return ultra_hdr().replace(struct.pack(">BHH", 8, 240, 320), struct.pack(">BHH", 8, *edges))


UNUSABLE = {
    "cut": lambda: ultra_hdr(gain_map=noise((320, 240), "L"))[:-999],
    "missing": lambda: ANNOUNCING,
    "oversized": lambda: _claiming((45000, 60000)),
    "of no size": lambda: _claiming((0, 0)),
    "of another shape": lambda: ultra_hdr(base((480, 480))),
    "CMYK": lambda: ultra_hdr(gain_map=cells().convert("CMYK")),
    "with no numbers": lambda: ultra_hdr(xmp=hdrgm(GainMapMax=None)),
    "not a number": lambda: ultra_hdr(xmp=hdrgm(GainMapMax="nan")),
    "too steep": lambda: ultra_hdr(xmp=hdrgm(GainMapMax=1e9)),
    "of no gamma": lambda: ultra_hdr(xmp=hdrgm(Gamma=0)),
    "from HDR down": lambda: ultra_hdr(xmp=hdrgm(BaseRenditionIsHDR="True")),
    "ISO from HDR down": lambda: named(iso(headrooms=(2, 0))),
    "ISO of a later version": lambda: named(iso(version=1)),
    "ISO cut short": lambda: named(iso()[:30]),
    "Apple's with no headroom": lambda: heif_with_map(name=APPLE, xmp=apple_xmp()),
    "an unknown codec": lambda: b"junk".join(heif_with_map(tmap=iso()).rsplit(b"hvc1", 1)),
    "a camera's preview": lambda: with_pictures(saved(base()), map_jpeg(xmp=hdrgm()), kind=0x10001),
}


@pytest.mark.parametrize("kind", UNUSABLE)
def test_a_map_that_cannot_be_used_gives_the_plain_rendition(kind):
    rendered = render(photo := UNUSABLE[kind](), Plan((HIGH,)), granted_bytes=180_000_000)
    assert rendered.renditions[0].data == resize(photo, 400).data
    assert not rendered.is_hdr


def test_only_a_rendition_that_asks_gets_the_map_and_the_photo_is_hdr_either_way():
    plan = Plan((HIGH, replace(HIGH, name="plain", hdr=False)))
    rendered = render(ultra_hdr(), plan)
    assert [b"hdrgm" in each.data for each in rendered.renditions] == [True, False]
    assert rendered.is_hdr
    assert render(ultra_hdr(), plan, only=["plain"]).is_hdr
    assert not render(saved(base()), plan).is_hdr


def test_a_format_that_cannot_carry_a_map_refuses_it():
    with pytest.raises(ValueError, match="hdr must be false for any format but jpeg"):
        made(ultra_hdr(), format="webp")


def test_a_busy_map_is_made_smaller_until_it_adds_under_a_quarter():
    photo = ultra_hdr(scene((1600, 1200)), noise((800, 600), "L"))
    data = made(photo, 1500)
    assert len(data) < 1.25 * len(resize(photo, 1500).data)
    assert boosts(data) == approx(boosts(photo), abs=0.15)


@pytest.mark.parametrize("least", [0, -1, 1])
def test_a_watermark_does_not_glow_and_the_rest_does(least):
    photo = ultra_hdr(gain_map=cells(levels=[255] * 16), xmp=hdrgm(GainMapMin=least))
    spec = replace(HIGH, watermark=Watermark(text="Proof", width=0.4, opacity=1))
    hdr, sdr = light_of(render(photo, Plan((spec,))).renditions[0].data)
    letters = sdr[..., 1] > 0.8
    assert letters.sum() > 500
    assert (hdr[letters] / sdr[letters]).mean() == approx(1, abs=0.03)
    assert (hdr[letters] / sdr[letters]).max() < 1.3  # the map is a JPEG too, and rings
    assert (hdr[:200] / sdr[:200]).mean() == approx(4, abs=0.05)


def test_the_supervisors_mark_keeps_the_list_of_pictures_right(tmp_path):
    mark, data = Mark.of("ab" * 8, bytes(32)), made(ultra_hdr())
    (file := tmp_path / "a.jpg").write_bytes(marked := with_mark(data, mark))
    assert second_picture(marked) == second_picture(data)
    assert_boosts(marked)
    with file.open("rb") as stream:
        assert read_mark(stream.fileno()) == mark


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "HEIF", "AVIF"])
def test_a_photo_with_no_map_and_no_watermark_loads_none_of_their_code(kind):
    if kind == "MPO":
        photo = with_pictures(saved(base()), saved(card()), kind=0x10001)
    else:
        photo = saved(base(), kind)
    script = (
        "import sys, photodrop; photodrop.resize(sys.stdin.buffer.read(), 99, hdr=True); "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], input=photo).decode()
    assert "photodrop.render.encode" in loaded
    assert not any(part in loaded for part in ("gain_maps", "render.hdr", "watermark", "ImageFont"))
