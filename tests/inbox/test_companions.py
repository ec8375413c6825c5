"""Sidecars of every kind: that they go with their photo, and what they say of it."""

import json
from datetime import datetime

import pytest

from tests.clips import KINDS, clip
from tests.inbox.sabotage import once
from tests.inbox.shelf import DAY, shot, sidecar, video

LONG = "Screenshot_of_a_very_long_conversation_with_grandmother"
DOWNLOADED = datetime(2024, 1, 15, 12).timestamp()
NOON = "2020-05-17T12:00:00"


def takeout(day=17):
    seconds = int(datetime(2020, 5, day, 12).timestamp())
    return json.dumps({"photoTakenTime": {"timestamp": str(seconds)}}).encode()


def rated(stars):
    return sidecar({"xmp:Rating": stars})


COMPANIONS = [
    # The photo, its companion, and that one's name once the photo has a suffix.
    ("a.jpg", "a.jpg.json", "a~.jpg.json"),
    ("a.jpg", "a.jpg.supplemental-metadata.json", "a~.jpg.supplemental-metadata.json"),
    ("a(1).jpg", "a.jpg.supple(1).json", "a(1)~.jpg.supple.json"),
    (f"{LONG}.jpg", f"{LONG[:46]}.json", f"{LONG}~.jpg.json"),
    ("PXL_1.MP.jpg", "PXL_1.MP", "PXL_1~.MP"),
    ("PXL_1.MP.jpg", "PXL_1.MP~2", "PXL_1~.MP~2"),
    ("PXL_1.jpg", "PXL_1.MP", "PXL_1~.MP"),
    ("PXL_1.MP(1).jpg", "PXL_1(1).MP", "PXL_1.MP(1)~.MP"),
    ("MVIMG_1.jpg", "MVIMG_1.MV", "MVIMG_1~.MV"),
    ("IMG_0300.JPG", "IMG_O0300.AAE", "IMG_O0300~.AAE"),
    ("a.jpg", "a.jpg.pp3", "a~.jpg.pp3"),
    ("a.jpg", "a.jpg.out.pp3", "a~.jpg.out.pp3"),
    ("a.jpg", "a.jpg.dop", "a~.jpg.dop"),
    ("a.jpg", "a.on1", "a~.on1"),
    ("MVI_1.MOV", "MVI_1.THM", "MVI_1~.THM"),
    ("GOPR1.MP4", "GOPR1.LRV", "GOPR1~.LRV"),
    ("GH010123.MP4", "GL010123.LRV", "GH010123~.LRV"),
    ("C0001.MP4", "C0001M01.XML", "C0001~M01.XML"),
    ("DJI_1.MP4", "DJI_1.SRT", "DJI_1~.SRT"),
]


def media(name, seed=1):
    return video(seed, NOON) if name.endswith(("MOV", "MP4")) else shot(seed)


@pytest.mark.parametrize("arrival", ["together", "late", "early"])
@pytest.mark.parametrize(("photo", "companion", "_"), COMPANIONS)
def test_a_companion_goes_with_its_photo_and_keeps_its_name(
    shelf, filing, photo, companion, _, arrival
):
    files = {photo: media(photo), companion: b"companion"}
    batches = [{photo: files[photo]}, {companion: files[companion]}]
    for batch in {"together": [files], "late": batches, "early": batches[::-1]}[arrival]:
        shelf.add(batch)
        filing.advance()
    assert shelf.filed() == {f"{DAY}/{name}": data for name, data in files.items()}


@pytest.mark.parametrize(("photo", "companion", "renamed"), COMPANIONS)
def test_a_companion_takes_its_photos_suffix(shelf, filing, photo, companion, renamed):
    shelf.put(f"{DAY}/{photo}", media(photo, seed=2))
    shelf.add({photo: media(photo), companion: b"companion"})
    filing.advance()
    paths = {data: path for path, data in shelf.filed().items()}
    suffix = paths[media(photo)].partition("~")[2][:8]
    assert paths[b"companion"] == f"{DAY}/" + renamed.replace("~", f"~{suffix}", 1)


def test_takeouts_json_dates_its_own_photo_if_that_records_nothing(rig, shelf, filing):
    pairs = {
        "a.jpg": "a.jpg.supplemental-metadata.json",
        "a(1).jpg": "a.jpg.supplemental-metadata(1).json",
        "b.png": "b.json",
        "c.jpg": "c.jpg..json",
        f"{LONG[:35]}.jpg": f"{LONG[:35]}.jpg.supple.json",
        f"{LONG[:43]}.jpg": f"{LONG[:43]}.jp.json",
        f"x{LONG[:46]}.jpg": f"x{LONG[:45]}.json",
        f"x{LONG[:46]}(1).jpg": f"x{LONG[:45]}(1).json",
        f"{'é' * 30}.jpg": f"{'é' * 23}.json",
    }
    wanted = {f"{DAY}/dated.jpg", f"{DAY}/dated.jpg.json", "2020/2020-05-01/a-edited.jpg"}
    shelf.add({"dated.jpg": shot(50), "dated.jpg.json": takeout(3), "metadata.json": b"{}"})
    shelf.add({"a-edited.jpg": shot(51, taken=None), "a-edited(1).jpg": shot(52, taken=None)})
    wanted.add("2020/2020-05-02/a-edited(1).jpg")
    for day, (photo, name) in enumerate(pairs.items(), 1):
        rig.add(photo, shot(day, taken=None), mtime=DOWNLOADED)
        rig.add(name, takeout(day))
        wanted |= {f"2020/2020-05-{day:02}/{each}" for each in (photo, name)}
    filing.advance()
    assert (set(shelf.filed()), [*filing.held()]) == (wanted, ["metadata.json"])


