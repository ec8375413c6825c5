import json
import re
import subprocess

import pytest

from photodrop import resize
from photodrop.formats import jpeg, tiff
from photodrop.render.errors import BadPicture
from photodrop.render.pipeline import render
from tests.needs import need_shared, need_tool
from tests.pictures import (
    DEFAULT_PLAN,
    assert_shows,
    card,
    chunk,
    exif_of,
    iptc_segment,
    noise,
    opened,
    saved,
    segment,
    text,
    with_chunks,
    with_segments,
    xmp_of,
)

MAIN = {271: "Maker", 272: "Model 1", 0x8298: "(c) Someone"}
SHOT = {0x9003: "2020:01:02 03:04:05", 0x829D: 2.5, 0x8827: 400, 0xA434: "50mm"}
# Everything that must go says "secret".
EXIF = exif_of(
    MAIN | {270: "secret beach", 305: "secret 1.0", 315: "secret name"},
    SHOT | {0xA431: "secret-serial", 0x927C: b"secret note", 0x9286: b"ASCII\0\0\0secret"},
    {1: "N", 2: (48.0, 51.0, 30.0), 27: b"ASCII\0\0\0secret"},
)
XMP = xmp_of('photoshop:City="secret &amp; town" aux:SerialNumber="secret"')
PANORAMA = xmp_of(
    'GPano:ProjectionType="equirectangular" GPano:FullPanoWidthPixels="1200" '
    "GPano:FullPanoHeightPixels='600' GPano:CroppedAreaImageWidthPixels='600' "
    'GPano:PoseHeadingDegrees="12.5" GPano:StitchingSoftware="secret" photoshop:City="secret"',
    "<GPano:CroppedAreaImageHeightPixels>300</GPano:CroppedAreaImageHeightPixels>"
    "<GPano:CroppedAreaLeftPixels>100</GPano:CroppedAreaLeftPixels>",
)


def private_photo(kind="JPEG"):
    photo = saved(card(), kind, exif=EXIF, xmp=XMP, comment=b"secret")
    if kind == "PNG":
        return with_chunks(photo, chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP))
    return with_segments(photo, iptc_segment({92: b"secret street"})) if kind == "JPEG" else photo


def tags(data):
    exif = opened(data).getexif()
    shot = {tag: v for tag, v in exif.get_ifd(0x8769).items() if tag not in (0x9000, 0xA001)}
    return (
        {tag: v for tag, v in exif.items() if tag not in (0x8769, 0x8825)},
        shot,
        exif.get_ifd(0x8825),
    )


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "JXL"])
@pytest.mark.parametrize(
    ("box", "output"), [(96, "jpeg"), (500, "jpeg"), (96, "webp"), (96, "avif")]
)
def test_only_time_camera_exposure_and_copyright_are_kept(kind, box, output):
    made = resize(private_photo(kind), box, format=output)
    assert tags(made.data) == (MAIN, SHOT, {})
    assert b"secret" not in made.data


@pytest.mark.parametrize("box", [96, 500])
def test_none_keeps_nothing(box):
    made = resize(private_photo(), box, metadata="none")
    assert [name for name, _ in opened(made.data).applist] == ["APP0"]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP"])
def test_location_keeps_gps_and_places_but_no_serial(kind):
    made = resize(private_photo(kind), 96, metadata="location")
    assert tags(made.data)[2][2] == (48, 51, 30)
    assert b'photoshop:City="secret &amp; town"' in made.data
    assert (b'Iptc4xmpCore:Location="secret street"' in made.data) == (kind == "JPEG")
    assert not re.search(rb"(?i)serial", made.data)


def test_allowed_fields_carry_nothing_else():
    exif = exif_of(
        {271: "Maker\0secret", 272: "x" * 9000},
        {0x9003: "2020:01:02 03:04:05 secret", 0x9011: "secret", 0x8827: (100, 7, 7)}
        | {0xA434: "50mm 9876543", 0xA435: "9876543"},
    )
    main, shot, _ = tags(resize(saved(card(), exif=exif), 96).data)
    assert main == {271: "Maker", 272: "x" * 100}
    assert shot == {0x9003: "2020:01:02 03:04:05", 0x8827: 100, 0xA434: "50mm"}


def test_text_is_read_as_utf_8_and_other_bytes_cost_only_themselves():
    exif = tiff.write({0x8298: text(b"\xa9 " + "Zoë".encode())}, {})
    made = resize(saved(card(), exif=b"Exif\0\0" + exif), 96)
    assert "\N{REPLACEMENT CHARACTER} Zoë\0".encode() in made.data


def test_time_and_copyright_are_found_outside_exif_too():
    rights = (
        '<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">A &amp; B</rdf:li></rdf:Alt></dc:rights>'
    )
    photo = saved(card(), xmp=xmp_of('exif:DateTimeOriginal="2020-01-02T03:04:05+01:00"', rights))
    taken = {0x9003: SHOT[0x9003], 0x9011: "+01:00"}
    assert tags(resize(photo, 96).data)[:2] == ({0x8298: "A & B"}, taken)
    photo = with_segments(saved(card()), iptc_segment({90: b"Town", 116: b"Mine"}))
    assert tags(resize(photo, 96).data)[0] == {0x8298: "Mine"}


