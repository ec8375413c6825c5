"""Inbox mode in the running daemon, and with folders that are at fault."""

import json
import os
import random
import shutil
import signal
import subprocess

import pytest

from tests.inbox import kills
from tests.inbox.sabotage import once
from tests.inbox.shelf import DAY, Shelf, large_video, shot, video
from tests.needs import need_tool
from tests.rig import all_sizes, wait_for


def test_renditions_come_at_once_and_follow_the_photo_with_no_second_decode(rig, either_shelf):
    shelf, file = either_shelf, rig.home / "photodrop.toml"
    del rig.settings["library__quiet_seconds"]
    file.write_text("library.quiet_seconds = 3600")
    shelf.put("old/b.jpg", shot(2))
    daemon = rig.start(config=file)
    rig.add("trip/a.jpg", shot(1))
    rig.wait_for_files(all_sizes("_inbox/trip/a.jpg", "old/b.jpg"))
    assert daemon.ask("/renditions/low/_inbox/trip/a.jpg").status == 200
    assert list(shelf.inbox()) == ["trip/a.jpg"]

    file.write_text("library.quiet_seconds = 0")
    daemon.process.send_signal(signal.SIGHUP)
    rig.wait_for_files(all_sizes(f"{DAY}/a.jpg", "old/b.jpg"))
    wait_for(lambda: shelf.left_in_inbox() == {"trip"})
    wait_for(lambda: daemon.ask(f"/api/photos/{DAY}/a.jpg").status == 200)
    assert daemon.api(f"photos/{DAY}/a.jpg")["facts"]["taken"] == "2020-05-17T12:00:00"

    (shelf.library / "2020").rename(shelf.library / "spring")
    (shelf.library / "old/b.jpg").unlink()
    rig.wait_for_files(all_sizes("spring/2020-05-17/a.jpg"))
    assert daemon.decodes() == 2
    rig.add("again.jpg", shot(1))
    daemon.wait_for_metrics({"filings_total:filed": 1, "filings_total:duplicate": 1})

    def sources(path):
        return [each["source"] for each in rig.tell("history", path)["history"]]

    assert sources("drop/trip") == [str(rig.drop / "trip/a.jpg")]
    assert len(sources("library/spring/2020-05-17/a.jpg")) == 2
    daemon.stop()


def test_a_file_stays_while_it_has_a_writer(rig, either_shelf):
    daemon = rig.start(watch__videos=False)  # or the rendering would wait, and not the filing
    with (rig.drop / "a.mov").open("wb", buffering=0) as writer:
        writer.write(video(local="2020-05-17T12:00:00"))
        assert "open for writing" in daemon.wait_for_log("held")["reason"]
        daemon.wait_for_metrics({"held_files": 1})
    daemon.wait_for_metrics({"filings_total:filed": 1, "held_files": 0})
    assert list(either_shelf.filed()) == [f"{DAY}/a.mov"]


def test_once_waits_out_the_quiet_period_and_says_so(rig, shelf):
    rig.add("a.txt", b"text")
    rig.once()
    rig.add("a.jpg", shot())
    summary = rig.once(library__quiet_seconds=3)
    assert summary["seconds"] >= 3
    assert summary["filed"] == 1
    assert any("quiet period" in line["event"] for line in summary["log"])


def test_with_no_lease_a_hidden_file_that_changes_is_put_back(rig, mounts, far_shelf):
    (disk := rig.home / "disk").mkdir()
    mounts.fuse(disk, rig.drop, "-o", "attr_timeout=0")
    rig.add("a.jpg", shot(1))
    daemon = rig.start(library__quiet_seconds=3, watch__settle_seconds=0)
    with (disk / "a.jpg").open("ab", buffering=0) as writer:
        wait_for(lambda: [*disk.glob(".photodrop-leaving-*")])
        writer.write(b"late")
        (disk / "a.jpg").write_bytes(b"a new file")
    wait_for(lambda: [*disk.glob("a~*.jpg")])
    daemon.stop()
    assert sorted(far_shelf.inbox().values()) == sorted([shot(1) + b"late", b"a new file"])


def test_a_hidden_file_is_put_back_though_the_catalog_is_lost(rig, shelf):
    rig.add("trip/.photodrop-leaving-0123abcd-a.jpg", shot(1))
    once(rig)
    assert (shelf.filed(), shelf.left_in_inbox()) == ({f"{DAY}/a.jpg": shot(1)}, {"trip"})


def test_a_copy_that_has_rotted_unseen_does_not_take_a_duplicates_place(rig, mounts):
    (disk := rig.home / "disk").mkdir()
    mounts.fuse(disk, rig.home / "library", "--ctime-from-mtime")
    shelf = Shelf(rig, rig.home / "library")
    rig.settings["watch__settle_seconds"] = 0
    rig.add("a.jpg", shot(1), mtime=1000)
    once(rig)
    (disk / DAY / "a.jpg").write_bytes(rotten := shot(1)[:-9] + bytes(9))
    os.utime(disk / DAY / "a.jpg", (1000, 1000))
    rig.add("a.jpg", shot(1))
    assert once(rig)["filed"] == 1
    assert sorted(shelf.filed().values()) == sorted([shot(1), rotten])


