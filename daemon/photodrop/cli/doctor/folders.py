"""Checks the drop folder, the output and the catalog's folder, as the user who runs this."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from photodrop.cli.doctor.finding import Finding, Verdict
from photodrop.cli.text import size_of
from photodrop.engine import (
    Config,
    check_inbox,
    check_layout,
    check_library_online,
    check_ownership,
    describe_fault,
    watched,
)
from photodrop.formats.sniff import has_photo_extension, has_video_extension
from photodrop.inbox import readers
from photodrop.model.limits import MinFree, Space
from photodrop.store import schema
from photodrop.store.catalog import CATALOG_NAME
from photodrop.store.errors import OutputOffline, Refused
from photodrop.store.integrity import is_damage
from photodrop.store.listing import Listing
from photodrop.watch.folder import DropFolder, View
from photodrop.watch.library_marker import INBOX_MARKER
from photodrop.watch.mounts import mount_of, read_mounts
from photodrop.watch.reader import NotAFile, StillBeingWritten, open_photo

_GRANT = "add the user to the folder's group, or run setfacl -R -m u:{0}:{1},d:u:{0}:{1} on it"
_LOW_SPACE, _NO_SPACE = 5_000_000_000, 10_000_000


def check_folders(config: Config) -> Iterator[Finding]:
    are_right = True
    try:
        check_layout(config)
        check_inbox(config)
        check_library_online(config)
        check_ownership(config)
    except (Refused, OutputOffline) as error:
        are_right = False
        detail, _, fix = str(error).partition("; ")
        yield Finding.fault("folders", detail, fix or "name other folders")
    yield from _check_drop(config)
    yield check_writable("output folder", config.output)
    yield from _check_state(config, may_write=are_right)
    if config.library:
        yield from _check_library(config.drop, config.library)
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
            fix = "restore it from a backup, or let the next start set it aside and rebuild it"
            return Finding.fault("catalog", f"it is damaged: {error}", fix)
    return None


def _try_catalog(config: Config) -> Finding | None:
    """Gives the fault, if a real catalog cannot be made in the state folder or nearest to it."""
    folder = nearest_to(config.state)
    try:
        with tempfile.TemporaryDirectory(prefix=".photodrop-doctor-", dir=folder) as scratch:
            schema.open_file(Path(scratch, CATALOG_NAME)).connection.close()
    except (OSError, sqlite3.Error) as error:
        detail, _, fix = describe_fault(config, error).partition("; ")
        return Finding.fault("state folder", detail, fix or "name another with the setting state")
    return None


def _check_library(inbox: Path, library: Path) -> Iterator[Finding]:
    if not os.path.isdir(library):
        yield Finding.fault("library", f"{library} is not there", "create it, or mount its disk")
        return
    yield check_writable("library", library)
    if os.path.isdir(inbox) and not os.access(inbox, os.W_OK):
        detail = f"cannot write to {inbox}, so filed originals will stay there too"
        if not os.path.exists(inbox / INBOX_MARKER):
            detail += ", and it cannot record which library it feeds"
        yield Finding.warning("inbox", detail, _GRANT.format(os.getuid(), "rwX"))
    with suppress(OSError):
        if who := readers.shut_out(readers.way_into(inbox), readers.way_into(library)):
            detail = f"{who} can enter the inbox and not the library, so photos may be held"
            yield Finding.warning("readers", detail, "give both the same group and mode")


def _check_leftovers(config: Config) -> Iterator[Finding]:
    """What an earlier run made as another user, such as with sudo."""
    ours = [config.output / spec.name for spec in config.policy.plan.renditions]
    ours += [config.state / f"{CATALOG_NAME}{ending}" for ending in ("", "-wal", "-shm")]
    if locked := [path for path in ours if os.path.exists(path) and not os.access(path, os.W_OK)]:
        fix = f"run chown -R {os.getuid()} on {config.output} and {config.state}"
        yield Finding.fault("ownership", f"cannot write to {locked[0]}", fix)


def _check_drop(config: Config) -> Iterator[Finding]:
    folder = watched(config, config.drop)
    try:
        view = folder.view()
    except OSError as error:
        is_locked = isinstance(error, PermissionError)
        fix = _GRANT.format(os.getuid(), "rX") if is_locked else "create it, or mount its disk"
        yield Finding.fault("drop folder", f"cannot read {config.drop}: {error.strerror}", fix)
        return
    locked: list[str] = []
    photos = videos = 0
    by_owner: dict[int, str] = {}  # whether a lease is granted depends on the owner
    for path, _ in folder.walk("", lambda inner, _: locked.append(inner)):
        if has_photo_extension(path):
            photos += 1
        elif has_video_extension(path) and config.policy.renders_videos:
            videos += 1
        else:
            continue
        if not os.access(config.drop / path, os.R_OK):
            locked.append(path)
        elif not view.is_blind_at(path):
            with suppress(OSError):
                by_owner.setdefault((config.drop / path).lstat().st_uid, path)
    if locked:
        detail = f"cannot read {len(locked)} files or folders, such as {config.drop / locked[0]}"
        yield Finding.fault("drop folder", detail, _GRANT.format(os.getuid(), "rX"))
    else:
        held = f"{photos:,} photos and {videos:,} videos" if videos else f"{photos:,} photos"
        yield Finding.ok("drop folder", f"{config.drop} is readable, and holds {held}")
    yield _check_filesystem(config, view)
    yield _check_watches(folder)
    yield _check_leases(config, [*by_owner.values()])


def _check_filesystem(config: Config, view: View) -> Finding:
    if blind := [f"{mount.point} ({mount.type})" for mount in view.mounts if mount.is_blind]:
        detail = f"changes behind {', '.join(blind)} raise no events, so only scans find them"
        return Finding.warning("filesystem", detail, "watch the disk that holds the photos")
    output = mount_of(os.path.realpath(config.output), read_mounts())
    return Finding.ok("filesystem", f"drop on {view.mounts[0].type}, output on {output.type}")


def _check_watches(folder: DropFolder) -> Finding:
    needed = sum(1 for _ in folder.folders())
    # A user namespace has its own limit, beside the machine's.
    files = ("/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches")
    limit = min(int(Path(file).read_text()) for file in files)
    detail = f"{needed:,} folders to watch, of {limit:,} that this user may"
    fix = f"set fs.inotify.max_user_watches = {needed * 2 + 8192} in a file in /etc/sysctl.d"
    if needed > limit:
        return Finding.fault("watch limit", detail, fix)
    if needed > limit * 0.8:
        return Finding.warning("watch limit", detail, fix)
    return Finding.ok("watch limit", detail)


def _check_leases(config: Config, paths: list[str]) -> Finding:
    granted = []
    for path in paths:
        with (
            suppress(OSError, NotAFile, StillBeingWritten),
            open_photo(str(config.drop), path) as photo,
        ):
            granted.append(photo.leased)
    if not all(granted):
        detail = f"refused, so a finished copy waits {config.policy.settle_seconds:g} s to prove it"
        fix = "run as the photos' owner, or with CAP_LEASE, which the systemd unit grants"
        return Finding.warning("leases", detail, fix)
    return Finding.ok("leases", "granted" if granted else "no photo on a local disk to try one on")


def check_writable(check: str, folder: Path) -> Finding:
    nearest = nearest_to(folder)
    if check == "output folder" and nearest not in (folder, folder.parent):
        return Finding.fault(check, f"{folder.parent} does not exist", "create it, or mount it")
    if not nearest.is_dir():
        return Finding.fault(check, f"{nearest} is not a folder", "name a folder")
    if os.statvfs(nearest).f_flag & os.ST_RDONLY:
        return Finding.fault(check, f"{nearest} is mounted read-only", "mount it read-write")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        grant, create = _GRANT.format(os.getuid(), "rwX"), f"create {folder} for this user"
        fix = grant if nearest == folder else create
        return Finding.fault(check, f"cannot write to {nearest}", fix)
    return Finding.ok(check, f"{folder} {'is writable' if nearest == folder else 'can be created'}")


def _check_space(folder: Path, min_free: MinFree) -> Finding:
    usage = shutil.disk_usage(folder)
    detail = f"{size_of(usage.free)} of {size_of(usage.total)} on the output's filesystem"
    fix = "free some space, or name an output folder on a larger disk"
    if usage.free < min_free.of(Space(usage.free, usage.total)):
        return Finding.fault("free space", f"{detail}, which is below min_free", fix)
    if usage.free < _NO_SPACE:
        return Finding.fault("free space", detail, fix)
    if usage.free < _LOW_SPACE:
        return Finding.warning("free space", detail, fix)
    return Finding.ok("free space", detail)


def nearest_to(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if os.path.exists(each))