def odd_jpegs():
    plain, progressive = saved(card()), saved(card(), progressive=True)
    first, *_, last = (s.start for s in jpeg.segments(progressive) if s.marker == jpeg.SOS)
    yield "trailer", plain + b"secret"
    yield "second picture", plain + saved(card(), comment=b"secret")
    yield (
        "unknown segments",
        with_segments(plain, *(segment(m, b"secret") for m in range(0xE0, 0xF0))),
    )
    yield "JFIF thumbnail", with_segments(plain, segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\2\1secret"))
    yield "long Adobe", with_segments(plain, segment(0xEE, b"Adobe\0d\0\0\0\0\1secret"))
    yield "stray bytes", progressive[:first] + b"secret" + progressive[first:]
    yield (
        "between scans",
        progressive[:last] + segment(0xE1, b"secret") + b"secret" + progressive[last:],
    )
    yield "after the scan", plain[:-2] + segment(0xFE, b"secret") + plain[-2:]
    yield "RGB", saved(card(), keep_rgb=True, comment=b"secret")


@pytest.mark.parametrize("photo", [pytest.param(data, id=name) for name, data in odd_jpegs()])
def test_a_small_jpeg_keeps_its_picture_data_and_nothing_else(photo):
    made = resize(photo, 500)
    assert made.skipped
    assert opened(made.data).tobytes() == opened(photo).tobytes()
    assert b"secret" not in made.data
    assert made.data.endswith(b"\xff\xd9")


@pytest.mark.parametrize("quality", [10, 100])
@pytest.mark.parametrize("progressive", [False, True])
def test_a_small_jpeg_with_no_metadata_comes_out_as_it_went_in(quality, progressive):
    for seed in range(10):
        photo = saved(noise((40, 30), seed=seed), quality=quality, progressive=progressive)
        assert resize(photo, 500).data == photo


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("progressive", [False, True])
def test_a_trailer_that_no_marker_sets_apart_does_not_pass_through(progressive, ending):
    photo = saved(card(), progressive=progressive)[:-2] + b"\0\0\0\x18ftypmp42 secret place"
    made = resize(photo + ending, 500)
    assert b"secret" not in made.data
    assert_shows(made.data)


def test_a_panorama_gets_a_larger_box_and_its_projection_scaled():
    made = resize(saved(card((600, 300)), xmp=PANORAMA), 100, panorama_scale=3)
    assert made.size == (300, 150)
    assert dict(re.findall(r'GPano:(\w+)="([^"]*)"', opened(made.data).info["xmp"].decode())) == {
        "ProjectionType": "equirectangular",
        "FullPanoWidthPixels": "600",
        "FullPanoHeightPixels": "300",
        "CroppedAreaImageWidthPixels": "300",
        "CroppedAreaImageHeightPixels": "150",
        "CroppedAreaLeftPixels": "50",
        "PoseHeadingDegrees": "12.5",
    }
    assert b"secret" not in made.data


def test_a_square_of_a_panorama_is_an_ordinary_picture():
    made = resize(saved(card((600, 300)), xmp=PANORAMA), 100, panorama_scale=3, square=True)
    assert made.size == (100, 100)
    assert b"GPano" not in made.data


def exiftool(folder, *options):
    command = [need_tool("exiftool"), "-json", "-a", "-G1", "-ee", "-u", *options, "-r", folder]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


def private_tags(report):
    telling = re.compile(
        r"GPS|Serial|City|Location|Country|State|Thumbnail|Preview|MakerNote|Trailer"
    )
    return {(file["SourceFile"], tag) for file in report for tag in file if telling.search(tag)}


def test_exiftool_finds_our_metadata_valid_and_the_location_only_on_request(tmp_path):
    for level in ("private", "location"):
        (tmp_path / level).mkdir()
        for output in ("jpeg", "webp", "avif"):
            made = resize(private_photo(), 96, format=output, metadata=level)
            (tmp_path / level / f"x.{output}").write_bytes(made.data)
    assert not private_tags(exiftool(tmp_path / "private"))
    for file in exiftool(tmp_path / "location"):
        assert not [tag for tag in file if tag.startswith("ExifTool:") and "Version" not in tag]
        assert (file["IFD0:Make"], file["XMP-photoshop:City"]) == ("Maker", "secret & town")
        assert "GPS:GPSLatitude" in file


def test_exiftool_finds_no_location_or_serial_in_any_samples_renditions(tmp_path):
    folders = need_shared("photos"), need_shared("cases")
    assert len(private_tags(exiftool(folders[1] / "private"))) > 10
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    # The largest only cost time here: their metadata takes the same way as the others'.
    for number, path in enumerate(path for path in paths if "200mp" not in path.name):
        try:
            renditions = render(path.read_bytes(), DEFAULT_PLAN).renditions
        except BadPicture:
            continue
        for made in renditions:
            (tmp_path / f"{number}-{path.name}-{made.name}.jpg").write_bytes(made.data)
    report = exiftool(tmp_path)
    assert len(report) > 350
    assert not private_tags(report)
