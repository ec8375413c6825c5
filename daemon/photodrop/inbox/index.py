"""Answers what placing asks about the library, from the catalog and checked against the disk."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from photodrop.engine import FilingContext, answers_within
from photodrop.formats.capture_time import CaptureTime, choose
from photodrop.inbox.errors import Held
from photodrop.inbox.library import Library
from photodrop.model.dates import date_of
from photodrop.model.filing import NamedShot
from photodrop.model.history import Filing
from photodrop.model.photo import MediaKind, Photo, State
from photodrop.model.shots import Original
from photodrop.watch.folder import DropFolder
from photodrop.watch.reader import NotAFile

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


class CheckedIndex:
    """A `model.filing.LibraryIndex`."""

    def __init__(self, library: Library, context: FilingContext, search: MovedFileSearch) -> None:
        self._library = library
        self._catalog = context.catalog
        self._search = search
        self._tree = context.tree
        self._read_video = context.read_video
        self._patience = context.config.patience_seconds

    def twin_of(self, original: Original) -> str | None:
        rows = self._catalog.possible_twins(original.row.size, original.digest)
        # An archive that is offline matters only if need be.
        rows.sort(key=lambda row: self._is_in_archive(row.path))
        for row in rows:
            is_alike = not row.absence and row.signature == original.row.signature
            is_in_library = not self._is_in_archive(row.path)
            if is_alike and is_in_library and self._shares_folder(row, original.row):
                raise Held(f"it is the same file as the library's {row.path}, seen through a mount")
        lost = []
        for row in rows:
            if self._is_in_archive(row.path):
                self._require_online(row.path)
            digest = self._library.digest(row.path)
            if digest == original.digest:
                return row.path
            if self._library.signature(row.path) != row.signature:
                lost += [] if self._is_in_archive(row.path) else [row.path]
            elif digest:
                self._catalog.note_content(row, digest)
        if lost:
            return self._search.find(self._library, lost, original.row.size, original.digest)
        return None

    def imports_of(self, original: Original) -> list[Filing]:
        return self._catalog.imports_of(original.row.size, original.digest)

    def earlier_filings(self, path: str) -> list[Filing]:
        return self._catalog.earlier_filings(path)

    def path_now(self, filing: Filing) -> str | None:
        if not (known := self._catalog.last_known(filing)):
            # Filing can find a moved photo on the disk before the catalog has heard of the move.
            place = filing.target
            is_in_library = not self._is_in_archive(place)
            is_there = is_in_library and self._library.holds(place, filing.size, filing.digest)
            return place if is_there else None
        if self._is_in_archive(known.target):
            self._require_online(known.target)
        if not self._library.is_free(known.target):
            return known.target
        return self._search.find(self._library, [known.target], known.size, known.digest)

    def camera_time(self, filing: Filing) -> CaptureTime | None:
        known = self._catalog.last_known(filing)
        times = self._catalog.facts_at(known.target).recorded.times if known else ()
        return choose(times, self._catalog.clock().local)

    def as_filed(self, path: str) -> Filing | None:
        filings = self._catalog.filings_to(path)
        digest = self._library.digest(path) if filings else None
        return next((filing for filing in filings if filing.digest == digest), None)

    def occupants(self, stem: str) -> Iterator[NamedShot]:
        for row, facts, *_ in self._catalog.members(stem):
            kind, times, origin = MediaKind.of(row.path), [row.taken], row.origin or row.path
            if kind is MediaKind.SIDECAR or self._library.is_free(row.path):
                continue
            if kind is MediaKind.VIDEO and not facts.format:
                with suppress(OSError, NotAFile), self._library.open(row.path) as file:
                    times += self._read_video(file).times
            yield NamedShot(date_of(origin, row.mtime, times, self._catalog.clock().local), origin)

    def waiting_beside(self, original: Original) -> Iterator[NamedShot]:
        folder = os.path.dirname(original.row.path)
        for row in self._catalog.taken_in_second(original.taken):
            is_waiting = row.state in (State.DONE, State.PENDING) and not row.is_held
            if row.taken and is_waiting and os.path.dirname(row.path) == folder:
                yield NamedShot(row.taken, row.path)

    def is_free(self, path: str) -> bool:
        return self._library.is_free(path)

    def has_copy(self, path: str, original: Original) -> bool:
        return self._library.holds(path, original.row.size, original.digest)

    def is_ignored(self, path: str) -> bool:
        return self._tree.folders[""].rules.hides(path)

    def _is_in_archive(self, path: str) -> bool:
        """In a source that counts as library, and not in the library itself."""
        return bool(self._tree.roots.split(path)[0])

    def _require_online(self, path: str) -> None:
        """So that an archive which hangs holds this file, and not the filer."""
        roots = self._tree.roots
        prefix = roots.split(path)[0]
        is_open = prefix in self._tree.folders and not self._catalog.is_offline_at(path)
        if not (
            is_open and answers_within(self._patience, self._tree.can_list, [prefix]).get(prefix)
        ):
            title = roots.title(roots.by_prefix[prefix])
            raise Held(f"it may be a duplicate of a file in {title}, which is offline")

    def _shares_folder(self, one: Photo, other: Photo) -> bool:
        absolute = self._tree.roots.absolute
        return absolute(one.path).parent.samefile(absolute(other.path).parent)
