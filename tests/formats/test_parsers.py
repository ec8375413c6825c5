import zlib

import pytest
from PIL import Image, ImageCms

from photodrop.formats import heif, icc, jpeg, jxl, png, tiff
from photodrop.formats.boxes import Box, boxes
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format, has_photo_extension, sniff
from photodrop.render.colour import SRGB_PRIMARIES
from tests.pictures import (
    card,
    chunk,
    exif_of,
    saved,
    segment,
    shorts,
    text,
    with_chunks,
    with_segments,
)


@pytest.mark.parametrize("kind", [kind for kind in Format if kind is not Format.RAW])
def test_a_format_is_known_by_its_content(kind):
    assert sniff(saved(card(), kind.name)) is kind


@pytest.mark.parametrize(
    "head", [b"FUJIFILMCCD-RAW 0201", b"\0\0\0\x18ftypcrx \0\0\0\1", b"IIRO", b"IIU\0"]
)
def test_raw_formats_that_are_not_tiff_are_known(head):
    assert sniff(head) is Format.RAW


@pytest.mark.parametrize(
    "head", [b"", b"<html>", b"BMW owners' club", b"\0\0\0\x10ftypqt  \0\0\0\0"]
)
def test_videos_and_text_are_no_format(head):
    assert sniff(head) is None


def test_an_extension_counts_in_any_case():
    assert [has_photo_extension(n) for n in ("a.JpG", "a.NEF", "a.mov")] == [True, True, False]


def test_boxes_can_be_long_open_ended_or_cut():
    data = b"\0\0\0\1long" + (17).to_bytes(8) + b"x" + b"\0\0\0\0restxy"
    assert list(boxes(data)) == [Box(b"long", 16, 17), Box(b"rest", 25, 27)]
    assert list(boxes(b"\0\0\1\0mdatx")) == [Box(b"mdat", 8, 256)]


def test_a_thumbnails_end_marker_is_not_the_pictures():
    photo = with_segments(saved(card()), segment(0xE1, saved(card((8, 8)))))
    *_, last = jpeg.segments(photo + b"trailer")
    assert (last.marker, last.end) == (jpeg.EOI, len(photo))


def test_a_profile_in_several_segments_is_put_together_again():
    profile = bytes(range(256)) * 600
    assert (
        jpeg.header(jpeg.with_metadata(saved(card()), exif=b"", xmp=b"", icc=profile)).icc
        == profile
    )


def test_pillow_reads_the_exif_that_we_write_and_we_read_pillows():
    ours = tiff.write({271: text(b"Maker")}, {0x8769: {0x8827: shorts(400)}})
    read = Image.Exif()
    read.load(ours)
    assert (read[271], read.get_ifd(0x8769)) == ("Maker", {0x8827: 400})
    read.endian = "<"
    exif = Exif.in_block(read.tobytes())
    assert (exif.main.blob(271), exif.shot.number(0x8827)) == (b"Maker\0", 400)


def test_directories_that_loop_are_walked_once():
    looped = tiff.write({330: tiff.Field.of(tiff.LONG, 8)}, {})[:-4] + (8).to_bytes(4)
    assert len(list(tiff.directories(looped))) == 1


@pytest.mark.parametrize(
    "xmp",
    [
        b'<d a:b="x &amp; y"/>',
        b"<d a:b = 'x &#38; y'/>",
        b"<a:b>\n<rdf:Seq><rdf:li>x &amp; y</rdf:li>",
    ],
)
def test_an_xmp_property_is_found_however_it_is_written(xmp):
    assert Metadata(xmp=b'<d a:bc="no"/>' + xmp).xmp_text("a:b") == "x & y"


def test_png_text_cannot_inflate_without_bound():
    photo = with_chunks(
        saved(card(), "PNG"), chunk(b"zTXt", b"k\0\0" + zlib.compress(bytes(9 << 20)))
    )
    assert len(png.text(photo, list(png.chunks(photo)), b"k")) == 4 << 20


@pytest.mark.parametrize("size", [(8, 8), (192, 128), (640, 360), (601, 37), (9000, 3)])
@pytest.mark.parametrize("container", [False, True])
def test_a_jpeg_xl_header_gives_the_size(size, container):
    assert jxl.header(saved(card(size), "JXL", use_container=container)).size == size


def test_a_jpeg_xl_header_tells_the_costly_kinds():
    plain = [jxl.header(saved(Image.new(m, (9, 9)), "JXL")).plain for m in ("RGB", "RGBA", "I;16")]
    assert plain == [True, False, False]


def test_a_grids_colour_codes_and_exif_are_found():
    codes = {"color_primaries": 12, "transfer_characteristics": 13}
    primary = heif.primary(
        saved(card(), "HEIF", tile_size=64, exif=exif_of({271: "Maker"}), **codes)
    )
    assert (len(primary.tiles) > 1, primary.cicp) == (True, (12, 13))
    assert Exif.in_block(primary.exif).main.blob(271) == b"Maker\0"


def test_a_built_profile_has_the_colourants_of_littlecms_own():
    theirs = icc.tags(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    ours = icc.tags(icc.build("sRGB", SRGB_PRIMARIES, 2.2))
    for name in (b"rXYZ", b"gXYZ", b"bXYZ"):
        a, b = (
            [int.from_bytes(t[name][at : at + 4]) for at in (8, 12, 16)] for t in (ours, theirs)
        )
        assert a == pytest.approx(b, abs=16)