@pytest.mark.parametrize("fault", ["full", "read-only", "unmounted"])
def test_a_library_at_fault_pauses_filing_and_nothing_else(rig, mounts, fault):
    mounts.tmpfs(disk := rig.home / "disk", "1M")
    mounts.bind(disk, rig.home / "library")
    shelf = Shelf(rig, rig.home / "library")
    rig.add("a.jpg", shot(1))
    daemon = rig.start()
    daemon.wait_for_log("filed")
    wait_for(lambda: not shelf.inbox())
    # Filing ends with a look at the new file, and then saves its history.
    history = shelf.library / ".photodrop-imports/history.jsonl"
    wait_for(lambda: history.exists() and b"a.jpg" in history.read_bytes())

    def remount(mode):
        # It is refused for as long as the daemon still has the history open for writing.
        command = ["mount", "-o", f"remount,bind,{mode}", shelf.library]
        wait_for(lambda: subprocess.run(command).returncode == 0)

    breaking, mending = {
        "full": (
            lambda: (disk / ".filler").write_bytes(bytes(shutil.disk_usage(disk).free)),
            (disk / ".filler").unlink,
        ),
        "read-only": (lambda: remount("ro"), lambda: remount("rw")),
        "unmounted": (
            lambda: mounts.unmount(shelf.library, "--lazy"),
            lambda: mounts.bind(disk, shelf.library),
        ),
    }[fault]
    breaking()
    shelf.add(waiting := {"again.jpg": shot(1), "b.jpg": shot(2)})
    rig.wait_for_files(all_sizes(f"{DAY}/a.jpg", "_inbox/again.jpg", "_inbox/b.jpg"))
    wait_for(lambda: str(shelf.library) in str(daemon.api("status")["troubles"]))
    assert shelf.inbox() == waiting
    assert fault != "unmounted" or os.listdir(shelf.library) == []

    mending()
    rig.wait_for_files(all_sizes(f"{DAY}/a.jpg", f"{DAY}/b.jpg"))
    wait_for(lambda: not shelf.inbox() and not daemon.api("status")["troubles"])


def test_the_library_is_never_made_and_a_swapped_one_takes_a_relink(rig, shelf):
    shelf.library.rmdir()
    ran = rig.command("once", "drop", "out")
    assert (ran.returncode, "never creates it" in ran.stderr, rig.out.exists()) == (2, True, False)
    shelf.library.mkdir()
    once(rig)
    shutil.rmtree(shelf.library)
    rig.add("a.jpg", shot())
    assert "cannot use the library" in once(rig)["troubles"][0]
    shelf.library.mkdir()
    assert "relink" in once(rig)["troubles"][0]
    assert rig.command("relink", "drop", "out").returncode == 0
    assert once(rig)["filed"] == 1

    del rig.settings["library__path"]
    assert "with --library" in rig.command("once", "drop", "out").stderr


@pytest.mark.parametrize("library", ["drop", "drop/library", ".", "out/library"])
def test_folders_that_overlap_are_refused(rig, library):
    (rig.home / library).mkdir(parents=True, exist_ok=True)
    ran = rig.command("once", "drop", "out", "--library", library)
    assert (ran.returncode, "the library" in ran.stderr) == (2, True)


def test_a_folder_of_the_library_that_is_mounted_in_the_inbox_is_not_emptied(rig, mounts, shelf):
    for folder in ("best", "old"):
        os.link(shelf.put(f"{folder}/a.jpg", shot()), rig.home / f"backup-of-{folder}")
        mounts.bind(shelf.library / folder, rig.drop / folder)
    assert all("through a mount" in why for why in shelf.held(once(rig)).values())
    assert shelf.filed() == {"best/a.jpg": shot(), "old/a.jpg": shot()}


def test_a_file_that_has_to_be_put_back_each_time_is_held(rig, mounts, shelf):
    rig.settings["watch__settle_seconds"] = 0
    shelf.put("old/a.jpg", shot())
    mounts.fuse(shelf.library / "old", rig.drop / "view", "-o", "attr_timeout=0")
    assert "it was put back" in shelf.held(once(rig))["view/a.jpg"]
    assert shelf.filed() == {"old/a.jpg": shot()}


def test_a_companion_that_does_not_fit_leaves_no_file_hidden(rig, mounts):
    (disk := rig.home / "disk").mkdir()
    mounts.fuse(disk, rig.drop)
    mounts.tmpfs(rig.home / "library", "200K")
    shelf = Shelf(rig, rig.home / "library")
    rig.settings["watch__settle_seconds"] = 0
    shelf.add({"a.jpg": shot(), "a.mov": large_video(400_000)})
    assert "no room" in shelf.held(once(rig))["a.mov"]
    assert shelf.left_in_inbox() == {"a.mov"}


