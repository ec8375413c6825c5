"""A kill, a fault or a writer at each step of a move in turn."""

import os

import pytest

from tests.inbox import sabotage
from tests.inbox.shelf import shot
from tests.rig import all_sizes

STEPS = 28  # more than any move has


def fill(shelf, *, known=False):
    """Each photo is of its own year, so that making folders is among its steps."""
    wanted = {}
    for step in range(1, STEPS + 1):
        year = 1990 + step
        wanted[f"{year}/{year}-05-17/{step}.jpg"] = data = shot(step, f"{year}:05:17 12:00:00")
        shelf.rig.add(f"{step}.jpg", data)
    if known:
        for path, data in wanted.items():
            shelf.put(path, data)
    return wanted


def require_every_step_was_struck(rig, last_call):
    struck = sabotage.struck(rig)
    assert sorted(struck) == list(range(1, len(struck) + 1))
    assert len(struck) < STEPS
    assert last_call in struck.values()


@pytest.mark.parametrize("mishap", [sabotage.kill, sabotage.fail])
@pytest.mark.parametrize("way", ["rename", "copy", "duplicate"])
def test_nothing_is_lost_or_doubled_and_the_next_run_finishes(request, rig, way, mishap):
    shelf = request.getfixturevalue("far_shelf" if way == "copy" else "shelf")
    wanted = fill(shelf, known=way == "duplicate")
    mtimes = {file.name: file.stat().st_mtime_ns for file in rig.drop.iterdir()}
    summary = None
    while summary is None:
        summary = sabotage.once(rig, mishap)
        assert {*wanted.values()} <= {*shelf.inbox().values(), *shelf.filed().values()}
        visible = {path: data for path, data in shelf.filed().items() if "/." not in path}
        assert visible.items() <= wanted.items()
    require_every_step_was_struck(rig, "rename_new" if way == "rename" else "unlink")

    sabotage.once(rig)
    assert (shelf.filed(), shelf.left_in_inbox()) == (wanted, set())
    assert not [*shelf.library.rglob(".photodrop-*.tmp*")]
    assert set(rig.renditions()) == all_sizes(*wanted)
    if way != "duplicate":
        stats = {os.path.basename(path): (shelf.library / path).stat() for path in wanted}
        assert {name: stat.st_mtime_ns for name, stat in stats.items()} == mtimes
        history = rig.tell("history")["history"]
        filed = [each["target"] for each in history if each["outcome"] == "filed"]
        assert sorted(filed) == sorted(str(shelf.library / path) for path in wanted)
        assert not any(each["in_inbox"] for each in history)


@pytest.mark.parametrize("writer", [sabotage.write_by_name, sabotage.write_wherever_it_is])
@pytest.mark.parametrize("way", ["rename", "copy", "duplicate"])
def test_a_writer_loses_no_byte(request, rig, way, writer):
    shelf = request.getfixturevalue("far_shelf" if way == "copy" else "shelf")
    wanted = fill(shelf, known=way == "duplicate")
    sabotage.once(rig, writer)
    require_every_step_was_struck(rig, "rename_new" if way == "rename" else "unlink")
    everything = shelf.filed() | shelf.inbox()
    assert not [path for path in everything if os.path.basename(path).startswith(".")]
    for step in sabotage.struck(rig):
        assert any(data.endswith(sabotage.LATE_BYTES % step) for data in everything.values()), step
    for original in wanted.values():
        assert any(data.startswith(original) for data in everything.values())
