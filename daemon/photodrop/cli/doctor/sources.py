"""Checks each source, as the user who runs this."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from photodrop.cli.doctor.finding import Finding, grant
from photodrop.engine import Config, answering, watched
from photodrop.formats.sniff import has_photo_extension, has_video_extension
from photodrop.inbox import readers
from photodrop.model.roots import Mode, Root
from photodrop.watch.folder import View
from photodrop.watch.library_marker import INBOX_MARKER
from photodrop.watch.mounts import mount_of, read_mounts
from photodrop.watch.reader import NotAFile, StillBeingWritten, open_photo


def check_sources(config: Config) -> Iterator[Finding]:
    there = answering(config, config.roots.by_prefix.values())
    for root in config.roots.sources:
        if root in there:
            yield from _check_source(config, root)
        else:
            detail = f"{root.path}, or a mount in it, is not answering"
            yield Finding.fault(f"source {root.name}", detail, "see to its server, or unmount it")
    yield _check_watches(config, there)


def _check_source(config: Config, root: Root) -> Iterator[Finding]:
    name = f"source {root.name}" if root in config.roots.named else "drop folder"
    folder = watched(config, root.path)
    try:
        view = folder.view()
    except OSError as error:
        if root.is_removable and isinstance(error, FileNotFoundError):
            yield Finding.ok(name, f"{root.path} is not there now, which is normal for it")
            return
        is_locked = isinstance(error, PermissionError)
        fix = grant("rX") if is_locked else "create it, or mount its disk"
        yield Finding.fault(name, f"cannot read {root.path}: {error.strerror}", fix)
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
        if not os.access(root.path / path, os.R_OK):
            locked.append(path)
        elif not view.is_blind_at(path):
            with suppress(OSError):
                by_owner.setdefault((root.path / path).lstat().st_uid, path)
    if locked:
        detail = f"cannot read {len(locked)} files or folders, such as {root.path / locked[0]}"
        yield Finding.fault(name, detail, grant("rX"))
    else:
        held = f"{photos:,} photos and {videos:,} videos" if videos else f"{photos:,} photos"
        yield Finding.ok(name, f"{root.path} is readable, and holds {held}")
    yield _check_filesystem(config, view)
    yield _check_leases(config, root, [*by_owner.values()])
    if root.mode is Mode.MOVE and config.library:
        yield from _check_inbox(root.path, config.library)


def _check_inbox(inbox: Path, library: Path) -> Iterator[Finding]:
    if not os.access(inbox, os.W_OK):
        detail = f"cannot write to {inbox}, so filed originals will stay there too"
        if not os.path.exists(inbox / INBOX_MARKER):
            detail += ", and it cannot record which library it feeds"
        yield Finding.warning("inbox", detail, grant("rwX"))
    with suppress(OSError):
        if who := readers.shut_out(readers.way_into(inbox), readers.way_into(library)):
            detail = f"{who} can enter the inbox and not the library, so photos may be held"
            yield Finding.warning("readers", detail, "give both the same group and mode")


def _check_filesystem(config: Config, view: View) -> Finding:
    if blind := [f"{mount.point} ({mount.type})" for mount in view.mounts if mount.is_blind]:
        detail = f"changes behind {', '.join(blind)} raise no events, so only scans find them"
        return Finding.warning("filesystem", detail, "watch the disk that holds the photos")
    output = mount_of(os.path.realpath(config.output), read_mounts())
    return Finding.ok(
        "filesystem", f"{view.root} on {view.mounts[0].type}, output on {output.type}"
    )


def _check_watches(config: Config, roots: list[Root]) -> Finding:
    needed = sum(1 for root in roots for _ in watched(config, root.path).folders())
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


def _check_leases(config: Config, root: Root, paths: list[str]) -> Finding:
    granted = []
    for path in paths:
        with (
            suppress(OSError, NotAFile, StillBeingWritten),
            open_photo(str(root.path), path) as photo,
        ):
            granted.append(photo.leased)
    if not all(granted):
        detail = f"refused, so a finished copy waits {config.policy.settle_seconds:g} s to prove it"
        fix = "run as the photos' owner, or with CAP_LEASE, which the systemd unit grants"
        return Finding.warning("leases", detail, fix)
    return Finding.ok("leases", "granted" if granted else "no photo on a local disk to try one on")
