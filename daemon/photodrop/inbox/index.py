"""Answers what placing asks about the library, from the catalog and checked against the disk."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from photodrop.engine import FilingCatalog
from photodrop.formats.video import Video, examine_video
from photodrop.inbox.errors import Held
from photodrop.inbox.library import Library
from photodrop.inbox.search import MovedFileSearch
from photodrop.model.filing import capture_time
from photodrop.model.history import Filing
from photodrop.model.photo import MediaKind, Photo
from photodrop.model.shots import Original
from photodrop.watch.reader import NotAFile
from photodrop.watch.tree import Tree


class CheckedIndex:
    """A `model.filing.LibraryIndex`."""

    def __init__(
        self, library: Library, catalog: FilingCatalog, search: MovedFileSearch, tree: Tree
    ) -> None:
        self._library = library
        self._catalog = catalog
        self._search = search
        self._tree = tree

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

    def earlier_filings(self, shot: str) -> list[Filing]:
        return self._catalog.earlier_filings(shot)

    def path_now(self, filing: Filing) -> str | None:
        if not self._library.is_free(filing.target):
            return filing.target
        return self._search.find(self._library, [filing.target], filing.size, filing.digest)

    def capture_times(self, stem: str) -> Iterator[datetime]:
        now = datetime.fromtimestamp(self._catalog.clock().wall)
        for row, facts, _ in self._catalog.members(stem):
            video = Video()
            if MediaKind.of(row.path) is MediaKind.VIDEO:
                with suppress(OSError, NotAFile), self._library.open(row.path) as file:
                    video = examine_video(file)
            if taken := capture_time(facts, video, now):
                yield taken

    def is_free(self, path: str) -> bool:
        return self._library.is_free(path)

    def has_copy(self, path: str, original: Original) -> bool:
        return self._library.holds(path, original.row.size, original.digest)

    def is_ignored(self, path: str) -> bool:
        return self._tree.folders[""].rules.hides(path)

    def _shares_folder(self, one: Photo, other: Photo) -> bool:
        absolute = self._tree.roots.absolute
        return absolute(one.path).parent.samefile(absolute(other.path).parent)
