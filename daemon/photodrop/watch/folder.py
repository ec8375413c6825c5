"""The drop folder as the disk shows it. Every call here can block, and none opens a file."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from stat import S_ISDIR, S_ISREG

from photodrop.model.photo import Signature
from photodrop.watch.ignore import IgnoreRules
from photodrop.watch.mounts import Mount, mount_of, read_mounts
from photodrop.watch.reader import signature_of

OnUnreadable = Callable[[str, OSError], None]  # takes the folder at fault
OnLeftOut = Callable[[str, bool], None]  # takes a path, and whether it is a folder's

_ABSENT = (FileNotFoundError, NotADirectoryError)


@dataclass(frozen=True)
class View:
    """What the drop folder's path leads to. If this changes, an absent file proves nothing."""

    root: str  # with links resolved
    mounts: tuple[Mount, ...]  # the root's own, then those inside it
    identities: tuple[tuple[int, int] | None, ...]  # of the root and of each mount inside it

    @property
    def inner_mounts(self) -> list[str]:
        return [os.path.relpath(mount.point, self.root) for mount in self.mounts[1:]]

    def is_blind_at(self, path: str) -> bool:
        return mount_of(os.path.join(self.root, path), self.mounts).is_blind


class DropFolder:
    def __init__(self, path: str, rules: IgnoreRules, *, marker: str) -> None:
        """`marker` names the file that shows a folder to hold renditions, by whatever path."""
        self.path = path
        self.rules = rules
        self._marker = marker

    def view(self) -> View:
        """Raises `OSError` if the folder cannot be listed, and hangs if any mount in it does."""
        root = os.path.realpath(self.path)
        table = read_mounts()
        inner = [
            mount
            for mount in table
            if root in map(str, PurePath(mount.point).parents)
            and not self.rules.hides(os.path.relpath(mount.point, root), is_folder=True)
        ]
        identities: list[tuple[int, int] | None] = [_identity(root)]
        for mount in inner:
            try:
                identities.append(_identity(mount.point))
            except OSError:
                identities.append(None)
        return View(root, (mount_of(root, table), *inner), tuple(identities))

    def can_list(self, folder: str) -> bool:
        try:
            _identity(os.path.join(self.path, folder))
        except OSError:
            return False
        return True

    def look(
        self, paths: Iterable[str], on_unreadable: OnUnreadable
    ) -> dict[str, Signature | None]:
        """Each path's signature, or None where a walk would find no file.

        A path that cannot be examined is left out: it is neither there nor deleted.
        """
        is_reachable = functools.cache(self._is_reachable)
        seen: dict[str, Signature | None] = {}
        for path in paths:
            folder = path.rpartition("/")[0]
            try:
                if self.rules.ignores(path) or not is_reachable(folder):
                    seen[path] = None
                    continue
                stat = os.lstat(os.path.join(self.path, path))
                seen[path] = signature_of(stat) if S_ISREG(stat.st_mode) else None
            except _ABSENT:
                seen[path] = None
            except OSError as error:
                on_unreadable(folder, error)
        return seen

    def walk(
        self, top: str, on_unreadable: OnUnreadable, on_left_out: OnLeftOut = lambda *_: None
    ) -> Iterator[tuple[str, Signature]]:
        """Yield every regular file below `top` that is not ignored. Links are not followed."""
        folders = [top]
        while folders:
            folder = folders.pop()
            try:
                if folder != top or self._is_reachable(top):
                    yield from self._list(folder, folders, on_unreadable, on_left_out)
            except _ABSENT:
                continue
            except OSError as error:
                on_unreadable(folder, error)

    def folders(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each folder that `walk` enters and can list, with every name in it.

        `os.walk` would not do: it is recursive before Python 3.12, and fails on a deep tree.
        """
        waiting = [""]
        while waiting:
            folder = waiting.pop()
            try:
                with os.scandir(os.path.join(self.path, folder)) as entries:
                    is_folder = {each.name: each.is_dir(follow_symlinks=False) for each in entries}
            except OSError:
                continue
            yield folder, [*is_folder]
            inner = (os.path.join(folder, name) for name in is_folder if is_folder[name])
            waiting += (path for path in inner if not self.is_excluded(path))

    def is_excluded(self, folder: str) -> bool:
        """Whether walks and watches stay out of a folder whose parent they have entered."""
        marker = os.path.join(self.path, folder, self._marker)
        return self.rules.ignores(folder, is_folder=True) or os.path.lexists(marker)

    def _list(
        self,
        folder: str,
        subfolders: list[str],
        on_unreadable: OnUnreadable,
        on_left_out: OnLeftOut,
    ) -> Iterator[tuple[str, Signature]]:
        prefix = folder and folder + "/"
        # With a descriptor, each stat looks up one name and not the whole path.
        descriptor = os.open(os.path.join(self.path, folder), os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    try:
                        if entry.is_file(follow_symlinks=False) and not self.rules.ignores(path):
                            yield path, signature_of(entry.stat(follow_symlinks=False))
                        elif entry.is_dir(follow_symlinks=False) and not self.is_excluded(path):
                            subfolders.append(path)
                        else:
                            on_left_out(path, entry.is_dir(follow_symlinks=False))
                    except FileNotFoundError:
                        continue
                    except OSError as error:
                        on_unreadable(folder, error)
        finally:
            os.close(descriptor)

    def _is_reachable(self, folder: str) -> bool:
        while folder:
            mode = os.lstat(os.path.join(self.path, folder)).st_mode
            if not S_ISDIR(mode) or self.is_excluded(folder):
                return False
            folder = folder.rpartition("/")[0]
        return True


def _identity(folder: str) -> tuple[int, int]:
    # Going through "." takes the right to enter the folder as well as to list it.
    descriptor = os.open(os.path.join(folder, "."), os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fstatvfs(descriptor)  # never served from a cache, so a hung server shows
        stat = os.fstat(descriptor)
    finally:
        os.close(descriptor)
    return stat.st_dev, stat.st_ino
