"""The record of where each filed original came from and went."""

import os
import sqlite3
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from photodrop.store.names import bounds_of_stem


class Stage(StrEnum):
    PLANNED = "planned"  # it may or may not have reached the library
    PLACED = "placed"  # it is in the library, and still in the inbox
    DONE = "done"


class Filing(NamedTuple):
    source: str  # both as the catalog has paths
    target: str
    size: int
    mtime: int
    digest: bytes
    taken: str  # as the camera recorded it, or empty
    time: float  # by the wall clock
    is_duplicate: bool
    stage: Stage = Stage.PLANNED
    id: int = 0


_PUT = f"REPLACE INTO filings VALUES ({', '.join('?' * len(Filing._fields))})"


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def put(self, filing: Filing) -> Filing:
        row = (*map(os.fsencode, filing[:2]), *filing[2:-1], filing.id or None)
        return filing._replace(id=self._execute(_PUT, row).lastrowid or filing.id)

    def delete(self, filing: Filing) -> None:
        self._execute("DELETE FROM filings WHERE id = ?", (filing.id,))

    def unfinished(self, after: int, limit: int) -> list[Filing]:
        return self._filings("stage != 'done' AND id > ? ORDER BY id LIMIT ?", after, limit)

    def latest_from(self, start: str, limit: int) -> list[Filing]:
        """Of the sources that are named `start`, or that with more after a dot."""
        where = "(source = ? OR source > ? AND source < ?) AND stage != 'planned'"
        return self._filings(f"{where} ORDER BY +id DESC LIMIT ?", *bounds_of_stem(start), limit)

    def has_source_between(self, low: bytes, high: bytes) -> bool:
        return bool(self._filings("source > ? AND source < ? LIMIT 1", low, high))

    def _filings(self, where: str, *parameters: object) -> list[Filing]:
        rows = self._execute(f"SELECT * FROM filings WHERE {where}", parameters)
        return [filing_from(row) for row in rows]


def filing_from(row: Sequence[Any]) -> Filing:
    source, target, *middle, is_duplicate, stage, filing_id = row
    paths = os.fsdecode(source), os.fsdecode(target)
    return Filing._make((*paths, *middle, bool(is_duplicate), Stage(stage), filing_id))
