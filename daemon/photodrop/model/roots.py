"""The watched folders, and which of them a photo's path is relative to."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

INBOX = "_inbox"


class Mode(StrEnum):
    WATCH = "watch"  # its photos are rendered where they are
    MOVE = "move"  # these two are inboxes, whose files are filed in the library
    COPY = "copy"


class Root(NamedTuple):
    """A source, or the library."""

    name: str
    prefix: str  # the first part of its files' paths, or empty
    path: Path
    mode: Mode = Mode.WATCH
    is_removable: bool = False
    counts_as_library: bool = False
    is_removed: bool = False  # from the settings; the catalog knows it until `prune`

    @property
    def is_inbox(self) -> bool:
        return self.mode is not Mode.WATCH


@dataclass(frozen=True)
class Roots:
    """Paths with no prefix are relative to the library or, with none, to the drop folder."""

    drop: Path | None = None
    library: Path | None = None
    named: tuple[Root, ...] = ()
    drop_mode: Mode = Mode.MOVE  # with a library

    @cached_property
    def by_prefix(self) -> dict[str, Root]:
        roots = []
        if self.library:
            roots.append(Root("library", "", self.library, counts_as_library=True))
        if self.drop and self.library:
            roots.append(Root("inbox", INBOX, self.drop, self.drop_mode))
        elif self.drop:
            roots.append(Root("drop", "", self.drop))
        return {root.prefix: root for root in (*roots, *self.named)}

    @property
    def sources(self) -> list[Root]:
        return [root for root in self.by_prefix.values() if not self.is_library(root)]

    def is_library(self, root: Root) -> bool:
        return bool(self.library) and not root.prefix

    def title(self, root: Root) -> str:
        """What a message calls it."""
        if root in self.named:
            return f"the source {root.name} ({root.path})"
        return f"the {'library' if self.is_library(root) else 'drop folder'} {root.path}"

    def split(self, path: str) -> tuple[str, str]:
        """The prefix of the path's root, and the rest."""
        first, _, rest = path.partition("/")
        return (first, rest) if first in self.by_prefix else ("", path)

    def root_of(self, path: str) -> Root | None:
        return self.by_prefix.get(self.split(path)[0])

    def is_in(self, root: Root, path: str) -> bool:
        return self.split(path)[0] == root.prefix

    def mode_at(self, path: str) -> Mode:
        return root.mode if (root := self.root_of(path)) else Mode.WATCH

    def is_in_inbox(self, path: str) -> bool:
        return self.mode_at(path) is not Mode.WATCH

    def absolute(self, path: str) -> Path:
        """A path of a source that has been removed stays as it is, if no other root takes it."""
        root = self.root_of(path)
        return root.path / self.split(path)[1] if root else Path(path)


class Extent(NamedTuple):
    """A folder, without those in it that stand for other roots."""

    folder: str = ""
    outside: tuple[str, ...] = ()

    def holds(self, path: str) -> bool:
        return is_within(path, self.folder) and path.partition("/")[0] not in self.outside


def prefix_for(name: str) -> str:
    return f"_{name}"


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def joined(*parts: str) -> str:
    return "/".join(filter(None, parts))
