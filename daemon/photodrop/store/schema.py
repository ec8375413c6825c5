"""Opens the catalog's database, and brings an older one up to date."""

import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from photodrop.store import integrity
from photodrop.store.errors import Refused

# Entry n takes a catalog from version n to n + 1. Released entries never change.
# Paths are blobs, as a file name need not be UTF-8.
MIGRATIONS = (
    """
    CREATE TABLE photos (
        path BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        mtime INTEGER NOT NULL,
        ctime INTEGER NOT NULL,
        state TEXT NOT NULL,
        absence TEXT,
        priority INTEGER NOT NULL,
        rank REAL NOT NULL,
        since REAL NOT NULL,
        due REAL,
        revision INTEGER NOT NULL,
        maybe_moved INTEGER NOT NULL,
        attempts INTEGER NOT NULL,
        cost INTEGER NOT NULL,
        digest BLOB,
        reason TEXT,
        content BLOB,
        held TEXT,
        id INTEGER PRIMARY KEY AUTOINCREMENT
    );
    CREATE INDEX ready ON photos (priority, rank)
        WHERE state = 'pending' AND absence IS NULL AND due IS NULL;
    CREATE INDEX waiting ON photos (due) WHERE due IS NOT NULL AND absence IS NULL;
    CREATE INDEX unhashed ON photos (id) WHERE maybe_moved;
    CREATE INDEX absent_content ON photos (size, digest) WHERE absence IS NOT NULL;
    CREATE INDEX contents ON photos (size, content) WHERE absence IS NULL;
    CREATE INDEX held ON photos (path) WHERE held IS NOT NULL;
    CREATE INDEX absent_since ON photos (absence, since) WHERE absence IS NOT NULL;

    CREATE TABLE claims (
        photo INTEGER NOT NULL REFERENCES photos,
        name TEXT NOT NULL,
        file BLOB NOT NULL UNIQUE,
        recipe TEXT NOT NULL,
        skipped INTEGER NOT NULL,
        size INTEGER,
        mtime INTEGER,
        synced INTEGER NOT NULL,
        PRIMARY KEY (photo, name)
    ) WITHOUT ROWID;
    CREATE INDEX unsynced ON claims (photo) WHERE NOT synced;

    CREATE TABLE volumes (path BLOB PRIMARY KEY, offline INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE facts (photo INTEGER PRIMARY KEY REFERENCES photos, facts TEXT NOT NULL);  -- JSON

    CREATE TABLE filings (
        source BLOB NOT NULL,
        target BLOB NOT NULL,
        size INTEGER NOT NULL,
        mtime INTEGER NOT NULL,
        digest BLOB NOT NULL,
        taken TEXT NOT NULL,
        time REAL NOT NULL,
        is_duplicate INTEGER NOT NULL,
        stage TEXT NOT NULL,
        id INTEGER PRIMARY KEY
    );
    CREATE INDEX sources ON filings (source);
    CREATE INDEX unfinished ON filings (id) WHERE stage != 'done';
    """,
    """
    CREATE INDEX lookalikes ON photos (size, mtime, absence, state);

    -- Format 1 kept only a reason's words, so its code is read from them this one time.
    ALTER TABLE photos ADD COLUMN reason_code TEXT;
    UPDATE photos SET reason_code = CASE
        WHEN reason LIKE 'a rule in the settings turns rendering off%' THEN 'turned_off'
        WHEN reason LIKE 'the JPEG or HEIC of its name is rendered%' THEN 'paired'
        WHEN attempts >= 3 OR (state = 'pending' AND attempts > 0) THEN 'worker_lost'
        WHEN reason LIKE 'it cannot be read: %' OR reason LIKE 'cannot write to %' THEN 'no_access'
        WHEN state != 'failed' THEN 'unfinished'
        WHEN reason LIKE '%pip install%' THEN 'missing_extra'
        WHEN reason LIKE '%setting limits.%' THEN 'past_limit'
        WHEN reason LIKE '%unexpected fault: MemoryError%' THEN 'out_of_memory'
        WHEN reason LIKE 'photodrop met an unexpected fault%' THEN 'unexpected'
        ELSE 'damaged'
    END WHERE reason NOT NULL;
    """,
    """
    ALTER TABLE photos ADD COLUMN is_copying INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE photos ADD COLUMN is_live_video INTEGER NOT NULL DEFAULT 0;
    """,
    """
    ALTER TABLE photos ADD COLUMN origin BLOB;
    ALTER TABLE photos ADD COLUMN is_filed_only INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE photos ADD COLUMN is_recalled INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE photos ADD COLUMN trusted BLOB;
    ALTER TABLE photos ADD COLUMN is_damaged INTEGER NOT NULL DEFAULT 0;
    UPDATE photos SET trusted = content;
    ALTER TABLE photos ADD COLUMN is_repair INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE photos ADD COLUMN rating INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE photos ADD COLUMN taken TEXT;  -- ISO 8601, which sorts by the local time
    ALTER TABLE photos ADD COLUMN date_from TEXT;
    -- With these columns, a list by date is chosen and counted from the index alone.
    CREATE INDEX capture_times ON photos (taken, path, state, absence, is_live_video);

    -- In the older formats, only a time from a video's header had a zone.
    ALTER TABLE filings ADD COLUMN date_from TEXT;
    UPDATE filings SET date_from =
        CASE WHEN length(taken) > 19 THEN 'video_header' ELSE 'camera' END WHERE taken != '';
    ALTER TABLE filings RENAME COLUMN is_duplicate TO outcome;
    ALTER TABLE filings ADD COLUMN is_saved INTEGER NOT NULL DEFAULT 0;  -- in the library too
    CREATE INDEX targets ON filings (target);
    CREATE INDEX imports ON filings (size, digest);
    CREATE INDEX unsaved ON filings (id) WHERE NOT is_saved;

    CREATE TABLE hooks (
        key TEXT PRIMARY KEY,
        place INTEGER NOT NULL,
        settings TEXT NOT NULL,  -- JSON
        batch TEXT NOT NULL  -- JSON: what has happened since it last drained
    ) WITHOUT ROWID;
    CREATE TABLE calls (
        hook TEXT NOT NULL,
        notice_id TEXT NOT NULL,
        event TEXT NOT NULL,
        path BLOB,
        details TEXT NOT NULL,  -- JSON
        time REAL NOT NULL,
        state TEXT NOT NULL,
        reason TEXT,
        id INTEGER PRIMARY KEY AUTOINCREMENT
    );
    CREATE INDEX calls_in_turn ON calls (hook, state, id);
    CREATE INDEX calls_about ON calls (path);

    -- These facts tell a sidecar that was there before the upgrade from one that brings news.
    INSERT OR IGNORE INTO facts SELECT id, '{}' FROM photos WHERE state = 'ignored';
    """,
)


