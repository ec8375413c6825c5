"""The record of where each filed original came from and went."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from photodrop.model.history import Filing, FilingOutcome, Stage
from photodrop.model.photo import MediaKind
from photodrop.store.ranges import bounds_below, bounds_of_start
from photodrop.store.values import time_columns, time_from

_PUT = f"REPLACE INTO filings VALUES ({'?, ' * len(Filing._fields)}?, ?)"
_IMPORTS = "source > ? AND source < ? AND stage != 'planned'"
_KINDS_OF_IMPORT = {
    "filed": f"outcome = {FilingOutcome.FILED}",
    "duplicate": f"outcome = {FilingOutcome.DUPLICATE}",
    "skipped": f"outcome = {FilingOutcome.SKIPPED}",
    # Release 0.1.0 noted no date for a file that went by its mtime. A sidecar goes by its photo.
    "undated": f"outcome = {FilingOutcome.FILED}"
    " AND coalesce(date_from, 'mtime') IN ('mtime', 'clock') AND NOT is_sidecar(source)",
}


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        connection.create_function("is_sidecar", 1, _is_sidecar)

    def put(self, filing: Filing, *, is_saved: bool = False) -> Filing:
        """`is_saved` says that the library's own record has this line."""
        taken, date_from = time_columns(filing.taken)
        paths = {"source": os.fsencode(filing.source), "target": os.fsencode(filing.target)}
        stored = filing._asdict() | paths | {"taken": taken or "", "id": filing.id or None}
        row = (*stored.values(), date_from, is_saved)
        return filing._replace(id=self._execute(_PUT, row).lastrowid or filing.id)

    def set_stage(self, filing: Filing, stage: Stage) -> Filing:
        if not filing.id:
            return self.put(filing._replace(stage=stage))
        self._execute("UPDATE filings SET stage = ? WHERE id = ?", (stage, filing.id))
        return filing._replace(stage=stage)

    def unsaved(self, limit: int) -> list[Filing]:
        return self._filings("NOT is_saved AND stage != 'planned' ORDER BY id LIMIT ?", limit)

    def put_saved(self, filing: Filing) -> None:
        """For a line of the library's record, which may be here already."""
        query = "UPDATE filings SET is_saved = 1 WHERE source = ? AND time = ? AND +target = ?"
        key = os.fsencode(filing.source), filing.time, os.fsencode(filing.target)
        if not self._execute(query, key).rowcount:
            self.put(filing, is_saved=True)

    def clear(self) -> None:
        self._execute("DELETE FROM filings WHERE stage != 'planned'")

    def of_content(self, size: int, digest: bytes, limit: int) -> list[Filing]:
        where = "size = ? AND digest = ? AND stage != 'planned' ORDER BY id DESC LIMIT ?"
        return self._filings(where, size, digest, limit)

    def has_size(self, size: int) -> bool:
        return bool(self._filings("size = ? AND stage != 'planned' LIMIT 1", size))

    def delete(self, filing: Filing) -> None:
        self._execute("DELETE FROM filings WHERE id = ?", (filing.id,))

    def unfinished(self, after: int, limit: int) -> list[Filing]:
        return self._filings("stage != 'done' AND id > ? ORDER BY id LIMIT ?", after, limit)

    def latest_from(
        self, starts: Iterable[str], is_wanted: Callable[[str], bool], limit: int
    ) -> list[Filing]:
        """Of the sources that begin in one of these ways and are wanted, the latest first."""
        query = "SELECT id, source FROM filings WHERE source = ? OR source >= ? AND source < ?"
        near = (row for start in starts for row in self._execute(query, bounds_of_start(start)))
        ids = sorted({key for key, source in near if is_wanted(os.fsdecode(source))}, reverse=True)
        lines = (self._filings("id = ? AND stage != 'planned'", key) for key in ids[:limit])
        return [line for found in lines for line in found]

    def placed_from(self, source: str) -> list[Filing]:
        return self._filings("source = ? AND +stage = 'placed'", os.fsencode(source))

    def last_from(self, source: str) -> Filing | None:
        where = "source = ? AND stage != 'planned' ORDER BY id DESC LIMIT 1"
        return next(iter(self._filings(where, os.fsencode(source))), None)

    def latest_to(self, target: str, limit: int) -> list[Filing]:
        """Without the files that were skipped, which never came there."""
        where = "target = ? AND stage != 'planned' AND outcome != ? ORDER BY id DESC LIMIT ?"
        return self._filings(where, os.fsencode(target), FilingOutcome.SKIPPED, limit)

    def last_to(self, target: str) -> Filing | None:
        return next(iter(self.latest_to(target, 1)), None)

    def refiled(self, filing: Filing) -> Filing:
        """With the place that refiling has given its file since."""
        where = "source = ? AND id > ? AND outcome = ? AND stage != 'planned' ORDER BY id LIMIT 1"
        last = filing
        while later := self._filings(
            where, os.fsencode(last.target), last.id, FilingOutcome.REFILED
        ):
            last = later[0]
        return filing._replace(target=last.target)

    def placing_of(self, path: str) -> list[Filing]:
        """The lines by which photodrop brought a file here: the latest first, its import last.

        It is empty for a file that someone else put there, or that has been refiled away since.
        """
        where = "target = ? AND id < ? AND outcome IN (?, ?) AND stage != 'planned'"
        outcomes, before, lines = (FilingOutcome.FILED, FilingOutcome.REFILED), 1 << 62, []
        while found := self._filings(
            f"{where} ORDER BY id DESC LIMIT 1", os.fsencode(path), before, *outcomes
        ):
            lines.append(line := found[0])
            if line.outcome is FilingOutcome.FILED:
                return lines if self.refiled(lines[0]).target == lines[0].target else []
            path, before = line.source, line.id
        return []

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

    def imports(self, inbox: str, only: str | None, limit: int, offset: int) -> list[Filing]:
        """What has come from an inbox, the latest first. `only` is a key of `count_imports`."""
        where = f"{_IMPORTS} AND {_KINDS_OF_IMPORT[only]}" if only else _IMPORTS
        ids = f"SELECT id FROM filings WHERE {where} ORDER BY id DESC LIMIT ? OFFSET ?"
        return self._filings(f"id IN ({ids}) ORDER BY id DESC", *bounds_below(inbox), limit, offset)

    def is_undated(self, filing: Filing) -> bool:
        return bool(self._filings(f"id = ? AND {_KINDS_OF_IMPORT['undated']}", filing.id))

    def count_imports(self, inbox: str) -> dict[str, int]:
        """Those that are "undated" went by their mtime, and are among the "filed" too."""
        sums = ", ".join(f"count(*) FILTER (WHERE {each})" for each in _KINDS_OF_IMPORT.values())
        row = self._execute(f"SELECT {sums} FROM filings WHERE {_IMPORTS}", bounds_below(inbox))
        return dict(zip(_KINDS_OF_IMPORT, row.fetchone(), strict=True))

    def _filings(self, where: str, *parameters: object) -> list[Filing]:
        rows = self._execute(f"SELECT * FROM filings WHERE {where}", parameters)
        return [_filing_from(row) for row in rows]


def _is_sidecar(path: bytes) -> bool:
    return MediaKind.of(os.fsdecode(path)) is MediaKind.SIDECAR


def _filing_from(row: Sequence[Any]) -> Filing:
    source, target, *content, taken, time, outcome, stage, filing_id, date_from, _ = row
    paths = os.fsdecode(source), os.fsdecode(target)
    rest = time_from(taken, date_from), time, FilingOutcome(outcome), Stage(stage), filing_id
    return Filing._make((*paths, *content, *rest))
