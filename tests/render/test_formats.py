import base64
import struct
import sys
import zlib

import pytest
from PIL import Image

from photodrop import resize
from photodrop.formats import tiff
from photodrop.render.errors import BadPicture, CutPicture, MissingExtra, NotAPicture
from photodrop.render.photo import Packed
from tests.pictures import (
    COLOURS,
    assert_shows,
    card,
    chunk,
    dng,
    exif_of,
    lossless_jpeg,
    noise,
    opened,
    page,
    saved,
    segment,
    shorts,
    stored,
    text,
    tiff_of,
    with_chunks,
    with_segments,
)

KINDS = ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "GIF", "BMP", "JXL"]
GREYS = [20, 90, 160, 240]
# card((64, 32)), through cjpeg -arithmetic -sample 1x1 -quality 90
ARITHMETIC = base64.b64decode(
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAMCAgMCAgMDAwMEAwMEBQgFBQQEBQoHBwYIDAoMDAsKCwsNDhIQDQ4R"
    "DgsLEBYQERMUFRUVDA8XGBYUGBIUFRT/2wBDAQMEBAUEBQkFBQkUDQsNFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQU"
    "FBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBT/yQARCAAgAEADAREAAhEBAxEB/8wACgAQEAUBEBEF/9oADAMBAAIR"
    "AxEAPwD/ALMIu03KdxCnDlwpKGOpC9BbOQoEOil8DXmo/lImY7XWcOYdzWmnt9S1GUZD7P/Z"
)
# A card on its side within black margins, through avifenc --crop 4,10,32,64 --irot 3
CROPPED_AVIF = base64.b64decode(
    "AAAAIGZ0eXBhdmlmAAAAAGF2aWZtaWYxbWlhZk1BMUEAAAElbWV0YQAAAAAAAAAoaGRscgAAAAAAAAAAcGljdAAA"
    "AAAAAAAAAAAAAGxpYmF2aWYAAAAADnBpdG0AAAAAAAEAAAAeaWxvYwAAAABEAAABAAEAAAABAAABTQAAAJUAAAAo"
    "aWluZgAAAAAAAQAAABppbmZlAgAAAAABAABhdjAxQ29sb3IAAAAAnWlwcnAAAAB8aXBjbwAAABRpc3BlAAAAAAAA"
    "ADAAAABQAAAAEHBpeGkAAAAAAwgICAAAAAxhdjFDgSAAAAAAABNjb2xybmNseAABAA0ABoAAAAAoY2xhcAAAACAA"
    "AAABAAAAQAAAAAH////8AAAAAQAAAAIAAAABAAAACWlyb3QDAAAAGWlwbWEAAAAAAAAAAQABBgECgwSFhgAAAJ1t"
    "ZGF0EgAKCTgVr57CAhoNIDKFAURAACCCCKDchSZepnWZamkaecsMifotUdPPej8ZBFzohOoCN426YhI0Oz2pSKrt"
    "oaiWAZ9fm/ejkpkCyXhCgeTlaLasngZwWMcWsgsI4CBAeeW7mRGGHY+ch55my5TX9wEkELOQxidgaIMdefxMMCrQ"
    "bv8yAexxOigMCmQGGKIq4gMwf9g="
)
# Greys of 20 and 90, half-clear black and clear black, in 16 bits, through cjxl -d 0
CLEAR_GREY_JXL = base64.b64decode(
    "AAAADEpYTCANCocKAAAAFGZ0eXBqeGwgAAAAAGp4bCAAAAAJanhsbAoAAABIanhsY/8Kx/GjKC4ECAgQAMgASzhh"
    "jGsbD96vQSAAzvPzMcb4H2OMH/8CBwAIAGB8HAAADAfUaADAAOi28p9KIRyVwDU="
)


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize("kind", KINDS)
def test_every_format_is_read_in_colour_and_in_grey(kind):
    assert_shows(resize(saved(card(), kind), 96).data)
    assert_shows(resize(saved(card(colours=GREYS, mode="L"), kind), 96).data, GREYS)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "AVIF", "PNG", "TIFF", "MPO"])
