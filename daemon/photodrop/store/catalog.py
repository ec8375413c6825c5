"""The catalog's queries. Nothing is stored until `commit`."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from photodrop.store import schema
from photodrop.store.history import History
from photodrop.store.names import bounds_of_stem
from photodrop.store.records import Claim, Photo, Priority, State

CATALOG_NAME = "catalog.db"
COUNT_STATES = "SELECT coalesce(absence, state), count(*) FROM photos GROUP BY 1"
HELD = "held NOT NULL AND absence IS NULL AND state != 'pending'"
COUNT_HELD = f"SELECT count(*) FROM photos WHERE {HELD}"

_PUT_PHOTO = f"REPLACE INTO photos VALUES ({', '.join('?' * len(Photo._fields))})"
_READY = "state = 'pending' AND absence IS NULL AND due IS NULL"
_UNHASHED = f"photos INDEXED BY unhashed WHERE maybe_moved AND {_READY}"
_WAITING = "due IS NOT NULL AND absence IS NULL"


def bounds_below(folder: str) -> tuple[bytes, bytes]:
    """Every path below `folder`, and no other, sorts between these two."""
    if not folder:
        return b"", b"\xff" * 4096
    return os.fsencode(folder + "/"), os.fsencode(folder + "0")  # "0" follows "/"


class Catalog:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._connection = schema.connect(file)
        self._execute = self._connection.execute
        self.history = History(self._connection)
        self._inode = file.stat().st_ino

    def commit(self) -> None:
        self._connection.commit()

    def rollback(self) -> None:
        self._connection.rollback()

    def close(self) -> None:
        self._connection.close()

    def is_in_place(self) -> bool:
        """SQLite would go on writing to a file that was deleted or replaced. Any thread may ask."""
        try:
            return self.file.stat().st_ino == self._inode
        except OSError:
            return False

    # Photos

    def photo(self, path: str) -> Photo | None:
        return next(iter(self._photos("path = ?", os.fsencode(path))), None)

    def photo_by_id(self, photo_id: int) -> Photo | None:
        return next(iter(self._photos("id = ?", photo_id)), None)

    def put(self, photo: Photo) -> Photo:
        row = (os.fsencode(photo.path), *photo[1:-1], photo.id or None)
        photo_id = self._execute(_PUT_PHOTO, row).lastrowid
        return photo if photo.id or not photo_id else photo._replace(id=photo_id)

    def delete(self, photo: Photo) -> None:
        self._execute("DELETE FROM claims WHERE photo = ?", (photo.id,))
        self._execute("DELETE FROM facts WHERE photo = ?", (photo.id,))
        self._execute("DELETE FROM photos WHERE id = ?", (photo.id,))

    def facts(self, photo: Photo) -> dict[str, object]:
        row = self._execute("SELECT facts FROM facts WHERE photo = ?", (photo.id,)).fetchone()
        return dict(json.loads(row[0])) if row else {}

    def put_facts(self, photo: Photo, facts: Mapping[str, object]) -> None:
        self._execute("REPLACE INTO facts VALUES (?, ?)", (photo.id, json.dumps(facts)))

    def counts(self) -> Counter[State]:
        return Counter({State(state): count for state, count in self._execute(COUNT_STATES)})

    def photos_at(self, path: str, after: str, limit: int) -> list[Photo]:
        """The photo with this path, or else those below it that follow the path `after`."""
        if (photo := self.photo(path)) and not photo.absence:
            return [photo]
        low, high = bounds_below(path)
        where = "path > ? AND path < ? ORDER BY path LIMIT ?"
        return self._photos(where, max(low, os.fsencode(after)), high, limit)

    def count_held(self) -> int:
        return int(self._execute(COUNT_HELD).fetchone()[0])

    def photos_named(self, start: str, *, absent_too: bool = False) -> list[Photo]:
        """Those that are named `start`, or that with more after a dot."""
        where = "(path = ? OR path > ? AND path < ?) AND (? OR +absence IS NULL)"
        return self._photos(where, *bounds_of_stem(start), absent_too)

    def with_content(self, size: int, content: bytes | None, outside: str) -> list[Photo]:
        where = "absence IS NULL AND size = ? AND content IS ? AND NOT (path > ? AND path < ?)"
        return self._photos(where, size, content, *bounds_below(outside))

    def absent_with_content(self, size: int, content: bytes, outside: str) -> list[Photo]:
        """Also those of this size whose content is not known."""
        where = "absence NOT NULL AND size = ?1 AND coalesce(content, ?2) = ?2"
        where += " AND NOT (path > ?3 AND path < ?4)"
        return self._photos(where, size, content, *bounds_below(outside))

    def put_content(self, photo: Photo, content: bytes) -> None:
        query = "UPDATE photos SET content = ? WHERE id = ? AND (size, mtime, ctime) = (?, ?, ?)"
        self._execute(query, (content, photo.id, *photo.signature))

    def photos_after(self, photo_id: int, limit: int) -> list[Photo]:
        return self._photos("id > ? ORDER BY id LIMIT ?", photo_id, limit)

    def most_urgent(self, limit: int) -> list[Photo]:
        return self._photos(f"{_READY} ORDER BY priority, rank LIMIT ?", limit)

    def due_by(self, time: float, limit: int) -> list[Photo]:
        return self._photos(f"{_WAITING} AND due <= ? ORDER BY due LIMIT ?", time, limit)

    def due_at(self, time: float) -> list[Photo]:
        return self._photos(f"{_WAITING} AND due = ?", time)

    def gone(self, limit: int) -> list[Photo]:
        """Without those that a file which is yet to be hashed may turn out to be."""
        where = f"absence = 'gone' AND size NOT IN (SELECT size FROM {_UNHASHED})"
        return self._photos(f"{where} ORDER BY since LIMIT ?", limit)

    def unrendered(self, limit: int) -> list[Photo]:
        where = f"state IN ('failed', 'incomplete') AND absence IS NULL OR {HELD}"
        return self._photos(f"{where} ORDER BY path LIMIT ?", limit)

    def has_absent_size(self, size: int) -> bool:
        # The range, unlike NOT NULL, lets the index pass over the rows that have no digest.
        return bool(self._photos("absence NOT NULL AND size = ? AND digest >= x'' LIMIT 1", size))

    def lookalikes(self, size: int, mtime: int, limit: int) -> list[Photo]:
        """Files that are believed to be there, and that a file of this size and date may be."""
        return self._photos(
            "size = ? AND mtime = ? AND absence IS NULL LIMIT ?", size, mtime, limit
        )

    def has_gone_cancelled(self, size: int, mtime: int) -> bool:
        where = "size = ? AND mtime = ? AND absence = 'gone' AND state = 'cancelled'"
        return bool(self._photos(f"{where} AND +digest IS NULL LIMIT 1", size, mtime))

    def absent_twin(self, size: int, digest: bytes) -> Photo | None:
        where = "absence NOT NULL AND size = ? AND digest = ? LIMIT 1"
        return next(iter(self._photos(where, size, digest)), None)

    def awaits_hashes(self) -> bool:
        return self._execute(f"SELECT 1 FROM {_UNHASHED} LIMIT 1").fetchone() is not None

    def has_missing_below(self, folder: str) -> bool:
        where = "absence = 'missing' AND path > ? AND path < ? LIMIT 1"
        return bool(self._photos(where, *bounds_below(folder)))

    def mark_missing_below(self, folder: str, last_id: int) -> None:
        self._execute(
            "UPDATE photos SET absence = 'missing'"
            " WHERE absence IS NULL AND id <= ? AND path > ? AND path < ?",
            (last_id, *bounds_below(folder)),
        )

    def mark_all_gone(self) -> None:
        self._execute("UPDATE photos SET absence = 'gone'")
        self._execute("DELETE FROM volumes")

    def mark_gone_as_missing(self) -> None:
        self._execute("UPDATE photos SET absence = 'missing' WHERE absence = 'gone'")

    def restart_clock(self, now: float) -> None:
        """Stored times belong to an earlier run's clock, so every wait starts over."""
        self._execute(
            "UPDATE photos SET since = ?1, due = CASE WHEN due NOT NULL THEN ?1 END"
            " WHERE state = 'pending' OR due NOT NULL OR absence = 'gone'",
            (now,),
        )

    def wake_refused(self, now: float, max_attempts: int) -> None:
        """Make every photo due that was turned away, except those that kill their workers."""
        self._execute(
            "UPDATE photos SET due = ? WHERE state IN ('failed', 'ignored') AND attempts < ?",
            (now, max_attempts),
        )

    def _photos(self, where: str, *parameters: object) -> list[Photo]:
        rows = self._execute(f"SELECT * FROM photos WHERE {where}", parameters)
        return [photo_from(row) for row in rows]

    # Claims

    def claims(self, photo: Photo) -> list[Claim]:
        return self._claims("photo = ?", photo.id)

    def claim_on(self, file: str) -> Claim | None:
        return next(iter(self._claims("file = ?", os.fsencode(file))), None)

    def claim_below(self, folder: str) -> Claim | None:
        where = "file > ? AND file < ? LIMIT 1"
        return next(iter(self._claims(where, *bounds_below(folder))), None)

    def unsynced_claims(self) -> list[Claim]:
        return self._claims("NOT synced")

    def put_claim(self, claim: Claim) -> None:
        """Replaces both the photo's earlier claim and anyone's claim on the same file."""
        photo, name, file, recipe, skipped, stamp, synced = claim
        row = (photo, name, os.fsencode(file), recipe, skipped, *(stamp or (None, None)), synced)
        self._execute("REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def delete_claim(self, claim: Claim) -> None:
        self._execute("DELETE FROM claims WHERE photo = ? AND name = ?", (claim.photo, claim.name))

    def mark_synced(self, photo_id: int) -> None:
        self._execute("UPDATE claims SET synced = 1 WHERE photo = ?", (photo_id,))

    def _claims(self, where: str, *parameters: object) -> list[Claim]:
        rows = self._execute(f"SELECT * FROM claims WHERE {where}", parameters)
        return [claim_from(*row) for row in rows]

    # Volumes: the drop folder itself ("") and the mounts seen inside it

    def volumes(self) -> dict[str, int]:
        """For each, 0 if it is online, or else the id of the last photo from before that."""
        rows = self._execute("SELECT path, offline FROM volumes")
        return {"": 0} | {os.fsdecode(path): offline for path, offline in rows}

    def put_volume(self, path: str, *, offline: int) -> None:
        self._execute("REPLACE INTO volumes VALUES (?, ?)", (os.fsencode(path), offline))

    def delete_volume(self, path: str) -> None:
        self._execute("DELETE FROM volumes WHERE path = ?", (os.fsencode(path),))

    # Notes

    def note(self, key: str) -> str:
        row = self._execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return str(row[0]) if row else ""

    def put_note(self, key: str, value: str) -> None:
        self._execute("REPLACE INTO notes VALUES (?, ?)", (key, value))


def photo_from(row: Sequence[Any]) -> Photo:
    path, size, mtime, ctime, state, absence, priority, *rest = row
    decoded = State(state), absence and State(absence), Priority(priority)
    return Photo._make((os.fsdecode(path), size, mtime, ctime, *decoded, *rest))


def claim_from(
    photo: int, name: str, file: bytes, recipe: str, skipped: int, size: int | None, *rest: int
) -> Claim:
    mtime, synced = rest
    stamp = None if size is None else (size, mtime)
    return Claim(photo, name, os.fsdecode(file), recipe, bool(skipped), stamp, bool(synced))
