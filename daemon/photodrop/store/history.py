"""The record of where each filed original came from and went."""

import os
import sqlite3
from collections.abc import Sequence
from typing import Any

from photodrop.model.history import Filing, Stage
from photodrop.store.ranges import bounds_below, bounds_of_stem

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

    def has_source_below(self, folder: str) -> bool:
        return bool(self._filings("source > ? AND source < ? LIMIT 1", *bounds_below(folder)))

    def about(self, path: str, after: int, limit: int) -> list[Filing]:
        """What came from or went to a file or a folder, or has the content that the file has."""
        where = (
            "id > ?4 AND stage != 'planned' AND (?1 IN (source, target)"
            " OR source > ?2 AND source < ?3 OR target > ?2 AND target < ?3"
            " OR digest = (SELECT content FROM photos WHERE path = ?1)) ORDER BY id LIMIT ?5"
        )
        return self._filings(where, os.fsencode(path), *bounds_below(path), after, limit)

    def _filings(self, where: str, *parameters: object) -> list[Filing]:
        rows = self._execute(f"SELECT * FROM filings WHERE {where}", parameters)
        return [_filing_from(row) for row in rows]


def _filing_from(row: Sequence[Any]) -> Filing:
    source, target, *middle, is_duplicate, stage, filing_id = row
    paths = os.fsdecode(source), os.fsdecode(target)
    return Filing._make((*paths, *middle, bool(is_duplicate), Stage(stage), filing_id))
