"""Checks each source, as the user who runs this."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from photodrop.cli.doctor.finding import Finding, grant
from photodrop.cli.service import ServiceUnit
from photodrop.cli.text import counted
from photodrop.engine import Config, answering, watched
from photodrop.formats.sniff import has_photo_extension, has_video_extension
from photodrop.inbox import readers
from photodrop.model.roots import Mode, Root
from photodrop.watch.folder import View
from photodrop.watch.library_marker import INBOX_MARKER
from photodrop.watch.mounts import mount_of, read_mounts
from photodrop.watch.reader import NotAFile, StillBeingWritten, open_photo


def check_sources(config: Config, service: ServiceUnit | None) -> Iterator[Finding]:
    there = answering(config, config.roots.by_prefix.values())
    for root in config.roots.sources:
        if root in there:
            yield from _check_source(config, root, service)
        else:
            detail = f"{root.path}, or a mount in it, is not answering"
            yield Finding.fault(
                f"source {root.name}", detail, "check the server that it is on, or unmount it"
            )
    yield _check_watches(config, there)


def _check_source(config: Config, root: Root, service: ServiceUnit | None) -> Iterator[Finding]:
    name = f"source {root.name}" if root in config.roots.named else "drop folder"
    folder = watched(config, root.path)
    try:
        view = folder.view()
    except OSError as error:
        if root.is_removable and isinstance(error, FileNotFoundError):
            yield Finding.ok(
                name, f"{root.path} is not there now, which is normal for a removable source"
            )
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
        held = counted(photos, "photo") + (f" and {counted(videos, 'video')}" if videos else "")
        yield Finding.ok(name, f"{root.path} is readable, and holds {held}")
    yield _check_filesystem(config, view)
    yield _check_leases(config, root, [*by_owner.values()], service)
    if root.mode is Mode.MOVE and config.library:
        yield from _check_inbox(root.path, config.library)


def _check_inbox(inbox: Path, library: Path) -> Iterator[Finding]:
    if not os.access(inbox, os.W_OK):
        detail = f"cannot write to {inbox}, so originals stay there after they have been filed"
        if not os.path.exists(inbox / INBOX_MARKER):
            detail += ", and photodrop cannot note there which library it belongs to"
        yield Finding.warning("inbox", detail, grant("rwX"))
    with suppress(OSError):
        if who := readers.shut_out(readers.way_into(inbox), readers.way_into(library)):
            detail = (
                f"{who} can enter the inbox but not the library, so photos may be left in the inbox"
            )
            yield Finding.warning("readers", detail, "give both the same group and mode")


def _check_filesystem(config: Config, view: View) -> Finding:
    if blind := [f"{mount.point} ({mount.type})" for mount in view.mounts if mount.is_blind]:
        detail = (
            f"Linux does not report every change in {', '.join(blind)}, so a new photo may wait "
            "for the next scan"
        )
        return Finding.warning(
            "filesystem",
            detail,
            "run photodrop on the machine and the disk that really hold the photos",
        )
    output = mount_of(os.path.realpath(config.output), read_mounts())
    return Finding.ok(
        "filesystem", f"{view.root} on {view.mounts[0].type}, output on {output.type}"
    )


def _check_watches(config: Config, roots: list[Root]) -> Finding:
    needed = sum(1 for root in roots for _ in watched(config, root.path).folders())
    # A user namespace has its own limit, beside the machine's.
    files = ("/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches")
    limit = min(int(Path(file).read_text()) for file in files)
    detail = f"{counted(needed, 'folder')} to watch, of {limit:,} that Linux allows this user"
    fix = f"set fs.inotify.max_user_watches = {needed * 2 + 8192} in a file in /etc/sysctl.d"
    if needed > limit:
        return Finding.fault("watch limit", detail, fix)
    if needed > limit * 0.8:
        return Finding.warning("watch limit", detail, fix)
    return Finding.ok("watch limit", detail)


def _check_leases(
    config: Config, root: Root, paths: list[str], service: ServiceUnit | None
) -> Finding:
    granted = []
    for path in paths:
        with (
            suppress(OSError, NotAFile, StillBeingWritten),
            open_photo(str(root.path), path) as photo,
        ):
            granted.append(photo.leased)
    if all(granted):
        detail = "granted, so the kernel can tell photodrop when a photo's copy has finished"
        return Finding.ok(
            "leases", detail if granted else "not tried, as no photo is on a local disk"
        )
    if service and service.can_lease:
        detail = "the service has CAP_LEASE, so the kernel can tell it when a copy has finished"
        return Finding.ok("leases", detail)
    detail = (
        "the kernel refuses photodrop a lease on other users' photos. A lease shows that a copy "
        f"has finished, so without one each photo waits {config.policy.settle_seconds:g} s first"
    )
    fix = "run photodrop as the photos' owner, or as the systemd service, which has CAP_LEASE"
    return Finding.warning("leases", detail, fix)