class Database(NamedTuple):
    connection: sqlite3.Connection
    reader_address: str  # a URI by which another connection can read it
    file: Path | None  # None if it is in memory


def open_file(file: Path) -> Database:
    """Open or create a catalog. Raises an error that `is_damage` if it is corrupt."""
    # Merely connecting can write, so a newer catalog is told by its header where possible.
    with suppress(FileNotFoundError), file.open("rb") as raw:
        header = raw.read(64)
        if header.startswith(b"SQLite format 3\0"):
            _refuse_newer(file, int.from_bytes(header[60:]))
    with _connecting(file.absolute().as_uri(), file) as connection:
        integrity.check(connection)
        connection.execute("PRAGMA journal_mode = WAL")
        # A power cut may lose the last commits, which start-up redoes. It cannot corrupt.
        connection.execute("PRAGMA synchronous = NORMAL")
        _migrate(connection)
    return Database(connection, f"{file.absolute().as_uri()}?mode=ro", file)


def open_read_only(file: Path, *, leave_no_trace: bool = False) -> Database:
    """A catalog of an older format is read through a copy."""
    address = _read_only_address(file, leave_no_trace)
    with _connecting(address, file) as connection:
        if _version(connection) == len(MIGRATIONS):
            return Database(connection, address, file)
    connection.close()
    return open_copy(file)


def open_copy(file: Path | None) -> Database:
    """An up-to-date copy in memory, or with None an empty catalog. The file is left as it is."""
    address = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with _connecting(address, file) as copy:
        if file:
            with _connecting(_read_only_address(file, True), file) as real, closing(real):
                real.backup(copy)
            integrity.check(copy)
        _migrate(copy)
    return Database(copy, address, None)


def _read_only_address(file: Path, leave_no_trace: bool) -> str:
    # With no log there is no writer. A reader would start one, which takes the right to write.
    mode = "mode=ro" if os.path.exists(f"{file}-wal") else "immutable=1"
    # A reader marks its place in the shared memory, unless it is told not to.
    return f"{file.as_uri()}?{mode}" + ("&readonly_shm=1" if leave_no_trace else "")


@contextmanager
def _connecting(address: str, file: Path | None) -> Iterator[sqlite3.Connection]:
    """The connection stays open, unless the block raises."""
    connection = sqlite3.connect(address, uri=True)
    # A flipped bit in a message is not worth a catalog.
    connection.text_factory = lambda data: data.decode(errors="replace")
    try:
        _refuse_newer(file, _version(connection))
        yield connection
    except BaseException:
        connection.close()
        raise


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrate(connection: sqlite3.Connection) -> None:
    """In one transaction, so that a kill leaves the old format or the new one."""
    if script := ";".join(MIGRATIONS[_version(connection) :]):
        newest = len(MIGRATIONS)
        connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {newest}; COMMIT")


def set_aside(file: Path) -> Path:
    """Move a damaged catalog out of the way, and say where to."""
    kept = file.with_name(file.name + ".damaged")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            os.replace(f"{file}{suffix}", f"{kept}{suffix}")
    return kept


def _refuse_newer(file: Path | None, version: int) -> None:
    if version > len(MIGRATIONS):
        raise Refused(
            f"the catalog {file} is from a newer photodrop (format {version}; this one reads up "
            f"to {len(MIGRATIONS)}), so it was left as it is: upgrade photodrop"
        )
