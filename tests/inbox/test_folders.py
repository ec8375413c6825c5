"""The inbox's own folders: which of them stay, and how deep they can go."""

import resource
import subprocess
from functools import partial

import pytest

from tests.inbox.shelf import DAY, shot, video

DEEP = "d/" * 1100


def test_each_persons_upload_folder_stays_when_it_has_been_emptied(rig, shelf):
    shelf.add({"dad/a.jpg": shot(1), "mum/DCIM/100/b.jpg": shot(2)})
    for _ in range(2):  # a start looks for emptied folders too
        rig.once()
        assert shelf.left_in_inbox() == {"dad", "mum"}


@pytest.fixture
def deep_folder(rig):
    """Outside the inbox. Python's own ways to make and remove one are recursive."""
    subprocess.run(["mkdir", "-p", rig.home / DEEP], check=True)
    yield rig.home / "d"
    rig.close()
    subprocess.run(["rm", "-rf", rig.home / "d", rig.drop, rig.out], check=True)


def test_every_command_copes_with_a_very_deep_inbox(rig, shelf, deep_folder):
    deep_folder.rename(rig.drop / "d")
    (rig.drop / DEEP / "a.mov").write_bytes(video())
    limit_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (1024, 1024))
    for command in (["doctor"], ["once", "--dry-run"], ["once"]):
        ran = rig.command(*command, "drop", "out", prepare=limit_files)
        assert ran.returncode == 0, ran.stdout + ran.stderr
    assert [*shelf.filed().values()] == [video()]


def test_a_very_deep_folder_can_be_moved_into_a_watched_inbox(rig, shelf, deep_folder):
    daemon = rig.start(log__level="debug")
    daemon.wait_for_log("scanned")
    deep_folder.rename(rig.drop / "d")
    rig.add("a.jpg", shot())
    daemon.wait_for_log("filed", library=f"{DAY}/a.jpg")
    assert "RecursionError" not in daemon.log_text()
    daemon.stop()
