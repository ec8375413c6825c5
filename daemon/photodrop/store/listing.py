"""Reads the catalog for people. It changes nothing, and holds up no one who does."""

import itertools
import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from photodrop.model.ordering import Cursor, Order, folded
from photodrop.model.photo import Photo, State
from photodrop.store import integrity, schema
from photodrop.store.catalog import HELD, Catalog
from photodrop.store.folder_tree import FolderTree
from photodrop.store.ranges import bounds_below

# This index has every column that a list by date is chosen by, so a jump to the middle of a large
# library reads no row that it passes over.
_BY_DATE = "photos INDEXED BY capture_times"
_NEWEST_FIRST = "ORDER BY taken DESC, path DESC"
# SQLite can fold a path that is all ASCII, as most are, and is much quicker at it than Python.
_MATCHES = (
    "CASE length(CAST(path AS TEXT)) WHEN length(path)"
    " THEN instr(CAST(lower(path) AS BLOB), ?) ELSE matches(path) END"
)
_LEFT_BEHIND = (
    f"({HELD} OR absence IS NULL AND state IN ('failed', 'incomplete', 'cancelled', 'ignored'))"
)


@dataclass(frozen=True)
class Selection:
    folder: str = ""  # with all the folders in it
    states: Collection[State] = tuple(State)
    text: str = ""  # a part of the path, whatever its case and accents
    only_held: bool = False
    has_live_videos: bool = True
    since: str = ""  # both as ISO 8601, to the day, the month or the year, and both included
    until: str = ""
    min_rating: int | None = None


