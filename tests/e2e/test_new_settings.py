"""New settings redo the renditions that they change, and no others."""

import pytest

from tests.drawings import photo
from tests.rig import all_sizes, identities


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"renditions__thumb__size": 200}, {"high", "low"}),
        ({"renditions__high__quality": 60}, {"low", "thumb"}),
        ({"renditions__low__format": "webp"}, {"high", "thumb"}),
        ({"renditions__icon__size": 64}, {"high", "low", "thumb"}),
        ({"renditions__thumb__enabled": False}, {"high", "low"}),
        ({"renditions__low__size": 800}, {"high"}),  # thumb is made from low
        ({"queue__capacity": 5, "limits__max_megapixels": 100}, {"high", "low", "thumb"}),
    ],
)
def test_the_output_equals_a_fresh_runs_at_the_least_cost(rig, settings, kept):
    rig.add("trip/a.jpg", photo(1, (2400, 1600)))
    rig.once()
    before = identities(rig.out)
    rig.once(**settings)
    same = before.items() & identities(rig.out).items()
    assert {file.split("/")[0] for file, _ in same} == kept
    assert rig.renditions() == rig.fresh_renditions(**settings)
    folders = {path.name for path in rig.out.iterdir() if not path.name.startswith(".")}
    assert folders == {file.split("/")[0] for file in rig.renditions()}


def test_redoing_is_backfill(rig):
    rig.add("a.jpg")
    rig.once()
    daemon = rig.start(renditions__thumb__size=100)
    daemon.wait_for_metrics({"jobs_total:done": 1, "queue_wait_seconds_count:backfill": 1})


def test_a_move_and_new_settings_at_once_end_as_a_fresh_run_would(rig):
    rig.add("a.jpg", photo(1, (1200, 900)))
    rig.once()
    (rig.drop / "a.jpg").rename(rig.drop / "b.jpg")
    rig.settings = {"renditions__thumb__format": "webp"}
    rig.once()
    assert rig.renditions() == rig.fresh_renditions()


def test_a_newly_ignored_photo_loses_its_renditions(rig):
    rig.add("a.jpg")
    rig.add("private/b.jpg", seed=1)
    rig.once()
    rig.once(watch__ignore='["/private"]')
    assert set(rig.renditions()) == all_sizes("a.jpg")
