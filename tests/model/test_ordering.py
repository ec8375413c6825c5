from hypothesis import given
from hypothesis import strategies as st

from photodrop.model.ordering import folded, in_natural_order
from tests.properties import repeatable


def test_numbers_go_by_value_whatever_the_case_or_accents():
    paths = [
        "a/z.jpg",
        "a 2/b.jpg",
        "\u00c4b",
        "b\udce9",
        "Day 02",
        "day 9",
        "DAY 10",
        "\u00d8l",
        "p",
    ]
    assert in_natural_order(paths[::-1]) == paths
    assert folded("Zu\u0308rich \u2013 Anna\u2019s Stra\u00dfe") == "zurich - anna's strasse"


@repeatable(200)
@given(st.sets(st.text("aA\u00e4\u030801/", min_size=1, max_size=4), min_size=1))
def test_a_cursor_goes_on_where_its_photo_is_or_was(paths):
    ordered = in_natural_order([*paths])
    for place, path in enumerate(ordered):
        for others in (paths, paths - {path}):
            assert in_natural_order([*others], path) == ordered[place + 1 :]
