"""Makes a very large library from a small one that photodrop has really imported.

Rendering a million photos would take hours. So each copy of the library is a folder of hard links,
in the drop folder and under each rendition, with its rows copied in the catalog.
"""

import os
import sqlite3
import subprocess
from contextlib import closing

FIRST = "batch-0"  # the folder that was imported


def multiply(rig, times):
    tops = [rig.drop, *(folder for folder in rig.out.iterdir() if (folder / FIRST).is_dir())]
    names = [f"batch-{number}" for number in range(1, times)]
    for name in names:
        for top in tops:
            subprocess.run(["cp", "-al", top / FIRST, top / name], check=True)
    with closing(sqlite3.connect(rig.out / ".photodrop/catalog.db")) as catalog, catalog:
        # Each link has changed its photo's ctime.
        catalog.create_function(
            "ctime_of", 1, lambda path: (rig.drop / os.fsdecode(path)).stat().st_ctime_ns
        )
        catalog.execute("UPDATE photos SET ctime = ctime_of(path)")
        (count,) = catalog.execute("SELECT max(id) FROM photos").fetchone()
        for number, name in enumerate(names, 1):
            for table, key in (("photos", "id"), ("claims", "photo"), ("facts", "photo")):
                copy_rows(catalog, table, key, count, number * count, name)


def copy_rows(catalog, table, key, count, shift, name):
    def value_of(column):
        if column in ("path", "file"):
            return f"CAST(replace({column}, '{FIRST}/', '{name}/') AS BLOB)"
        return f"{column} + {shift}" if column == key else column

    columns = [row[1] for row in catalog.execute(f"PRAGMA table_info({table})")]
    values = ", ".join(map(value_of, columns))
    catalog.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {key} <= {count}")