def test_of_several_pictures_the_first_is_rendered(kind):
    photo = saved(card(), kind, save_all=True, append_images=[card(colours=COLOURS[::-1])])
    assert_shows(resize(photo, 96).data)


@pytest.mark.parametrize("kind", ["PPM", "ICO", "JPEG2000", "EPS", "TGA"])
def test_pillows_other_decoders_are_not_enabled(kind):
    with pytest.raises(NotAPicture):
        resize(saved(card(), kind), 96)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF"])
def test_every_orientation_is_turned_once(kind, orientation):
    made = resize(saved(stored(card(), orientation), kind, exif=exif_of({274: orientation})), 96)
    assert (made.original_size, made.size) == ((192, 128), (96, 64))
    assert_shows(made.data)
    assert opened(made.data).getexif().get(274, 1) == 1


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
@pytest.mark.parametrize("in_container", [False, True])
def test_a_turn_in_exif_counts_once_with_or_without_the_containers(kind, in_container):
    # The encoders move tag 274 into the container, so it goes in under another number.
    exif = exif_of({275: 6} | ({274: 6} if in_container else {}))
    photo = saved(stored(card(), 6), kind, exif=exif)
    assert photo.count(b"\x01\x13\0\x03") == 1
    assert_shows(resize(photo.replace(b"\x01\x13\0\x03", b"\x01\x12\0\x03"), 96).data)


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize("box", [48, 500])
def test_an_avif_is_cropped_as_its_container_says_and_then_turned(box):
    made = resize(CROPPED_AVIF, box, 100)
    assert made.original_size == (64, 32)
    assert_shows(made.data, within=12)
    assert opened(made.data).convert("L").getextrema()[0] > 50  # none of the margins


def test_a_crop_that_makes_no_sense_is_disregarded():
    at = CROPPED_AVIF.index(b"clap") + 4
    for width in (bytes(8), struct.pack(">II", 999, 1)):
        photo = CROPPED_AVIF[:at] + width + CROPPED_AVIF[at + 8 :]
        assert resize(photo, 500).size == (80, 48)


def test_arithmetic_lossless_and_rgb_jpegs_are_read():
    assert_shows(resize(ARITHMETIC, 32).data, within=12)
    assert_shows(resize(lossless_jpeg(card(colours=GREYS, mode="L")), 40).data, GREYS)
    assert_shows(resize(saved(card(), keep_rgb=True), 96).data)


def test_codings_that_browsers_lack_do_not_pass_through():
    for photo in (
        ARITHMETIC,
        lossless_jpeg(card(colours=GREYS, mode="L")),
        saved(card().convert("CMYK")),
    ):
        assert not resize(photo, 500).skipped


def test_a_12_bit_jpeg_is_refused_by_name():
    photo = saved(card()).replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c")
    with pytest.raises(BadPicture, match="12 bits"):
        resize(photo, 96)


def damaged_metadata():
    jpeg, png = saved(card()), saved(card(), "PNG")
    loop = b"MM\0*\0\0\0\x08\0\x01\x87\x69\0\x04\0\0\0\x01\0\0\0\x08\0\0\0\x08"
    yield "EXIF cut", with_segments(jpeg, segment(0xE1, exif_of({271: "Maker" * 9})[:24]))
    yield "EXIF loop", with_segments(jpeg, segment(0xE1, b"Exif\0\0" + loop))
    yield (
        "EXIF longer than it says",
        with_segments(
            jpeg, segment(0xE1, b"Exif\0\0"), b"x\xff\xe7\xff\xf0y" + saved(noise((16, 16)))
        ),
    )
    yield "EXIF oversized", with_segments(jpeg, *[segment(0xE1, b"Exif\0\0" + bytes(65000))] * 3)
    yield (
        "orientation as text",
        with_segments(jpeg, segment(0xE1, b"Exif\0\0" + tiff.write({274: text(b"up")}, {}))),
    )
    yield "ICC empty", with_segments(jpeg, segment(0xE2, b"ICC_PROFILE\0"))
    yield "JFIF cut", with_segments(jpeg, segment(0xE0, b"JFIF"), segment(0xEE, b"Adobe"))
    yield "PNG checksum", with_chunks(png, chunk(b"eXIf", b"MM")[:-1] + b"?")
    yield "PNG profile", with_chunks(png, chunk(b"iCCP", b"name\0\7junk"))
    yield "PNG gamma", with_chunks(png, chunk(b"gAMA", b"\0\0\0\1"), chunk(b"cHRM", bytes(32)))
    yield "PNG text", saved(card(), "PNG", icc_profile=bytes(30_000_000))
    for kind in ("HEIF", "AVIF", "WEBP"):
        yield kind, saved(card(), kind, exif=exif_of({271: "Maker"})).replace(b"MM\0*", b"junk")
    webp = saved(card(), "WEBP", exif=exif_of({271: "Maker"}))
    for length in (b"\3\0\0\0", b"\0\0\1\0"):
        at = webp.index(b"EXIF") + 4
        yield f"WebP chunk length {length.hex()}", webp[:at] + length + webp[at + 4 :]
    yield "WebP flags", webp[:20] + b"\xed" + webp[21:]
    photo = tiff_of((192, 128), card().tobytes(), t271=text(b"Maker"))
    at = photo.index(b"\x01\x0f\0\x02") + 8
    yield "TIFF", photo[:at] + b"\x7f" + photo[at + 1 :]


