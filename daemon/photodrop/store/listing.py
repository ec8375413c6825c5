"""Reads the catalog for people. It changes nothing, and holds up no one who does."""

import os
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from photodrop.store import integrity, schema
from photodrop.store.catalog import (
    COUNT_HELD,
    COUNT_STATES,
    HELD,
    bounds_below,
    claim_from,
    photo_from,
)
from photodrop.store.history import Filing, filing_from
from photodrop.store.records import Claim, Photo, State


@dataclass(frozen=True)
class Selection:
    folder: str = ""  # with all the folders in it
    states: Collection[State] = tuple(State)
    text: str = ""  # a part of the path, in any case
    only_held: bool = False


class Listing:
    def __init__(self, catalog: Path, *, leave_no_trace: bool = False) -> None:
        # With no log there is no writer. A reader would start one, which takes the right to write.
        mode = "mode=ro" if os.path.exists(f"{catalog}-wal") else "immutable=1"
        mode += "&readonly_shm=1" * leave_no_trace  # a reader would otherwise mark its place
        self._connection = sqlite3.connect(f"{catalog.as_uri()}?{mode}", uri=True)
        self._connection.text_factory = schema.lenient_text
        self._execute = self._connection.execute
        try:
            schema.refuse_newer(catalog, self._execute("PRAGMA user_version").fetchone()[0])
            if leave_no_trace:
                self.check()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def check(self) -> None:
        integrity.check(self._connection)

    def counts(self) -> Counter[State]:
        return Counter({State(state): count for state, count in self._execute(COUNT_STATES)})

    def count_held(self) -> int:
        return int(self._execute(COUNT_HELD).fetchone()[0])

    def history(self, path: str, after: int, limit: int) -> list[Filing]:
        """What came from or went to a file or a folder, or has the content that the file has."""
        query = (
            "SELECT * FROM filings WHERE id > ?4 AND stage != 'planned' AND (?1 IN (source, target)"
            " OR source > ?2 AND source < ?3 OR target > ?2 AND target < ?3"
            " OR digest = (SELECT content FROM photos WHERE path = ?1)) ORDER BY id LIMIT ?5"
        )
        rows = self._execute(query, (os.fsencode(path), *bounds_below(path), after, limit))
        return [filing_from(row) for row in rows]

    def claims(self, photo: Photo) -> list[Claim]:
        rows = self._execute("SELECT * FROM claims WHERE photo = ?", (photo.id,))
        return [claim_from(*row) for row in rows]

    def note(self, key: str) -> str:
        return "".join(v for (v,) in self._execute("SELECT value FROM notes WHERE key = ?", (key,)))

    def page(self, selection: Selection, after: str, limit: int, offset: int = 0) -> list[Photo]:
        """The photos that follow the path `after`, in the order of their paths."""
        where, parameters = self._where(selection, after)
        query = f"SELECT * FROM photos WHERE {where} ORDER BY path LIMIT ? OFFSET ?"
        return [photo_from(row) for row in self._execute(query, (*parameters, limit, offset))]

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
        if wanted := _folded(selection.text):
            self._connection.create_function(
                "matches", 1, lambda path: wanted in _folded(os.fsdecode(path))
            )
            where += " AND matches(path)"
        return where, [max(low, os.fsencode(after)), high, *selection.states]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()  # a Mac writes accents apart
