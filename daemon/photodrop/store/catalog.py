"""The catalog's queries. Nothing is stored until `commit`."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Any

from photodrop.model.companion_names import SidecarName, shot_of, starts_of_shot, unedited
from photodrop.model.facts import Facts
from photodrop.model.photo import (
    MediaKind,
    Photo,
    Priority,
    Reason,
    ReasonCode,
    RenditionFile,
    State,
    can_stand_in,
)
from photodrop.model.roots import Extent, Root
from photodrop.store import schema
from photodrop.store.calls import Calls
from photodrop.store.history import History
from photodrop.store.ranges import bounds_below, bounds_of_start, within
from photodrop.store.values import (
    facts_from,
    facts_text,
    roots_from,
    roots_text,
    time_columns,
    time_from,
)

CATALOG_NAME = "catalog.db"
HELD = "held NOT NULL AND absence IS NULL AND state != 'pending'"

_COLUMNS = ", ".join([*Photo._fields, "date_from", "reason_code"])
_PUT_PHOTO = f"REPLACE INTO photos ({_COLUMNS}) VALUES ({'?, ' * len(Photo._fields)}?, ?)"
_READY = "state = 'pending' AND absence IS NULL AND due IS NULL"
_UNHASHED = f"photos INDEXED BY unhashed WHERE maybe_moved AND {_READY}"
_WAITING = "due IS NOT NULL AND absence IS NULL"


class Note(StrEnum):
    """The keys of the catalog's single values. One that was never set reads as empty."""

    OUTPUT = "output"  # the id of the output that the catalog belongs to
    LIBRARY = "library"  # its path, in hexadecimal as it need not be text
    LIBRARY_ID = "library id"
    SOURCES = "sources"  # as JSON, with those that were removed and have yet to be pruned
    HISTORY_READ = "history read"  # how far the library's own record has been taken in
    VERIFYING = "verifying"  # when the last pass over the originals began, and how far it is
    PAUSED = "paused"
    ABILITIES = "abilities"  # these three describe the policy that the rows were last put through
    VIDEO_ABILITIES = "video abilities"
    RULES = "rules"
    RECIPES = "recipes"  # these two are for a refile that is given no settings
    NAMING = "naming"
    REBUILD = "rebuild"  # why, until a rebuild has listed the files that belong to no photo
    LAST_PUBLICATION = "last publication"  # the marker's inode and mtime after it
    BEHIND_SINCE = "behind"  # when a restored catalog was saved, until it has caught up


