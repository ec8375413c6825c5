"""Folders that go away. Nothing is deleted, and on their return nothing is redone."""

import shutil
import signal
from contextlib import closing

import pytest

from photodrop.store.marker import Marker
from tests.drawings import photo
from tests.rig import all_sizes, files_in, identities, wait_for

UP, DOWN = {"drop_folder_up": 1}, {"drop_folder_up": 0}


def start_with_photos(rig, *paths, **settings):
    for seed, path in enumerate(paths):
        rig.add(path, seed=seed)
    daemon = rig.start(**settings)
    daemon.wait_until_done(len(paths))
    return daemon, identities(rig.out)


@pytest.mark.parametrize("point", ["", "usb"])
def test_an_unmounted_disk_is_offline_across_a_restart_until_it_returns(rig, mounts, point):
    mounts.tmpfs(disk := rig.home / "disk")
    mounts.bind(disk, rig.drop / point)
    daemon, before = start_with_photos(rig, "usb/a.jpg", "usb/b.jpg", "c.jpg")
    mounts.unmount(rig.drop / point)
    daemon.wait_for_metrics(DOWN)
    assert "photodrop prune" in daemon.wait_for_log("drop folder offline")["reason"]

    rig.add("usb/meanwhile.jpg", seed=7)
    daemon.wait_for_log("rendered", photo="usb/meanwhile.jpg")
    daemon.stop()
    assert "none of the photos" in rig.once(status=1)["troubles"][0]
    daemon = rig.start(watch__scan_seconds=0.1)
    wait_for(lambda: daemon.metrics()["scan_duration_seconds_count"] >= 2)
    assert daemon.metrics()["drop_folder_up"] == 0
    assert before.items() <= identities(rig.out).items()

    mounts.bind(disk, rig.drop / point)
    daemon.wait_for_metrics(UP)
    rig.wait_for_files(set(before))
    assert (identities(rig.out), daemon.decodes()) == (before, 0)


def test_watching_resumes_after_a_remount_too_quick_to_be_seen(rig, mounts):
    mounts.tmpfs(rig.drop)
    daemon = rig.start()
    rig.add("a.jpg")
    daemon.wait_until_done(1)
    daemon.process.send_signal(signal.SIGSTOP)
    mounts.unmount(rig.drop, "--lazy")
    mounts.tmpfs(rig.drop)
    rig.add("a.jpg")
    daemon.process.send_signal(signal.SIGCONT)
    rig.add("b.jpg", seed=1)
    daemon.wait_until_done(2)
    rig.add("c.jpg", seed=2)
    daemon.wait_until_done(3)


def test_a_drop_folder_that_is_renamed_away_is_waited_for(rig):
    daemon, before = start_with_photos(rig, "a.jpg")
    away = rig.drop.rename(rig.home / "away")
    daemon.wait_for_metrics(DOWN)
    daemon.stop()
    assert "cannot read the drop folder" in rig.once(status=1)["troubles"][0]
    daemon = rig.start()
    daemon.wait_for_metrics(DOWN)

    away.rename(rig.drop)
    daemon.wait_for_metrics(UP)
    rig.add("b.jpg", seed=5)
    daemon.wait_until_done(2)
    assert before.items() <= identities(rig.out).items()


def test_a_drop_folder_swapped_for_other_photos_deletes_nothing(rig):
    daemon, before = start_with_photos(rig, "a.jpg", "b.jpg")
    (other := rig.home / "other").mkdir()
    (other / "theirs.jpg").write_bytes(photo(9))
    rig.drop.rename(rig.home / "away")
    other.rename(rig.drop)
    daemon.wait_for_metrics(DOWN | {"photos:done": 1, "photos:missing": 2})
    daemon.stop()
    rig.once(status=1)  # the new photo is now a known one, and still no proof of a return
    assert set(rig.renditions()) == set(before) | all_sizes("theirs.jpg")


