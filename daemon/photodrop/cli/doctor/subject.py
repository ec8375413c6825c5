"""Chooses the settings to examine: the given ones, the running daemon's, or the service's."""

import os
from typing import Any, NamedTuple

from photodrop.cli.layers import DEFAULT, LayeredSettings
from photodrop.cli.service import SETTINGS_FILE, service_settings
from photodrop.cli.targets import Json, NoDaemon, find_daemon
from photodrop.settings import LISTS_OF_TABLES, Settings
from photodrop.settings.values import SettingsError
from photodrop.store.errors import Unavailable

# A daemon masks its secrets. These stand in for them, as no check needs the real ones.
_STAND_INS = {"url": "http://masked.invalid/", "viewer_token": "masked"}


class Subject(NamedTuple):
    settings: Settings
    whose: str = ""  # unless they are the given ones


def choose_subject(given: LayeredSettings, *, has_address: bool) -> Subject:
    """Raises `Unavailable` for a daemon that runs, but cannot be examined from here."""
    if given.settings.drop or given.settings.sources:
        return Subject(given.settings)
    try:
        daemon = find_daemon(given.settings, has_address=has_address)
        status, listed = daemon.status(), daemon.config()
    except Unavailable as error:
        if service := service_settings(given):
            return Subject(service.settings, f"those in {SETTINGS_FILE}")
        if isinstance(error, NoDaemon):
            raise SettingsError(
                "there is nothing to check, as no daemon answers and no drop folder was named; "
                "run photodrop doctor DROP OUT, or photodrop doctor --config FILE"
            ) from None
        raise
    if _is_elsewhere(status):
        raise Unavailable(
            f"the daemon at {daemon.address} works on {status['output']}, which cannot be seen "
            "from here; run photodrop doctor on its machine, or in its container, as its user"
        )
    return Subject(_settings_from(listed), f"those of the daemon at {daemon.address}")


def _is_elsewhere(status: Json) -> bool:
    is_offline = any(trouble["kind"] == "output_offline" for trouble in status["troubles"])
    return not is_offline and not os.path.exists(status["output"])


def _settings_from(listed: Json) -> Settings:
    """The reverse of `effective`."""
    values: dict[str, Any] = {}
    for key, each in listed.items():
        if each["source"] != DEFAULT:
            *tables, name = key.split(".")
            table = values
            for part in tables:
                table = table.setdefault(part, {})
            table[name] = _STAND_INS.get(name, each["value"])
    for name in LISTS_OF_TABLES:  # their tables are listed under 0, 1 and so on
        if values.get(name):
            values[name] = [*values[name].values()]
    return LayeredSettings(None, values, needs_token=False).settings
