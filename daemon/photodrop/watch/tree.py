"""Some of the watched folders, looked at by the paths that the catalog has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from photodrop.model.photo import Signature
from photodrop.model.roots import Roots, joined
from photodrop.watch.folder import DropFolder, OnUnreadable, View
from photodrop.watch.mounts import Mount


@dataclass(frozen=True)
class TreeView:
    roots: Roots
    views: Mapping[str, View]  # by the root's prefix; a library that cannot be listed has none

    @property
    def mounts(self) -> list[Mount]:
        return [*dict.fromkeys(mount for view in self.views.values() for mount in view.mounts)]

    @property
    def inner_mounts(self) -> list[str]:
        """Without those in an inbox, where it is normal to find nothing."""
        kept = ((p, view) for p, view in self.views.items() if not self.roots.is_in_inbox(p))
        return [joined(prefix, mount) for prefix, view in kept for mount in view.inner_mounts]

    def is_blind_at(self, path: str) -> bool:
        name, rest = self.roots.split(path)
        return name not in self.views or self.views[name].is_blind_at(rest)


class Tree:
    """Has the methods of `DropFolder`, and each can block."""

    def __init__(self, roots: Roots, folders: Mapping[str, DropFolder]) -> None:
        self.roots = roots
        self.folders = folders

    def view(self) -> TreeView:
        """Raises `OSError` for a source only: photos are rendered without a library."""
        views = {}
        for name, folder in self.folders.items():
            try:
                views[name] = folder.view()
            except OSError:
                if name or not self.roots.library:
                    raise
        return TreeView(self.roots, views)

    def can_list(self, folder: str) -> bool:
        name, rest = self.roots.split(folder)
        return self.folders[name].can_list(rest)

    def look(
        self, paths: Sequence[str], on_unreadable: OnUnreadable
    ) -> dict[str, Signature | None]:
        parts = [self.roots.split(path) for path in paths]
        seen = {}
        for name, folder in self.folders.items():
            own = [rest for root, rest in parts if root == name]
            for rest, signature in folder.look(own, _below(name, on_unreadable)).items():
                seen[joined(name, rest)] = signature
        return seen

    def walk(self, top: str, on_unreadable: OnUnreadable) -> Iterator[tuple[str, Signature]]:
        for name, rest in [self.roots.split(top)] if top else [(n, "") for n in self.folders]:
            files = self.folders[name].walk(rest, _below(name, on_unreadable))
            yield from ((f"{name}/{path}", found) for path, found in files) if name else files


def _below(name: str, on_unreadable: OnUnreadable) -> OnUnreadable:
    return lambda folder, error: on_unreadable(joined(name, folder), error)
