"""The catalog's work grows in step with the number of files. It is counted, and not timed."""

import os
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from tests.forks import run_forked
from tests.rig import Rig


def count_steps(tally):
    """Have the process add a byte to `tally` for each 5,000 steps of SQLite's machine."""
    descriptor = os.open(tally, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def connect(*arguments, real=sqlite3.connect, **keywords):
        connection = real(*arguments, **keywords)
        connection.set_progress_handler(lambda: os.write(descriptor, b".") and None, 5000)
        return connection

    sqlite3.connect = connect


def steps_to_rename(home, files, mtime_of):
    home.mkdir()
    with closing(Rig(home, forks=True)) as rig:
        rig.add("stays.jpg")
        rig.once()
        rig.tell("pause")
        for number in range(files):
            rig.add(f"scans/{number}.tif", b"II*\0", mtime=mtime_of(number))
        rig.once(status=1)
        (rig.drop / "scans").rename(rig.drop / "1987")
        counted = partial(count_steps, home / "tally")
        run_forked(["once", "drop", "out"], rig.environment({}), home, counted)
        assert rig.tell("status")["backlog"] == files
    return (home / "tally").stat().st_size


@pytest.mark.parametrize("mtime_of", [lambda number: number, lambda _: 1], ids=["dated", "alike"])
def test_renaming_a_folder_of_unrendered_files_of_one_size(tmp_path, mtime_of):
    few, many = (steps_to_rename(tmp_path / str(n), n, mtime_of) for n in (500, 2000))
    assert many < 5 * few
