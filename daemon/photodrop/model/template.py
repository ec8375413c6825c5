"""Which folder of the library a file belongs in."""

import re
from datetime import datetime
from string import Formatter

from photodrop.model.names import NAME_MAX, is_litter, shortened
from photodrop.model.roots import INBOX

DEFAULT_TEMPLATE = "{year}/{year}-{month}-{day}"
FIELDS = ("year", "month", "day", "camera", "folder")

_UNSAFE = re.compile(r'[\0-\x1f\x7f/\\:*?"<>|]')  # on Linux, or on a share that Windows reads


def checked(template: str) -> str:
    """Raises `ValueError`."""
    for _, field, form, conversion in Formatter().parse(template):
        if field is not None and (field not in FIELDS or form or conversion):
            names = ", ".join(f"{{{name}}}" for name in FIELDS)
            raise ValueError(f"it names folders only, with any of {names}")
    if template.startswith("/") or ".." in template.split("/") or "\0" in template:
        raise ValueError("it should be relative to the library, and stay in it")
    return template


def folder_for(template: str, date: datetime, camera: str, source_folder: str) -> str:
    text = template.format(
        year=f"{date.year:04}",
        month=f"{date.month:02}",
        day=f"{date.day:02}",
        camera=_UNSAFE.sub("_", camera).strip(". ") or "Unknown camera",
        folder=source_folder,
    )
    return "/".join(_visible(shortened(part, NAME_MAX - 2)) for part in text.split("/") if part)


def _visible(name: str) -> str:
    """No scan would enter a folder of these names. ".." is one of them."""
    return f"_{name}_" if is_litter(name) or name == INBOX else name
