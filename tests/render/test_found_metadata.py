"""Each format's header exposes the EXIF, XMP and IPTC that the file holds."""

import zlib

import pytest

from photodrop.formats import tiff
from photodrop.render.decoders import read_header
from photodrop.render.decoders.jxl import _inflate
from tests.pictures import (
    card,
    chunk,
    exif_of,
    iptc_segment,
    saved,
    with_chunks,
    with_gif_xmp,
    xmp_of,
)

TIME = "2003:09:14 12:34:56"
EXIF = exif_of({271: "Maker"}, {0x9003: TIME}, {29: "2003:09:14"})
XMP = xmp_of('photoshop:DateCreated="1987-06"')
RESOURCES = iptc_segment({55: b"19980421"}).partition(b"3.0\0")[2]


def assert_has_exif(metadata):
    exif = metadata.exif
    found = exif.main.blob(271), exif.shot.blob(0x9003), exif.gps.blob(29)
    assert found == (b"Maker\0", TIME.encode() + b"\0", b"2003:09:14\0")


def assert_has_xmp(metadata):
    assert metadata.xmp_text("photoshop:DateCreated") == "1987-06"


def png_with(*chunks):
    return read_header(with_chunks(saved(card(), "PNG"), *chunks)).metadata


def hex_profile(name, content, after=b""):
    text = b"\n%b\n%8d\n%b\n%b" % (name, len(content), content.hex("\n", -36).encode(), after)
    return chunk(b"zTXt", b"Raw profile type %b\0\0%b" % (name, zlib.compress(text)))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in ("JPEG", "HEIF", "AVIF", "WEBP")),
        ("JXL", {"use_container": True}),
        ("JXL", {"use_container": True, "compress_metadata": True}),
    ],
)
def test_exif_and_xmp_are_found(kind, options):
    photo = saved(card(), kind, exif=EXIF, xmp=XMP, **options)
    assert (b"brob" in photo) == ("compress_metadata" in options)
    assert_has_exif(read_header(photo).metadata)
    assert_has_xmp(read_header(photo).metadata)


def test_bytes_after_a_profiles_stated_length_are_passed_over():
    assert_has_xmp(png_with(hex_profile(b"xmp", XMP, after=b"\0\xff")))


def test_brotli_that_is_damaged_or_too_long_reads_as_absent():
    photo = saved(card(), "JXL", use_container=True, compress_metadata=True, xmp=b" " * (5 << 20))
    assert read_header(photo).metadata.xmp == _inflate(b"\xff" * 20) == b""


def test_a_pngs_metadata_is_found_after_its_picture():
    photo = saved(card(), "PNG")
    late = chunk(b"eXIf", EXIF[6:]) + chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP)
    metadata = read_header(photo[:-12] + late + photo[-12:]).metadata
    assert_has_exif(metadata)
    assert_has_xmp(metadata)


@pytest.mark.parametrize("name", [b"iptc", b"8bim"])
def test_imagemagicks_profiles_are_found_in_a_png(name):
    metadata = png_with(*map(hex_profile, (b"exif", b"xmp", name), (EXIF, XMP, RESOURCES)))
    assert_has_exif(metadata)
    assert_has_xmp(metadata)
    assert metadata.iptc_text(55) == "19980421"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b"Sun, 14 Sep 2003 12:34:56 +0200", "2003-09-14T12:34:56+02:00"),
        (b"2003-09-14T12:34:56Z", "2003-09-14T12:34:56Z"),
        (TIME.encode(), TIME),
        (b"<soon>", "<soon>"),
    ],
)
def test_a_pngs_creation_time_stands_in_for_xmps(written, read):
    time = chunk(b"tEXt", b"Creation Time\0" + written)
    assert png_with(time).xmp_text("xmp:CreateDate") == read
    own = hex_profile(b"xmp", xmp_of('xmp:CreateDate="1999"'))
    assert png_with(time, own).xmp_text("xmp:CreateDate") == "1999"


def test_a_gifs_xmp_is_found_whole_or_in_pieces():
    photo = saved(card(), "GIF")
    assert read_header(with_gif_xmp(photo, XMP)).metadata.xmp == XMP
    pieces = [XMP[at : at + 255] for at in range(0, len(XMP), 255)]
    split = b"".join(bytes([len(piece)]) + piece for piece in pieces)
    assert read_header(photo[:-1] + b"!\xff\x0bXMP DataXMP" + split + b"\0;").metadata.xmp == XMP


def test_a_tiffs_iptc_is_found_among_photoshops_resources():
    metadata = read_header(saved(card(), "TIFF", tiffinfo={34377: RESOURCES, 700: XMP})).metadata
    assert metadata.iptc_text(55) == "19980421"
    assert_has_xmp(metadata)


def test_exif_3s_utf8_text_is_read():
    name = "Bj\u00f6rk\0".encode()
    exif = b"Exif\0\0" + tiff.write({0x8298: tiff.Field(129, name)}, {})
    field = read_header(saved(card(), exif=exif)).metadata.exif.main.fields[0x8298]
    assert (field.kind, field.data) == (tiff.UTF8, name)
    assert field.kind in tiff.TEXT_KINDS
