"""Refuses folders that cannot work together, and says how each is walked. Every call can block."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from photodrop.engine.concurrency import answers_within
from photodrop.engine.config import Config
from photodrop.model.roots import Mode, Root
from photodrop.store.errors import Refused
from photodrop.store.marker import MARKER_NAME
from photodrop.watch import library_marker
from photodrop.watch.folder import DropFolder
from photodrop.watch.ignore import IgnoreRules
from photodrop.watch.library_marker import LIBRARY_MARKER
from photodrop.watch.mounts import mount_of, read_mounts
from photodrop.watch.tree import Tree


class _Place(NamedTuple):
    """A folder, and then each one above it. An inode sees through bind mounts, as no path does."""

    paths: tuple[Path, ...]
    inodes: tuple[tuple[int, int] | None, ...]

    @classmethod
    def of(cls, folder: Path) -> "_Place":
        paths = cls.by_name(folder.resolve()).paths
        return cls(paths, tuple(map(_inode_of, paths)))

    @classmethod
    def by_name(cls, folder: Path) -> "_Place":
        return cls((folder, *folder.parents), (None,))

    def lies_in(self, *others: "_Place") -> bool:
        return any(
            other.paths[0] in self.paths or (other.inodes[0] and other.inodes[0] in self.inodes)
            for other in others
        )


def check_layout(config: Config) -> None:
    """Whether or not the folders exist. One that hangs is judged by its path alone."""
    # The path as given comes first, as resolving it can hang on just such a mount.
    _refuse_network_state(config.state)
    _refuse_network_state(config.state.resolve())
    roots, state = config.roots, _Place.of(config.state)
    names = "", *(spec.name for spec in config.policy.plan.renditions)
    written = [_Place.of(config.output.resolve() / name) for name in names]
    paths = [root.path for root in roots.by_prefix.values()]
    answers = answers_within(config.patience_seconds / 2, _Place.of, paths)
    places = {r: answers.get(r.path) or _Place.by_name(r.path) for r in roots.by_prefix.values()}
    for root in roots.sources:
        _check_source(config, root, places[root], written, state)
    for one, other in combinations(places, 2):
        if places[one].lies_in(places[other]) or places[other].lies_in(places[one]):
            raise Refused(
                f"{roots.title(one)} and {roots.title(other)} overlap, so a photo could be taken "
                "for its own duplicate; choose folders of which neither is inside the other"
            )
    if config.library and places[roots.by_prefix[""]].lies_in(*written, state):
        raise Refused(
            f"the library {config.library} is, or lies inside, the output or the state folder, "
            "where originals could be overwritten; give it a folder of its own"
        )
    if (top := roots.by_prefix.get("")) and top.path in answers:
        _refuse_taken_prefixes(config, top)


def check_inboxes(config: Config) -> None:
    """Refuse to move files out of a library. This lists every folder of each inbox that answers."""
    for root in answering(config, (r for r in config.roots.sources if r.mode is Mode.MOVE)):
        if found := library_marker.library_around(root.path):
            relation = "is" if is_same(found, root.path) else "lies in"
        else:
            folders = watched(config, root.path).folders()
            marked = (root.path / path for path, names in folders if LIBRARY_MARKER in names)
            found, relation = next(marked, None), "holds"
        if found:
            raise Refused(
                f"{config.roots.title(root)} {relation} the library {found}, which filing would "
                "empty by moving its photos away; are DROP and the library swapped? If not, name "
                "a drop folder outside every library. If that folder is no longer a library, "
                f"delete {found / LIBRARY_MARKER}"
            )


def answering(config: Config, roots: Iterable[Root]) -> list[Root]:
    """Those that do not hang. An error, such as for a folder that is not there, is an answer."""

    def ask(root: Root) -> None:
        with suppress(OSError):
            watched(config, root.path).view()

    return [*answers_within(config.patience_seconds / 2, ask, [*roots])]


def tree_of(config: Config, roots: Iterable[Root] | None = None) -> Tree:
    """Of these roots, or else of all."""
    chosen = config.roots.by_prefix.values() if roots is None else roots
    return Tree(config.roots, {root.prefix: watched(config, root.path) for root in chosen})


def watched(config: Config, folder: Path) -> DropFolder:
    real, roots = folder.resolve(), config.roots
    ours = (config.output.resolve(), config.state.resolve())
    inside = [str(each.relative_to(real)) for each in ours if each.is_relative_to(real)]
    if (top := roots.by_prefix.get("")) and folder == top.path:
        inside += filter(None, roots.by_prefix)
    return DropFolder(str(folder), IgnoreRules(config.source.ignore, inside), marker=MARKER_NAME)


def is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)  # sees through bind mounts
    return one == other


def _check_source(
    config: Config, root: Root, place: _Place, written: list[_Place], state: _Place
) -> None:
    title, is_drop = config.roots.title(root), root not in config.roots.named
    if place.lies_in(*written):
        raise Refused(
            f"{title} is, or lies inside, the output folder {config.output}, where originals could "
            "be overwritten; " + ("are DROP and OUT swapped?" if is_drop else "move one of them")
        )
    if state.lies_in(place) and place.lies_in(state):
        name = "the drop folder" if is_drop else title
        raise Refused(f"the setting state names {name}; give the catalog its own folder")
    # The drop folder may hold them, as release 0.1.0 allowed.
    may_hold_output = is_drop and root.mode is not Mode.COPY
    if not may_hold_output and (written[0].lies_in(place) or state.lies_in(place)):
        raise Refused(
            f"{title} holds the output or the state folder; choose folders of which neither is "
            "inside the other"
        )


def _refuse_taken_prefixes(config: Config, top: Root) -> None:
    for root in config.roots.named:
        if os.path.lexists(top.path / root.prefix):
            raise Refused(
                f"the renditions of the source {root.name} go in a folder named {root.prefix}, "
                f"and {config.roots.title(top)} has something of that name already; rename one of "
                "them"
            )


def _refuse_network_state(state: Path) -> None:
    mount = mount_of(str(state), read_mounts())
    if mount.is_network:
        raise Refused(
            f"the catalog cannot be kept safely in {state}, on a network mount ({mount.type}): "
            "use the setting state to name a folder on a local disk"
        )


def _inode_of(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (stat := path.stat()).st_dev, stat.st_ino
    return None