def test_a_drop_folder_that_is_deleted_and_made_again_is_watched_again(rig):
    daemon, before = start_with_photos(rig, "a.jpg")
    daemon.process.send_signal(signal.SIGSTOP)
    shutil.rmtree(rig.drop)
    rig.drop.mkdir()
    daemon.process.send_signal(signal.SIGCONT)
    daemon.wait_for_metrics(DOWN | {"photos:missing": 1})
    rig.add("b.jpg", seed=5)
    rig.wait_for_files(set(before) | all_sizes("b.jpg"))


def test_a_drop_folder_given_as_a_link_is_watched(rig):
    (rig.home / "link").symlink_to(rig.drop)
    rig.drop = rig.home / "link"
    daemon, _ = start_with_photos(rig, "a.jpg")
    rig.add("b.jpg", seed=5)
    daemon.wait_until_done(2)


@pytest.mark.parametrize("running", [False, True])
def test_prune_confirms_a_mass_deletion(rig, running):
    rig.add("a.jpg")
    rig.add("trip/b.jpg", seed=1)
    rig.once()
    shutil.rmtree(rig.drop)
    rig.add("new.jpg", seed=2)
    rig.once(status=1)
    daemon = running and rig.start()
    ran = rig.command("prune", "--output", rig.out)
    assert (ran.returncode, ran.stdout) == (0, "2 pruned\n"), ran.stderr
    assert set(rig.renditions()) == all_sizes("new.jpg")
    if daemon:
        daemon.wait_for_metrics(UP)
        daemon.stop()
        ran = rig.command("prune", "--listen", daemon.url.removeprefix("http://"))
        assert ran.returncode == 1
        assert "no daemon answers" in ran.stderr
    assert rig.once()["unchanged"] == 1


@pytest.mark.parametrize("state", ["out/.photodrop", "state"])
def test_an_unmounted_output_is_waited_for_and_its_mount_point_left_empty(rig, mounts, state):
    rig.settings = {"state": rig.home / state}
    mounts.tmpfs(disk := rig.home / "disk")
    mounts.bind(disk, rig.out)
    daemon, before = start_with_photos(rig, "a.jpg", "b.jpg")
    mounts.unmount(rig.out, "--lazy")
    rig.add("new.jpg", seed=5)
    daemon.wait_for_metrics(DOWN)
    (rig.drop / "b.jpg").unlink()
    cure = "run photodrop relink" if state == "state" else "restart photodrop"
    wait_for(lambda: any(cure in line["reason"] for line in daemon.logged("output folder offline")))
    assert list(rig.out.iterdir()) == []
    assert set(files_in(disk)) == set(before)

    mounts.bind(disk, rig.out)
    rig.wait_for_files(all_sizes("a.jpg", "new.jpg"))
    daemon.wait_for_metrics(UP)
    assert identities(rig.out)["high/a.jpg"] == before["high/a.jpg"]


def test_a_known_output_is_never_made_again_unless_relinked(rig):
    rig.settings = {"state": rig.home / "state"}
    rig.add("a.jpg")
    rig.once()
    shutil.rmtree(rig.out)
    assert "run photodrop relink" in rig.once(status=1)["troubles"][0]
    daemon = rig.start()
    daemon.wait_for_metrics(DOWN)
    assert not rig.out.exists()
    rig.out.mkdir()
    with closing(Marker(rig.out, create=True)):  # as `relink` has it for a moment
        wait_for(lambda: "another photodrop" in str(daemon.api("status")["troubles"]))
    assert rig.command("relink", rig.drop, rig.out).returncode == 0
    rig.wait_for_files(all_sizes("a.jpg"))


def test_another_output_in_the_known_ones_place_is_left_alone(rig):
    rig.add("a.jpg")
    rig.once(state=rig.home / "state")
    rig.out.rename(rig.home / "first")
    rig.once(state=rig.home / "other-state")
    rig.add("b.jpg", seed=1)
    assert "is not the one" in rig.once(status=1, state=rig.home / "state")["troubles"][0]
    assert set(rig.renditions()) == all_sizes("a.jpg")