def test_a_sidecars_date_beats_the_cameras_and_takes_the_whole_shot_along(shelf, filing):
    corrected = sidecar({"exif:DateTimeOriginal": "1983-07-30T15:00:00"})
    shelf.add({"a.jpg": shot(1), "a.jpg.xmp": corrected, "a.mov": video(1, NOON)})
    filing.advance()
    assert set(shelf.filed()) == {f"1983/1983-07-30/a.{end}" for end in ("jpg", "jpg.xmp", "mov")}
    assert {each.taken.source.value for each in filing.filings} == {"xmp_sidecar"}
    assert filing.decoded.count("1983/1983-07-30/a.jpg") == 0


def test_a_cameras_sidecar_dates_its_video(rig, shelf, filing):
    xml = b'<NonRealTimeMeta><CreationDate value="2020-05-17T23:30:00+09:00"/></NonRealTimeMeta>'
    shelf.add({"C0001.MP4": video(1), "C0001M01.XML": xml, "M.MOV": video(2), "M.THM": shot(2)})
    filing.advance()
    assert {path.rpartition("/")[0] for path in shelf.filed()} == {DAY}
    assert shelf.inbox() == {}
    assert not [file for file in rig.renditions() if "THM" in file]


def test_a_photo_with_its_own_date_does_not_follow_an_undated_namesake(rig, shelf, filing):
    rig.add("a.avi", clip(**KINDS["avi"], seconds=0.2), mtime=datetime(2008, 3, 4, 12).timestamp())
    filing.advance()
    shelf.add({"a.jpg": shot(1)})
    filing.advance()
    assert set(shelf.filed()) == {"2008/2008-03-04/a.avi", f"{DAY}/a.jpg"}


def test_a_sidecar_of_a_deleted_photo_does_not_join_an_older_namesake(shelf, filing):
    for data in (shot(1), shot(2, "2023:01:02 10:00:00")):
        shelf.add({"a.jpg": data})
        filing.advance()
    (shelf.library / "2023/2023-01-02/a.jpg").unlink()
    filing.advance()
    shelf.add({"a.xmp": rated(5), "a.jpg.xmp": rated(5)})
    filing.advance()
    assert (set(shelf.filed()), set(filing.held())) == ({f"{DAY}/a.jpg"}, {"a.xmp", "a.jpg.xmp"})


@pytest.mark.parametrize(
    ("name", "unfinished", "whole"),
    [
        ("a.xmp", b"", rated(1)),
        ("a.xmp", bytes(500), rated(1)),
        ("a.xmp", rated(1)[:-30], rated(1)),
        ("a.json", takeout()[:-9], takeout()),
        ("a.MP", video()[:-9], video()),
    ],
    ids=["empty", "zeros", "cut", "cut JSON", "cut video"],
)
def test_an_unfinished_sidecar_stays_until_it_is_whole(shelf, filing, name, unfinished, whole):
    shelf.add({"a.jpg": shot(1), name: unfinished})
    filing.advance()
    assert (set(shelf.filed()), [*filing.held()]) == ({f"{DAY}/a.jpg"}, [name])
    shelf.add({name: whole})
    filing.advance()
    assert shelf.filed()[f"{DAY}/{name}"] == whole


def dump(rig, filing, stars, name="a.xmp", mtime=None):
    rig.add("a.jpg", shot(1))
    rig.add(name, rated(stars), mtime=mtime)
    filing.advance()


@pytest.mark.parametrize("name", ["a.xmp", "a.jpg.xmp"])
def test_new_ratings_take_the_proper_name_and_the_old_are_kept(rig, shelf, filing, name):
    for stars in (1, 2, 3, 1):  # the last is the first card again
        dump(rig, filing, stars, name, mtime=DOWNLOADED + stars)
    filed = shelf.filed()
    assert (filed.pop(f"{DAY}/{name}"), filed.pop(f"{DAY}/a.jpg")) == (rated(3), shot(1))
    assert sorted(filed.values()) == [rated(1), rated(2)]
    assert all(path.startswith(f"{DAY}/a~") and path.endswith(name[1:]) for path in filed)
    assert shelf.inbox() == {}
    dump(rig, filing, 1, name)  # its user has gone back to one star
    assert shelf.filed()[f"{DAY}/{name}"] == rated(1)
    assert {rated(2), rated(3)} < set(shelf.filed().values())


