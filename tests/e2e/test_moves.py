"""Renames, deletions and edits: each costs no more than it must."""

import os
import shutil
import signal

import pytest

from tests.drawings import photo, shows
from tests.rig import RENDITIONS, all_sizes, identities, wait_for


def inodes(rig):
    return {inode for inode, _ in identities(rig.out).values()}


def add_trip(rig):
    for seed, path in enumerate(["trip/a.jpg", "trip/day 2/b.jpg", "trip/c.png"]):
        rig.add(path, photo(seed, kind="PNG" if path.endswith("png") else "JPEG"))


def test_renames_while_running_rename_the_renditions(rig):
    add_trip(rig)
    daemon = rig.start()
    daemon.wait_until_done(3)
    before = inodes(rig)
    (rig.drop / "trip").rename(rig.drop / "Rome")
    rig.wait_for_files(all_sizes("Rome/a.jpg", "Rome/day 2/b.jpg", "Rome/c.png.jpg"))
    (rig.drop / "Rome/a.jpg").rename(rig.drop / "best.jpg")
    (rig.drop / "Rome/c.png").rename(rig.drop / "Rome/c.png.jpg")  # wants the very same output
    daemon.wait_for_log("moved", photo="Rome/c.png.jpg", moved_from="Rome/c.png")
    rig.wait_for_files(all_sizes("best.jpg", "Rome/day 2/b.jpg", "Rome/c.png.jpg"))
    daemon.wait_until_done(3)
    assert (inodes(rig), daemon.decodes()) == (before, 3)
    assert not (rig.out / "high/trip").exists()
    assert not daemon.logged("removed")


def test_a_photo_renamed_to_and_fro_the_moment_it_is_published_is_decoded_once(rig):
    daemon = rig.start()
    file = rig.add("0.jpg")
    for name in ["1.jpg", "0.jpg", "2.jpg"]:
        wait_for((rig.out / "thumb" / file.name).exists, interval=0)
        file = file.rename(rig.drop / name)
    rig.wait_for_files(all_sizes("2.jpg"))
    daemon.wait_until_done(1)
    assert daemon.decodes() == 1


def test_renaming_every_photo_while_stopped_is_a_move_and_not_an_offline_folder(rig):
    add_trip(rig)
    rig.once()
    before = inodes(rig)
    (rig.drop / "trip").rename(rig.drop / "Rome")
    (rig.drop / "Rome/c.png").unlink()
    summary = rig.once()
    assert (summary["done"], summary["moved"], summary["removed"]) == (0, 2, 1)
    assert set(rig.renditions()) == all_sizes("Rome/a.jpg", "Rome/day 2/b.jpg")
    assert inodes(rig) < before
    assert {line["level"] for line in summary["log"]} == {"info"}


def test_a_move_onto_another_photo_replaces_its_renditions(rig):
    rig.add("a.jpg", seed=1)
    rig.add("b.jpg", seed=2)
    rig.once()
    (rig.drop / "a.jpg").rename(rig.drop / "b.jpg")
    assert rig.once()["done"] == 0
    assert set(rig.renditions()) == all_sizes("b.jpg")
    assert shows(rig.out / "low/b.jpg", 1)


def test_another_photo_of_the_same_size_adopts_nothing(rig):
    size = max(len(photo(1)), len(photo(2)))
    rig.add("stays.jpg")
    rig.add("a.jpg", photo(1).ljust(size, b"x"))
    rig.once()
    (rig.drop / "a.jpg").unlink()
    rig.add("b.jpg", photo(2).ljust(size, b"x"))
    summary = rig.once()
    assert (summary["done"], summary["moved"], summary["removed"]) == (1, 0, 1)
    assert shows(rig.out / "low/b.jpg", 2)


@pytest.mark.parametrize("target", ["../elsewhere", "#recycle/trip", ".Trash-1000/trip"])
def test_a_move_out_or_into_a_bin_is_a_deletion_even_of_the_last_photo(rig, target):
    add_trip(rig)
    (rig.drop / target).parent.mkdir(exist_ok=True)
    daemon = rig.start()
    daemon.wait_until_done(3)
    (rig.drop / "trip").rename(rig.drop / target)
    daemon.wait_until_done(0)
    assert [list((rig.out / rendition).iterdir()) for rendition in RENDITIONS] == [[], [], []]
    assert daemon.metrics()["drop_folder_up"] == 1


