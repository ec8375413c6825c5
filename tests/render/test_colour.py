import struct
import zlib

import pytest
from PIL import Image, ImageCms

from photodrop import resize
from photodrop.formats import icc, tiff
from photodrop.render.colour import SRGB_PRIMARIES
from tests.pictures import (
    COLOURS,
    assert_shows,
    card,
    chunk,
    opened,
    quarters,
    saved,
    segment,
    shorts,
    text,
    tiff_of,
    with_chunks,
    with_segments,
)

# From linear sRGB, as the standards give them: a check on our own derivation from primaries.
TO_P3 = (0.8225, 0.1775, 0), (0.0332, 0.9668, 0), (0.0171, 0.0724, 0.9105)
TO_ADOBE = (0.7152, 0.2848, 0), (0, 1, 0), (0, 0.0412, 0.9588)
TO_2020 = (0.6274, 0.3293, 0.0433), (0.0691, 0.9195, 0.0114), (0.0164, 0.0880, 0.8956)
ADOBE_PRIMARIES = (0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
ADOBE = icc.build("Wide", ADOBE_PRIMARIES, 2.2)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
MID_TONES = [(170, 60, 50), (60, 150, 80), (50, 80, 170), (118, 118, 118)]


def srgb_curve(light):
    return 1.055 * light ** (1 / 2.4) - 0.055


def gamma(light):
    return light ** (1 / 2.2)


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    return (3 * (light * 203 / 1000) ** (1 / 1.2)) ** 0.5  # true below half of the signal


def card_in(matrix, curve, colours=COLOURS):
    def encoded(colour):
        light = [((level / 255 + 0.055) / 1.055) ** 2.4 for level in colour]
        return tuple(round(255 * curve(sum(map(float.__mul__, light, row)))) for row in matrix)

    return card(colours=[encoded(colour) for colour in colours])


def with_codes(image, kind, primaries, transfer):
    if kind == "PNG":
        return with_chunks(saved(image, kind), chunk(b"cICP", bytes([primaries, transfer, 0, 1])))
    photo = saved(image, kind, quality=100, color_primaries=1, transfer_characteristics=13)
    assert b"nclx\0\1\0\x0d" in photo
    return photo.replace(b"nclx\0\1\0\x0d", b"nclx" + struct.pack(">HH", primaries, transfer))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF"])
@pytest.mark.parametrize("output", ["jpeg", "webp", "avif"])
def test_an_rgb_profile_is_kept(kind, output):
    photo = saved(card_in(TO_ADOBE, gamma), kind, icc_profile=ADOBE)
    made = resize(photo, 96, 95, format=output)
    assert opened(made.data).info["icc_profile"] == ADOBE
    assert_shows(made.data, within=14)  # a codec's rounding grows near the edge of sRGB


@pytest.mark.parametrize(
    ("kind", "mode", "box"), [("JPEG", "RGB", 96), ("JPEG", "RGB", 500), ("PNG", "RGBA", 96)]
)
def test_srgb_converts_and_drops_the_profile(kind, mode, box):
    photo = saved(card_in(TO_ADOBE, gamma).convert(mode), kind, icc_profile=ADOBE)
    made = resize(photo, box, srgb=True)
    assert "icc_profile" not in opened(made.data).info
    assert_shows(made.data)


def test_a_small_srgb_jpeg_has_nothing_to_convert():
    assert resize(saved(card(), icc_profile=SRGB), 500, srgb=True).skipped


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(("code", "matrix"), [(12, TO_P3), (9, TO_2020)])
def test_primaries_named_by_a_code_get_a_profile(kind, code, matrix):
    assert_shows(resize(with_codes(card_in(matrix, srgb_curve), kind, code, 13), 96).data)


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(("code", "curve"), [(16, pq), (18, hlg)])
def test_hdr_mid_tones_come_out_as_in_sdr(kind, code, curve):
    made = resize(with_codes(card_in(TO_2020, curve, MID_TONES), kind, 9, code), 96)
    assert "icc_profile" not in opened(made.data).info
    assert_shows(made.data, MID_TONES, within=12)


def test_hdr_highlights_roll_off_and_do_not_clip():
    levels = [round(255 * pq(nits / 203)) for nits in (203, 350, 600, 4000)]
    photo = with_codes(card(colours=[(level,) * 3 for level in levels]), "PNG", 9, 16)
    white, bright, brighter, peak = (green for _, green, _ in quarters(resize(photo, 96).data))
    assert 215 < white < bright < brighter < peak == 255


@pytest.mark.parametrize("box", [96, 500])
def test_adobe_rgb_named_only_by_exif_gets_a_profile(box):
    pointer = tiff.Field.of(tiff.LONG, 200)
    exif = tiff.write({}, {0x8769: {0xA001: shorts(0xFFFF), 0xA005: pointer}}).ljust(200, b"\0")
    exif += tiff.write({1: text(b"R03")}, {})[8:]
    photo = with_segments(saved(card_in(TO_ADOBE, gamma)), segment(0xE1, b"Exif\0\0" + exif))
    assert_shows(resize(photo, box).data)


def test_png_gamma_and_primaries_are_followed():
    primaries = chunk(b"cHRM", struct.pack(">8I", *(round(1e5 * n) for n in ADOBE_PRIMARIES)))
    linear = saved(card_in(TO_ADOBE, lambda light: light), "PNG")
    photo = with_chunks(linear, chunk(b"gAMA", (100_000).to_bytes(4)), primaries)
    assert_shows(resize(photo, 96, 95).data, within=8)
    usual = with_chunks(saved(card(), "PNG"), chunk(b"gAMA", (45455).to_bytes(4)))
    assert "icc_profile" not in opened(resize(usual, 96).data).info


@pytest.mark.parametrize(
    ("kind", "mode", "box"), [("JPEG", "L", 96), ("JPEG", "L", 500), ("PNG", "LA", 96)]
)
@pytest.mark.parametrize("output", ["jpeg", "webp"])
def test_a_grey_profile_is_kept_or_converted_through(kind, mode, box, output):
    picture = card(colours=[13, 55, 128, 255], mode="L").convert(mode)
    photo = saved(picture, kind, icc_profile=icc.build("Linear grey", None, 1.0))
    assert_shows(resize(photo, box, format=output).data, [64, 128, 188, 255])


@pytest.mark.parametrize(
    "profile", [ADOBE[:200], b"junk" * 99, icc.build("Grey", None, 1.0)], ids=len
)
def test_a_profile_that_cannot_apply_is_dropped(profile):
    made = resize(saved(card(), icc_profile=profile), 96)
    assert "icc_profile" not in opened(made.data).info
    assert_shows(made.data)


def test_a_huge_profile_is_converted_through_and_not_carried():
    huge = (200_000).to_bytes(4) + ADOBE[4:].ljust(199_996, b"\0")
    photo = saved(card_in(TO_ADOBE, gamma), icc_profile=huge)
    assert len(resize(photo, 96).data) < 9000
    assert_shows(resize(photo, 96).data)
    assert opened(resize(photo, 500).data).info["icc_profile"] == huge


def test_a_displays_serial_number_is_taken_out_of_its_profile():
    profile = icc.build("Screen", SRGB_PRIMARIES, 2.2).replace(b"cprt", b"mmod")
    made = resize(saved(card(), icc_profile=profile.replace(b"No copyright", b"SN-123456789")), 96)
    assert b"Screen" in made.data
    assert b"SN-123456789" not in made.data
    assert_shows(made.data, within=8)


@pytest.mark.usefixtures("each_way")
def test_inks_and_lab_come_out_as_rgb():
    assert_shows(resize(saved(card().convert("CMYK")), 96).data)
    assert_shows(resize(saved(card().convert("CMYK"), icc_profile=SRGB), 96).data)
    assert_shows(resize(saved(card().convert("CMYK"), "TIFF"), 96).data)
    assert_shows(resize(saved(card().convert("LAB"), "TIFF"), 96).data)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(("photometric", "sign"), [(8, 128), (9, 0)])
def test_lab_is_read_at_either_depth_signed_or_not(photometric, sign, bits, planar):
    light, *others = card().convert("LAB").split()
    bands = [light, *(band.point(lambda n: n ^ sign) for band in others)]
    stored = bands if planar else [Image.merge("RGB", bands)]
    samples = b"".join(bytes([n, 0][: bits // 8]) for each in stored for n in each.tobytes())
    length = len(samples) // len(stored)
    strips = {
        "t273": tiff.Field.of(tiff.LONG, *range(512, 512 + len(samples), length)),
        "t279": tiff.Field.of(tiff.LONG, *[length] * len(stored)),
        "t284": shorts(1 + planar),
    }
    photo = tiff_of(light.size, samples, bits=(bits,) * 3, photometric=photometric, **strips)
    assert_shows(resize(photo, 96).data)


@pytest.mark.parametrize("deflated", [False, True])
@pytest.mark.parametrize("tint", [-100, 0, 100])
def test_16_bit_lab_is_rounded_so_that_greys_get_no_cast(tint, deflated):
    samples = struct.pack(">Hhh", 0x8080, tint, tint) * 16 * 16
    samples = zlib.compress(samples) if deflated else samples
    photo = tiff_of((16, 16), samples, bits=(16,) * 3, photometric=8, t259=shorts(1 + 7 * deflated))
    assert_shows(resize(photo, 96, 100).data, [119] * 4, within=1)


def test_a_gifs_profile_is_kept():
    photo = saved(card_in(TO_ADOBE, gamma), "GIF", comment=b"x")
    pieces = [ADOBE[at : at + 255] for at in range(0, len(ADOBE), 255)]
    extension = b"".join(bytes([len(each)]) + each for each in [b"ICCRGBG1012", *pieces, b""])
    made = resize(photo.replace(b"!\xfe\1x\0", b"!\xff" + extension), 96)
    assert opened(made.data).info["icc_profile"] == ADOBE
    assert_shows(made.data)


def test_a_bitmaps_profile_is_kept():
    plain = saved(card_in(TO_ADOBE, gamma), "BMP")
    pixels = plain[54:]
    fifth = struct.pack("<16x4s52xII4x", b"DEBM", 124 + len(pixels), len(ADOBE))
    head = plain[:10] + struct.pack("<II", 14 + 124, 124) + plain[18:54] + fifth
    made = resize(head + pixels + ADOBE, 96)
    assert opened(made.data).info["icc_profile"] == ADOBE
    assert_shows(made.data)


def test_ycck_is_read():
    # Pillow inverts what it saves, and YCCK is the YCbCr of the inks, with K beside it.
    planes = [
        plane.point(lambda n: 255 - n)
        for plane in card().point(lambda n: 255 - n).convert("YCbCr").split()
    ]
    photo = saved(Image.merge("CMYK", [*planes, Image.new("L", (192, 128))]))
    at = photo.index(b"Adobe") + 11
    assert_shows(resize(photo[:at] + b"\2" + photo[at + 1 :], 96).data)
