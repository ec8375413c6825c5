"""Spellings of a time, the order of its sources, and where each kind of file keeps one."""

import json
import struct
import time
from datetime import datetime, timedelta

import pytest

from photodrop.formats import tiff
from photodrop.formats.capture_time import CaptureTime, DateSource, choose
from photodrop.formats.metadata import EXIF_POINTER, GPS_POINTER, Exif, Metadata
from photodrop.formats.recorded import Recorded, in_sidecar, times_in
from photodrop.formats.tiff import Field
from photodrop.formats.video_times import times_in_boxes
from photodrop.model import dates
from tests.inbox.shelf import box, sidecar, video

NOW = datetime(2026, 1, 15, 12)
ONE = (1).to_bytes(4)


@pytest.fixture(autouse=True)
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


def chosen(times):
    found = choose(times, NOW)
    return found and (found.text, found.source.value)


def given(**texts):
    return [CaptureTime.parse(text, DateSource(source)) for source, text in texts.items()]


@pytest.mark.parametrize(
    ("spelling", "wanted"),
    [
        ("2011:10:05 08:14:22", "2011-10-05T08:14:22"),
        ("2011/10/05 08:14:22", "2011-10-05T08:14:22"),
        ("2011.10.05 08.14.22", "2011-10-05T08:14:22"),
        (" 2011-10-05T08:14:22.25-03:30", "2011-10-05T08:14:22.250000-03:30"),
        ("2011:10:05 08:14:22Z", "2011-10-05T08:14:22+00:00"),
        ("2011-10-05T08:14+02:00", "2011-10-05T08:14+02:00"),
        ("2011-10-05T08:14-05:00", "2011-10-05T08:14-05:00"),
        ("20111005081422", "2011-10-05T08:14:22"),
        ("2011:10:0508:14:22", "2011-10-05T08:14:22"),
        ("Wed Oct  5 08:14:22 2011\n", "2011-10-05T08:14:22"),
        ("WED OCT 05 08:14:22 2011", "2011-10-05T08:14:22"),
        ("2011:10:05 08:14", "2011-10-05T08:14"),
        ("20111005 081422+0200", "2011-10-05T08:14:22+02:00"),
        ("2011: 1: 5  8: 4: 2", "2011-01-05T08:04:02"),
        ("2011:10:05:08:14:22", "2011-10-05T08:14:22"),
        ("2011/10/05 1:14PM", "2011-10-05T13:14"),
        ("2011:10:05 24:14:22", "2011-10-05T00:14:22"),
        ("2011:10:05 23:59:60", "2011-10-05T23:59:59"),
        ("2011:10:05 77:14:22", "2011-10-05"),
        ("2011:10:05   :  :  ", "2011-10-05"),
        ("2011-10-05+02:00", "2011-10-05"),
        ("2011-10", "2011-10"),
        ("20111000", "2011-10"),
        ("2011:00:00 00:00:00", "2011"),
        ("2011", "2011"),
        ("0000:00:00 00:00:00", None),
        ("    :  :     :  :  ", None),
        ("2011:02:30 08:14:22", None),
        ("05/10/2011", None),
        ("2011abc", None),
        ("", None),
    ],
)
def test_a_spelling_is_read_and_written_back(spelling, wanted):
    found = CaptureTime.parse(spelling, DateSource.XMP)
    assert (found and found.text) == wanted
    assert found is None or CaptureTime.parse(found.text, DateSource.XMP) == found


@pytest.mark.parametrize(
    ("text", "is_believed"),
    [
        ((NOW + timedelta(days=7)).isoformat(), True),
        ((NOW + timedelta(days=365)).isoformat(), True),
        ((NOW + timedelta(days=367)).isoformat(), False),
        ("1899-12-31", False),
        ("1970-01-01T00:03:00", False),
        ("1979-12-31T19:00:00", False),
        ("1980", True),
        ("1970-01", True),
    ],
)
def test_what_is_believed(text, is_believed):
    assert bool(chosen(given(exif_original=text))) == is_believed


