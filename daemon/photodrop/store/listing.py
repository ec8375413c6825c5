"""Reads the catalog for people. It changes nothing, and holds up no one who does."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from photodrop.model.photo import Photo, State
from photodrop.store import integrity, schema
from photodrop.store.catalog import HELD, Catalog
from photodrop.store.ranges import bounds_below


@dataclass(frozen=True)
class Selection:
    folder: str = ""  # with all the folders in it
    states: Collection[State] = tuple(State)
    text: str = ""  # a part of the path, in any case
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

    def counts_by_folder(self, selection: Selection) -> dict[str, Counter[State]]:
        """For each folder right below the selected one, by name. Its own photos are under ""."""
        where, parameters = self._where(selection, "")
        rest = f"substr(path, {len(bounds_below(selection.folder)[0]) + 1})"
        query = (
            f"SELECT substr({rest}, 1, instr({rest}, x'2f')), coalesce(absence, state), count(*)"
            f" FROM photos WHERE {where} GROUP BY 1, 2"
        )
        counts: dict[str, Counter[State]] = {}
        for name, state, count in self._execute(query, parameters):
            counts.setdefault(os.fsdecode(name).rstrip("/"), Counter())[State(state)] = count
        return counts

    def _where(self, selection: Selection, after: str) -> tuple[str, list[object]]:
        low, high = bounds_below(selection.folder)
        marks = ", ".join("?" * len(selection.states))
        where = f"path > ? AND path < ? AND coalesce(absence, state) IN ({marks})"
        if selection.only_held:
            where += f" AND {HELD}"
        if not selection.has_live_videos:
            where += " AND NOT is_live_video"
        if wanted := _folded(selection.text):
            self._connection.create_function(
                "matches", 1, lambda path: wanted in _folded(os.fsdecode(path))
            )
            where += " AND matches(path)"
        # A month or a year alone counts as its first day.
        bounds = {
            "+taken || '-01-01' >= ?": selection.since or None,
            "+taken < ? || '~'": selection.until or None,
            "rating >= ?": selection.min_rating,
        }
        given = {condition: value for condition, value in bounds.items() if value is not None}
        parameters: list[object] = [
            max(low, os.fsencode(after)),
            high,
            *selection.states,
            *given.values(),
        ]
        return " AND ".join([where, *given]), parameters


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()  # a Mac writes accents apart
