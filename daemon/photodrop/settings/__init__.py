"""Every setting, with its default and the values that it takes."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ByteSize, Field, PlainValidator, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode

from photodrop.model.template import DEFAULT_NAME, DEFAULT_TEMPLATE, checked, checked_name
from photodrop.settings.renditions import (
    DEFAULT_RENDITIONS,
    RenditionName,
    RenditionSection,
    some_enabled,
)
from photodrop.settings.values import (
    AbsolutePath,
    Address,
    Bytes,
    FolderName,
    HeaderName,
    HostName,
    Number,
    Pattern,
    Section,
    Text,
    Whole,
    checked_cluster_address,
    checked_header,
    checked_token,
    checked_url,
    parse_address,
    parse_hours,
    parse_min_free,
    parsed_by,
    without_controls,
)

ENV_PREFIX = "PHOTODROP_"
CONFIG_VARIABLE = ENV_PREFIX + "CONFIG"


class QueueSection(Section):
    capacity: Whole = Field(1000, ge=1, le=100_000)
    backfill_hours: Annotated[str, parsed_by(parse_hours)] | None = None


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
    mode: Literal["move", "copy"] = "move"
    template: Annotated[Text, AfterValidator(checked)] = DEFAULT_TEMPLATE
    name: Annotated[Text, AfterValidator(checked_name)] = DEFAULT_NAME
    undated: Annotated[Text, AfterValidator(checked)] = ""
    quiet_seconds: Number = Field(60, ge=0)
    verify_days: Number = Field(0, ge=0)


class SourceSection(Section):
    path: AbsolutePath
    mode: Literal["watch", "copy", "move"] = "watch"
    removable: bool = False
    counts_as_library: bool = False

    @model_validator(mode="after")
    def _can_be_relied_on(self) -> Self:
        if self.counts_as_library and self.mode != "watch":
            raise ValueError('only a source with mode = "watch" can count as library')
        if self.counts_as_library and self.removable:
            raise ValueError(
                "a removable source cannot count as library, as its files may not last"
            )
        return self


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
                "file = false needs render = false, as a photo that is rendered is always filed"
            )
        if not self.pattern.strip() or self.pattern.startswith(("!", "#")):
            raise ValueError(
                f"the pattern {self.pattern!r} can match nothing, as it is empty or starts with ! "
                "or #"
            )
        return self


class HookSection(Section):
    on: list[Literal["done", "failed", "removed", "filed", "held", "drained"]] = Field(min_length=1)
    only: list[Pattern] = Field([])
    command: list[str] | None = Field(None, min_length=1)
    url: Annotated[SecretStr, AfterValidator(checked_url)] | None = None
    headers: dict[HeaderName, Annotated[SecretStr, AfterValidator(checked_header)]] = Field({})
    timeout_seconds: Number = Field(10, gt=0)
    retries: Whole = Field(2, ge=0, le=10)
    retry_seconds: Number = Field(1, ge=0)
    drained_seconds: Number = Field(5, ge=0)
    max_waiting: Whole = Field(1000, ge=1, le=100_000)

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("a hook needs either a command or a url")
        if self.command:  # its arguments may have several lines, as a script for sh -c does
            without_controls(self.command[0])
        return self


class ClusterSection(Section):
    address: Annotated[str, AfterValidator(checked_cluster_address)] | None = None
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
    token: Annotated[SecretStr, AfterValidator(checked_token)] | None = None
    token_file: AbsolutePath | None = None
    viewer_token: Annotated[SecretStr, AfterValidator(checked_token)] | None = None
    hosts: list[HostName] = Field([])


class LogSection(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"


class Settings(BaseSettings, extra="forbid", env_prefix=ENV_PREFIX, env_nested_delimiter="__"):
    drop: AbsolutePath | None = None
    output: AbsolutePath | None = None
    state: AbsolutePath | None = None
    min_free: Annotated[str, parsed_by(parse_min_free)] | None = None
    sources: dict[FolderName, SourceSection] = Field({})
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
    renditions: Annotated[dict[RenditionName, RenditionSection], AfterValidator(some_enabled)]


LISTS_OF_TABLES: dict[str, type[Section]] = {"rules": RuleSection, "hooks": HookSection}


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
        elif name == "sources":
            keys += [f"{name}.NAME.{key}" for key in SourceSection.model_fields]
        elif name in LISTS_OF_TABLES:
            keys += [f"{name}.{key}" for key in LISTS_OF_TABLES[name].model_fields]
        else:
            keys.append(name)
    return keys
