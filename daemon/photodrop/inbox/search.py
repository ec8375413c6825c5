"""Finds a file of the library that was moved after the catalog last saw it."""

import itertools
from collections.abc import Iterator, Sequence

from photodrop.inbox.library import Library
from photodrop.watch.folder import DropFolder

_WALKS = 3  # a walk misses a folder that is renamed while it goes on


class MovedFileSearch:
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