@pytest.mark.parametrize(
    ("times", "source"),
    [
        (given(exif_original="2021-05-05T10:00:00", xmp_sidecar="1983-07"), "xmp_sidecar"),
        (given(xmp_sidecar="2021-05-05T10:00:00", camera="2021-05-05T10:00:00.5"), "camera"),
        (given(xmp_sidecar="2021-05-05T11:00:00", camera="2021-05-05T10:00:00"), "xmp_sidecar"),
        (given(xmp_sidecar="2021-05-04T23:00:00Z", camera="2021-05-05T08:00:00+09:00"), "camera"),
        (given(xmp_sidecar="2021-05-05T01:00:00+02", xmp="2021-05-05T08:00:00+09"), "xmp_sidecar"),
        (given(xmp_sidecar="1980-01-01T00:00:00", camera="2021-05-05T10:00:00"), "xmp_sidecar"),
        (given(xmp_sidecar="1895-06-01", camera="2021-05-05T10:00:00"), "xmp_sidecar"),
        (given(xmp_sidecar="0001-01-01", camera="2021-05-05T10:00:00"), "camera"),
        (given(xmp="1998", iptc="1998-04-21"), "iptc"),
        (given(xmp="1997", iptc="1998-04-21"), "xmp"),
        (given(gps="2021-05-05T20:00:00", exif_modified="2021-05-06T09:00:00"), "exif_modified"),
        (given(gps="2021-05-05T20:00:00", exif_modified="2021-06-06T09:00:00"), "gps"),
        (given(name="2019-04-12", exif_modified="2021-06-06T09:00:00"), "name"),
        (given(name="2019-04-12", mtime="2019-04-12T09:00:00"), "name"),
        (given(takeout="2016-08-20T13:00:00", exif_modified="2004-07-18T09:30"), "exif_modified"),
        (given(takeout="2016-08-20T13:00:00", unix_time_in_name="2017-07-14T12:00:00"), "takeout"),
    ],
)  # fmt: skip
def test_the_most_trusted_time_wins_unless_another_says_the_same_better(times, source):
    assert chosen(times)[1] == source


def text(value):
    return Field(tiff.ASCII, value.encode() + b"\0")


def iptc(dataset, value):
    return struct.pack(">BBBH", 0x1C, 2, dataset, len(value)) + value.encode()


@pytest.mark.parametrize("blank", ["", "0000:00:00 00:00:00", "    :  :     :  :  "])
@pytest.mark.parametrize("first", range(8))
def test_each_field_of_a_photo_gives_way_to_the_next_when_it_is_blank(first, blank):
    days = [blank if n < first else f"{2001 + n}:03:04" for n in range(8)]
    shot = {0x9003: text(f"{days[0]} 10:00:00"), 0x9004: text(f"{days[1]} 10:00:00")}
    gps = {29: text(days[6]), 7: Field.of(tiff.RATIONAL, 15, 1, 0, 1, 50, 100)}
    exif = tiff.write({0x0132: text(f"{days[7]} 10:00:00")}, {EXIF_POINTER: shot, GPS_POINTER: gps})
    names = "exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"
    xmp = sidecar(dict(zip(names, (f"{day}T10:00:00" for day in days[2:5]), strict=True)))
    metadata = Metadata(
        Exif.in_tiff(exif), xmp, iptc(55, days[5].replace(":", "")) + iptc(60, "100000")
    )
    sources = ["exif_original", "exif_digitized", *["xmp"] * 3, "iptc", "gps", "exif_modified"]
    found, source = chosen(times_in(metadata))
    assert (found[:19], source) == (f"{2001 + first}-03-04T10:00:00", sources[first])


