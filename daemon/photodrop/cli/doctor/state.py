"""Checks the catalog, and tries a real one where the daemon would keep its own."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from photodrop.cli.doctor.finding import Finding
from photodrop.engine import Config, describe_fault
from photodrop.store import schema
from photodrop.store.catalog import CATALOG_NAME
from photodrop.store.errors import Refused
from photodrop.store.integrity import is_damage
from photodrop.store.listing import Listing


def check_catalog(config: Config) -> Finding | None:
    """Gives the fault, if the catalog that is there is damaged."""
    try:
        with closing(Listing(config.state / CATALOG_NAME, leave_no_trace=True)) as listing:
            listing.check()
    except Refused as error:
        return Finding.fault("catalog", str(error), "upgrade photodrop")
    except sqlite3.Error as error:
        if is_damage(error):
            fix = "restore it from a backup, or let the next start set it aside and rebuild it"
            return Finding.fault("catalog", f"it is damaged: {error}", fix)
    return None


def try_catalog(config: Config, folder: Path) -> Finding | None:
    """Gives the fault, if any. `folder` is the state folder, or the nearest to it that exists."""
    try:
        with tempfile.TemporaryDirectory(prefix=".photodrop-doctor-", dir=folder) as scratch:
            schema.open_file(Path(scratch, CATALOG_NAME)).connection.close()
    except (OSError, sqlite3.Error) as error:
        detail, _, fix = describe_fault(config, error).partition("; ")
        return Finding.fault("state folder", detail, fix or "name another with the setting state")
    return None
