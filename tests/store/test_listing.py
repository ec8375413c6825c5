"""The queries that take short cuts through the indexes agree with going through every row."""

import os
from collections import Counter, defaultdict
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from photodrop.formats.capture_time import CaptureTime, DateSource
from photodrop.model.ordering import Cursor, Order, folded, in_natural_order
from photodrop.model.photo import Photo, State
from photodrop.store import schema
from photodrop.store.catalog import Catalog
from photodrop.store.listing import Listing, Selection
from tests.model.rows import ABSENCES, STORED_STATES

# "day0" and "day.jpg" sort on either side of the paths in "day/".
FOLDERS = ["", "day/", "day/2/", "day/10/", "day 2/", "Day 10/", "Zürich/", "caf\udce9/"]
PATHS = [folder + name for folder in FOLDERS for name in ("day0", "day.jpg", "9.jpg", "10.jpg")]
TIMES = ["1987", "1987-01", "1987-01-31T23:59:59", "1987-02-01T00:00:00", "2024-06-30"]

times = st.sampled_from([None, *(CaptureTime.parse(text, DateSource.IPTC) for text in TIMES)])
rows = st.builds(
    Photo.unknown("")._replace,
    state=st.sampled_from(STORED_STATES),
    absence=st.sampled_from([None, None, *ABSENCES]),
    held=st.sampled_from([None, "why"]),
    is_live_video=st.booleans(),
    taken=times,
)
libraries = st.dictionaries(st.sampled_from(PATHS), rows, min_size=4).map(
    lambda by_path: [photo._replace(path=path) for path, photo in by_path.items()]
)
selections = st.builds(
    Selection,
    folder=st.sampled_from(["", "", "day", "caf\udce9", "nowhere"]),
    states=st.sampled_from([tuple(State), (State.DONE, State.PENDING, State.GONE)]),
    text=st.sampled_from(["", "", "DAY", "zurich", "f\udce9"]),
    only_held=st.sampled_from([False, False, False, True]),
    has_live_videos=st.booleans(),
)


@pytest.fixture(scope="module")
def listing_of(tmp_path_factory):
    """Gives the listing of a catalog that has these photos and no others."""
    file = tmp_path_factory.mktemp("state") / "catalog.db"
    database = schema.open_file(file)
    with closing(Catalog(database)) as catalog, closing(Listing(file)) as listing:

        def fill(photos):
            database.connection.execute("DELETE FROM photos")
            for photo in photos:
                catalog.put(photo)
            catalog.commit()
            return listing

        yield fill


def chosen(photos, selection):
    return [
        photo
        for photo in photos
        if photo.path.startswith(os.path.join(selection.folder, ""))
        and photo.shown_state in selection.states
        and folded(selection.text) in folded(photo.path)
        and (photo.is_held or not selection.only_held)
        and (selection.has_live_videos or not photo.is_live_video)
    ]


@settings(deadline=None)
@given(libraries, selections)
def test_the_counts_by_folder_and_by_month_leave_no_photo_out(listing_of, photos, selection):
    folders, months = defaultdict(Counter), Counter()
    for photo in chosen(photos, selection):
        name, slash, _ = photo.path.removeprefix(os.path.join(selection.folder, "")).partition("/")
        folders[name if slash else ""][photo.shown_state] += 1
        months[photo.taken and photo.taken.text[:7]] += 1
    newest_first = sorted(months.items(), key=lambda each: each[0] or "", reverse=True)
    listing = listing_of(photos)
    assert listing.counts_by_folder(selection) == folders
    assert listing.counts_by_month(selection) == newest_first


@settings(deadline=None)
@given(libraries, selections, st.integers(0, 6), st.sampled_from(PATHS))
def test_a_page_in_natural_order_is_a_slice_of_the_sorted_paths(
    listing_of, photos, selection, offset, path
):
    listing = listing_of(photos)

    def page(**place):
        start, found = listing.ordered_page(selection, Order.NATURAL, limit=4, **place)
        return start, [photo.path for photo in found]

    paths = in_natural_order([photo.path for photo in chosen(photos, selection)])
    assert page(offset=offset) == (offset, paths[offset : offset + 4])
    assert page(after=Cursor(path))[1] == in_natural_order(paths, after=path)[:4]
    start = max(0, paths.index(path) - 2) if path in paths else offset
    assert page(offset=offset, around=path) == (start, paths[start : start + 4])
