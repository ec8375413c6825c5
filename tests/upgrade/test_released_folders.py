"""Folders that photodrop 0.1.0 wrote are taken up as they are."""

import os

import pytest

from tests.rig import wait_for
from tests.upgrade.archive import WITH_VIDEOS, as_recorded, commands_answers, routes_answers, unpack


def users_files(rig):
    """Each original and rendition, with what changes if it is moved or written again."""
    found = {}
    for top in (rig.drop, rig.home / "library", rig.out):
        for file in top.rglob("*"):
            is_ours = any(part.startswith(".photodrop") for part in file.relative_to(top).parts)
            if file.is_file() and not is_ours:
                stat, data = file.stat(), os.access(file, os.R_OK) and file.read_bytes()
                found[file] = stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns, data
    return found


def assert_as_recorded(answers, recorded):
    wanted = {key: recorded[key] for key in answers}
    assert as_recorded(answers, wanted) == wanted


def test_the_commands_read_the_catalog_before_any_run(rig):
    recorded = unpack(rig)
    assert_as_recorded(commands_answers(rig), recorded)


@pytest.mark.usefixtures("unprivileged")
def test_nothing_is_rendered_again_or_moved_and_every_answer_is_the_same(rig):
    recorded = unpack(rig)
    before = users_files(rig)
    summary = rig.once(status=1)
    assert [summary[key] for key in ("done", "moved", "removed", "filed", "duplicates")] == [0] * 5
    # Only these two are tried again at each start, as either may have been put right.
    retried = {
        line["photo"] for line in summary["log"] if line["event"] != "held" and "photo" in line
    }
    assert retried <= {"old/locked.jpg", "_inbox/cut.jpg"}
    assert_as_recorded(commands_answers(rig), recorded)

    daemon = rig.start()
    daemon.wait_for_metrics({"scan_duration_seconds_count": 1, "backlog": 0})
    wanted = {key: recorded[key] for key in ("photos", "facts")}
    wait_for(
        lambda: as_recorded(routes_answers(daemon), wanted) == wanted,
        lambda: assert_as_recorded(routes_answers(daemon), recorded),
    )
    assert daemon.decodes() == 0
    daemon.stop()
    assert_as_recorded(commands_answers(rig), recorded)
    assert users_files(rig) == before


def test_videos_get_posters_and_no_photo_is_rendered_again(rig):
    unpack(rig, WITH_VIDEOS)
    before = users_files(rig)
    rendered = {line["photo"] for line in rig.once()["log"] if line["event"] == "rendered"}
    assert "2024/2024-06-30/IMG_1.JPG" not in rendered
    after = users_files(rig)
    assert before.items() <= after.items()
    # The other video is a Live Photo's.
    assert {file.name for file in after.keys() - before.keys()} == {"clip.mov.jpg"}
    assert rig.once()["done"] == 0
