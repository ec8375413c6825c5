"""Loads the settings: flags beat `PHOTODROP_*` variables, then the TOML file, then the defaults."""

import errno
import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    PydanticBaseSettingsSource,
)
from pydantic_settings import SettingsError as SourceError

from photodrop.cli.mistakes import Key, explain, holds, line_of, suggest
from photodrop.settings import CONFIG_VARIABLE, ENV_PREFIX, Settings, known_keys
from photodrop.settings.renditions import DEFAULT_RENDITIONS
from photodrop.settings.values import SettingsError, checked_path

DEFAULT = "default"

_MAX_FILE_BYTES = 1_000_000
_MISTAKES_TO_NAME = 10
_ANY = "*"
_PATHS_IN_FILE = (
    ("drop",),
    ("output",),
    ("state",),
    ("library", "path"),
    ("sources", _ANY, "path"),
    *(("renditions", _ANY, "watermark", name) for name in ("image", "font")),
    ("http", "token_file"),
    *(("cluster", f"tls_{name}") for name in ("ca_file", "cert", "key")),
)


class _Layer(NamedTuple):
    values: dict[str, Any]
    origin: Callable[[Key], str]


class LayeredSettings:
    """`flags` maps dotted keys to values, with None for a flag that was not given.

    A command that only checks can do without a token that is not its user's to read.
    """

    def __init__(
        self, file: Path | None, flags: Mapping[str, Any], *, needs_token: bool = True
    ) -> None:
        self.file = file
        self._layers = [_from_flags(flags), _from_variables()]
        if file:
            self._layers.append(_from_file(file))
        self._layers.append(_Layer({"renditions": self._default_renditions()}, lambda _: DEFAULT))
        self.settings = self._validate()
        http = self.settings.http
        token_file = None if http.token else _credential("token") or http.token_file
        if token_file and (needs_token or _error_of(token_file) is not PermissionError):
            token = _read(token_file, "token file").strip()
            self._layers.append(_Layer({"http": {"token": token}}, lambda _: str(token_file)))
            self.settings = self._validate()
        self._check_viewer_token(has_token=bool(http.token or token_file))

    def _check_viewer_token(self, *, has_token: bool) -> None:
        """In either of these cases, a viewer could do all that the owner can."""
        http, origin = self.settings.http, self.origin(("http", "viewer_token"))
        if http.viewer_token and not has_token:
            raise SettingsError(
                f"{origin}: the setting http.viewer_token needs http.token or http.token_file "
                "too, or a viewer could change everything"
            )
        if http.viewer_token and http.viewer_token == http.token:
            raise SettingsError(
                f"{origin}: the setting http.viewer_token has to differ from http.token"
            )

    def origin(self, key: Key) -> str:
        """Where the value that is in effect came from."""
        holders = (layer for layer in self._layers if holds(layer.values, key))
        return next((layer.origin(key) for layer in holders), DEFAULT)

    def _default_renditions(self) -> Mapping[str, object]:
        """Settings for release 0.1.0, which had no `video`, may give that name to a picture."""

        def given(name: str) -> object:
            key = "renditions", "video", name
            holders = (layer.values for layer in self._layers if holds(layer.values, key))
            return next((values["renditions"]["video"][name] for values in holders), None)

        is_old_style = given("size") is not None and given("when") is None
        is_picture = given("format") != "mp4" and (given("format") or is_old_style)
        defaults = DEFAULT_RENDITIONS.items()
        return {name: each for name, each in defaults if not (is_picture and name == "video")}

    def _validate(self) -> Settings:
        layers = self._layers

        class Layered(Settings):
            @classmethod
            def settings_customise_sources(
                cls, settings_cls: type[BaseSettings], *_: Any, **__: Any
            ) -> tuple[PydanticBaseSettingsSource, ...]:
                return tuple(InitSettingsSource(settings_cls, layer.values) for layer in layers)

        try:
            return Layered()
        except ValidationError as error:
            lines = [explain(each, self.origin) for each in error.errors()[:_MISTAKES_TO_NAME]]
            raise SettingsError("\n".join(lines)) from None