def test_a_read_only_disk_inside_the_library_holds_only_its_own_files(rig, mounts, shelf):
    mounts.tmpfs(shelf.library / "2019")
    subprocess.run(["mount", "-o", "remount,ro", shelf.library / "2019"], check=True)
    shelf.add({"a.jpg": shot(1, "2019:01:02 03:04:05"), "b.jpg": shot(2)})
    os.link(rig.drop / "b.jpg", rig.drop / "hard link.jpg")
    assert shelf.held(once(rig)) == {"a.jpg": "it cannot be filed: Read-only file system"}
    assert list(shelf.filed().values()) == [shot(2)]


def test_an_output_takes_up_a_library_with_no_photo_rendered_again(rig):
    rig.add("a.jpg", shot())
    rig.add("bad.jpg", b"no picture")
    rig.once(status=1)
    Shelf(rig, rig.home / "library")
    summary = once(rig)
    assert (summary["done"], summary["filed"], summary["troubles"]) == (0, 1, [])
    assert set(rig.renditions()) == all_sizes(f"{DAY}/a.jpg")


def test_an_original_that_cannot_be_removed_is_filed_and_reported_once(rig, shelf, unprivileged):
    shelf.add({"card/a.jpg": shot(), "card/a.xmp": b"sidecar"})
    (rig.drop / "card").chmod(0o555)
    runs = [rig.once(), rig.once()]
    events = [line["event"] for run in runs for line in run["log"]]
    assert sorted(events) == ["filed", "filed", "held", "held", "rendered"]
    assert (len(shelf.inbox()), set(shelf.filed())) == (2, {f"{DAY}/a.jpg", f"{DAY}/a.xmp"})
    assert set(rig.renditions()) == all_sizes(f"{DAY}/a.jpg")
    (shelf.library / DAY / "a.jpg").unlink()
    shelf.put("other.jpg", shot(1))
    rig.tell("prune")
    assert (rig.once()["filed"], shelf.filed()[f"{DAY}/a.jpg"]) == (1, shot())
    (rig.drop / "card").chmod(0o755)
    assert (rig.once()["held"], shelf.left_in_inbox()) == (0, {"card"})


def test_a_copy_keeps_its_owner_mode_and_acl_and_new_folders_the_librarys(rig, far_shelf):
    library, file = far_shelf.library, rig.add("a.jpg", shot())
    os.chown(library, 0, 4242)
    library.chmod(0o2775)
    os.chown(file, 4243, 4242)
    file.chmod(0o640)
    subprocess.run([need_tool("setfacl"), "-m", "u:4244:r", file], check=True)
    acl = os.getxattr(file, "system.posix_acl_access")
    rig.prefix = ["sh", "-c", 'umask 077; exec "$@"', "-"]
    rig.once()
    stats = [(library / path).stat() for path in ("2020", DAY, f"{DAY}/a.jpg")]
    assert [(s.st_uid, s.st_gid, s.st_mode & 0o7777) for s in stats] == [
        (0, 4242, 0o2775),
        (0, 4242, 0o2775),
        (4243, 4242, 0o640),
    ]
    assert os.getxattr(library / DAY / "a.jpg", "system.posix_acl_access") == acl


def test_a_photo_that_someone_could_no_longer_read_is_held(open_rig, mounts):
    rig = open_rig
    mounts.tmpfs(rig.home / "library")
    shelf = Shelf(rig, rig.home / "library")
    shelf.put("2019/closed/x.jpg", shot(4)).parent.parent.chmod(0o700)
    shelf.add({"open.jpg": shot(1), "own.jpg": shot(2), "twin.jpg": shot(4)})
    rig.add("closed.jpg", shot(3, "2019:01:02 03:04:05"))
    for name, mode in [("open.jpg", 0o644), ("own.jpg", 0o600)]:
        (rig.drop / name).chmod(mode)
        os.chown(rig.drop / name, 4243, 4242)
    rig.prefix = [need_tool("setpriv"), "--bounding-set=-chown", "--inh-caps=-chown"]
    held = shelf.held(rig.once())
    assert held.keys() == {"own.jpg", "closed.jpg", "twin.jpg"}
    assert held["own.jpg"].startswith("the user 4243 can read it here")
    assert set(shelf.filed()) == {f"{DAY}/open.jpg", "2019/closed/x.jpg"}
    assert os.listdir(shelf.library / "2019") == ["closed"]


def test_a_dry_run_foretells_that_a_closed_library_would_hold_a_photo(open_rig):
    rig, shelf = open_rig, Shelf(open_rig, open_rig.home / "library")
    rig.add("a.jpg", shot(1)).chmod(0o644)
    shelf.library.chmod(0o700)
    report = json.loads(rig.command("once", rig.drop, rig.out, "--dry-run", "--json").stdout)
    assert report["held"] == {shelf.held(rig.once())["a.jpg"]: ["_inbox/a.jpg"]}


def test_photos_twice_over_are_filed_once_through_ten_kills(far_shelf):
    wanted = kills.fill_twice_over(far_shelf)
    kills.kill_while_filing(far_shelf, wanted, 10, random.Random(1))
    kills.require_all_filed(far_shelf, wanted)
    assert len(wanted) == 150
