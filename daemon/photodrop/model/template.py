"""The templates that give a file its folder and its name in the library."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from string import Formatter

from photodrop.formats.capture_time import CaptureTime
from photodrop.model.names import NAME_MAX, is_litter, shortened
from photodrop.model.roots import INBOX, Roots, joined

DEFAULT_TEMPLATE, DEFAULT_NAME = "{year}/{year}-{month}-{day}", "{name}"
ROOM_FOR_ENDINGS = len(".heic.xmp")

_DAY_FIELDS, _CLOCK_FIELDS = ("year", "month", "day"), ("hour", "minute", "second")
_FOLDER_FIELDS = (*_DAY_FIELDS, "camera", "folder", "folder1", "source")
_NAME_FIELDS = ("name", *_FOLDER_FIELDS, *_CLOCK_FIELDS)
_UNSAFE = re.compile(r'[\0-\x1f\x7f/\\:*?"<>|]')  # on Linux, or on a share that Windows reads


@dataclass(frozen=True)
class Naming:
    template: str = DEFAULT_TEMPLATE
    name: str = DEFAULT_NAME
    undated: str = ""

    def stem_for(self, shot: str, taken: CaptureTime, camera: str, roots: Roots) -> str:
        """With its folder. `shot` is the stem that it has in its source, as the catalog has it."""
        prefix, _, rest = shot.partition("/")  # its source may have been removed since
        folder, own_name = os.path.split(rest)
        fields = {
            "name": own_name,
            "camera": _UNSAFE.sub("_", camera).strip(". ") or "Unknown camera",
            "folder": folder,
            "folder1": folder.partition("/")[0],
            "source": prefix.removeprefix("_"),
            "year": f"{taken.local.year:04}",
        }
        fields |= {part: f"{getattr(taken.local, part):02}" for part in ("month", "day")}
        fields |= {part: f"{getattr(taken.local, part):02}" for part in _CLOCK_FIELDS}
        template = self.undated if self._is_undated(taken) else self.template
        folders = template.format(**fields).split("/")
        reserved = {INBOX, *roots.by_prefix}
        path = "/".join(
            _visible(shortened(f, NAME_MAX - 2), reserved) for f in folders if f not in ("", ".")
        )
        if (name := self.name_for(taken)) == DEFAULT_NAME:
            return joined(path, own_name)
        stem = name.format(**fields).replace("/", "_") or own_name
        return joined(path, _visible(shortened(stem, NAME_MAX - ROOM_FOR_ENDINGS - 2), ()))

    def name_for(self, taken: CaptureTime) -> str:
        """A file that is set apart for its lack of a date is not named after one."""
        has_date = not _fields_of(self.name).isdisjoint({*_DAY_FIELDS, *_CLOCK_FIELDS})
        return DEFAULT_NAME if has_date and self._is_undated(taken) else self.name

    def keeps_name(self, taken: CaptureTime) -> bool:
        return "name" in _fields_of(self.name_for(taken))

    def burst_suffix(self, own_name: str, taken: CaptureTime) -> str:
        """What tells apart the shots that the template gives one name. It sorts in their order."""
        clock = "" if "second" in _fields_of(self.name) else f"{taken.local:%H%M%S}"
        return "_".join(filter(None, [clock, f"{taken.local.microsecond // 1000:03}", own_name]))

    def _is_undated(self, taken: CaptureTime) -> bool:
        return bool(self.undated) and taken.source.is_last_resort


def checked(template: str) -> str:
    """For a template of folders. Raises `ValueError`."""
    _require_fields(template, _FOLDER_FIELDS, "folders only")
    if template.startswith("/") or ".." in template.split("/") or "\0" in template:
        raise ValueError("it should be relative to the library, and stay in it")
    return template


def checked_name(template: str) -> str:
    _require_fields(template, _NAME_FIELDS, "a file, without its extension")
    if not _fields_of(template) or "/" in template or "\0" in template:
        raise ValueError(
            'it should be a name with no folder and at least one field, such as "{name}"'
        )
    return template


def _require_fields(template: str, allowed: tuple[str, ...], what: str) -> None:
    for _, field, form, conversion in Formatter().parse(template):
        if field is not None and (field not in allowed or form or conversion):
            names = ", ".join(f"{{{name}}}" for name in allowed)
            raise ValueError(f"it names {what}, and can use only these fields: {names}")


def _fields_of(template: str) -> set[str]:
    return {field for _, field, _, _ in Formatter().parse(template) if field}


def _visible(name: str, reserved: Collection[str]) -> str:
    """No scan would find a file or a folder of these names. ".." is one of them."""
    return f"_{name}_" if is_litter(name) or name in reserved else name
