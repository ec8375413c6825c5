"""The record of where each filed original came from and went."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from photodrop.model.history import Filing, Stage
from photodrop.store.ranges import bounds_below, bounds_of_start
from photodrop.store.values import time_columns, time_from

_PUT = f"REPLACE INTO filings VALUES ({'?, ' * len(Filing._fields)}?)"


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def put(self, filing: Filing) -> Filing:
        taken, date_from = time_columns(filing.taken)
        paths = {"source": os.fsencode(filing.source), "target": os.fsencode(filing.target)}
        stored = filing._asdict() | paths | {"taken": taken or "", "id": filing.id or None}
        row = (*stored.values(), date_from)
        return filing._replace(id=self._execute(_PUT, row).lastrowid or filing.id)

    def delete(self, filing: Filing) -> None:
        self._execute("DELETE FROM filings WHERE id = ?", (filing.id,))

    def unfinished(self, after: int, limit: int) -> list[Filing]:
        return self._filings("stage != 'done' AND id > ? ORDER BY id LIMIT ?", after, limit)

    def latest_from(self, starts: Iterable[str], limit: int) -> list[Filing]:
        """Up to `limit` for each start of a source's path, the latest first."""
        where = "(source = ? OR source >= ? AND source < ?) AND stage != 'planned'"
        where += " ORDER BY +id DESC LIMIT ?"
        found = {
            f for start in starts for f in self._filings(where, *bounds_of_start(start), limit)
        }
        return sorted(found, key=lambda filing: -filing.id)

    def placed_from(self, source: str) -> list[Filing]:
        return self._filings("source = ? AND +stage = 'placed'", os.fsencode(source))

    def latest_to(self, target: str, limit: int) -> list[Filing]:
        where = "target = ? AND stage != 'planned' ORDER BY id DESC LIMIT ?"
        return self._filings(where, os.fsencode(target), limit)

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
    source, target, *content, taken, time, is_duplicate, stage, filing_id, date_from = row
    paths = os.fsdecode(source), os.fsdecode(target)
    rest = time_from(taken, date_from), time, bool(is_duplicate), Stage(stage), filing_id
    return Filing._make((*paths, *content, *rest))