def test_a_photo_gives_its_offset_and_its_fraction_of_a_second():
    shot = {0x9003: text("2023:03:02 08:15:00"), 0x9291: text("07 "), 0x9011: text("+09:00")}
    metadata = Metadata(Exif.in_tiff(tiff.write({}, {EXIF_POINTER: shot})))
    assert chosen(times_in(metadata))[0] == "2023-03-02T08:15:00.070000+09:00"


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("IMG_20200517_120000.jpg", "2020-05-17T12:00:00"),
        ("VID20200517120000123.mp4", "2020-05-17T12:00:00.123000"),
        ("IMG-20200517-WA0001.jpg", "2020-05-17"),
        ("Screenshot 2020-05-17 at 9.10.11\u202fPM.png", "2020-05-17T21:10:11"),
        ("Screenshot_2020-05-17-12-00-00-55_0123456789abcdef01234567.jpg", "2020-05-17T12:00:00"),
        ("00100lrPORTRAIT_00100_BURST20200517120000123_COVER.jpg", "2020-05-17T12:00:00.123000"),
        ("20200517_120000_1234567890123456_1.jpg", "2020-05-17T12:00:00"),
        ("1965.07.04 picnic.tif", "1965-07-04"),
        ("20209999_20200517.jpg", "2020-05-17"),
        ("PXL_20230705_013000123.mp4", "2023-07-04T21:30:00.123000-04:00"),
        ("FB_IMG_1500048000123.jpg", "2017-07-14T12:00:00.123000-04:00"),
        ("mmexport1500048000.jpg", "2017-07-14T12:00:00-04:00"),
        ("19420817_10200000000000001_1000000000000000001_n.jpg", None),
        ("19420817_102000001_1500048000_n.jpg", None),
        ("19630412-0B7D-4C1E-9A55-1500048000AB.jpeg", None),
        ("0B7D4C1E-9A55-4C1E-9A55-AB19630412CD.jpeg", None),
        ("c0ffee19630412deadbeef0123456789.jpg", None),
        ("Xq7Zp19630412kLm3Rt9Yw.jpg", None),
        ("1500048000_0a1b2c3d4e_o.jpg", None),
        ("received_1500048000123456.jpeg", None),
        ("IMG_1~20200517.jpg", None),
        ("1000012345.jpg", None),
        ("Snapchat-1234567890.jpg", None),
        ("shutterstock_1234567890.jpg", None),
        ("sunset_1234567890_o.jpg", None),
        ("tumblr_n1234567890o1_1280.jpg", None),
        ("2021_03_04_120102_F.jpg", "2021-03-04T12:01:02"),
        ("2021_0304_120102_001.MP4", "2021-03-04T12:01:02"),
        ("2019_07_04_a.jpg", "2019-07-04"),
        ("20210304_120102_001_n.jpg", "2021-03-04T12:01:02"),
        ("20210304120102123_001.jpg", "2021-03-04T12:01:02.123000"),
        ("202103041201.jpg", "2021-03-04"),
        ("120200517.jpg", None),
        ("2020051712.jpg", None),
        ("2020-0517.jpg", None),
        ("20200000.jpg", None),
        ("19700101_000000.jpg", None),
        ("20991231.jpg", None),
        ("2020-05-17/a.jpg", None),
    ],
)  # fmt: skip
def test_a_date_in_a_name(name, wanted):
    assert (chosen(dates.in_name(name)) or [None])[0] == wanted


def test_a_file_with_no_believable_time_at_all_is_dated_by_the_clock():
    assert dates.date_of("a.jpg", 0, [], NOW) == CaptureTime(NOW, DateSource.CLOCK)


def test_what_sidecars_say():
    properties = {"xmp:CreateDate": "1983-07", "tiff:Orientation": 6}
    xmp = in_sidecar(".xmp", sidecar(properties | {"photoshop:SidecarForExtension": "CR2"}))
    assert xmp == Recorded(tuple(given(xmp_sidecar="1983-07")), 6, ".cr2")
    takeout = {"creationTime": {"timestamp": "1"}, "photoTakenTime": {"timestamp": "1471712400"}}
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        found = in_sidecar(".json", json.dumps(takeout).encode(encoding))
        assert chosen(found.times) == ("2016-08-20T13:00:00-04:00", "takeout")


@pytest.mark.parametrize(
    "data", [b"[]", b"{", b"[" * 100_000, b"\xff", b'{"photoTakenTime": {"timestamp": 1e999}}']
)
def test_any_other_json_says_nothing(data):
    assert in_sidecar(".json", data) == Recorded()


