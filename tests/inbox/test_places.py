"""Where files go: dates, names, duplicates and companions."""

import shutil
from datetime import datetime
from io import FileIO

import pytest

from photodrop.formats.capture_time import CaptureTime, DateSource
from photodrop.jobs.inspection import read_video
from photodrop.model.roots import Roots
from photodrop.model.template import Naming, checked
from tests.clips import KINDS, clip
from tests.inbox.sabotage import once
from tests.inbox.shelf import DAY, shot, video
from tests.needs import need_shared
from tests.rig import all_sizes

NOON = datetime(2020, 5, 17, 12)


@pytest.mark.parametrize("camera", ["../../etc", "..", "/", "a\\b\0c", ".hidden", "é" * 999, ""])
@pytest.mark.parametrize("template", ["{camera}", "{camera}{camera}", ".{camera}", "{camera}.tmp"])
def test_a_camera_is_one_visible_folder_whatever_it_calls_itself(template, camera):
    taken = CaptureTime(NOON, DateSource.CAMERA)
    folder = Naming(template).stem_for("_inbox/a", taken, camera, Roots()).removesuffix("/a")
    assert not set(folder) & set("/\\\0")
    assert not folder.startswith(".")
    assert not folder.endswith(".tmp")
    assert 0 < len(folder.encode()) <= 255


@pytest.mark.parametrize(
    "template", ["/{year}", "../{year}", "{name}", "{year.real}", "{year:>9}", "{"]
)
def test_a_wrong_template_is_refused(template):
    with pytest.raises(ValueError, match=r"library|folders only|\{"):
        checked(template)


def test_a_video_is_cut_wherever_it_ends_in_its_boxes_and_no_damage_raises(tmp_path):
    def examine_video(data):
        (tmp_path / "a.mov").write_bytes(data)
        with FileIO(tmp_path / "a.mov") as file:
            return read_video(file, has_ffmpeg=False)

    whole = video(local="2020-05-17T12:00:00", header="2021-01-10T12:00:00")
    assert (examine_video(whole).is_cut, examine_video(whole).times[0].local) == (False, NOON)
    assert examine_video(whole[:60]).is_cut
    assert examine_video(whole[:-1]).is_cut
    assert examine_video(whole[:60].ljust(len(whole), b"\0")).is_cut
    for place in range(len(whole)):
        for byte in (b"\0", b"\1", b"\xff"):
            examine_video(whole[:place] + byte + whole[place + 1 :])


def test_the_date_is_the_cameras_else_the_names_else_the_mtime(rig, shelf, filing):
    files = {
        "IMG_20190101.jpg": (shot(1, "2020:05:17 23:59:59"), DAY),
        "IMG_20190102.jpg": (shot(2, "0000:00:00 00:00:00"), "2019/2019-01-02"),
        "reset.jpg": (shot(3, "1970:01:01 00:03:00"), "2010/2010-06-15"),
        "future.jpg": (shot(4, "2999:01:01 12:00:00"), "2010/2010-06-15"),
        "scan.jpg": (shot(5, "1958:03:02 10:00:00"), "1958/1958-03-02"),
        "apple.MOV": (video(1, "2020-05-17T23:59:00", "2024-01-10T12:00:00"), DAY),
        "VID_20190103.mp4": (video(2, header="2024-01-10T12:00:00"), "2019/2019-01-03"),
        "other.mp4": (video(3, header="2024-01-10T11:00:00"), "2024/2024-01-10"),
        "old caf\udce9.avi": (clip(**KINDS["avi"], seconds=0.2), "2010/2010-06-15"),
    }
    for name, (data, _) in files.items():
        rig.add(f"card/{name}", data, mtime=datetime(2010, 6, 15, 12).timestamp())
    filing.advance()
    assert shelf.filed() == {f"{day}/{name}": data for name, (data, day) in files.items()}
    assert shelf.left_in_inbox() == {"card"}


def test_a_template_takes_the_camera_and_the_source_folder(rig, shelf):
    rig.settings["library__template"] = "{folder}/{camera}/{month}"
    shelf.add({"a/b/1.jpg": shot(1, camera="../X/1"), "2.jpg": shot(2), "_inbox/3.jpg": shot(3)})
    once(rig)
    wanted = {"a/b/_X_1/05/1.jpg", "Unknown camera/05/2.jpg", "__inbox_/Unknown camera/05/3.jpg"}
    assert set(shelf.filed()) == wanted


