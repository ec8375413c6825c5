"""Compares the disk with the catalog in bulk, to find the few paths that need a closer look.

A survey has a read-only connection of its own, so it never holds up publishing. What it sees goes
into a temporary table, so its memory does not grow with the number of photos.
"""

import itertools
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from photodrop.formats.sniff import has_video_extension
from photodrop.model.policy import Policy
from photodrop.model.roots import Extent
from photodrop.store.output import OutputFolder
from photodrop.store.ranges import within

_WALK_BATCH = 2000
_AUDIT_PHOTOS = 500


class Survey:
    def __init__(self, address: str) -> None:
        self._connection = sqlite3.connect(address, uri=True, isolation_level=None)
        self._execute = self._connection.execute
        if self._execute("PRAGMA journal_mode").fetchone()[0] == "memory":  # a dry run's copy
            self._execute("PRAGMA temp_store = MEMORY")
            self._execute("PRAGMA read_uncommitted = ON")  # or it would lock the writer out
        else:
            self._execute("PRAGMA temp_store = FILE")
        self._execute("PRAGMA temp.journal_mode = OFF")
        self._execute("CREATE TEMP TABLE seen (path BLOB, size, mtime, ctime)")
        self._execute("CREATE TEMP TABLE suspects (path BLOB)")
        # Photos that arrive later say nothing about whether the known ones are there.
        (self.last_id,) = self._execute("SELECT coalesce(max(id), 0) FROM photos").fetchone()

    def close(self) -> None:
        self._connection.close()

    def note(self, walk: Iterable[tuple[str, tuple[int, int, int]]]) -> int:
        """Record the next few files of a walk, and say how many."""
        files = itertools.islice(walk, _WALK_BATCH)
        self._execute("BEGIN")
        rows = [(os.fsencode(path), *signature) for path, signature in files]
        self._connection.executemany("INSERT INTO seen VALUES (?, ?, ?, ?)", rows)
        self._execute("COMMIT")
        return len(rows)

    def end_walk(self) -> None:
        self._execute("CREATE INDEX seen_path ON seen (path, size, mtime, ctime)")

    def found_none_in(self, extent: Extent) -> bool:
        """Whether the catalog knows photos there, and the walk met not one of them.

        Known names with other sizes are edits if there are many, and a coincidence if few.
        """
        where, bounds = within(extent)
        known = (
            f"FROM photos LEFT JOIN seen USING (path) WHERE {where} AND id <= ?"
            " AND (state != 'ignored' OR reason_code = 'paired') AND absence IS NOT 'gone'"
        )
        parameters = (*bounds, self.last_id)
        met = f"SELECT 1 {known} AND seen.size = photos.size LIMIT 1"
        if self._execute(met, parameters).fetchone():
            return False
        names = f"SELECT 2 * count(seen.size) < count(*) {known}"
        return bool(self._execute(names, parameters).fetchone()[0])

    def possibly_moved(self) -> set[tuple[int, int]]:
        """The size and mtime of each file that was seen, and has yet to be identified."""
        query = (
            "SELECT seen.size, seen.mtime FROM seen LEFT JOIN photos USING (path)"
            " WHERE id IS NULL OR maybe_moved"
        )
        return set(self._execute(query))

    def suspect_unseen(self, extents: Sequence[Extent]) -> None:
        self._execute("DELETE FROM suspects")
        for where, bounds in map(within, extents):
            self._execute(
                f"INSERT INTO suspects SELECT path FROM photos WHERE {where}"
                " AND path NOT IN (SELECT path FROM seen)",
                bounds,
            )

    def suspect_changed(self) -> None:
        self._execute("DELETE FROM suspects")
        self._execute(
            "INSERT INTO suspects SELECT seen.path FROM seen LEFT JOIN photos USING (path)"
            " WHERE (photos.size, photos.mtime, photos.ctime, photos.absence)"
            " IS NOT (seen.size, seen.mtime, seen.ctime, NULL)"
            " ORDER BY seen.mtime DESC"  # as backfill runs, so that the queue displaces nothing
        )

    def suspects(self, start: int, count: int) -> list[str]:
        query = "SELECT path FROM suspects WHERE rowid > ? LIMIT ?"
        return [os.fsdecode(path) for (path,) in self._execute(query, (start, count))]

    def audit(self, extent: Extent, output: OutputFolder, policy: Policy) -> Iterator[list[str]]:
        """Yield, a batch at a time, the finished photos whose renditions may not be as planned."""
        where, (start, *bounds) = within(extent)
        query = (
            "SELECT path, is_live_video, rating, name, recipe, file, claims.size, claims.mtime FROM"
            f" (SELECT path, id, is_live_video, rating FROM photos WHERE {where} AND state = 'done'"
            f" AND absence IS NULL ORDER BY path LIMIT {_AUDIT_PHOTOS})"
            " LEFT JOIN claims ON photo = id"
        )
        pictures = policy.picture_recipes.keys() - policy.on_view
        copies = {spec.name for spec in policy.video.copies} - policy.on_view
        while rows := self._execute(query, (start, *bounds)).fetchall():
            lacking: dict[bytes, set[str]] = {}
            for photo, is_live_video, rating, name, recipe, file, size, mtime in rows:
                if photo not in lacking:
                    lacking[photo] = set() if is_live_video else set(pictures)
                    if copies and has_video_extension(os.fsdecode(photo)):
                        lacking[photo] |= copies
                    if policy.selections:
                        lacking[photo] &= {*policy.for_path(os.fsdecode(photo)).wanted(rating, ())}
                is_planned = file and policy.recipes.get(name) == recipe
                if is_planned and output.stamp(os.fsdecode(file)) == (size, mtime):
                    lacking[photo].discard(name)
                elif file:
                    lacking[photo].add(name)
            yield sorted(os.fsdecode(photo) for photo, names in lacking.items() if names)
            start = max(lacking)
