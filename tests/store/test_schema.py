import sqlite3
from contextlib import closing

import pytest

from photodrop.model.photo import Photo
from photodrop.store import schema
from photodrop.store.catalog import Catalog


@pytest.fixture
def file(tmp_path):
    with closing(Catalog(schema.open_file(tmp_path / "catalog.db"))) as catalog:
        catalog.put(Photo("a.jpg", 1, 2, 3))
        catalog.commit()
    return tmp_path / "catalog.db"


def version(file):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_the_columns_are_in_the_order_of_the_record(file):
    with closing(sqlite3.connect(file)) as connection:
        columns = [row[1] for row in connection.execute("PRAGMA table_info(photos)")]
    assert columns == [*Photo._fields[:19], "reason_code", *Photo._fields[19:], "date_from"]


def test_an_older_catalog_gets_the_migrations_that_it_lacks(file, monkeypatch):
    later = (*schema.MIGRATIONS, "INSERT INTO notes VALUES ('migrated', 'yes')")
    monkeypatch.setattr(schema, "MIGRATIONS", later)
    for _ in range(2):
        with closing(Catalog(schema.open_file(file))) as catalog:
            assert (catalog.note("migrated"), catalog.photo("a.jpg").signature) == (
                "yes",
                (1, 2, 3),
            )
    assert version(file) == len(later)


def test_a_migration_that_fails_changes_nothing(file, monkeypatch):
    before = version(file)
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "DELETE FROM photos; nonsense"))
        with pytest.raises(sqlite3.OperationalError):
            Catalog(schema.open_file(file))
    with closing(Catalog(schema.open_file(file))) as catalog:
        assert catalog.photo("a.jpg")
    assert version(file) == before
