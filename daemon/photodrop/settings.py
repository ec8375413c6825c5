"""The settings: flags beat `PHOTODROP_*` variables, which beat the TOML file and the defaults."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    PlainValidator,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource
from pydantic_settings import SettingsError as SourceError

from photodrop.watch.ignore import compile_patterns

ENV_PREFIX = "PHOTODROP_"
CONFIG_VARIABLE = ENV_PREFIX + "CONFIG"

_MAX_FILE_BYTES = 1_000_000
_MAX_EDGE = 65_500  # a JPEG's


class SettingsError(Exception):
    """One line for each setting that is wrong."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(value: object) -> Address:
    host, _, port = str(value).rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise ValueError("it should be HOST:PORT, such as 127.0.0.1:8470")
    return Address(host.strip("[]"), int(port))


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def _folder(value: object) -> Path:
    if not isinstance(value, str | Path) or not value or "\0" in str(value):
        raise ValueError("it should be the path of a folder")
    return Path(os.path.abspath(os.path.expanduser(value)))


def _box(value: object) -> tuple[int, int]:
    edges = [str(edge) for edge in value] if isinstance(value, list) else [str(value)] * 2
    if len(edges) != 2 or not all(e.isdecimal() and 0 < int(e) <= _MAX_EDGE for e in edges):
        raise ValueError(f"it should be a longest edge or [width, height], from 1 to {_MAX_EDGE}")
    return int(edges[0]), int(edges[1])


def _share(value: object) -> object:
    if isinstance(value, str) and value.endswith("%"):
        return float(value[:-1]) / 100
    return _not_boolean(value)


def _patterns(patterns: list[str]) -> list[str]:
    if patterns:
        compile_patterns(patterns)
    return patterns


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Number = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False, le=1e9)]
Bytes = Annotated[ByteSize, BeforeValidator(_not_boolean)]
Folder = Annotated[Path, PlainValidator(_folder)]
RenditionName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Queue(Section):
    capacity: Whole = Field(1000, ge=1, le=100_000)


class Workers(Section):
    min: Whole = Field(0, ge=0, le=256)
    max: Whole | None = Field(None, ge=1, le=256)
    idle_seconds: Number = Field(60, ge=0)
    timeout_seconds: Number = Field(120, gt=0)
    memory_budget: Bytes | None = Field(None, ge=1_000_000)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max is not None and self.min > self.max:
            raise ValueError(f"workers.min ({self.min}) is above workers.max ({self.max})")
        return self


class Watch(Section):
    settle_seconds: Number = Field(5, ge=0)
    on_delete: Literal["remove", "keep"] = "remove"
    ignore: Annotated[list[str], AfterValidator(_patterns)] = Field([])
    scan_seconds: Number = Field(3600, ge=0)
    blind_scan_seconds: Number = Field(60, ge=0)


class Limits(Section):
    max_megapixels: Number = Field(500, gt=0)
    max_file_size: Bytes = Field(ByteSize(1_000_000_000), ge=1)


class Http(Section):
    listen: Annotated[Address, PlainValidator(parse_address)] = Address("127.0.0.1", 8470)
    token: SecretStr | None = Field(None, min_length=1)


