"""Every setting, with its default and the values that it takes."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    HttpUrl,
    PlainValidator,
    SecretStr,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode

from photodrop.model.limits import DailyHours, MinFree
from photodrop.model.policy import compile_patterns
from photodrop.model.template import DEFAULT_TEMPLATE, checked

ENV_PREFIX = "PHOTODROP_"
CONFIG_VARIABLE = ENV_PREFIX + "CONFIG"

_MAX_EDGE = 65_500  # a JPEG's
_HOST = r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|\[?[0-9a-fA-F:.]*:[0-9a-fA-F.]*(%[\w.-]+)?\]?"


class SettingsError(Exception):
    """One line for each setting that is wrong."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(value: object) -> Address:
    host, _, port = str(value).rpartition(":")
    if not (re.fullmatch(_HOST, host, re.ASCII) and port.isdecimal() and int(port) < 65536):
        raise ValueError("it should be HOST:PORT, such as 127.0.0.1:8470")
    return Address(host.strip("[]"), int(port))


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def _path(value: object) -> Path:
    if not isinstance(value, str | Path) or not value or "\0" in str(value):
        raise ValueError("it should be a path")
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


def _size(value: object) -> object:
    # ByteSize stops at the first sign that it does not know, and takes "1,5GB" for one byte.
    if isinstance(value, str) and not re.fullmatch(r"\s*\d*\.?\d+\s*[A-Za-z]*\s*", value):
        raise ValueError("it should be a size such as 1.5GB or 500MB")
    return _not_boolean(value)


def parse_min_free(text: str) -> MinFree:
    found = re.fullmatch(r"\s*(\d*\.?\d+)\s*(%|[A-Za-z]*)\s*", text)
    if found and found[2] == "%" and float(found[1]) <= 100:
        return MinFree(share=float(found[1]) / 100)
    with suppress(ValidationError):
        if found and found[2] != "%" and (found[2] or not float(found[1])):  # "5" is not 5 bytes
            return MinFree(size=TypeAdapter(ByteSize).validate_python(text))
    raise ValueError('it should be a size such as "5GB", or a share of the disk such as "5%"')


def parse_hours(text: str) -> DailyHours:
    if found := re.fullmatch(
        r"\s*(\d?\d):(\d\d)\s*-\s*(\d?\d):(\d\d)\s*", text.replace("24:00", "0:00")
    ):
        numbers = [int(number) for number in found.groups()]
        with suppress(ValueError):
            start, end = time(numbers[0], numbers[1]), time(numbers[2], numbers[3])
            if start != end:
                return DailyHours(start, end)
    raise ValueError('it should be two different times of day, such as "22:00-07:00"')


def _parsed_by(parse: Callable[[str], object]) -> PlainValidator:
    """Checks a setting that stays as it was written, which is how it is best shown."""
    return PlainValidator(lambda value: parse(str(value)) and str(value))


def _url(url: SecretStr) -> SecretStr:
    try:
        HttpUrl(url.get_secret_value())
    except ValidationError:
        raise ValueError("it should be a URL that starts with http:// or https://") from None
    return url


def _cluster_address(address: str) -> str:
    try:
        parse_address(re.sub("^(tcp|tls)://", "", address))
    except ValueError:
        raise ValueError("it should be a scheduler's, such as tcp://desktop:8786") from None
    return address


def _header(value: SecretStr) -> SecretStr:
    if not value.get_secret_value().isprintable():
        raise ValueError("it should be one line of text")
    return value


def _pattern(pattern: str) -> str:
    try:
        compile_patterns([pattern])
    except re.error as error:
        raise ValueError(f"{error.msg}; for a bracket that is part of a name, write \\[") from None
    return pattern


def _token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{1,1000}", token.get_secret_value()):
        raise ValueError("it should be 1 to 1000 ASCII letters, digits or signs, with no spaces")
    return token


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Number = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False, le=1e9)]
Bytes = Annotated[ByteSize, BeforeValidator(_size)]
AbsolutePath = Annotated[Path, PlainValidator(_path)]
Pattern = Annotated[str, AfterValidator(_pattern)]
HostName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]+$", to_lower=True)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]
RenditionName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class QueueSection(Section):
    capacity: Whole = Field(1000, ge=1, le=100_000)
    backfill_hours: Annotated[str, _parsed_by(parse_hours)] | None = None


class WorkersSection(Section):
    min: Whole = Field(0, ge=0, le=256)
    max: Whole | None = Field(None, ge=1, le=256)
    idle_seconds: Number = Field(60, ge=0)
    timeout_seconds: Number = Field(120, gt=0)
    memory_budget: Bytes | None = Field(None, ge=1_000_000)
    sandbox: Literal["auto", "required", "off"] = "auto"

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max is not None and self.min > self.max:
            raise ValueError(f"workers.min ({self.min}) is above workers.max ({self.max})")
        return self


class WatchSection(Section):
    settle_seconds: Number = Field(5, ge=0)
    on_delete: Literal["remove", "keep"] = "remove"
    videos: bool = True
    pairs: Literal["both", "jpeg"] = "both"
    ignore: list[Pattern] = Field([])
    scan_seconds: Number = Field(3600, ge=0)
    blind_scan_seconds: Number = Field(60, ge=0)


class LibrarySection(Section):
    path: AbsolutePath | None = None
    template: Annotated[str, AfterValidator(checked)] = DEFAULT_TEMPLATE
    quiet_seconds: Number = Field(60, ge=0)


