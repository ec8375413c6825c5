"""Checks the drop folder, the output and the catalog's folder, as the user who runs this."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from photodrop.cli.doctor.finding import Finding, Verdict, grant
from photodrop.cli.doctor.sources import check_sources
from photodrop.cli.interrupts import interruptible
from photodrop.cli.service import ServiceUnit
from photodrop.cli.text import size_of
from photodrop.engine import (
    Config,
    check_inboxes,
    check_layout,
    check_library_online,
    check_ownership,
    describe_fault,
)
from photodrop.model.limits import MinFree, Space
from photodrop.store import schema
from photodrop.store.catalog import CATALOG_NAME
from photodrop.store.errors import OutputOffline, Refused
from photodrop.store.integrity import is_damage
from photodrop.store.listing import Listing

_LOW_SPACE, _NO_SPACE = 5_000_000_000, 10_000_000


def check_folders(config: Config, service: ServiceUnit | None) -> Iterator[Finding]:
    are_right = True
    try:
        check_layout(config)
        check_inboxes(config)
        check_library_online(config)
        check_ownership(config)
    except (Refused, OutputOffline) as error:
        are_right = False
        detail, _, fix = str(error).partition("; ")
        yield Finding.fault("folders", detail, fix or "name other folders")
    yield from check_sources(config, service)
    yield check_writable("output folder", config.output)
    yield from _check_state(config, may_write=are_right)
    if config.library:
        yield from _check_library(config, config.library)
    yield from _check_leftovers(config)
    yield _check_space(nearest_to(config.output), config.min_free)


def _check_state(config: Config, *, may_write: bool) -> Iterator[Finding]:
    """Nothing may be written where the folders are wrong, as in a bare mount point."""
    writable = check_writable("state folder", config.state)
    can_try = may_write and writable.verdict is Verdict.OK
    if can_try and (fault := _try_catalog(config)):
        yield fault
    elif not config.state.is_relative_to(config.output) or os.path.exists(config.state):
        yield writable
    if os.path.exists(config.state / CATALOG_NAME) and (fault := _check_catalog(config)):
        yield fault


def _check_catalog(config: Config) -> Finding | None:
    """Gives the fault, if the catalog that is there is damaged."""
    try:
        with closing(Listing(config.state / CATALOG_NAME, leave_no_trace=True)) as listing:
            listing.check()
    except Refused as error:
        return Finding.fault("catalog", str(error), "upgrade photodrop")
    except sqlite3.Error as error:
        if is_damage(error):
            fix = (
                "restore it from a backup, or start photodrop, which sets it aside and builds a "
                "new one"
            )
            return Finding.fault("catalog", f"it is damaged: {error}", fix)
    return None


def _try_catalog(config: Config) -> Finding | None:
    """Gives the fault, if a real catalog cannot be made in the state folder or nearest to it."""
    folder = nearest_to(config.state)
    try:
        with (
            interruptible(),
            tempfile.TemporaryDirectory(prefix=".photodrop-doctor-", dir=folder) as scratch,
        ):
            schema.open_file(Path(scratch, CATALOG_NAME)).connection.close()
    except (OSError, sqlite3.Error) as error:
        detail, _, fix = describe_fault(config, error).partition("; ")
        return Finding.fault(
            "state folder", detail, fix or "name another folder with the setting state"
        )
    return None


def _check_library(config: Config, library: Path) -> Iterator[Finding]:
    if not os.path.isdir(library):
        yield Finding.fault("library", f"{library} is not there", "create it, or mount its disk")
        return
    yield check_writable("library", library)


def _check_leftovers(config: Config) -> Iterator[Finding]:
    """What an earlier run made as another user, such as with sudo."""
    ours = [config.output / spec.name for spec in config.policy.plan.renditions]
    ours += [config.state / f"{CATALOG_NAME}{ending}" for ending in ("", "-wal", "-shm")]
    if locked := [path for path in ours if os.path.exists(path) and not os.access(path, os.W_OK)]:
        fix = f"run chown -R {os.getuid()} on {config.output} and {config.state}, as root"
        yield Finding.fault("ownership", f"cannot write to {locked[0]}", fix)


def check_writable(check: str, folder: Path) -> Finding:
    nearest = nearest_to(folder)
    if check == "output folder" and nearest not in (folder, folder.parent):
        return Finding.fault(check, f"{folder.parent} does not exist", "create it, or mount it")
    if not nearest.is_dir():
        return Finding.fault(check, f"{nearest} is not a folder", "name a folder")
    if os.statvfs(nearest).f_flag & os.ST_RDONLY:
        return Finding.fault(check, f"{nearest} is mounted read-only", "mount it read-write")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        fix = grant("rwX") if nearest == folder else f"create {folder} for this user"
        return Finding.fault(check, f"cannot write to {nearest}", fix)
    return Finding.ok(check, f"{folder} {'is writable' if nearest == folder else 'can be created'}")


def _check_space(folder: Path, min_free: MinFree) -> Finding:
    usage = shutil.disk_usage(folder)
    detail = f"{size_of(usage.free)} of {size_of(usage.total)} is free on the output's disk"
    fix = "free some space, or name an output folder on a larger disk"
    if usage.free < min_free.of(Space(usage.free, usage.total)):
        return Finding.fault("free space", f"{detail}, which is below the setting min_free", fix)
    if usage.free < _NO_SPACE:
        return Finding.fault("free space", detail, fix)
    if usage.free < _LOW_SPACE:
        return Finding.warning("free space", detail, fix)
    return Finding.ok("free space", detail)


def nearest_to(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if os.path.exists(each))
