"""What a command can find out about the systemd service that docs/install.md sets up."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from photodrop.cli.layers import DEFAULT, LayeredSettings
from photodrop.settings.values import SettingsError

SETTINGS_FILE = Path("/etc/photodrop.toml")  # as systemd/photodrop.service names it

_ANSWER_SECONDS = 10


class ServiceUnit(NamedTuple):
    user: str
    groups: list[str]  # beside those that the user is a member of
    can_lease: bool  # other users' files


def service_settings(given: LayeredSettings) -> LayeredSettings | None:
    """The service's settings, if there are any and `given` names no file, folder or address."""
    settings = given.settings
    has_address = given.origin(("http", "listen")) != DEFAULT
    if given.file or has_address or settings.output or settings.drop or settings.sources:
        return None
    return _load() if os.access(SETTINGS_FILE, os.R_OK) else None


def unit_working_on(output: Path) -> ServiceUnit | None:
    """The service with its drop-ins, running or not, if this is its output folder."""
    with suppress(SettingsError, OSError, subprocess.SubprocessError):
        if (own := _load().settings.output) and os.path.realpath(own) == os.path.realpath(output):
            properties = "--property=LoadState,User,Group,SupplementaryGroups,AmbientCapabilities"
            command = ["systemctl", "show", "photodrop.service", properties]
            lines = subprocess.check_output(
                command, text=True, stderr=subprocess.DEVNULL, timeout=_ANSWER_SECONDS
            )
            unit = dict(line.split("=", 1) for line in lines.splitlines())
            if unit["LoadState"] == "loaded":
                user, capabilities = unit["User"] or "root", unit["AmbientCapabilities"].split()
                groups = f"{unit['Group']} {unit['SupplementaryGroups']}".split()
                return ServiceUnit(user, groups, user == "root" or "cap_lease" in capabilities)
    return None


def _load() -> LayeredSettings:
    return LayeredSettings(SETTINGS_FILE, {}, needs_token=False)
