"""Each transition that the catalog makes in SQL gives the rows that `step` would."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from photodrop.model.inputs import Absent, Signal
from photodrop.model.roots import Extent
from photodrop.model.transitions import Now, step
from photodrop.store import schema
from photodrop.store.catalog import Catalog
from tests.model.rows import policy_with, rows
from tests.properties import repeatable

NOW = Now(120, 5000)
# These sort just before, among and just after the paths below the folder "disk".
PATHS = ["disk.jpg", "disk/a.jpg", "disk/b/c.jpg", "disk/\udcff.jpg", "disk0/a.jpg", "_inbox/a.jpg"]

# The method, its arguments, the input that it stands for, and the rows that it reaches.
BULK = [
    ("apply_absent", [Extent(), NOW.monotonic], Absent(), lambda _: True),
    ("apply_restarted", [NOW.monotonic], Signal.RESTARTED, lambda _: True),
    (
        "apply_source_replaced",
        [Extent("", ("_inbox",))],
        Signal.SOURCE_REPLACED,
        lambda photo: photo.path != "_inbox/a.jpg",
    ),
    ("apply_volume_offline", [Extent(), 3], Signal.VOLUME_OFFLINE, lambda photo: photo.id <= 3),
    (
        "apply_volume_offline",
        [Extent("disk"), 3],
        Signal.VOLUME_OFFLINE,
        lambda photo: photo.id <= 3 and photo.path.startswith("disk/"),
    ),
]


def test_every_bulk_method_is_compared():
    methods = {name for name in vars(Catalog) if name.startswith("apply_")}
    assert methods == {name for name, *_ in BULK}


@pytest.mark.parametrize(("method", "arguments", "change", "reaches"), BULK)
@repeatable(50)
@given(photos=st.lists(rows(PATHS), min_size=4, unique_by=lambda photo: photo.path))
def test_a_bulk_transition_equals_step(method, arguments, change, reaches, photos):
    def stepped(photo):
        return step(photo, change, policy_with().for_path(photo.path), NOW).photo

    with closing(Catalog(schema.open_copy(None))) as catalog:
        stored = [catalog.put(photo) for photo in photos]
        getattr(catalog, method)(*arguments)
        wanted = [stepped(photo) if reaches(photo) else photo for photo in stored]
        assert catalog.photos_after(0, len(PATHS)) == wanted
