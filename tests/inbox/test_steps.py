"""A kill, a fault or a writer at each step of a move in turn."""

import os

import pytest

from tests.inbox import sabotage
from tests.inbox.sabotage import fill, require_every_step_was_struck
from tests.rig import all_sizes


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
