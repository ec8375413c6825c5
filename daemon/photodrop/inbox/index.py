"""Answers what placing asks about the library, from the catalog and checked against the disk."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from photodrop.engine import FilingCatalog
from photodrop.formats.capture_time import CaptureTime
from photodrop.inbox.errors import Held
from photodrop.inbox.library import Library
from photodrop.jobs.inspection import InspectedVideo
from photodrop.model.dates import date_of
from photodrop.model.history import Filing
from photodrop.model.photo import MediaKind, Photo
from photodrop.model.shots import Original
from photodrop.watch.folder import DropFolder
from photodrop.watch.reader import NotAFile, OpenPhoto
from photodrop.watch.tree import Tree

_WALKS = 3  # a walk misses a folder that is renamed while it goes on


class MovedFileSearch:
    """Finds a file of the library that was moved after the catalog last saw it."""

    def __init__(self, folder: DropFolder) -> None:
        self._folder = folder
        # How the last file's path began before and after. Files usually move with their folder,
        # so this spares the others a walk of the whole library.
        self._last_move = "", ""

    def find(self, library: Library, lost: Sequence[str], size: int, digest: bytes) -> str | None:
        """`lost` has the paths where the catalog expected this content. Gives its path now."""
        old, new = self._last_move
        guesses = [new + path.removeprefix(old) for path in lost if path.startswith(old)]
        for path in itertools.chain(guesses, self._files_of_size(size)):
            if library.holds(path, size, digest):
                self._last_move = _differing_starts(lost[0], path)
                return path
        return None

    def _files_of_size(self, size: int) -> Iterator[str]:
        for _ in range(_WALKS):
            files = self._folder.walk("", lambda *_: None)
            yield from (path for path, signature in files if signature[0] == size)


def _differing_starts(old: str, new: str) -> tuple[str, str]:
    """For "a/x/1.jpg" and "b/c/x/1.jpg", these are "a/" and "b/c/"."""
    old_names, new_names = old.split("/"), new.split("/")
    while old_names and new_names and old_names[-1] == new_names[-1]:
        del old_names[-1], new_names[-1]
    return "/".join([*old_names, ""]), "/".join([*new_names, ""])


@dataclass
class CheckedIndex:
    """A `model.filing.LibraryIndex`."""

    _library: Library
    _catalog: FilingCatalog
    _search: MovedFileSearch
    _tree: Tree
    _read_video: Callable[[OpenPhoto], InspectedVideo]

    def twin_of(self, original: Original) -> str | None:
        rows = self._catalog.possible_twins(original.row.size, original.digest)
        for row in rows:
            is_alike = not row.absence and row.signature == original.row.signature
            if is_alike and self._shares_folder(row, original.row):
                raise Held(f"it is the library's own {row.path}, seen through a mount")
        lost = []
        for row in rows:
            digest = self._library.digest(row.path)
            if digest == original.digest:
                return row.path
            if self._library.signature(row.path) != row.signature:
                lost.append(row.path)
            elif digest:
                self._catalog.note_content(row, digest)
        if lost:
            return self._search.find(self._library, lost, original.row.size, original.digest)
        return None

    def earlier_filings(self, path: str) -> list[Filing]:
        return self._catalog.earlier_filings(path)

    def path_now(self, filing: Filing) -> str | None:
        if not (known := self._catalog.last_known(filing)):
            return None
        if not self._library.is_free(known.target):
            return known.target
        return self._search.find(self._library, [known.target], known.size, known.digest)

    def as_filed(self, path: str) -> Filing | None:
        filings = self._catalog.filings_to(path)
        digest = self._library.digest(path) if filings else None
        return next((filing for filing in filings if filing.digest == digest), None)

    def capture_times(self, stem: str) -> Iterator[CaptureTime]:
        for row, facts, *_ in self._catalog.members(stem):
            times = [row.taken]
            if MediaKind.of(row.path) is MediaKind.VIDEO and not facts.format:
                with suppress(OSError, NotAFile), self._library.open(row.path) as file:
                    times += self._read_video(file).times
            yield date_of(row.path, row.mtime, times, self._catalog.clock().local)

    def is_free(self, path: str) -> bool:
        return self._library.is_free(path)

    def has_copy(self, path: str, original: Original) -> bool:
        return self._library.holds(path, original.row.size, original.digest)

    def is_ignored(self, path: str) -> bool:
        return self._tree.folders[""].rules.hides(path)

    def _shares_folder(self, one: Photo, other: Photo) -> bool:
        absolute = self._tree.roots.absolute
        return absolute(one.path).parent.samefile(absolute(other.path).parent)