class Log(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"


class Rendition(Section):
    enabled: bool = True
    size: Annotated[tuple[int, int], PlainValidator(_box)]
    format: Literal["jpeg", "webp", "avif"] = "jpeg"
    quality: Whole = Field(85, ge=1, le=100)
    progressive: bool = False
    srgb: bool = False
    square: bool = False
    metadata: Literal["none", "private", "location"] = "private"
    undershoot: Annotated[float, BeforeValidator(_share)] = Field(0, ge=0, le=0.5)
    panorama_scale: Whole = Field(1, ge=1, le=10)


def _some_enabled(renditions: dict[str, Rendition]) -> dict[str, Rendition]:
    if not any(rendition.enabled for rendition in renditions.values()):
        raise ValueError("at least one rendition has to be enabled")
    return renditions


class Settings(BaseSettings, extra="forbid", env_prefix=ENV_PREFIX, env_nested_delimiter="__"):
    drop: Folder | None = None
    output: Folder | None = None
    state: Folder | None = None
    queue: Queue = Queue()
    workers: Workers = Workers()
    watch: Watch = Watch()
    limits: Limits = Limits()
    http: Http = Http()
    log: Log = Log()
    renditions: Annotated[dict[RenditionName, Rendition], AfterValidator(_some_enabled)]


_DEFAULT_RENDITIONS = {
    "high": {"size": 2048, "panorama_scale": 3},
    "low": {"size": 960, "panorama_scale": 3},
    "thumb": {"size": 320},
}


def load_settings(file: Path | None, flags: dict[str, Any]) -> Settings:
    """`flags` maps dotted keys to values, with None for a flag that was not given."""
    layers = [_read_toml(file) if file else {}, {"renditions": _DEFAULT_RENDITIONS}]

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: type[BaseSettings], *_: Any, **sources: Any
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            lower = (InitSettingsSource(settings_cls, layer) for layer in layers)
            return sources["init_settings"], sources["env_settings"], *lower

    given: dict[str, Any] = {}
    for key, value in flags.items():
        if value is not None:
            section, _, name = key.rpartition(".")
            (given.setdefault(section, {}) if section else given)[name] = value
    _refuse_unknown_variables()
    try:
        return Layered(**given)
    except ValidationError as error:
        raise SettingsError("\n".join(map(_explain, error.errors()))) from None
    except SourceError as error:
        raise SettingsError(f"a {ENV_PREFIX}* variable is not valid JSON: {error}") from None


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        with file.expanduser().open("rb") as stream:
            data = stream.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise SettingsError(f"the settings file {file} is past the limit of 1 MB")
        values = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read the settings file {file}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise SettingsError(f"{file} is not UTF-8 (at line {line}): save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{file} is not valid TOML: {error}") from None
    for key in ("drop", "output", "state"):  # the file means the same from any working folder
        if isinstance(path := values.get(key), str) and path and not path.startswith("~"):
            values[key] = os.path.join(file.expanduser().parent, path)
    return values


def _refuse_unknown_variables() -> None:
    """pydantic-settings passes over a variable whose first part it does not know."""
    for variable in os.environ:
        if variable.upper().startswith(ENV_PREFIX) and variable != CONFIG_VARIABLE:
            first, nested, _ = variable[len(ENV_PREFIX) :].lower().partition("__")
            field = Settings.model_fields.get(first)
            if field is None or (nested and field.default is None):
                names = [ENV_PREFIX + key.upper().replace(".", "__") for key in known_keys()]
                raise SettingsError(f"{variable} is not a setting{_suggest(variable, names)}")


def known_keys() -> list[str]:
    keys = []
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            keys += [f"{name}.{key}" for key in type(field.default).model_fields]
        elif name == "renditions":
            keys += [
                f"{name}.{r}.{key}" for r in _DEFAULT_RENDITIONS for key in Rendition.model_fields
            ]
        else:
            keys.append(name)
    return keys


def _suggest(wrong: str, known: list[str]) -> str:
    return "".join(f"; did you mean {key}?" for key in difflib.get_close_matches(wrong, known, 1))


def _explain(error: ErrorDetails) -> str:
    key = ".".join(str(part) for part in error["loc"] if part != "[key]")
    if error["type"] == "extra_forbidden":
        return f"{key} is not a setting{_suggest(key, known_keys())}"
    if error["type"] == "missing":
        return f"the setting {key} is required"
    why = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if error["type"] in ("model_type", "dict_type"):
        why = f"it should be a table, written [{key}]"
    is_shown = not isinstance(error["input"], dict) and not key.startswith("http.token")
    return f"the setting {key} is wrong: {why}" + (f" (it is {error['input']!r})" * is_shown)