def test_a_sidecar_finds_its_photo_however_many_have_come_since(rig, shelf, filing):
    names = [
        f"Screen Shot 2020-05-17 at 9.{minute:02}.00 PM of a long name" for minute in range(25)
    ]
    shelf.add({f"{name}.png": shot(seed, None) for seed, name in enumerate(names)})
    shelf.add({"a.jpg": shot(99)})
    filing.advance()
    shelf.add({f"{name[:46]}.json": takeout() for name in names})
    for stars in range(25):
        rig.add("a.xmp", rated(stars))
        filing.advance()
    assert shelf.inbox() == {}


def test_a_sidecar_is_not_for_a_namesake_of_another_day(shelf, filing):
    repeating = sidecar({"exif:DateTimeOriginal": NOON, "photoshop:SidecarForExtension": "PNG"})
    old = "2008-01-05T10:00:00"
    shelf.add({"a.jpg": shot(1), "a.mov": video(1, old), "a.aae": b"edits"})
    shelf.add({"b.png": shot(2, kind="PNG"), "b.jpg": shot(3, old), "b.xmp": repeating})
    corrected = sidecar({"exif:DateTimeOriginal": "1999-02-03T04:05:06"})
    shelf.add({"c.jpg": shot(4), "c.jpg.xmp": corrected, "c.mov": video(2, old)})
    filing.advance()
    years = {path.rpartition("/")[2]: path[:4] for path in shelf.filed()}
    assert {name for name in years if years[name] == "2008"} == {"a.mov", "b.jpg", "c.mov"}


@pytest.mark.parametrize("case", ["edited", "not filed", "newer"])
def test_a_sidecar_keeps_its_name_if_it_is_the_users_or_the_newer(rig, shelf, filing, case):
    if case == "not filed":
        shelf.put(f"{DAY}/a.jpg", shot(1))
    else:
        dump(rig, filing, 4 if case == "newer" else 1)
    if case != "newer":
        shelf.put(f"{DAY}/a.xmp", rated(4))
    dump(rig, filing, 2, mtime=DOWNLOADED if case == "newer" else None)
    assert shelf.filed()[f"{DAY}/a.xmp"] == rated(4)
    assert rated(2) in shelf.filed().values()


def test_a_rule_can_have_whole_files_filed_without_renditions(rig, shelf):
    rules = [{"pattern": "Screenshots/", "render": False}]
    files = {"a.png": shot(1, kind="PNG"), "b.mov": video(1, NOON), "a.xmp": rated(1)}
    cut = {"Screenshots/cut.jpg": shot(2)[:-900], "Screenshots/c.jpg.tacitpart": shot(3)}
    shelf.add({f"Screenshots/{name}": data for name, data in files.items()} | cut)
    summary = rig.once(rules=json.dumps(rules))
    assert (summary["filed"], summary["held"]) == (0, 4)
    assert "turns rendering off" in shelf.held(summary)["Screenshots/a.png"]

    rig.settings["rules"] = json.dumps([rules[0] | {"file": True}])
    rig.once(status=1)
    assert (shelf.filed(), shelf.inbox()) == ({f"{DAY}/{n}": d for n, d in files.items()}, cut)
    (shelf.library / DAY / "a.png").chmod(0o600)
    rig.once(status=1, renditions__thumb__size=99)
    assert rig.renditions() == {}

    del rig.settings["rules"]
    assert rig.once(status=1)["done"] == 2


@pytest.mark.parametrize("has_videos", [True, False])
def test_every_report_says_where_a_date_came_from(rig, shelf, has_videos):
    rig.settings["watch__videos"] = has_videos
    matroska = clip(**KINDS["mkv"], seconds=0.2, tags={"creation_time": f"{NOON}Z"})
    files = {
        "a.jpg": (shot(1), "exif_original"),
        "a.xmp": (rated(1), "exif_original"),
        "IMG-20190412-WA0003.jpg": (shot(2, None), "name"),
        "b.jpg": (shot(3, None), "mtime"),
        "b.aae": (b"edits", "mtime"),
        "c.mkv": (matroska, "video_header"),
        "d.mov": (video(1, NOON), "quicktime"),
    }
    shelf.add({name: data for name, (data, _) in files.items()})
    wanted = {name: source for name, (_, source) in files.items()}

    plan = json.loads(rig.command("once", rig.drop, rig.out, "--dry-run", "--json").stdout)
    assert {p.removeprefix("_inbox/"): d["date_from"] for p, d in plan["dates"].items()} == wanted
    assert plan["by_mtime"] == once(rig)["by_mtime"] == 1
    history = {line["source"].rpartition("/")[2]: line for line in rig.tell("history")["history"]}
    assert {name: line["date_from"] for name, line in history.items()} == wanted
    assert (history["d.mov"]["taken"], history["d.mov"]["taken_offset"]) == (NOON, "+02:00")
    assert "(date from mtime)" in rig.command("history", "--output", rig.out).stdout

    photo = rig.start().api("photos/2019/2019-04-12/IMG-20190412-WA0003.jpg")
    assert (photo["date_from"], photo["taken_precision"]) == ("name", "day")
    assert photo["taken"] == photo["facts"]["taken"] == "2019-04-12T00:00:00"
