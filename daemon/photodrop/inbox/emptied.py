"""Removes the subfolders that filing has emptied, once nobody else has changed them for a while."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from photodrop.inbox.files import open_folder


class Subfolders:
    def __init__(self, inbox: Path, quiet_seconds: float) -> None:
        self._inbox = inbox
        self._quiet_seconds = quiet_seconds
        # A folder's ctime after our last change to it, and after anyone else's.
        self._ctimes: dict[str, tuple[float, float]] = {}

    @contextmanager
    def changing(self, folder: str) -> Iterator[None]:
        """What happens in here does not end the folder's quiet."""
        theirs = self._changed_by_others(folder)
        yield
        self._ctimes[folder] = self._ctime(folder), theirs

    def remove_if_empty(self, folder: str) -> tuple[str, float] | None:
        """With the parents that this empties. Gives one that is not yet quiet, and how long.

        A folder directly under the inbox stays, as a phone or a script may upload into it.
        """
        with suppress(OSError):
            while "/" in folder and not self._has_entries(folder):
                wait = self._changed_by_others(folder) + self._quiet_seconds - time.time()
                if 0 < wait <= self._quiet_seconds:  # any longer, and a clock is wrong
                    return folder, wait
                self._ctimes.pop(folder, None)
                folder, name = os.path.split(folder)
                with self.changing(folder), open_folder(self._inbox, folder) as parent:
                    os.rmdir(name, dir_fd=parent)
        return None

    def _has_entries(self, folder: str) -> bool:
        with os.scandir(self._inbox / folder) as entries:
            return any(entries)

    def _changed_by_others(self, folder: str) -> float:
        ctime = self._ctime(folder)
        ours, theirs = self._ctimes.get(folder, (None, ctime))
        return theirs if ours == ctime else ctime

    def _ctime(self, folder: str) -> float:
        with suppress(OSError):
            return (self._inbox / folder).lstat().st_ctime
        return 0