@pytest.mark.parametrize("folder", ["drop", "out"])
def test_a_hung_mount_is_offline_while_the_daemon_answers_and_can_be_stopped(rig, mounts, folder):
    rig.settings = {"state": rig.home / "state", "watch__settle_seconds": 0}
    (behind := rig.home / "behind").mkdir()
    server = mounts.fuse(behind, rig.home / folder)
    daemon, _ = start_with_photos(rig, "a.jpg")
    server.send_signal(signal.SIGSTOP)
    daemon.wait_for_metrics(DOWN)
    assert "is not answering" in daemon.log_text()
    server.send_signal(signal.SIGCONT)
    daemon.wait_for_metrics(UP)
    rig.add("b.jpg", seed=5)
    daemon.wait_until_done(2)

    server.send_signal(signal.SIGSTOP)
    daemon.wait_for_metrics(DOWN)
    daemon.process.terminate()
    daemon.wait_for_log("stopped")
    server.send_signal(signal.SIGCONT)  # the kernel holds a process that still has its files open
    assert daemon.process.wait(60) == 0


@pytest.mark.parametrize("was_seen_empty", [False, True])
def test_a_new_photo_with_a_known_name_does_not_pass_for_the_disk(rig, was_seen_empty):
    for seed in range(3):
        rig.add(f"IMG_{seed}.JPG", seed=seed)
    rig.once()
    before = set(rig.renditions())
    rig.drop.rename(rig.home / "away")
    rig.drop.mkdir()
    if was_seen_empty:
        rig.once(status=1)
    rig.add("IMG_0.JPG", seed=9)
    for _ in range(2):
        rig.once(status=1)
    assert set(rig.renditions()) == before


def test_one_photo_edited_and_the_other_deleted_is_no_outage(rig):
    rig.add("a.jpg")
    deleted = rig.add("b.jpg", seed=1)
    rig.once()
    rig.add("a.jpg", seed=2)
    deleted.unlink()
    assert rig.once()["removed"] == 1


def test_a_file_that_is_no_photo_does_not_end_an_outage(rig):
    only = rig.add("a.jpg")
    rig.add("notes.txt", b"text")
    rig.once()
    only.unlink()
    assert "none of the photos" in rig.once(status=1)["troubles"][0]
    assert set(rig.renditions()) == all_sizes("a.jpg")


def test_a_photo_that_came_during_an_outage_does_not_end_it_by_returning(rig):
    own = rig.add("a.jpg")
    rig.once()
    own.unlink()
    visitor = rig.add("visitor.jpg", seed=1)
    rig.once(status=1)
    visitor.unlink()
    rig.once(status=1)
    rig.add("visitor.jpg", seed=1)
    rig.once(status=1)
    assert set(rig.renditions()) == all_sizes("a.jpg", "visitor.jpg")


def test_prune_spares_photos_that_were_only_renamed(rig):
    rig.add("old/a.jpg")
    deleted = rig.add("b.jpg", seed=1)
    rig.once()
    (rig.drop / "old").rename(rig.drop / "new")
    deleted.unlink()
    assert rig.tell("prune") == {"pruned": 1}
    summary = rig.once()
    assert (summary["moved"], summary["done"]) == (1, 0)


def test_an_output_that_is_mounted_after_the_start_is_taken_up(rig, mounts):
    mounts.tmpfs(disk := rig.home / "disk")
    mounts.bind(disk, rig.out)
    rig.add("a.jpg")
    rig.once()
    mounts.unmount(rig.out)
    daemon = rig.start()
    daemon.wait_until_done(1)
    mounts.bind(disk, rig.out)
    daemon.wait_for_log("output folder online again")
    rig.add("b.jpg", seed=1)
    wait_for(lambda: set(files_in(disk)) == all_sizes("a.jpg", "b.jpg"))
