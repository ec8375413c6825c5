"""The kinds of value that settings take, each with its check."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import Annotated, NamedTuple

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
    TypeAdapter,
    ValidationError,
)

from photodrop.model.limits import DailyHours, MinFree
from photodrop.model.policy import compile_patterns

USE_LINUX_PATH = (
    'write a path as this machine sees it, with / between folders, such as "/srv/photos"'
)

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


def not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def without_controls(text: str) -> str:
    if found := re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError(
            f"it has the control character {ascii(found[0])[1:-1]}, which is what a backslash "
            "and a letter mean between double quotes; put / between folders, as Linux does"
        )
    return text


def checked_path(path: str) -> str:
    """Refuses what Linux would take for an oddly named folder in the working folder."""
    is_for_windows = re.match(r"[A-Za-z]:[/\\]|\\|\w+://", path)
    if is_for_windows or ("\\" in path and "/" not in path):
        raise ValueError(f"it is not a Linux path; {USE_LINUX_PATH}")
    return without_controls(path)


def _path(value: object) -> Path:
    if not isinstance(value, str | Path) or not value:
        raise ValueError("it should be a path")
    checked_path(str(value))
    return Path(os.path.abspath(os.path.expanduser(value)))


def _size(value: object) -> object:
    # ByteSize stops at the first sign that it does not know, and takes "1,5GB" for one byte.
    if isinstance(value, str) and not re.fullmatch(r"\s*\d*\.?\d+\s*[A-Za-z]*\s*", value):
        raise ValueError("it should be a size such as 1.5GB or 500MB")
    return not_boolean(value)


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


def parsed_by(parse: Callable[[str], object]) -> PlainValidator:
    """Checks a setting that stays as it was written, which is how it is best shown."""
    return PlainValidator(lambda value: parse(str(value)) and str(value))


def checked_url(url: SecretStr) -> SecretStr:
    from pydantic import HttpUrl  # most daemons have no URL, and are spared its memory

    try:
        HttpUrl(url.get_secret_value())
    except ValidationError:
        raise ValueError("it should be a URL that starts with http:// or https://") from None
    return url


def checked_cluster_address(address: str) -> str:
    try:
        parse_address(re.sub("^(tcp|tls)://", "", address))
    except ValueError:
        raise ValueError(
            "it should be the address of a Dask scheduler, such as tcp://desktop:8786"
        ) from None
    return address


def checked_header(value: SecretStr) -> SecretStr:
    if not value.get_secret_value().isprintable():
        raise ValueError("it should be one line of text")
    return value


def _pattern(pattern: str) -> str:
    try:
        compile_patterns([without_controls(pattern)])
    except re.error as error:
        raise ValueError(f"{error.msg}; for a bracket that is part of a name, write \\[") from None
    return pattern


def checked_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{1,1000}", token.get_secret_value()):
        raise ValueError(
            "it should be 1 to 1000 ASCII letters, digits or punctuation marks, with no spaces"
        )
    return token


Whole = Annotated[int, BeforeValidator(not_boolean)]
Number = Annotated[float, BeforeValidator(not_boolean), Field(allow_inf_nan=False, le=1e9)]
Bytes = Annotated[ByteSize, BeforeValidator(_size)]
AbsolutePath = Annotated[Path, PlainValidator(_path)]
Text = Annotated[str, AfterValidator(without_controls)]
Pattern = Annotated[str, AfterValidator(_pattern)]
HostName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]+$", to_lower=True)]
# With the length in the pattern, pydantic would build 7 MB of tables for Unicode's letters.
FolderName = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$", max_length=64)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