def test_a_folder_that_is_moved_in_is_rendered_and_then_watched(rig):
    add_trip(rig)
    outside = (rig.drop / "trip").rename(rig.home / "trip")
    daemon = rig.start()
    outside.rename(rig.drop / "trip")
    daemon.wait_until_done(3)
    rig.add("trip/day 2/new.jpg", seed=9)
    (rig.drop / "trip/day 2/b.jpg").unlink()
    rig.wait_for_files(all_sizes("trip/a.jpg", "trip/c.png.jpg", "trip/day 2/new.jpg"))


def test_on_delete_keep_keeps_renditions_and_still_follows_moves(rig):
    rig.settings = {"watch__on_delete": "keep"}
    add_trip(rig)
    rig.once()
    shutil.rmtree(rig.drop / "trip/day 2")
    (rig.drop / "trip/a.jpg").rename(rig.drop / "a.jpg")
    assert rig.once()["removed"] == 0
    assert set(rig.renditions()) == all_sizes("a.jpg", "trip/day 2/b.jpg", "trip/c.png.jpg")


def test_only_our_own_files_are_deleted(rig):
    add_trip(rig)
    rig.add("stays.jpg")
    rig.once()
    (rig.out / "high/trip/notes.txt").write_text("mine")
    shutil.rmtree(rig.drop / "trip")
    rig.once()
    assert set(rig.renditions()) == all_sizes("stays.jpg") | {"high/trip/notes.txt"}


def test_an_edit_that_keeps_size_and_mtime_is_seen(rig):
    size = max(len(photo(1)), len(photo(2)))
    rig.add("a.jpg", photo(1).ljust(size, b"x"), mtime=1e9)
    rig.once()
    rig.add("a.jpg", photo(2).ljust(size, b"x"), mtime=1e9)
    assert rig.once()["done"] == 1
    assert shows(rig.out / "low/a.jpg", 2)


def test_chmod_costs_no_render_and_touch_only_dates_the_renditions(rig):
    add_trip(rig)
    rig.once()
    before = identities(rig.out)
    for file in rig.drop.rglob("*.*"):
        file.chmod(0o640)
    assert rig.once()["unchanged"] == 3
    assert identities(rig.out) == before

    os.utime(rig.drop / "trip/a.jpg", (1e9, 1e9))
    assert rig.once()["unchanged"] == 3
    assert (rig.out / "thumb/trip/a.jpg").stat().st_mtime == 1e9
    assert rig.once()["log"] == []


def test_a_file_that_stops_being_a_photo_loses_its_renditions(rig):
    rig.add("scan")
    rig.once()
    rig.add("scan", b"now a note")
    rig.once()
    assert rig.renditions() == {}


def test_a_photo_and_a_folder_can_trade_places(rig):
    rig.add("x.jpg", seed=1)
    daemon = rig.start()
    daemon.wait_until_done(1)
    (rig.drop / "x.jpg").unlink()
    rig.add("x.jpg/inner.jpg", seed=2)
    rig.wait_for_files(all_sizes("x.jpg/inner.jpg"))
    shutil.rmtree(rig.drop / "x.jpg")
    rig.add("x.jpg", seed=3)
    rig.wait_for_files(all_sizes("x.jpg"))


def test_a_move_into_a_folder_that_was_made_just_before_is_a_move(rig):
    add_trip(rig)
    rig.add("loose.jpg", seed=5)
    daemon = rig.start()
    daemon.wait_until_done(4)
    daemon.api("pause", {})
    rig.add("trip/unwanted.jpg", seed=6)
    daemon.wait_for_metrics({"backlog": 1})
    daemon.api("cancel", {"paths": ["trip/unwanted.jpg"]})
    daemon.api("resume", {})

    # While it is stopped, the daemon cannot watch the new folder in time to see the arrivals.
    daemon.process.send_signal(signal.SIGSTOP)
    (rig.drop / "new").mkdir()
    for name in ("trip", "loose.jpg"):
        (rig.drop / name).rename(rig.drop / "new" / name)
    daemon.process.send_signal(signal.SIGCONT)
    daemon.wait_for_log("moved", 4)
    daemon.wait_until_done(4)
    assert daemon.api("photos/new/trip/unwanted.jpg")["state"] == "cancelled"
    assert daemon.decodes() == 4
