"""An output folder and its marker for the dry run. They read the disk, and write only to memory."""

import os
from collections.abc import Iterable
from pathlib import Path

from photodrop.model.limits import Space
from photodrop.model.photo import Stamp
from photodrop.store.marker import MARKER_NAME, Marker
from photodrop.store.output import Occupant, OutputFolder
from photodrop.store.spool import SpoolFile


def _open_or_nothing(path: Path) -> int:
    """What a real run would have to create stands in as something with no files in it."""
    return os.open(path if os.path.exists(path) else os.devnull, os.O_RDONLY)


class SimulatedMarker(Marker):
    def __init__(self, output: Path) -> None:
        self._descriptor = _open_or_nothing(output / MARKER_NAME)
        self.id = self.drop = ""

    def is_in_place(self) -> bool:
        return True

    def touch(self) -> None:
        pass


class SimulatedOutput(OutputFolder):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.removed: set[str] = set()  # of the files that are really there
        self._root = _open_or_nothing(path)
        self._changed: dict[str, Stamp | None] = {}

    def space(self) -> Space:
        return Space()

    def stamp(self, file: str) -> Stamp | None:
        return self._changed[file] if file in self._changed else super().stamp(file)

    def occupant(self, file: str, replacement: bytes = b"") -> Occupant:
        return Occupant(True) if file in self._changed else super().occupant(file, replacement)

    def write(self, file: str, data: bytes | SpoolFile, mtime: int) -> Stamp | None:
        self.removed.discard(file)
        self._changed[file] = len(data), mtime
        return self._changed[file]

    def move(self, source: str, file: str, mtime: int) -> Stamp | None:
        self.removed.discard(file)
        stamp, self._changed[source] = self.stamp(source), None
        self._changed[file] = stamp and (stamp[0], mtime)
        return self._changed[file]

    def set_aside(self, file: str) -> str:
        self._changed[file] = None
        return file

    def remove(self, file: str, *, keep_top: bool = True) -> None:
        if self.stamp(file) and super().stamp(file):
            self.removed.add(file)
        self._changed[file] = None

    def remove_spools(self, rendition: str) -> None:
        pass

    def sync(self, files: Iterable[str]) -> None:
        pass

    def probe(self, folder: str = "", size: int = 0) -> None:
        pass