def test_content_is_filed_once_and_a_name_that_is_taken_gets_a_suffix(rig, either_shelf):
    shelf, long = either_shelf, "n" * 251 + ".jpg"
    before = {"old/photo.jpeg": shot(1), "old/clip.mov": video(1), f"{DAY}/b.jpg": shot(2)}
    before[f"{DAY}/{long}"] = shot(5)
    for path, data in before.items():
        shelf.put(path, data)
    shelf.add({"a.jpg": shot(1), "a2.mov": video(1), "b.jpg": shot(3), "b.jpg.xmp": b"of 3"})
    shelf.add({"x/c.jpg": shot(4), "y/c.jpg": shot(4), long: shot(6)})
    summary = once(rig)
    assert (summary["filed"], summary["duplicates"], shelf.inbox()) == (4, 3, {})
    assert before.items() <= shelf.filed().items()
    new = {data: path for path, data in shelf.filed().items() if path not in before}
    assert new.keys() == {shot(3), b"of 3", shot(4), shot(6)}
    assert new[shot(3)].startswith(f"{DAY}/b~")
    assert new[b"of 3"] == new[shot(3)] + ".xmp"

    (shelf.library / new[shot(3)]).unlink()
    shelf.add({"elsewhere/b.jpg": shot(3)})
    once(rig)
    assert shelf.filed()[new[shot(3)]] == shot(3)


def test_companions_keep_one_stem_though_they_come_late(shelf, filing):
    shelf.put(f"{DAY}/IMG_1.MOV", b"another shot's")
    raw = need_shared("photos/formats/raw/kodak_dc50.kdc").read_bytes()
    shelf.add({"IMG_1.JPG": shot(1), "IMG_1.MOV": video(1), "IMG_1.AAE": b"same"})
    shelf.add({"IMG_2.JPG": shot(2), "IMG_2.AAE": b"same", "IMG_3.xmp": b"early"})
    filing.advance()
    assert list(filing.held()) == ["IMG_3.xmp"]
    (stem,) = [path[:-4] for path, data in shelf.filed().items() if data == shot(1)]
    assert stem.startswith(f"{DAY}/IMG_1~")

    (shelf.library / DAY / "IMG_2.JPG").rename(shelf.library / "best.jpg")
    late = {"IMG_1.KDC": raw, "IMG_1.KDC.xmp": b"raw's", "IMG_1.AAE": b"edited"}
    shelf.add(late | {"IMG_2.JPG.xmp": b"moved", "IMG_3.JPG": shot(3)})
    filing.advance()
    filed = shelf.filed()
    (replaced,) = [path for path in filed if path.startswith(f"{stem}~")]
    assert filed == {
        f"{DAY}/IMG_1.MOV": b"another shot's",
        f"{stem}.JPG": shot(1),
        f"{stem}.MOV": video(1),
        f"{stem}.AAE": b"edited",
        f"{stem}.KDC": raw,
        f"{stem}.KDC.xmp": b"raw's",
        f"{stem}~{replaced[-12:-4]}.AAE": b"same",
        "best.jpg": shot(2),
        "best.jpg.xmp": b"moved",
        f"{DAY}/IMG_2.AAE": b"same",
        f"{DAY}/IMG_3.JPG": shot(3),
        f"{DAY}/IMG_3.xmp": b"early",
    }


def test_a_duplicates_companions_join_the_copy_in_the_library(shelf, filing):
    shelf.put("old/x.jpg", shot(1))
    shelf.put("old/x.aae", b"same")
    shelf.add({"a.jpg": shot(1), "a.aae": b"same", "a.xmp": b"new", "a.mov": video(1)})
    filing.advance()
    assert sum(each.is_duplicate for each in filing.filings) == 2
    assert shelf.filed().keys() == {f"old/x.{end}" for end in ("jpg", "aae", "xmp", "mov")}