def _from_flags(flags: Mapping[str, Any]) -> _Layer:
    values: dict[str, Any] = {}
    for key, value in flags.items():
        if value is not None:
            section, _, name = key.rpartition(".")
            (values.setdefault(section, {}) if section else values)[name] = value
    return _Layer(values, lambda _: "command line")


def _from_variables() -> _Layer:
    given = [
        name
        for name in os.environ
        if name.upper().startswith(ENV_PREFIX) and name != CONFIG_VARIABLE
    ]
    for variable in given:  # pydantic-settings passes over one whose first part it does not know
        first, nested, _ = variable[len(ENV_PREFIX) :].lower().partition("__")
        field = Settings.model_fields.get(first)
        if field is None or (nested and field.default is None):
            names = [_variable(tuple(key.split("."))) for key in known_keys()]
            raise SettingsError(f"{variable} is not a setting{suggest(variable, names)}")

    def origin(key: Key) -> str:
        # A variable can also hold a whole table, as JSON.
        starts = (_variable(key[:length]) for length in range(len(key), 0, -1))
        return next(
            name for start in starts for name in sorted(given) if name.upper().startswith(start)
        )

    try:
        return _Layer(EnvSettingsSource(Settings)(), origin)
    except SourceError as error:
        starts = tuple(_variable((f,)) for f in Settings.model_fields if f'"{f}"' in str(error))
        names = [name for name in given if name.upper().startswith(starts)]
        raise SettingsError(
            f"""{" or ".join(names)} should hold a list or a table as JSON, such as '["a", "b"]'"""
        ) from None


def _variable(key: Key) -> str:
    return ENV_PREFIX + "__".join(map(str, key)).upper()


def _from_file(file: Path) -> _Layer:
    text = _read(file, "settings file")
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        from photodrop.cli.toml_errors import explain_syntax

        raise SettingsError(explain_syntax(file, text, error)) from None
    for name in values.keys() - Settings.model_fields:
        if name.lower() in Settings.model_fields:  # pydantic-settings would take it
            where = f"{file}, line {line_of(text, (name,))}"
            raise SettingsError(f"{where}: {name} is not a setting; did you mean {name.lower()}?")
    for key in _PATHS_IN_FILE:
        _anchor_paths(values, key, file.expanduser().parent)
    return _Layer(values, lambda key: f"{file}, line {line_of(text, key)}")


def _anchor_paths(table: object, key: tuple[str, ...], folder: Path) -> None:
    """So that a settings file means the same from any working folder."""
    if not isinstance(table, dict):
        return
    for name in table if key[0] == _ANY else table.keys() & {key[0]}:
        if key[1:]:
            _anchor_paths(table[name], key[1:], folder)
        elif isinstance(path := table[name], str) and path and not path.startswith("~"):
            with suppress(ValueError):  # a wrong one stays as it is written, to be refused later
                table[name] = os.path.join(folder, checked_path(path))


def _credential(name: str) -> Path | None:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    file = Path(folder, name) if folder else None
    return file if file and _error_of(file) is not FileNotFoundError else None


def _error_of(file: Path) -> type[OSError] | None:
    try:
        os.close(os.open(file, os.O_RDONLY | os.O_NONBLOCK))
    except OSError as error:
        return type(error)
    return None


def _read(file: Path, kind: str) -> str:
    try:
        with file.expanduser().open("rb") as stream:
            data = stream.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise SettingsError(f"the {kind} {file} is past the limit of 1 MB")
        return data.decode("utf-8-sig")
    except OSError as error:
        fix = "; run this as a user who can, as with sudo" if error.errno == errno.EACCES else ""
        raise SettingsError(f"cannot read the {kind} {file}: {error.strerror}{fix}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise SettingsError(f"{file} is not UTF-8 (at line {line}): save it as UTF-8") from None
