"""Finds what a command acts on: the running daemon or, while that is stopped, its catalog."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from photodrop.cli.layers import LayeredSettings
from photodrop.cli.service import SETTINGS_FILE, service_settings
from photodrop.cli.targets.catalog import CatalogTarget
from photodrop.cli.targets.daemon import DaemonTarget, Json, NeedsToken, NoDaemon
from photodrop.cli.wiring import state_folder, token_of
from photodrop.model.roots import Root, Roots, joined
from photodrop.settings import Settings
from photodrop.settings.values import Address, parse_address
from photodrop.store.errors import Refused

__all__ = [
    "Json",
    "NoDaemon",
    "Target",
    "find_daemon",
    "find_daemon_or_service",
    "find_target",
    "known_as",
    "record_address",
    "roots_in",
]

_ADDRESS_FILE = "listen"  # in the state folder

Target = DaemonTarget | CatalogTarget


def find_daemon(settings: Settings, *, has_address: bool) -> DaemonTarget:
    """`has_address` says that the user named the daemon with --listen."""
    token = token_of(settings)
    if settings.output is None or has_address:
        return DaemonTarget(settings.http.listen, token)
    address = _recorded_address(state_folder(settings, settings.output)) or settings.http.listen
    daemon = DaemonTarget(address, token)
    if os.path.realpath(daemon.status().get("output", "/")) != os.path.realpath(settings.output):
        raise NoDaemon(f"the daemon at {address} works on other folders than {settings.output}")
    return daemon


def find_daemon_or_service(given: LayeredSettings, *, has_address: bool) -> DaemonTarget:
    """With nothing given, the service's settings file supplies its address and its token."""
    try:
        daemon = find_daemon(given.settings, has_address=has_address)
        daemon.status()
        return daemon
    except (NoDaemon, NeedsToken):
        if not (service := service_settings(given)):
            raise
    try:
        return find_daemon(service.settings, has_address=False)
    except NoDaemon:
        # Its catalog is not used unasked: scripts take exit status 1 to mean that it is down.
        raise NoDaemon(
            "no daemon answers; systemctl status photodrop shows whether the service is running. "
            f"To use this command while it is stopped, add --config {SETTINGS_FILE}"
        ) from None


def find_target(given: LayeredSettings, *, has_address: bool) -> Target:
    try:
        return find_daemon_or_service(given, has_address=has_address)
    except NoDaemon:
        if given.settings.output is None:
            raise
        return CatalogTarget(given.settings, given.settings.output)


def record_address(state: Path, address: Address) -> None:
    """Lets a command that knows only the folders find the daemon that is working on them.

    It is best effort and in the background, as the folder may be offline, full or hung.
    """

    def write() -> None:
        with suppress(OSError):
            (state / _ADDRESS_FILE).write_text(f"{address}\n")

    threading.Thread(target=write, daemon=True).start()


def _recorded_address(state: Path) -> Address | None:
    with suppress(OSError, ValueError):
        return parse_address((state / _ADDRESS_FILE).read_text().strip())
    return None


def roots_in(status: Json) -> Roots:
    """With the sources that were removed, whose paths the catalog and the history still have."""
    drop, library = (status[key] and Path(status[key]) for key in ("drop", "library"))
    listed = status.get("sources", []) + status.get("removed_sources", [])  # 0.1.0 has neither
    own = Roots(drop, library).by_prefix
    named = (
        Root(s["name"], s["folder"], Path(s["path"])) for s in listed if s["folder"] not in own
    )
    return Roots(drop, library, tuple(named))


def known_as(roots: Roots, typed: Path) -> str:
    """The catalog's path for one that a person typed, through any links on the way."""
    path = Path(os.path.realpath(typed))
    # Resolving a folder that hangs would hang too, so the paths as they are given come first.
    for resolve in (os.path.abspath, os.path.realpath):
        for root in roots.by_prefix.values():
            if path.is_relative_to(top := resolve(root.path)):
                return joined(root.prefix, *path.relative_to(top).parts)
    titles = " or ".join(map(roots.title, sorted(roots.by_prefix.values(), key=roots.is_library)))
    raise Refused(f"{typed.absolute()} is not in {titles}")
