import pytest

from photodrop.formats import raw_metadata, tiff
from photodrop.formats.metadata import Exif, Metadata
from photodrop.render.decoders import read_header
from tests.pictures import card, saved, text, xmp_of
from tests.raw_files import cr3, crw, mrw, x3f

TIME = b"2003:09:14 12:34:56"
MAIN, SHOT, GPS = {271: text(b"Maker")}, {0x9003: text(TIME)}, {29: text(b"2003:09:14")}
XMP = xmp_of('photoshop:DateCreated="1987"')
TIFF = tiff.write(MAIN | {700: tiff.Field(tiff.BYTE, XMP)}, {0x8769: SHOT, 0x8825: GPS})
WITH_MAKE_ALONE = b"MM\0U" + tiff.write(MAIN, {})[4:]


@pytest.mark.parametrize(
    ("photo", "of_preview"),
    [
        pytest.param(b"MMOR" + TIFF[4:], Metadata(), id="ORF"),
        pytest.param(mrw(TIFF), Metadata(), id="MRW"),
        pytest.param(cr3(MAIN, SHOT, GPS, XMP), Metadata(), id="CR3"),
        pytest.param(b"FUJIFILMCCD-RAW 0201", Metadata.in_tiff(TIFF), id="RAF"),
        pytest.param(WITH_MAKE_ALONE, Metadata.in_tiff(TIFF), id="RW2"),
    ],
)
def test_each_makers_metadata_is_found(photo, of_preview):
    metadata = raw_metadata.read(photo, of_preview)
    exif = metadata.exif
    found = exif.main.blob(271), exif.shot.blob(0x9003), exif.gps.blob(29), metadata.xmp
    assert found == (b"Maker\0", TIME + b"\0", b"2003:09:14\0", XMP)


def test_the_files_own_fields_beat_its_previews():
    other = Exif.in_tiff(tiff.write({}, {0x8769: {0x9003: text(b"1999:01:01 00:00:00")}}))
    assert raw_metadata.read(TIFF, Metadata(other)).exif.shot.blob(0x9003) == TIME + b"\0"


@pytest.mark.parametrize(
    ("build", "make", "model"), [(crw, b"Canon", b"Canon EOS D30"), (x3f, b"SIGMA", b"SIGMA DP2")]
)
def test_formats_without_exif_give_their_facts_as_exif(build, make, model):
    exif = read_header(build(saved(card()))).metadata.exif
    assert (exif.main.blob(271), exif.main.blob(272)) == (make + b"\0", model + b"\0")
    assert exif.shot.blob(0x9003) == TIME + b"\0"
    assert 306 not in exif.main.fields  # which LibRaw makes up, in the machine's zone


@pytest.mark.parametrize(
    ("degrees", "orientation"), [(0, 1), (90, 6), (180, 3), (270, 8), (-90, 8)]
)
def test_a_crws_turn_is_given_as_exifs(degrees, orientation):
    assert raw_metadata.read(crw(b"", degrees), Metadata()).exif.orientation == orientation