class RuleSection(Section):
    pattern: Pattern
    priority: Literal["requested", "live", "backfill"] | None = None
    render: bool | None = None
    file: bool | None = None

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        if self.priority is None and self.render is None and self.file is None:
            raise ValueError("a rule needs a priority, or render = false")
        if self.file is False and self.render is not False:
            raise ValueError(
                "what is rendered is always filed, so file = false needs render = false"
            )
        if not self.pattern.strip() or self.pattern.startswith(("!", "#")):
            raise ValueError(f"the pattern {self.pattern!r} can match nothing")
        return self


class HookSection(Section):
    on: list[Literal["done", "failed", "removed", "filed", "drained"]] = Field(min_length=1)
    command: list[str] | None = Field(None, min_length=1)
    url: Annotated[SecretStr, AfterValidator(_url)] | None = None
    headers: dict[HeaderName, Annotated[SecretStr, AfterValidator(_header)]] = Field({})
    timeout_seconds: Number = Field(10, gt=0)
    retries: Whole = Field(2, ge=0, le=10)
    retry_seconds: Number = Field(1, ge=0)
    drained_seconds: Number = Field(5, ge=0)
    max_waiting: Whole = Field(1000, ge=1, le=100_000)

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("a hook needs either a command or a url")
        return self


class ClusterSection(Section):
    address: Annotated[str, AfterValidator(_cluster_address)] | None = None
    tls_ca_file: AbsolutePath | None = None
    tls_cert: AbsolutePath | None = None
    tls_key: AbsolutePath | None = None
    max_in_flight: Bytes = Field(ByteSize(100_000_000), ge=1)

    @model_validator(mode="after")
    def _is_encrypted_if_meant_to_be(self) -> Self:
        has_tls = self.tls_ca_file or self.tls_cert or self.tls_key
        if has_tls and self.address and not self.address.startswith("tls://"):
            raise ValueError("with files for TLS, cluster.address has to start with tls://")
        return self


class LimitsSection(Section):
    max_megapixels: Number = Field(500, gt=0)
    max_file_size: Bytes = Field(ByteSize(1_000_000_000), ge=1)
    max_video_size: Bytes = Field(ByteSize(10**12), ge=1)
    max_video_hours: Number = Field(24, gt=0)


class FastPathsSection(Section):
    simd: bool = True
    scaled_decode: bool = True
    turbojpeg: bool = True
    ffmpeg: bool = True
    reuse_buffers: bool = True
    read_ahead: bool = True  # has no effect, and is accepted as release 0.1.0 had it


class HttpSection(Section):
    listen: Annotated[Address, NoDecode, PlainValidator(parse_address)] = Address("127.0.0.1", 8470)
    token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    token_file: AbsolutePath | None = None
    hosts: list[HostName] = Field([])


class LogSection(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"


class RenditionSection(Section):
    enabled: bool = True
    size: Annotated[tuple[int, int], PlainValidator(_box)]
    format: Literal["jpeg", "webp", "avif", "mp4"] = "jpeg"
    when: Literal["always", "viewed"] = "always"
    quality: Whole = Field(85, ge=1, le=100)
    progressive: bool = False
    srgb: bool = False
    square: bool = False
    metadata: Literal["none", "private", "location"] = "private"
    undershoot: Annotated[float, BeforeValidator(_share)] = Field(0, ge=0, le=0.5)
    panorama_scale: Whole = Field(1, ge=1, le=10)

    @model_validator(mode="after")
    def _suits_its_format(self) -> Self:
        if self.format == "mp4":
            for key in ("progressive", "srgb", "square", "undershoot", "panorama_scale"):
                if getattr(self, key) != type(self).model_fields[key].default:
                    raise ValueError(f'{key} is for pictures, and not for the format "mp4"')
            if self.metadata == "location":
                raise ValueError('the format "mp4" never keeps a location')
        return self


def _some_enabled(renditions: dict[str, RenditionSection]) -> dict[str, RenditionSection]:
    if not any(each.enabled and each.format != "mp4" for each in renditions.values()):
        raise ValueError("at least one rendition has to be enabled that is a picture")
    return renditions


class Settings(BaseSettings, extra="forbid", env_prefix=ENV_PREFIX, env_nested_delimiter="__"):
    drop: AbsolutePath | None = None
    output: AbsolutePath | None = None
    state: AbsolutePath | None = None
    min_free: Annotated[str, _parsed_by(parse_min_free)] | None = None
    queue: QueueSection = QueueSection()
    workers: WorkersSection = WorkersSection()
    watch: WatchSection = WatchSection()
    library: LibrarySection = LibrarySection()
    rules: list[RuleSection] = Field([])
    hooks: list[HookSection] = Field([])
    cluster: ClusterSection = ClusterSection()
    limits: LimitsSection = LimitsSection()
    fast_paths: FastPathsSection = FastPathsSection()
    http: HttpSection = HttpSection()
    log: LogSection = LogSection()
    renditions: Annotated[dict[RenditionName, RenditionSection], AfterValidator(_some_enabled)]


LISTS_OF_TABLES: dict[str, type[Section]] = {"rules": RuleSection, "hooks": HookSection}
DEFAULT_RENDITIONS: dict[str, dict[str, object]] = {
    "high": {"size": 2048, "panorama_scale": 3},
    "low": {"size": 960, "panorama_scale": 3},
    "thumb": {"size": 320},
    "video": {"size": 1920, "format": "mp4", "when": "viewed"},
}


def known_keys() -> list[str]:
    keys = []
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            keys += [f"{name}.{key}" for key in type(field.default).model_fields]
        elif name == "renditions":
            keys += [
                f"{name}.{r}.{key}"
                for r in DEFAULT_RENDITIONS
                for key in RenditionSection.model_fields
            ]
        elif name in LISTS_OF_TABLES:
            keys += [f"{name}.{key}" for key in LISTS_OF_TABLES[name].model_fields]
        else:
            keys.append(name)
    return keys
