"""Opens the catalog's database, and brings an older one up to date."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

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
    """,
)


def connect(file: Path) -> sqlite3.Connection:
    """Open or create a catalog. Raises an error that `is_damage` if it is corrupt."""
    # Merely connecting can write, so a newer catalog is told by its header where possible.
    with suppress(FileNotFoundError), file.open("rb") as raw:
        header = raw.read(64)
        if header.startswith(b"SQLite format 3\0"):
            refuse_newer(file, int.from_bytes(header[60:]))
    connection = sqlite3.connect(file)
    connection.text_factory = lenient_text
    try:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        refuse_newer(file, version)
        integrity.check(connection)
        connection.execute("PRAGMA journal_mode = WAL")
        # A power cut may lose the last commits, which start-up redoes. It cannot corrupt.
        connection.execute("PRAGMA synchronous = NORMAL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
    except BaseException:
        connection.close()
        raise
    return connection


is_damage = integrity.is_damage


def lenient_text(data: bytes) -> str:
    """A flipped bit in a message is not worth a catalog."""
    return data.decode(errors="replace")


def set_aside(file: Path) -> Path:
    """Move a damaged catalog out of the way, and say where to."""
    kept = file.with_name(file.name + ".damaged")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            os.replace(f"{file}{suffix}", f"{kept}{suffix}")
    return kept


def refuse_newer(file: Path, version: int) -> None:
    if version > len(MIGRATIONS):
        raise Refused(
            f"the catalog {file} is from a newer photodrop (format {version}; this one reads up "
            f"to {len(MIGRATIONS)}), so it was left as it is: upgrade photodrop"
        )