def keyed(key, value, version=b""):
    keys = box(b"keys", bytes(4), ONE, box(b"mdta", key))
    return box(b"meta", version, keys, box(b"ilst", box(ONE, box(b"data", ONE, bytes(4), value))))


LOCAL = b"2018-04-07T09:10:00+0900"
EXIF = b"Exif\0\0" + tiff.write(
    {0x0132: text("2019:01:01 00:00:00")}, {EXIF_POINTER: {0x9003: text("2018:04:07 09:10:00")}}
)
XMP = sidecar({"exif:DateTimeOriginal": "2018-04-07T09:10:00"})
CONTENT_TIME = box(b"\xa9day", box(b"data", ONE, bytes(4), LOCAL))
SONY_ZONE = box(b"MTDT", b"\0\1\0\x0c\0\0\0\x0b\x55\xc4\0\0", (540).to_bytes(2))
IN_MOVIE = {
    "Apple": keyed(b"com.apple.quicktime.creationdate", LOCAL),
    "FFmpeg": box(b"udta", keyed(b"com.apple.quicktime.creationdate", LOCAL, bytes(4))),
    "QuickTime's own": box(b"udta", box(b"\xa9day", b"\0\x18\x55\xc4", LOCAL)),
    "iTunes": box(b"udta", box(b"meta", bytes(4), box(b"ilst", CONTENT_TIME))),
    "XMP": box(b"udta", box(b"XMP_", XMP)),
    "Canon": box(b"udta", box(b"CNTH", box(b"CNDA", b"\xff\xd8\xff\xe1\1\0", EXIF))),
    "Canon's MP4": box(
        b"uuid", bytes(16), box(b"CNTH", box(b"CNDA", b"\xff\xd8\xff\xe1\1\0", EXIF))
    ),
    "Nikon": box(b"udta", box(b"NCDT", box(b"NCTG", bytes(8), b"2018:04:07 09:10:00\0"))),
    "date": box(b"udta", box(b"date", LOCAL, b"\0")),
    "IDIT": box(b"udta", box(b"IDIT", b"Sat Apr 07 09:10:00 2018\n\0")),
    "Sony's zone": box(b"uuid", b"USMT", bytes(12), SONY_ZONE),
    "Samsung's zone": keyed(b"com.samsung.android.utc_offset", b"+0900"),
}
AT_TOP = {
    "XMP in MP4": box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac"), XMP),
    "Sony": box(
        b"meta", bytes(4), box(b"xml ", b'<CreationDate value="2018-04-07T09:10:00+09:00"/>')
    ),
}


def movie_with(inside=b"", after=b""):
    data = video(header="2018-04-07T00:10:00")
    start = data.rindex(b"moov") - 4
    return data[:start] + box(b"moov", data[start + 8 :], inside) + after


@pytest.mark.parametrize("kind", [*IN_MOVIE, *AT_TOP])
def test_a_videos_local_time_beats_its_header(kind):
    data = movie_with(IN_MOVIE.get(kind, b""), AT_TOP.get(kind, b""))
    assert chosen(times_in_boxes(data))[0].startswith("2018-04-07T09:10:00")


def test_a_videos_time_in_utc_is_taken_in_this_machines_zone():
    in_utc = box(b"udta", box(b"XMP_", sidecar({"xmp:CreateDate": "2018-04-07T00:10:00Z"})))
    for data in (movie_with(), movie_with(in_utc)):
        assert chosen(times_in_boxes(data)) == ("2018-04-06T20:10:00-04:00", "video_header")
    assert times_in_boxes(video()) == ()


def test_no_damage_to_a_videos_boxes_raises():
    whole = movie_with(b"".join(IN_MOVIE.values()), b"".join(AT_TOP.values()))
    for place in range(whole.rindex(b"moov") - 4, len(whole)):
        for byte in (b"\0", b"\1", b"\xff"):
            for each in times_in_boxes(whole[:place] + byte + whole[place + 1 :]):
                assert CaptureTime.parse(each.text, each.source) == each