@pytest.mark.parametrize(
    "photo", [pytest.param(data, id=name) for name, data in damaged_metadata()]
)
def test_damaged_metadata_never_costs_the_picture(photo):
    assert_shows(resize(photo, 96).data)
    assert_shows(resize(photo, 500).data)


def deep_pictures():
    def grey(mode, white):
        levels = [level * white / 255 for level in GREYS]
        return card(colours=levels if mode == "F" else [round(n) for n in levels], mode=mode)

    for kind in ("PNG", "TIFF", "HEIF"):
        yield f"16-bit {kind}", saved(grey("I;16", 65535), kind)
    yield "float to 1", saved(grey("F", 1), "TIFF")
    yield "float to 255", saved(grey("F", 255), "TIFF", compression="tiff_lzw")
    yield "32-bit", saved(grey("I", 65535), "TIFF")
    yield "BigTIFF", saved(grey("L", 255), "TIFF", big_tiff=True)
    wide = b"".join(bytes([level, level]) for level in grey("L", 255).tobytes())
    yield "big-endian", tiff_of((192, 128), wide, bits=(16,), photometric=1)
    negative = bytes(255 - byte for byte in wide)
    yield (
        "white is zero",
        saved(Image.frombytes("I;16", (192, 128), negative), "TIFF", tiffinfo={262: 0}),
    )
    yield "white is zero, big-endian", tiff_of((192, 128), negative, bits=(16,), photometric=0)
    planes = {"t273": tiff.Field.of(4, 512, 512, 512), "t279": tiff.Field.of(4, *[len(wide)] * 3)}
    yield "16-bit planes", tiff_of((192, 128), wide, bits=(16,) * 3, t284=shorts(2), **planes)


@pytest.mark.parametrize("photo", [pytest.param(data, id=name) for name, data in deep_pictures()])
def test_deep_samples_are_scaled_and_not_clipped(photo):
    assert_shows(resize(photo, 96).data, GREYS)


@pytest.mark.parametrize("deflated", [False, True])
@pytest.mark.parametrize(("extra", "shown"), [(0, [20, 90, 0, 0]), (2, [20, 90, 127, 255])])
def test_a_16_bit_grey_tiffs_second_channel_is_alpha_only_if_it_says_so(extra, shown, deflated):
    picture = card(colours=[(20, 255), (90, 255), (0, 128), (0, 0)], mode="LA")
    samples = b"".join(bytes([level, 7]) for level in picture.tobytes())
    tags = {"t259": shorts(8 if deflated else 1), "t338": shorts(extra)}
    samples = zlib.compress(samples) if deflated else samples
    photo = tiff_of(picture.size, samples, bits=(16, 16), photometric=1, **tags)
    assert_shows(resize(photo, 96).data, shown)


def test_a_16_bit_grey_jpeg_xl_with_alpha_is_not_scrambled():
    assert_shows(resize(CLEAR_GREY_JXL, 96).data, [20, 90, 127, 255])


