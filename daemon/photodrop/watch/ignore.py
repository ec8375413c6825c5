"""Which names are never photos."""

from collections.abc import Iterable

from photodrop.model.names import is_litter
from photodrop.model.policy import compile_patterns


class IgnoreRules:
    """Litter, the user's gitignore patterns, and folders that belong to photodrop."""

    def __init__(self, patterns: Iterable[str] = (), own_folders: Iterable[str] = ()) -> None:
        self._matches = compile_patterns(patterns) if patterns else None
        self._own_folders = frozenset(own_folders)

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        """Judge the last name of a relative path, whose folders have already passed."""
        if is_litter(path.rpartition("/")[2]) or path in self._own_folders:
            return True
        return self._matches is not None and self._matches(path + "/" if is_folder else path)

    def hides(self, path: str, *, is_folder: bool = False) -> bool:
        """Judge a relative path and every folder on the way to it."""
        while path:
            if self.ignores(path, is_folder=is_folder):
                return True
            path, is_folder = path.rpartition("/")[0], True
        return False
