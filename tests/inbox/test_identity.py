"""An inbox feeds one library, and is never a library itself."""

import os
import shutil
import subprocess

import pytest

from tests.inbox.shelf import DAY, Shelf, shot
from tests.rig import wait_for


@pytest.fixture
def disk(rig, mounts):
    """Mounted at `mount`."""
    (disk := rig.home / "disk").mkdir()
    mounts.bind(disk, rig.home / "mount")
    return disk


def says(rig, status, words, *arguments, **settings):
    ran = rig.command(*arguments, **settings)
    assert (ran.returncode, words in ran.stdout + ran.stderr) == (status, True), ran


@pytest.mark.parametrize(
    ("library", "output", "state"),
    [
        ("mount", "mount/renditions", "mount/renditions/.photodrop"),
        ("mount/photos", "mount/renditions", "mount/renditions/.photodrop"),
        ("mount", "out", "mount/state"),
    ],
)
@pytest.mark.usefixtures("disk")
def test_nothing_is_created_in_a_bare_mount_point(rig, mounts, library, output, state):
    shelf, rig.out = Shelf(rig, rig.home / library), rig.home / output
    rig.settings["state"] = rig.home / state
    rig.once()  # with an empty inbox
    mounts.unmount(rig.home / "mount")
    rig.add("a.jpg", shot())
    assert "offline" in rig.once(status=1)["troubles"][0]
    says(rig, 1, "offline", "once", rig.drop, rig.out, "--dry-run")
    says(rig, 1, "offline", "doctor", rig.drop, rig.out)
    daemon = rig.start()
    assert "offline" in str(daemon.api("status")["troubles"])
    assert (os.listdir(rig.home / "mount"), [*shelf.inbox()]) == ([], ["a.jpg"])

    mounts.bind(rig.home / "disk", rig.home / "mount")
    daemon.wait_for_log("filed")
    assert shelf.filed()[f"{DAY}/a.jpg"] == shot()
    daemon.stop()


@pytest.mark.parametrize("is_mounted", [True, False])
@pytest.mark.usefixtures("disk")
def test_an_inbox_with_no_marker_gains_one_at_the_next_start(rig, mounts, is_mounted):
    shelf = Shelf(rig, rig.home / "mount")
    rig.once()
    (rig.drop / ".photodrop-inbox").unlink(missing_ok=True)
    if not is_mounted:
        mounts.unmount(shelf.library)
    rig.start().stop()
    if is_mounted:
        mounts.unmount(shelf.library)
    shutil.rmtree(rig.out / ".photodrop")
    rig.add("a.jpg", shot())
    assert "offline" in rig.once(status=1)["troubles"][0]
    assert os.listdir(shelf.library) == []


def test_relink_takes_up_a_new_library_that_is_to_hold_the_output(rig, shelf):
    rig.out = shelf.library / "renditions"
    says(rig, 2, "nothing to relink", "relink", rig.drop, rig.out)
    rig.once()
    shutil.rmtree(shelf.library)
    shelf.library.mkdir()
    rig.add("a.jpg", shot())
    assert "relink" in rig.once(status=1)["troubles"][0]
    says(rig, 0, "now belongs", "relink", rig.drop, rig.out)
    assert rig.once()["filed"] == 1


def test_a_read_only_inbox_is_filed_from_whatever_marker_it_has(rig, mounts, shelf):
    mounts.tmpfs(rig.drop)
    rig.once()
    rig.add("a.jpg", shot())
    subprocess.run(["mount", "-o", "remount,ro", rig.drop], check=True)
    other = Shelf(rig, rig.home / "other")
    says(rig, 0, "now belongs", "relink", rig.drop, rig.out)
    assert (rig.once()["filed"], len(other.filed()), shelf.filed()) == (1, 1, {})


def test_a_former_inbox_can_be_watched_with_no_library(rig, shelf):
    rig.once()
    del rig.settings["library__path"]
    rig.add("a.jpg", shot())
    says(rig, 0, "1 done", "once", rig.drop, "second")
    says(rig, 0, "now belongs", "relink", rig.drop, rig.out)
    assert (rig.once()["done"], os.listdir(rig.drop)) == (1, ["a.jpg"])


@pytest.mark.parametrize("inbox", ["a/b/library", "a/b/library/album", "a", "link", "album link"])
def test_a_library_is_refused_as_an_inbox(rig, inbox):
    (rig.home / "a/b").mkdir(parents=True)
    shelf = Shelf(rig, rig.home / "a/b/library")
    rig.once(status=1, min_free="100%")  # its first use, which gets no further than the start
    shelf.put("album/a.jpg", shot())
    (rig.home / "link").symlink_to(shelf.library)
    (rig.home / "album link").symlink_to(shelf.library / "album")
    rig.settings["library__path"] = rig.drop
    for output in ("out", "second"):
        says(rig, 2, "filing would empty", "once", inbox, output)
    for command in (["run"], ["relink"], ["once", "--dry-run"]):
        says(rig, 2, "filing would empty", *command, inbox, "second")
    says(rig, 1, "filing would empty", "doctor", inbox, "second")
    assert (shelf.filed(), (rig.home / "second").exists()) == ({"album/a.jpg": shot()}, False)

    del rig.settings["library__path"]
    says(rig, 0, "1 done", "once", inbox, "second")


def test_swapped_folders_get_no_advice_to_use_another_output(rig, shelf):
    rig.once()
    (shelf.library / ".photodrop-library").unlink()
    says(rig, 2, "swapped?", "once", shelf.library, rig.out, library__path=rig.drop)


def test_a_library_that_turns_up_in_a_watched_inbox_is_not_emptied(rig, shelf):
    old = Shelf(rig, rig.home / "old")
    old.put("album/a.jpg", shot(1))
    says(rig, 0, "1 done", "once", rig.home / "drop", "old output")
    (rig.drop / ".photodrop-inbox").unlink(missing_ok=True)
    daemon = rig.start(library__path=shelf.library)
    old.library.rename(rig.drop / "old")
    rig.add("b.jpg", shot(2))
    wait_for(lambda: len(daemon.logged("held") + daemon.logged("filed")) == 2, daemon.log_text)
    assert "out of a library" in str(daemon.logged("held", photo="_inbox/old/album/a.jpg"))
    assert [*shelf.filed()] == [f"{DAY}/b.jpg"]
    daemon.stop()
