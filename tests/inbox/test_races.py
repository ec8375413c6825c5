"""Someone changes a file or a folder at the worst moment of its filing."""

import os
from functools import partial

import pytest

from photodrop.engine import FilingCatalog
from tests.inbox import steps
from tests.inbox.shelf import DAY, shot, video
from tests.rig import files_in, wait_for


def move_once(source, target):
    if source.exists():
        source.rename(target)


@pytest.mark.parametrize("step", ["examine", "record the plan", "rename"])
def test_a_file_replaced_by_one_of_the_same_size_and_mtime_gets_its_own_renditions(
    rig, shelf, step
):
    first, second = (shot(seed).ljust(9000, b"\0") for seed in (1, 2))
    old = rig.add("swapped.jpg", first, mtime=1000)
    (new := rig.home / "new").write_bytes(second)
    os.utime(new, (1000, 1000))
    shelf.once_after(partial(steps.before, step, "swapped", partial(move_once, new, old)))
    rig.once()
    assert shelf.filed() == {f"{DAY}/swapped.jpg": second}
    del rig.settings["library__path"]
    assert rig.command("once", shelf.library, "fresh").returncode == 0
    assert rig.renditions() == files_in(rig.home / "fresh")


@pytest.mark.parametrize("step", ["examine", "compare the readers", "hide", "unlink"])
def test_duplicates_leave_though_their_library_folder_is_renamed(rig, shelf, step):
    files = {"IMG_1.jpg": shot(1), "IMG_1.xmp": b"sidecar", "IMG_1.mov": video(1)}
    files |= {"IMG_2.jpg": shot(2), "IMG_3.mov": video(3)}
    for name, data in files.items():
        shelf.put(f"trip/{name}", data)
    shelf.add(files)
    rename = partial(move_once, shelf.library / "trip", shelf.library / "renamed")
    shelf.once_after(partial(steps.before, step, "IMG_", rename))
    assert shelf.filed() == {f"renamed/{name}": data for name, data in files.items()}
    assert shelf.inbox() == {}


def have_the_catalog_lag():
    FilingCatalog.last_known = lambda *_: None


def test_a_sidecar_follows_a_photo_that_only_the_disk_shows_to_be_there(shelf):
    """As just after its folder was renamed, when the catalog still has the old path."""
    files = {"IMG_1.jpg": shot(1), "IMG_1.xmp": b"sidecar"}
    shelf.add(files)
    shelf.once_after(have_the_catalog_lag)
    assert shelf.filed() == {f"{DAY}/{name}": data for name, data in files.items()}


def test_a_daemon_files_no_duplicate_while_the_library_is_rearranged(rig, shelf):
    files = {f"{number}.jpg": shot(number) for number in range(40)}
    for name, data in files.items():
        shelf.put(f"0/{name}", data)
    shelf.add(files)
    daemon = rig.start()
    for turn in range(4):
        daemon.wait_for_log("duplicate", count=8 * turn + 1)
        (shelf.library / f"{turn}").rename(shelf.library / f"{turn + 1}")
    wait_for(lambda: not shelf.left_in_inbox(), daemon.log_text)
    daemon.stop()
    assert shelf.filed() == {f"4/{name}": data for name, data in files.items()}
