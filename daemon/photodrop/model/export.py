"""Which renditions an export takes, and what they are called in it."""

import itertools
import os
import re
import unicodedata
from datetime import date
from typing import NamedTuple

from photodrop.model.names import NAME_MAX, shortened, with_suffix
from photodrop.model.roots import joined

LEFT_OUT = "NOT EXPORTED.txt"  # the last entry of a zip that lacks some of what was chosen


class ExportQuery(NamedTuple):
    paths: tuple[str, ...] = ()  # photos or folders; none for all
    rendition: str = ""  # empty for the largest that is a picture
    since: str = ""  # both as `checked_date` gives them, and both included
    until: str = ""
    min_rating: int | None = None


def checked_date(text: str) -> str:
    """Raises `ValueError`."""
    if not (found := re.fullmatch(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", text, re.ASCII)):
        raise ValueError(
            "it should be a day, a month or a year, such as 2024-06-30, 2024-06 or 2024"
        )
    date(*(int(part or 1) for part in found.groups()))
    return text


class PortableNames:
    """Gives each file a path that Windows and macOS can unpack, and that no other has there."""

    def __init__(self) -> None:
        self._files = {LEFT_OUT.casefold()}
        self._folders: dict[str, str] = {"": ""}  # the name given to each
        self._folded_folders: set[str] = set()

    def give(self, path: str) -> str:
        folder, name = os.path.split(path)
        given = self._free(self._folder(folder), name)
        self._files.add(given.casefold())
        return given

    def _folder(self, path: str) -> str:
        given = ""
        for folder in itertools.accumulate(filter(None, path.split("/")), joined):
            if folder not in self._folders:
                self._folders[folder] = self._free(given, os.path.basename(folder))
                self._folded_folders.add(self._folders[folder].casefold())
            given = self._folders[folder]
        return given

    def _free(self, folder: str, name: str) -> str:
        from pathvalidate import sanitize_filename  # a daemon that never exports is spared it

        text = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
        safe = sanitize_filename(text, "_", platform="universal", max_len=4 * NAME_MAX)
        safe = with_suffix(safe.strip(". ") or "_", "")
        numbered = (with_suffix(safe, f" ({number})") for number in itertools.count(2))
        paths = (
            joined(folder, shortened(each, NAME_MAX)) for each in itertools.chain([safe], numbered)
        )
        return next(path for path in paths if not self._is_taken(path))

    def _is_taken(self, path: str) -> bool:
        return path.casefold() in self._files or path.casefold() in self._folded_folders
