"""Tries a real catalog where the daemon would keep its own."""

import sqlite3
import tempfile
from pathlib import Path

from photodrop.cli.doctor.finding import Finding
from photodrop.ingest.config import Config
from photodrop.ingest.opening import describe_fault
from photodrop.store import schema
from photodrop.store.catalog import CATALOG_NAME


def try_catalog(config: Config, folder: Path) -> Finding | None:
    """Gives the fault, if any. `folder` is the state folder, or the nearest to it that exists."""
    try:
        with tempfile.TemporaryDirectory(prefix=".photodrop-doctor-", dir=folder) as scratch:
            schema.connect(Path(scratch, CATALOG_NAME)).close()
    except (OSError, sqlite3.Error) as error:
        detail, _, fix = describe_fault(config, error).partition("; ")
        return Finding.fault("state folder", detail, fix or "name another with the setting state")
    return None
