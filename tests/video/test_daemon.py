"""Videos through the real commands."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.clips import assert_card, assert_playable, clip, slow_clip, usual
from tests.inbox.shelf import Shelf, shot, video
from tests.needs import need_shared, need_tool
from tests.pictures import noise
from tests.rig import INSTALLED, all_sizes, answer_on, files_in, identities, wait_for

ALWAYS = {"renditions__video__when": "always"}
DATED = {"creation_time": "2020-05-17T12:00:00Z"}


def posters(*names):
    return all_sizes(*(f"{name}.jpg" for name in names))


def long_job(daemon, state="busy", beyond=0):
    def find():
        workers = daemon.api("status")["workers"]
        return [w for w in workers if w["state"] == state and (w["progress"] or 0) > beyond]

    return wait_for(find, daemon.log_text, 0.03)[0]


def noting_hook(rig, *events):
    """Gives a function that lists the notices so far."""
    log = rig.home / "notices"
    log.touch()
    command = ["sh", "-c", '(cat; echo) >>"$0"', str(log)]
    rig.settings["hooks"] = json.dumps([{"on": events, "command": command}])
    return lambda: [json.loads(line) for line in log.read_text().split("\n")[:-1]]


def test_every_sample_video_comes_out_right(rig):
    folder, check = need_shared("videos"), need_shared("check_videos.py")
    need_tool("ffmpeg"), need_tool("exiftool")
    ran = rig.command("once", folder, rig.out, "--json", watch__settle_seconds=0, **ALWAYS)
    states = {each["path"]: each["state"] for each in json.loads(ran.stdout)["unrendered"]}
    assert states == {"made/cut.mp4": "incomplete", "made/playlist.mp4": "failed"}
    command = [sys.executable, check, folder / "expected.tsv", rig.out]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_a_copy_is_made_when_it_is_first_asked_for_and_then_kept_up_to_date(rig):
    notices = noting_hook(rig, "done")
    rig.add("trip/clip.MOV", usual("mov"))
    rig.add("trip/a.jpg")
    daemon = rig.start()
    daemon.wait_until_done(2)
    assert rig.renditions().keys() == posters("trip/clip.MOV") | all_sizes("trip/a.jpg")
    assert_card(rig.renditions()["thumb/trip/clip.MOV.jpg"])
    listed = {p["path"]: (p["kind"], p["duration"]) for p in daemon.api("photos")["photos"]}
    assert listed == {"trip/a.jpg": ("photo", None), "trip/clip.MOV": ("video", 1)}
    for name in daemon.api("status")["renditions"]:  # as a program for release 0.1.0 does
        assert daemon.ask(f"/renditions/{name}/trip/a.jpg").status == 200
    assert daemon.ask("/renditions/video/trip/a.jpg").status == 404

    response = daemon.ask("/renditions/video/trip/clip.MOV")
    assert (response.status, response.headers["Content-Type"]) == (200, "video/mp4")
    assert_playable(response.body)
    assert rig.renditions()["video/trip/clip.MOV.mp4"] == response.body
    wait_for(lambda: len(notices()) == 3)
    assert [len(each["renditions"]) for each in notices()] == [3, 3, 4]
    daemon.wait_for_metrics({"video_copies_total:encoded": 1, "video_copied_seconds_total": 1})

    (rig.drop / "trip").rename(rig.drop / "moved")
    rig.wait_for_files(
        posters("moved/clip.MOV") | all_sizes("moved/a.jpg") | {"video/moved/clip.MOV.mp4"}
    )
    daemon.wait_until_done(2)
    assert daemon.metrics()["video_copies_total:encoded"] == 1
    daemon.stop()
    rig.add("moved/clip.MOV", usual("mov", seconds=2))
    assert rig.once()["done"] == 1
    assert_playable(rig.renditions()["video/moved/clip.MOV.mp4"], seconds=2)
    (rig.out / "video/moved/clip.MOV.mp4").unlink()
    rig.once()
    assert "video/moved/clip.MOV.mp4" in rig.renditions()


def test_a_picture_rendition_can_wait_for_its_first_request_too(rig):
    rig.settings["renditions__high__when"] = "viewed"
    rig.add("a.jpg")
    rig.add("b.jpg", seed=1)
    daemon = rig.start()
    daemon.wait_until_done(2)
    assert not [file for file in rig.renditions() if file.startswith("high/")]
    made = daemon.ask("/renditions/high/a.jpg").body
    daemon.stop()
    assert rig.once()["done"] == 0
    assert [file for file in rig.renditions() if file.startswith("high/")] == ["high/a.jpg"]
    assert made == rig.fresh_renditions(renditions__high__when="always")["high/a.jpg"]
    assert rig.once(renditions__high__when="always")["done"] == 1
    assert rig.once()["done"] == 0
    assert rig.renditions().keys() == all_sizes("a.jpg", "b.jpg")


def test_with_every_rendition_on_view_a_damaged_photo_still_fails(rig):
    rig.settings = {f"renditions__{name}__when": "viewed" for name in ("high", "low", "thumb")}
    good = rig.add("a.jpg").read_bytes()
    rig.add("b.jpg", good.replace(b"\xff\xdb", b"\xff\xfe"))  # it has lost its tables
    summary = rig.once(status=1)
    assert (summary["done"], summary["failed"], rig.renditions()) == (1, 1, {})


def test_with_always_a_video_is_done_only_with_its_copy(rig):
    notices = noting_hook(rig, "done")
    rig.add("clip.mp4", usual())
    foretold = json.loads(
        rig.command("once", "drop", "out", "--dry-run", "--json", **ALWAYS).stdout
    )
    summary = rig.once(**ALWAYS)
    assert rig.renditions().keys() == posters("clip.mp4") | {"video/clip.mp4"}
    assert (summary["done"], summary["bytes_out"]) == (1, sum(map(len, rig.renditions().values())))
    assert (foretold["to_render"], foretold["formats"]) == (1, {"MP4": 1})
    assert foretold["estimate"]["bytes"] == pytest.approx(summary["bytes_out"], rel=0.2)
    assert [set(each["renditions"]) for each in notices()] == [{"high", "low", "thumb", "video"}]
    before = identities(rig.out)
    assert (rig.once(**ALWAYS)["unchanged"], identities(rig.out)) == (1, before)


def test_ranges(rig):
    rig.add("clip.mp4", usual())
    daemon = rig.start()
    route = "/renditions/video/clip.mp4"
    whole = daemon.ask(route)
    data, size = whole.body, len(whole.body)
    assert (whole.status, whole.headers["Accept-Ranges"]) == (200, "bytes"), whole.body

    def ask(span, **headers):
        response = daemon.ask(route, headers={"Range": f"bytes={span}", **headers})
        return response.status, response.headers["Content-Range"], response.body

    assert ask("0-1") == (206, f"bytes 0-1/{size}", data[:2])
    assert ask("100-") == ask("100-99999999") == (206, f"bytes 100-{size - 1}/{size}", data[100:])
    assert ask("-10") == (206, f"bytes {size - 10}-{size - 1}/{size}", data[-10:])
    assert ask(f"{size}-")[:2] == (416, f"bytes */{size}")
    assert ask("5-6", **{"If-Range": whole.headers["ETag"]})[0] == 206
    assert ask("5-6", **{"If-Range": '"other"'}) == ask("0-1,5-6") == ask("x") == (200, None, data)


def test_a_copy_gives_way_to_photos_and_goes_on_where_it_was(rig):
    file = rig.add("slow.mp4", slow_clip())
    daemon = rig.start(workers__max=1, **ALWAYS)
    job = long_job(daemon)
    assert daemon.ask("/renditions/thumb/slow.mp4").status == 200
    assert daemon.api("photos/slow.mp4")["progress"] >= job["progress"]
    assert "slow.mp4: making its playable copy" in rig.command("status", "--output", rig.out).stdout
    assert f":{file.stat().st_ino} " not in open("/proc/locks").read()  # noqa: SIM115
    rig.add("first.jpg")
    daemon.wait_for_log("rendered", photo="first.jpg")

    # With the photos' worker stuck, the copy can be seen to wait.
    (other,) = [each for each in daemon.workers() if each.pid != job["pid"]]
    other.suspend()
    rig.add("second.jpg", seed=1)
    suspended = long_job(daemon, "suspended")
    wait_for(lambda: psutil.Process(job["pid"]).status() == psutil.STATUS_STOPPED)
    assert daemon.metrics()["long_jobs:suspended"] == 1
    other.resume()
    assert long_job(daemon, beyond=suspended["progress"])["pid"] == job["pid"]

    file.unlink()
    wait_for(lambda: not psutil.pid_exists(job["pid"]))
    rig.wait_for_files(all_sizes("first.jpg", "second.jpg"))


def test_a_copy_outlives_its_request_and_its_timeout_while_it_makes_progress(rig):
    rig.add("slow.mp4", slow_clip())
    daemon = rig.start(workers__max=1, workers__timeout_seconds=4)
    daemon.wait_until_done(1)
    request = daemon.send("/renditions/video/slow.mp4")
    job = long_job(daemon)
    assert answer_on(request).status == 503
    later = long_job(daemon)
    assert daemon.ask("/renditions/video/slow.mp4").status == 503
    assert long_job(daemon, beyond=later["progress"])["pid"] == job["pid"]


def test_a_video_that_changes_during_its_copy_gets_a_copy_of_what_it_is_now(rig):
    rig.add("clip.mp4", slow_clip())
    daemon = rig.start(**ALWAYS)
    long_job(daemon)
    rig.add("clip.mp4", usual())
    daemon.wait_until_done(1)
    assert_playable(rig.renditions()["video/clip.mp4"])


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_a_kill_leaves_no_partial_copy(rig, request, has_unnamed_files):
    if not has_unnamed_files:
        (disk := rig.home / "disk").mkdir()
        request.getfixturevalue("mounts").fuse(disk, rig.out)
    rig.settings |= {"state": rig.home / "state", **ALWAYS}
    file = rig.add("slow.mp4", slow_clip())
    daemon = rig.start()
    pid = long_job(daemon)["pid"]
    daemon.kill()
    wait_for(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")
    assert len(os.listdir(rig.out / "video")) == (0 if has_unnamed_files else 1)
    file.write_bytes(usual())
    rig.once()
    assert os.listdir(rig.out / "video") == ["slow.mp4"]
    assert_playable(rig.renditions()["video/slow.mp4"])


def test_a_reload_stops_a_copy_that_is_no_longer_wanted(rig):
    (settings := rig.home / "settings.toml").write_text('[renditions.video]\nwhen = "always"')
    rig.variables = {"PHOTODROP_CONFIG": str(settings)}
    rig.add("slow.mp4", slow_clip())
    daemon = rig.start()
    long_job(daemon)
    settings.write_text("")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_until_done(1)
    assert rig.renditions().keys() == posters("slow.mp4")


def test_a_copy_that_does_not_fit_fails_and_costs_neither_posters_nor_photos(rig, mounts):
    mounts.tmpfs(rig.out, size="4M")
    rig.add("large.mp4", clip(noise((1280, 720)), codec_options={"crf": "1"}, rate=1, seconds=2))
    daemon = rig.start(min_free="2.5MB")
    daemon.wait_until_done(1)
    refusal = daemon.ask("/renditions/video/large.mp4")
    assert (refusal.status, "min_free" in refusal.body.decode()) == (422, True)
    assert daemon.ask("/renditions/thumb/large.mp4").status == 200
    rig.add("a.jpg")
    daemon.wait_for_log("rendered", photo="a.jpg")


def test_a_live_photos_video_has_no_posters_and_is_played_through_either_half(rig):
    notices = noting_hook(rig, "done")
    rig.add("IMG_1.MOV", usual("mov"))
    rig.add("IMG_2.MOV", usual("mp4", seconds=8))
    still = rig.add("IMG_1.JPG")
    rig.add("IMG_2.JPG", seed=1)
    assert rig.once()["done"] == 4
    stills = all_sizes("IMG_1.JPG", "IMG_2.JPG")
    assert rig.renditions().keys() == stills | posters("IMG_2.MOV")
    assert sorted(each["path"] for each in notices()) == ["IMG_1.JPG", "IMG_2.JPG", "IMG_2.MOV"]
    assert rig.once()["done"] == 0

    daemon = rig.start()
    assert "IMG_1.MOV" not in [each["path"] for each in daemon.api("photos?live=0")["photos"]]
    assert daemon.api("photos/IMG_1.JPG")["live_partner"] == "IMG_1.MOV"
    for name, file in (("video", "video/IMG_1.MOV.mp4"), ("thumb", "thumb/IMG_1.JPG")):
        served = {daemon.ask(f"/renditions/{name}/IMG_1.{half}").body for half in ("JPG", "MOV")}
        assert served == {rig.renditions()[file]}

    data, rest = still.read_bytes(), posters("IMG_2.MOV") | {"video/IMG_1.MOV.mp4"}
    still.unlink()
    rig.wait_for_files(all_sizes("IMG_2.JPG") | posters("IMG_1.MOV") | rest)
    still.write_bytes(data)
    rig.wait_for_files(stills | rest)


def test_a_namesake_is_no_live_photos_video(rig):
    videos = {"old.MOV": video(local="2011-01-01T10:00:00"), "party.avi": usual("avi")}
    videos["two.mp4"] = usual()
    for name, data in videos.items():
        rig.add(name, data)
    rig.add("two.mov", video(local="2020-05-17T11:59:59"))
    stills = ["old.jpg", "party.jpg", "two.jpg"]
    for seed, name in enumerate(stills):
        rig.add(name, shot(seed))
    rig.once()
    assert rig.renditions().keys() == all_sizes(*stills) | posters(*videos)
    assert rig.once()["done"] == 0


def test_a_picture_that_is_named_like_a_video_has_no_copy(rig):
    rig.add("a.mp4", shot())
    assert rig.once(**ALWAYS)["done"] == 1
    assert rig.renditions().keys() == posters("a.mp4")
    daemon = rig.start()
    assert daemon.ask("/renditions/video/a.mp4").status == 404
    assert daemon.api("photos/a.mp4")["state"] == "done"


def test_only_whole_videos_are_filed_and_one_without_a_decoder_is_too(rig):
    shelf, whole = Shelf(rig, rig.home / "library"), clip(tags=DATED)
    unknown = clip(tags=DATED, codec="libx265").replace(b"hev1", b"zzzz").replace(b"hvcC", b"zzzC")
    unfinished = {"cut.mp4": usual()[:5000], "zeros.mp4": bytes(5000), "four.mov": whole[:4]}
    unfinished["tail.mp4"] = usual()[:-5000] + bytes(5000)
    shelf.add(unfinished | {"whole.mp4": whole, "unknown.mp4": unknown})
    shelf.add({"sound.mp4": clip(codec=None, tags=DATED)})
    summary = rig.once(status=1, watch__settle_seconds=0, **ALWAYS)
    assert [summary[key] for key in ("done", "filed", "incomplete", "ignored")] == [1, 3, 4, 2]
    assert {file.name for file in rig.drop.glob("[!.]*")} == unfinished.keys()
    filed = "2020/2020-05-17/whole.mp4"
    assert rig.renditions().keys() == posters(filed) | {f"video/{filed}"}
    assert len([name for name in files_in(shelf.library) if name.startswith("2020/")]) == 3


def test_a_file_that_names_another_is_failed_even_with_no_sandbox(rig):
    (rig.home / "secret.mp4").write_bytes(usual())
    rig.add("list.mp4", f"ffconcat version 1.0\nfile {rig.home}/secret.mp4\n".encode())
    playlist = (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{rig.home}/secret.mp4\n#EXT-X-ENDLIST"
    )
    rig.add("list.mts", playlist.encode())
    summary = rig.once(status=1, workers__sandbox="off", **ALWAYS)
    assert (summary["failed"], rig.renditions()) == (2, {})


def test_limits_refuse_a_video_and_raising_them_brings_it_back(rig):
    rig.add("clip.mp4", usual())
    for setting, value in (("max_video_size", 1000), ("max_video_hours", 0.0001)):
        (refused,) = rig.once(status=1, **{f"limits__{setting}": value})["unrendered"]
        assert f"limits.{setting}" in refused["reason"]
    assert rig.once(limits__max_file_size=1000)["done"] == 1


def test_videos_can_be_turned_off_and_on(rig):
    rig.add("clip.mp4", usual())
    rig.add("cut.mp4", usual()[:5000])
    rig.add("a.jpg")
    off = {"watch__videos": False, **ALWAYS}
    assert (rig.once(**off)["ignored"], rig.renditions().keys()) == (2, all_sizes("a.jpg"))
    before = identities(rig.out)
    assert (rig.once(status=1)["done"], before.items() <= identities(rig.out).items()) == (1, True)
    assert (rig.once(**off)["ignored"], identities(rig.out)) == (2, before)


@pytest.mark.parametrize(
    ("table", "files"),
    [
        ("size = 100", {"video/a.jpg", "video/clip.mp4.jpg"}),
        ('size = 100\nformat = "webp"', {"video/a.jpg.webp", "video/clip.mp4.webp"}),
        ('size = 100\nwhen = "always"', {"video/clip.mp4"}),
        ('size = 100\nformat = "mp4"', set()),
    ],
)
def test_a_picture_rendition_named_video_keeps_its_meaning(rig, table, files):
    (settings := rig.home / "settings.toml").write_text(f"[renditions.video]\n{table}")
    rig.variables = {"PHOTODROP_CONFIG": str(settings)}
    rig.add("a.jpg")
    rig.add("clip.mp4", usual())
    rig.once()
    assert {file for file in rig.renditions() if file.startswith("video/")} == files


def test_the_supervisor_never_loads_ffmpeg_and_videos_are_ignored_where_it_cannot_be(rig):
    rig.add("clip.mp4", usual())
    daemon = rig.start(program=INSTALLED, **ALWAYS)
    daemon.wait_until_done(1)
    mapped = psutil.Process(daemon.process.pid).memory_maps()
    assert not [each.path for each in mapped if "libavcodec" in each.path]
    daemon.stop()

    (broken := rig.home / "broken").mkdir()
    (broken / "av.py").write_text("import os, signal; os.kill(os.getpid(), signal.SIGILL)")
    rig.variables = {"PYTHONPATH": str(broken)}
    rig.add("other.mp4", usual("mov"))
    assert rig.once(program=INSTALLED)["ignored"] == 1
    assert "FFmpeg cannot be used" in rig.command("doctor", "drop", "out", program=INSTALLED).stdout