def test_a_name_that_a_camera_uses_again_is_another_shot(rig, shelf, filing):
    shelf.add({"IMG_1.JPG": shot(1), "IMG_2.JPG": shot(2), "IMG_2.MOV": video(2)})
    filing.advance()
    shelf.add({"IMG_1.MOV": video(1, "2023-01-02T10:00:00"), "IMG_2.xmp": b"of the new one"})
    rig.add("IMG_2.JPG", shot(3, taken=None), mtime=datetime(2023, 1, 2, 12).timestamp())
    filing.advance()
    later = {path for path in shelf.filed() if not path.startswith(DAY)}
    assert later == {f"2023/2023-01-02/{name}" for name in ("IMG_1.MOV", "IMG_2.JPG", "IMG_2.xmp")}


def test_two_phones_that_use_one_name_on_one_day_keep_their_pairs(shelf, filing):
    early, late = video(1, "2020-05-17T12:00:00"), video(2, "2020-05-17T15:00:00")
    other = shot(2, "2020:05:17 15:00:01")
    for files in [
        {"A/IMG_1.JPG": shot(1)},
        {"B/IMG_1.MOV": late},
        {"A/IMG_1.MOV": early, "B/IMG_1.JPG": other},
    ]:
        shelf.add(files)
        filing.advance()
    stems = {data: path[:-4] for path, data in shelf.filed().items()}
    assert stems[shot(1)] == stems[early] != stems[other] == stems[late]


def test_a_late_sidecar_does_not_join_the_photo_that_took_its_owners_place(shelf, filing):
    shelf.add({"A/IMG_1.JPG": shot(1)})
    filing.advance()
    (shelf.library / DAY / "IMG_1.JPG").rename(shelf.library / "best.JPG")
    for files in [{"B/IMG_1.JPG": shot(2)}, {"A/IMG_1.xmp": b"of A's"}]:
        shelf.add(files)
        filing.advance()
    assert set(shelf.filed()) == {"best.JPG", "best.xmp", f"{DAY}/IMG_1.JPG"}


@pytest.mark.parametrize("first", ["IMG_7943.HEIC", "IMG_7943_HEVC.MOV"])
def test_a_real_live_photo_comes_together_in_either_order(rig, shelf, first):
    files = need_shared("photos/formats/live").glob("IMG_7943*")
    for file in sorted(files, key=lambda file: file.name != first):
        shutil.copy(file, rig.drop / f"IMG_7943{file.suffix}")
        once(rig)
    assert set(shelf.filed()) == {f"2026/2026-03-23/IMG_7943.{end}" for end in ("HEIC", "MOV")}
    assert set(rig.renditions()) == all_sizes("2026/2026-03-23/IMG_7943.HEIC.jpg")


def test_what_cannot_be_filed_stays_and_is_listed_and_so_do_its_folders(rig, shelf):
    staying = {
        "a/notes.txt": (b"text", "not a photo, a video or a sidecar"),
        "a/bad.jpg": (b"no picture", "failed"),
        "a/bad.xmp": (b"sidecar", "waits for its companion bad.jpg"),
        "a/cut.jpg": (shot(1)[:-900], "incomplete"),
        "a/cut.mov": (video(1), "waits for its companion cut.jpg"),
        "a/pair.cr2": (b"", "incomplete"),
        "a/pair.xmp": (b"the RAW's", "waits for its companion pair.cr2"),
        "a/half.mp4": (video(2)[:60], "incomplete"),
    }
    shelf.add({path: data for path, (data, _) in staying.items()})
    shelf.add(
        {"b/.DS_Store": b"", "b/good.jpg": shot(2), "c/d/good.jpg": shot(3), "a/pair.jpg": shot(4)}
    )
    (rig.drop / "never used").mkdir()
    summary = rig.once(status=1)
    assert shelf.held(summary).keys() == staying.keys()
    assert all(staying[path][1] in reason for path, reason in shelf.held(summary).items())
    assert shelf.left_in_inbox() - shelf.inbox().keys() == {"a", "b", "c", "never used"}
    assert len(shelf.filed()) == 3

    listed = rig.tell("failed")
    assert len(listed["photos"] + listed["held"]) == rig.tell("status")["held"] == len(staying)
    again = rig.once(status=1, library__quiet_seconds=0.1)
    assert (again["held"], [line for line in again["log"] if line["event"] == "held"]) == (8, [])