class Listing(Catalog):
    """The catalog on a connection that cannot write, with the queries that only people make."""

    def __init__(self, file: Path, *, leave_no_trace: bool = False) -> None:
        super().__init__(schema.open_read_only(file, leave_no_trace=leave_no_trace))

    def check(self) -> None:
        integrity.check(self._connection)

    def page(self, selection: Selection, after: str, limit: int, offset: int = 0) -> list[Photo]:
        """The photos that follow the path `after`, in the order of their paths."""
        where, parameters = self._where(selection, after)
        return self._photos(f"{where} ORDER BY path LIMIT ? OFFSET ?", *parameters, limit, offset)

    def file_or_page(self, selection: Selection, after: str, limit: int) -> list[Photo]:
        """As `page`, for a selection whose folder may be one file."""
        if not self.photo(selection.folder).id:
            return self.page(selection, after, limit)
        where, parameters = self._where(replace(selection, folder=""), after)
        return self._photos(f"path = ? AND {where}", os.fsencode(selection.folder), *parameters)

    def ordered_page(
        self,
        selection: Selection,
        order: Order,
        *,
        limit: int,
        offset: int = 0,
        after: Cursor | None = None,
        around: str = "",
    ) -> tuple[int, list[Photo]]:
        """The page's offset and its photos.

        If the selection has a photo at the path `around`, the page has that one in its middle.
        """
        if order is Order.NATURAL:
            return self._natural_page(selection, limit, offset, after, around)

        after_path = after.path if after and order is Order.PATH else ""
        where, parameters = self._where(selection, after_path)
        if after and order is Order.NEWEST:
            where += " AND (coalesce(taken, ''), path) < (?, ?)"
            parameters += after.taken, os.fsencode(after.path)
        if around and (index := self._index_of(around, order, where, parameters)) is not None:
            offset = max(0, index - limit // 2)
        if order is Order.PATH:
            return offset, self.page(selection, after_path, limit, offset)
        ids = f"SELECT id FROM {_BY_DATE} WHERE {where} {_NEWEST_FIRST} LIMIT ? OFFSET ?"
        return offset, self._photos(f"id IN ({ids}) {_NEWEST_FIRST}", *parameters, limit, offset)

    def counts_by_folder(self, selection: Selection) -> dict[str, Counter[State]]:
        """For each folder right below the selected one, by name. Its own photos are under ""."""
        return self._tree(selection).counts()

    def counts_by_month(self, selection: Selection) -> list[tuple[str | None, int]]:
        """In the order `NEWEST`. A month is "2024-06", a year alone, or None for no date yet."""
        where, parameters = self._where(selection, "")
        latest = "SELECT substr(max(taken), 1, 7) FROM photos WHERE taken < ?"
        count_of = f"SELECT count(*) FROM {_BY_DATE} WHERE {where} AND "
        # Each month is counted as a range of the index, which GROUP BY would sort again.
        counts, end = [], "~"
        while month := self._value(latest, end):
            count = self._value(f"{count_of} taken >= ? AND taken < ?", *parameters, month, end)
            counts.append((end := month, count))
        counts.append((None, self._value(f"{count_of} taken IS NULL", *parameters)))
        return [(month, count) for month, count in counts if count]

    def rendition_sizes(self, selection: Selection) -> dict[str, tuple[int, int]]:
        """For each rendition, how many of the photos have it now, and the bytes of those."""
        where, parameters = self._where(selection, "")
        query = (
            "SELECT name, count(*), sum(size) FROM claims WHERE size NOT NULL"
            f" AND photo IN (SELECT id FROM photos WHERE {where}) GROUP BY name"
        )
        return {name: (count, size) for name, count, size in self._execute(query, parameters)}

    def count_videos(self, selection: Selection) -> int:
        where, parameters = self._where(selection, "")
        query = (
            "SELECT count(*) FROM facts WHERE json_extract(facts, '$.duration') NOT NULL"
            f" AND photo IN (SELECT id FROM photos WHERE {where})"
        )
        return int(self._execute(query, parameters).fetchone()[0])

    def left_behind(self, inbox: str, limit: int, offset: int) -> tuple[int, list[Photo]]:
        """How many files of an inbox are not on their way to the library, and a page of them."""
        where, bounds = f"path > ? AND path < ? AND {_LEFT_BEHIND}", bounds_below(inbox)
        (count,) = self._execute(f"SELECT count(*) FROM photos WHERE {where}", bounds).fetchone()
        rows = self._photos(f"{where} ORDER BY path LIMIT ? OFFSET ?", *bounds, limit, offset)
        return count, rows

    def _natural_page(
        self, selection: Selection, limit: int, offset: int, after: Cursor | None, around: str
    ) -> tuple[int, list[Photo]]:
        tree = self._tree(selection)
        passed = tree.count_up_to(after.path) if after else 0
        where, parameters = self._where(selection, "")
        if around and self._photos(f"path = ? AND {where}", os.fsencode(around), *parameters):
            index = tree.count_up_to(around) - 1 - passed
            offset = offset if index < 0 else max(0, index - limit // 2)
        rows = map(self.photo, itertools.islice(tree.paths_from(passed + offset), limit))
        return offset, [row for row in rows if row.id]

    def _tree(self, selection: Selection) -> FolderTree:
        return FolderTree(self._connection, selection.folder, *self._filter(selection))

    def _value(self, query: str, *parameters: object) -> Any:
        return self._execute(query, parameters).fetchone()[0]

    def _index_of(
        self, path: str, order: Order, where: str, parameters: list[object]
    ) -> int | None:
        stored = os.fsencode(path)
        query = f"SELECT coalesce(taken, '') FROM photos WHERE path = ? AND {where}"
        if not (row := self._execute(query, [stored, *parameters]).fetchone()):
            return None
        before, place = "photos WHERE path < ?", [stored]
        if order is Order.NEWEST:
            before, place = f"{_BY_DATE} WHERE (coalesce(taken, ''), path) > (?, ?)", [*row, stored]
        query = f"SELECT count(*) FROM {before} AND {where}"
        return int(self._execute(query, [*place, *parameters]).fetchone()[0])

    def _where(self, selection: Selection, after: str) -> tuple[str, list[object]]:
        low, high = bounds_below(selection.folder)
        condition, values = self._filter(selection)
        return f"path > ? AND path < ? AND {condition}", [
            max(low, os.fsencode(after)),
            high,
            *values,
        ]

    def _filter(self, selection: Selection) -> tuple[str, list[object]]:
        """A condition for all that the selection asks of a photo but its folder."""
        marks = ", ".join("?" * len(selection.states))
        where = f"coalesce(absence, state) IN ({marks})"
        if selection.only_held:
            where += f" AND {HELD}"
        if not selection.has_live_videos:
            where += " AND NOT is_live_video"
        values: list[object] = [*selection.states]
        if wanted := folded(selection.text):
            self._connection.create_function(
                "matches", 1, lambda path: wanted in folded(os.fsdecode(path))
            )
            where += f" AND {_MATCHES}"
            values.append(os.fsencode(wanted))
        # A month or a year alone counts as its first day.
        bounds = {
            "+taken || '-01-01' >= ?": selection.since or None,
            "+taken < ? || '~'": selection.until or None,
            "rating >= ?": selection.min_rating,
        }
        given = {condition: value for condition, value in bounds.items() if value is not None}
        return " AND ".join([where, *given]), [*values, *given.values()]