def test_a_float_colour_tiff_is_refused_by_name():
    photo = tiff_of((2, 2), struct.pack(">12f", *[0.5] * 12), bits=(32,) * 3, t339=shorts(3, 3, 3))
    with pytest.raises(BadPicture, match="32-bit floating-point"):
        resize(photo, 96)


def test_a_tiffs_thumbnail_is_passed_over():
    thumbnail = page((4, 4), 512, 48, t254=shorts(1))
    head = tiff.write(thumbnail, {330: page((192, 128), 560, 192 * 128 * 3)})
    assert_shows(resize(head.ljust(560, b"\0") + card().tobytes(), 96).data)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
@pytest.mark.parametrize("kind", [*KINDS, "LZW", "RAW"])
def test_a_file_that_ends_early_is_cut(kind, share):
    picture = noise((192, 128))
    if kind == "RAW":
        photo = dng(picture, preview=saved(card()))
    elif kind == "LZW":
        photo = saved(picture, "TIFF", compression="tiff_lzw")
    else:
        photo = saved(picture, kind, use_container=True)
    with pytest.raises(CutPicture):
        resize(photo[: int(len(photo) * share)], 96)


def test_a_decoder_that_returns_too_few_pixels_means_a_bad_picture():
    with pytest.raises(BadPicture, match="not as its header says"):
        Packed("RGB", (4, 4), memoryview(bytes(36)), 12)


def test_a_png_needs_all_but_its_end_chunk():
    photo = saved(noise((64, 64)), "PNG")
    assert resize(photo[:-12], 32).data == resize(photo, 32).data
    assert resize(photo[:-12] + bytes(99), 32).data == resize(photo, 32).data
    with pytest.raises(CutPicture):
        resize(photo[:-500] + bytes(500), 32)


@pytest.mark.parametrize(("extra", "module"), [("raw", "rawpy"), ("jxl", "pillow_jxl")])
def test_a_missing_extra_is_named_with_its_command(extra, module, monkeypatch):
    photo = dng(card()) if extra == "raw" else saved(card(), "JXL")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtra, match=f"install .*{module.replace('_', '-')}") as raised:
        resize(photo, 96)
    assert raised.value.extra == extra


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpeg_packed_as_jpeg_xl_is_upright_and_keeps_its_camera(orientation, tmp_path):
    exif = exif_of({274: orientation, 271: "Maker"})
    (tmp_path / "x.jpg").write_bytes(saved(stored(card(), orientation), exif=exif))
    with Image.open(tmp_path / "x.jpg") as original:
        made = resize(saved(original, "JXL", lossless_jpeg=True), 96)
    assert_shows(made.data)
    assert (made.size, opened(made.data).getexif()[271]) == ((96, 64), "Maker")


@pytest.mark.parametrize("compression", [1, 8])
@pytest.mark.parametrize(
    ("code", "sample_format", "levels"),
    [
        pytest.param("h", 2, [257 * grey - 32768 for grey in GREYS], id="signed, whole range"),
        pytest.param("h", 2, [128 * grey for grey in GREYS], id="signed, from zero"),
        pytest.param("i", 2, [257 * grey for grey in GREYS], id="32 bits"),
        pytest.param("f", 3, [grey / 255 for grey in GREYS], id="floating point"),
    ],
)
def test_signed_grey_is_read_in_a_big_endian_tiff(code, sample_format, levels, compression):
    rows = ([levels[n]] * 16 + [levels[n + 1]] * 16 for n in (0, 2))
    samples = b"".join(struct.pack(f">32{code}", *row) * 16 for row in rows)
    photo = tiff_of(
        (32, 32),
        zlib.compress(samples) if compression == 8 else samples,
        bits=(8 * struct.calcsize(code),),
        photometric=1,
        t259=shorts(compression),
        t339=shorts(sample_format),
    )
    assert_shows(resize(photo, 32).data, GREYS)


def test_noise_below_zero_does_not_move_a_signed_tiffs_black():
    samples = struct.pack(">2h", -40, 32767)
    photo = tiff_of((2, 1), samples, bits=(16,), photometric=1, t339=shorts(2))
    assert opened(resize(photo, 2, 100).data).getextrema() == (0, 255)
