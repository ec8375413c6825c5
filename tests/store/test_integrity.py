"""Each kind of nonsense counts as damage. What a run then does is in e2e/test_faults.py."""

import sqlite3
from contextlib import closing

import pytest

from photodrop.store import schema
from photodrop.store.integrity import is_damage
from tests.engine.harness import Harness, config_for, whole

NONSENSE = [
    "UPDATE photos SET state = 'dond'",
    "UPDATE photos SET absence = 'gond'",
    "UPDATE photos SET priority = 67",
    "UPDATE photos SET since = 'soon', state = 'pending'",
    "UPDATE photos SET path = x'61002e6a7067'",
    "UPDATE claims SET file = CAST('../drop/' || name AS BLOB)",
    "UPDATE facts SET facts = '{\"width'",
    "INSERT INTO filings VALUES (x'61', x'62', 1, 1, x'00', '', 1, 0, 'dond', 1, NULL, 0)",
    "UPDATE photos SET date_from = 'mtimd'",
    "INSERT INTO notes VALUES ('library', '2g')",
    "ALTER TABLE photos RENAME COLUMN attempts TO attemptr",
    "PRAGMA user_version = 0",
]


@pytest.mark.parametrize("nonsense", NONSENSE)
def test_a_run_and_a_dry_run_find_the_damage_and_status_copes(rig, nonsense):
    with closing(Harness(config_for(rig.drop, rig.out))) as play:
        play.see((1, 1, 1))
        play.answer(play.photo(), whole((1, 1, 1)))
        play.sync()
    file = rig.out / ".photodrop/catalog.db"
    schema.open_file(file).connection.close()  # it is sound so far
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(nonsense)

    assert "Traceback" not in rig.command("status", "--output", rig.out).stderr
    for open_catalog in (schema.open_copy, schema.open_file):
        with pytest.raises(sqlite3.DatabaseError) as raised:
            open_catalog(file)
        assert is_damage(raised.value)
