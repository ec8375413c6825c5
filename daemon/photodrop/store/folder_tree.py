"""Goes through the catalog's paths folder by folder, as a file manager would.

The index of paths leads from one subfolder straight to the next. So a page of photos in natural
order sorts only the folders on its way, and a count by folder sorts nothing.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from photodrop.model.ordering import in_natural_order
from photodrop.model.photo import State
from photodrop.store.ranges import bounds_below


class _PathRange(NamedTuple):
    """The paths from `low` up to, but without, `high`."""

    low: bytes
    high: bytes
    subfolder: str = ""  # the one that holds them all; empty for files right in the folder


class FolderTree:
    """The photos below `top` that meet a condition in SQL."""

    def __init__(
        self, connection: sqlite3.Connection, top: str, condition: str, values: Sequence[object]
    ) -> None:
        self._execute = connection.execute
        self._top = top
        self._condition = condition
        self._values = values
        self._sorted: dict[str, list[str]] = {}  # the entries of each folder that has been read

    def counts(self) -> dict[str, Counter[State]]:
        """For each folder right below the top, by name. The top's own photos are under ""."""
        counts: dict[str, Counter[State]] = {}
        for span in self._spans(self._top):
            # Counting the words of one text is several times quicker than GROUP BY, which sorts.
            if states := self._select("group_concat(coalesce(absence, state))", span):
                found = {state: count for state in State if (count := states.count(state))}
                counts.setdefault(os.path.basename(span.subfolder), Counter()).update(found)
        return counts

    def paths_from(self, offset: int) -> Iterator[str]:
        """In natural order, passing over so many."""
        unfinished = [iter(self._entries(self._top))]
        while unfinished:
            for entry in unfinished[-1]:
                if offset and (count := self._count(entry)) <= offset:
                    offset -= count
                elif entry.endswith("/"):
                    unfinished.append(iter(self._entries(entry[:-1])))
                    break
                else:
                    yield entry
            else:
                unfinished.pop()

    def count_up_to(self, path: str) -> int:
        """How many photos do not follow `path` in natural order. No photo need have that path."""
        folder, count = self._top, 0
        while True:
            entries = self._entries(folder)
            end = path.find("/", len(folder) + 1) + 1
            own = path[:end] if end else path
            is_there = own in entries
            place = entries.index(own) if is_there else self._place_among(entries, own)
            count += sum(map(self._count, entries[:place]))
            if not (is_there and end):
                return count + is_there
            folder = own[:-1]

    @staticmethod
    def _place_among(entries: list[str], absent: str) -> int:
        return len(entries) - len(in_natural_order(entries, after=absent))

    def _entries(self, folder: str) -> list[str]:
        """The paths of its own photos, and those of its subfolders with a slash at their end."""
        if folder not in self._sorted:
            entries = []
            for span in self._spans(folder):
                if span.subfolder:
                    entries.append(f"{span.subfolder}/")
                # One value is fetched more quickly than many rows. No path holds "//".
                elif joined := self._select("CAST(group_concat(path, '//') AS BLOB)", span):
                    entries += os.fsdecode(joined).split("//")
            self._sorted[folder] = in_natural_order(entries)
        return self._sorted[folder]

    def _count(self, entry: str) -> int:
        if not entry.endswith("/"):
            return 1
        return int(self._select("count(*)", _PathRange(*bounds_below(entry[:-1]))))

    def _spans(self, folder: str) -> Iterator[_PathRange]:
        """Each subfolder, and the runs of files between them, in the order of their bytes."""
        low, high = bounds_below(folder)
        start = len(low)
        query = (
            "SELECT path FROM photos WHERE path >= ? AND path < ?"
            " AND instr(substr(path, ?), x'2f') ORDER BY path LIMIT 1"
        )
        while row := self._execute(query, (low, high, start + 1)).fetchone():
            subfolder = os.fsdecode(row[0][: row[0].index(b"/", start)])
            inner = _PathRange(*bounds_below(subfolder), subfolder)
            yield _PathRange(low, inner.low)
            yield inner
            low = inner.high
        yield _PathRange(low, high)

    def _select(self, aggregate: str, span: _PathRange) -> Any:
        query = f"SELECT {aggregate} FROM photos WHERE path >= ? AND path < ? AND {self._condition}"
        return self._execute(query, (span.low, span.high, *self._values)).fetchone()[0]
