"""From the catalog's format 1, which photodrop 0.1.0 wrote, to the present one."""

import itertools
import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from photodrop.store import schema
from photodrop.store.catalog import Catalog
from tests.forks import forking_context
from tests.rig import files_in
from tests.upgrade.archive import unpack


@pytest.fixture
def file(rig):
    unpack(rig)
    return rig.out / ".photodrop/catalog.db"


def contents(file):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], [*connection.iterdump()]


def migrated_codes(file):
    with closing(Catalog(schema.open_file(file))) as catalog:
        return {row.path: row.reason_code for row in catalog.photos_after(0, 99) if row.reason}


def open_and_die(file, last_moment):
    """A moment is the start of a statement, or a hundred steps of SQLite's machine within one."""
    moments, has_begun = itertools.count(1), False

    def pass_a_moment(statement=""):
        nonlocal has_begun
        has_begun = has_begun or statement.startswith("BEGIN")
        if has_begun and next(moments) == last_moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def connect(*arguments, real=sqlite3.connect, **keywords):
        connection = real(*arguments, **keywords)
        connection.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
        connection.set_trace_callback(pass_a_moment)
        connection.set_progress_handler(pass_a_moment, 100)
        return connection

    sqlite3.connect = connect
    database = schema.open_file(file)
    pass_a_moment()
    database.connection.close()


def test_a_kill_at_any_moment_leaves_one_whole_format_and_the_next_start_goes_on(file, tmp_path):
    old = contents(file)
    schema.open_file(uninterrupted := shutil.copy(file, tmp_path / "whole.db")).connection.close()
    new, formats_left = contents(uninterrupted), []
    for moment in itertools.count(1):
        copy = shutil.copy(file, tmp_path / f"{moment}.db")
        child = forking_context().Process(target=open_and_die, args=(copy, moment))
        child.start()
        child.join()
        if child.exitcode == 0:
            break
        assert child.exitcode == -signal.SIGKILL
        left = contents(copy)
        assert left in (old, new)
        formats_left.append(left[0])
        schema.open_file(copy).connection.close()
        assert contents(copy) == new
    assert formats_left.count(1) > 5
    assert formats_left[-1] == len(schema.MIGRATIONS)


def test_each_reason_gets_its_code(file):
    assert migrated_codes(file) == {
        "_inbox/slow.jpg": "worker_lost",
        "_inbox/Screenshots/off.jpg": "turned_off",
        "_inbox/cut.jpg": "unfinished",
        "_inbox/large.jpg": "past_limit",
        "_inbox/page.jpg": "damaged",
        "_inbox/damaged.png": "damaged",
        "old/locked.jpg": "no_access",
        "2024/2024-06-30/IMG_2.DNG": "paired",
    }


@pytest.mark.parametrize(
    ("state", "attempts", "reason", "code"),
    [
        ("failed", 0, "RAW needs an extra: pip install 'photodrop[raw]'", "missing_extra"),
        ("failed", 0, "photodrop met an unexpected fault: MemoryError: ", "out_of_memory"),
        ("failed", 0, "photodrop met an unexpected fault: KeyError: 1", "unexpected"),
        ("failed", 0, "cannot write to /out/high: File name too long", "no_access"),
        ("failed", 1, "the PNG file is damaged", "damaged"),
        ("pending", 1, "the worker was killed by SIGKILL", "worker_lost"),
        ("ignored", 0, "it cannot be read: Permission denied", "no_access"),
    ],
)
def test_a_reason_that_the_archive_lacks_gets_its_code(file, state, attempts, reason, code):
    with closing(sqlite3.connect(file)) as connection, connection:
        change = "UPDATE photos SET state = ?, attempts = ?, reason = ?"
        connection.execute(change, (state, attempts, reason))
    assert set(migrated_codes(file).values()) == {code}


def test_the_commands_that_only_read_leave_the_old_format_as_it_is(rig, file):
    before = files_in(file.parent)
    assert rig.tell("status")["held"] > 0
    ran = rig.command("once", rig.drop, rig.out, "--dry-run")
    assert (ran.returncode, ran.stderr) == (0, "")
    assert files_in(file.parent) == before
    assert contents(file)[0] == 1