class Catalog:
    """A photo's row is changed only by `engine/writer.py`, and by the `apply_` methods here."""

    def __init__(self, database: schema.Database) -> None:
        self._connection, self.reader_address, self._file = database
        self._execute = self._connection.execute
        self.history = History(self._connection)
        self.calls = Calls(self._connection)
        self._inode = self._file and self._file.stat().st_ino

    def commit(self) -> None:
        self._connection.commit()

    def rollback(self) -> None:
        self._connection.rollback()

    def close(self) -> None:
        self._connection.close()

    def is_in_place(self) -> bool:
        """SQLite would go on writing to a file that was deleted or replaced. Any thread may ask."""
        try:
            return self._file is None or self._file.stat().st_ino == self._inode
        except OSError:
            return False

    # Photos

    def photo(self, path: str) -> Photo:
        return next(iter(self._photos("path = ?", os.fsencode(path))), Photo.unknown(path))

    def photo_by_id(self, photo_id: int) -> Photo | None:
        return next(iter(self._photos("id = ?", photo_id)), None)

    def put(self, photo: Photo) -> Photo:
        stored = photo._asdict() | {"path": os.fsencode(photo.path), "id": photo.id or None}
        stored["reason"], stored["origin"] = (
            photo.reason_detail,
            photo.origin and os.fsencode(photo.origin),
        )
        stored["taken"], date_from = time_columns(photo.taken)
        row = (*stored.values(), date_from, photo.reason_code)
        photo_id = self._execute(_PUT_PHOTO, row).lastrowid
        return photo if photo.id or not photo_id else photo._replace(id=photo_id)

    def delete(self, photo: Photo) -> None:
        self._execute("DELETE FROM claims WHERE photo = ?", (photo.id,))
        self._execute("DELETE FROM facts WHERE photo = ?", (photo.id,))
        self._execute("DELETE FROM photos WHERE id = ?", (photo.id,))

    def facts(self, photo: Photo) -> Facts:
        row = self._execute("SELECT facts FROM facts WHERE photo = ?", (photo.id,)).fetchone()
        return facts_from(row[0]) if row else Facts()

    def put_facts(self, photo: Photo, facts: Facts) -> None:
        self._execute("REPLACE INTO facts VALUES (?, ?)", (photo.id, facts_text(facts)))

    def totals(self) -> dict[str, Counter[str]]:
        """As the event `Recounted` has them."""
        top = (
            "CASE WHEN substr(path, 1, 1) = x'5f' THEN substr(path, 1, instr(path, x'2f') - 1) END"
        )
        query = (
            f"SELECT {top}, coalesce(absence, state), count(*), sum({HELD}),"
            " sum(is_damaged AND absence IS NULL) FROM photos GROUP BY 1, 2"
        )
        totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for folder, state, count, held, damaged in self._execute(query):
            totals[os.fsdecode(folder or "")].update(
                {state: count, "held": held, "damaged": damaged}
            )
        return totals

    def paths_at(self, path: str, after: str, limit: int) -> list[str]:
        """This path if a file has it, or else the paths below it, as far as they follow `after`."""
        if not self.photo(path).absence:
            return [] if after else [path]
        low, high = bounds_below(path)
        where = "path > ? AND path < ? ORDER BY path LIMIT ?"
        return self._paths(where, max(low, os.fsencode(after)), high, limit)

    def namesakes(self, path: str, *, absent_too: bool = False) -> list[Photo]:
        """The files whose names differ from this one's only in their extensions."""
        stem = os.path.splitext(path)[0]
        named = self._starting_with([f"{stem}."], absent_too)
        return [photo for photo in named if os.path.splitext(photo.path)[0] == stem]

    def shot(self, name: str, *, for_dating: bool = False) -> list[Photo]:
        """The photos and videos of a shot, and their sidecars.

        `for_dating` adds the absent ones, and the sidecars of the photo that this is an edit of.
        """
        near = self._starting_with(starts_of_shot(name), absent_too=for_dating)
        own = [photo for photo in near if shot_of(photo.path) == name]
        sidecars = [p for p in near if MediaKind.of(p.path) is MediaKind.SIDECAR and p not in own]
        owners = [each.path for each in own]
        owners += map(unedited, [*owners]) if for_dating else ()
        return own + [
            sidecar for sidecar in sidecars if any(map(SidecarName.of(sidecar.path).is_of, owners))
        ]

    def shot_name(self, path: str) -> str:
        """That of a sidecar's photo, for the few sidecars whose names leave a doubt."""
        if (
            MediaKind.of(path) is MediaKind.SIDECAR
            and not (name := SidecarName.of(path)).is_regular
        ):
            near = self._starting_with(name.owner_starts, absent_too=False)
            path = next((photo.path for photo in near if name.is_of(photo.path)), path)
        return shot_of(path)

    def _starting_with(self, starts: Iterable[str], absent_too: bool) -> list[Photo]:
        bounds = [bounds_of_start(start) for start in starts]
        # One query, as there are over a dozen starts to a shot.
        named = " OR ".join(["path = ? OR path >= ? AND path < ?"] * len(bounds))
        where = f"({named}) AND (? OR +absence IS NULL)"
        return sorted(self._photos(where, *chain.from_iterable(bounds), absent_too))

    def live_partner(self, photo: Photo) -> Photo | None:
        """The other half of a Live Photo."""
        if photo.is_live_video:
            stills = (each for each in self.namesakes(photo.path) if can_stand_in(each.path))
            return min(stills, key=lambda still: still.state is not State.DONE, default=None)
        if can_stand_in(photo.path):
            return next((each for each in self.namesakes(photo.path) if each.is_live_video), None)
        return None

    def with_content(self, size: int, content: bytes | None) -> list[Photo]:
        return self._photos("absence IS NULL AND size = ? AND content IS ?", size, content)

    def absent_with_content(self, size: int, content: bytes) -> list[Photo]:
        """Also those of this size whose content is not known."""
        where = "absence NOT NULL AND size = ?1 AND coalesce(content, ?2) = ?2"
        return self._photos(where, size, content)

    def taken_in_second(self, second: str) -> list[Photo]:
        return self._photos("taken >= ?1 AND taken < ?1 || 'z' AND +absence IS NULL", second)

    def photos_in(
        self, extent: Extent, after: str, limit: int, states: Collection[State] = tuple(State)
    ) -> list[Photo]:
        where, (low, *bounds) = within(extent)
        where += f" AND coalesce(absence, state) IN ({', '.join('?' * len(states))})"
        low = max(low, os.fsencode(after))
        return self._photos(f"{where} ORDER BY path LIMIT ?", low, *bounds, *states, limit)

    def starting_with(self, start: str) -> list[Photo]:
        return self._starting_with([start], absent_too=False)

    def last_id(self) -> int:
        return int(self._execute("SELECT coalesce(max(id), 0) FROM photos").fetchone()[0])

    def photos_after(self, photo_id: int, limit: int) -> list[Photo]:
        return self._photos("id > ? ORDER BY id LIMIT ?", photo_id, limit)

    def most_urgent(self, limit: int) -> list[Photo]:
        return self._photos(f"{_READY} ORDER BY priority, rank LIMIT ?", limit)

    def due_by(self, time: float, limit: int) -> list[str]:
        return self._paths(f"{_WAITING} AND due <= ? ORDER BY due LIMIT ?", time, limit)

    def due_at(self, time: float) -> list[str]:
        return self._paths(f"{_WAITING} AND due = ?", time)

    def next_due(self) -> float:
        (due,) = self._execute(f"SELECT min(due) FROM photos WHERE {_WAITING}").fetchone()
        return math.inf if due is None else float(due)

    def has_settling(self) -> bool:
        """Whether a photo in the backlog is waiting out its quiet period."""
        return bool(self._paths(f"{_WAITING} AND due < ? AND state = 'pending' LIMIT 1", math.inf))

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

    def lookalikes(self, size: int, mtime: int, limit: int) -> list[str]:
        """Files that are believed to be there, and that a file of this size and date may be."""
        return self._paths("size = ? AND mtime = ? AND absence IS NULL LIMIT ?", size, mtime, limit)

    def has_gone_cancelled(self, size: int, mtime: int) -> bool:
        where = "size = ? AND mtime = ? AND absence = 'gone' AND state = 'cancelled'"
        return bool(self._photos(f"{where} AND +digest IS NULL LIMIT 1", size, mtime))

    def absent_twin(self, size: int, digest: bytes) -> Photo | None:
        where = "absence NOT NULL AND size = ? AND digest = ? LIMIT 1"
        return next(iter(self._photos(where, size, digest)), None)

    def awaits_hashes(self) -> bool:
        return self._execute(f"SELECT 1 FROM {_UNHASHED} LIMIT 1").fetchone() is not None

    def has_missing_in(self, extent: Extent) -> bool:
        where, bounds = within(extent)
        return bool(self._photos(f"absence = 'missing' AND {where} LIMIT 1", *bounds))

    def _photos(self, where: str, *parameters: object) -> list[Photo]:
        rows = self._execute(f"SELECT {_COLUMNS} FROM photos WHERE {where}", parameters)
        return [_photo_from(row) for row in rows]

    def _paths(self, where: str, *parameters: object) -> list[str]:
        rows = self._execute(f"SELECT path FROM photos WHERE {where}", parameters)
        return [os.fsdecode(path) for (path,) in rows]

    # Inputs that reach too many rows to be stepped one by one. A test holds each equal to `step`.

    def apply_volume_offline(self, extent: Extent, last_id: int) -> None:
        self._set("absence = 'missing' WHERE absence IS NULL AND id <= ?", extent, last_id)

    def apply_absent(self, extent: Extent, now: float) -> None:
        self._set("absence = 'gone', since = ? WHERE absence IS NOT 'gone'", extent, now)

    def apply_source_replaced(self, extent: Extent) -> None:
        self._set("absence = 'missing' WHERE absence = 'gone'", extent)

    def _set(self, change: str, extent: Extent, *parameters: object) -> None:
        where, bounds = within(extent)
        self._execute(f"UPDATE photos SET {change} AND {where}", (*parameters, *bounds))

    def apply_restarted(self, now: float) -> None:
        self._execute(
            "UPDATE photos SET since = ?1, due = CASE WHEN due NOT NULL THEN ?1 END"
            " WHERE state = 'pending' OR due NOT NULL OR absence = 'gone'",
            (now,),
        )

    # The renditions' files, in the table that format 1 named `claims`

    def renditions(self, photo: Photo) -> list[RenditionFile]:
        return self._renditions("photo = ?", photo.id)

    def rendition_at(self, file: str) -> RenditionFile | None:
        return next(iter(self._renditions("file = ?", os.fsencode(file))), None)

    def rendition_below(self, folder: str) -> RenditionFile | None:
        where = "file > ? AND file < ? LIMIT 1"
        return next(iter(self._renditions(where, *bounds_below(folder))), None)

    def unsynced_renditions(self) -> list[RenditionFile]:
        return self._renditions("NOT synced")

    def put_rendition(self, record: RenditionFile) -> None:
        """Replaces both the photo's earlier record and anyone's record of the same file."""
        photo, name, file, recipe, skipped, stamp, synced = record
        row = (photo, name, os.fsencode(file), recipe, skipped, *(stamp or (None, None)), synced)
        self._execute("REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def delete_rendition(self, record: RenditionFile) -> None:
        self._execute(
            "DELETE FROM claims WHERE photo = ? AND name = ?", (record.photo, record.name)
        )

    def mark_synced(self, photo_id: int) -> None:
        self._execute("UPDATE claims SET synced = 1 WHERE photo = ?", (photo_id,))

    def _renditions(self, where: str, *parameters: object) -> list[RenditionFile]:
        rows = self._execute(f"SELECT * FROM claims WHERE {where}", parameters)
        return [_rendition_from(row) for row in rows]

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

    def note(self, key: Note) -> str:
        row = self._execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return str(row[0]) if row else ""

    def library(self) -> Path | None:
        note = self.note(Note.LIBRARY)
        return Path(os.fsdecode(bytes.fromhex(note))) if note else None

    def sources(self) -> dict[str, Root]:
        """Those with a prefix, by it."""
        return {root.prefix: root for root in roots_from(self.note(Note.SOURCES) or "[]")}

    def put_sources(self, roots: Iterable[Root]) -> None:
        self.put_note(Note.SOURCES, roots_text(roots))

    def put_note(self, key: Note, value: str) -> None:
        self._execute("REPLACE INTO notes VALUES (?, ?)", (key, value))


def _photo_from(row: Sequence[Any]) -> Photo:
    *fields, date_from, code = row
    raw = Photo._make(fields)
    stored: Any = raw
    return raw._replace(
        path=os.fsdecode(stored.path),
        state=State(stored.state),
        absence=stored.absence and State(stored.absence),
        priority=Priority(stored.priority),
        reason=code and Reason(ReasonCode(code), stored.reason),
        is_copying=bool(stored.is_copying),
        is_live_video=bool(stored.is_live_video),
        origin=stored.origin and os.fsdecode(stored.origin),
        is_filed_only=bool(stored.is_filed_only),
        is_recalled=bool(stored.is_recalled),
        is_damaged=bool(stored.is_damaged),
        is_repair=bool(stored.is_repair),
        taken=time_from(stored.taken, date_from),
    )


def _rendition_from(row: Sequence[Any]) -> RenditionFile:
    photo, name, file, recipe, skipped, size, mtime, synced = row
    stamp = None if size is None else (size, mtime)
    return RenditionFile(photo, name, os.fsdecode(file), recipe, bool(skipped), stamp, bool(synced))
