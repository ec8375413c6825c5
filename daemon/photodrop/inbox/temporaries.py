"""The hidden names under which one source's new files and folders are made in the library.

The names are few and fixed, so that what a crash leaves can be found without a search.
"""

import errno
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from photodrop.inbox import files
from photodrop.inbox.attributes import make_like_parent
from photodrop.inbox.files import open_folder, path_of

# A copy mostly waits for the disk, to sync it and then to read it back. Others can use that time.
COPIES_AT_ONCE = 4


class TemporaryFiles:
    def __init__(self, owner: str) -> None:
        """`owner` tells these names from those of any other source, in any daemon."""
        suffixes = ["", *(f"-{number}" for number in range(1, COPIES_AT_ONCE))]
        self.names = [f".photodrop-{owner}.tmp{suffix}" for suffix in suffixes]
        self._sizes: dict[str, int] = {}  # of the copies that are being made
        self._overlapped: set[str] = set()
        self._freed = threading.Condition()

    @contextmanager
    def reserving(self, size: int, free_space: Callable[[], float]) -> Iterator[str]:
        """Gives a name that is not in use. Copies that might not fit together take turns."""

        def may_begin() -> bool:
            if len(self._sizes) == len(self.names):
                return False
            return not self._sizes or size + sum(self._sizes.values()) <= free_space()

        with self._freed:
            self._freed.wait_for(may_begin)
            name = next(each for each in self.names if each not in self._sizes)
            self._sizes[name] = size
            if len(self._sizes) > 1:
                self._overlapped.update(self._sizes)
        try:
            yield name
        finally:
            with self._freed:
                del self._sizes[name]
                self._overlapped.discard(name)
                self._freed.notify_all()

    def has_been_alone(self, name: str) -> bool:
        """Whether no other copy has been made since this name was given out."""
        return name not in self._overlapped


class FolderMaker:
    def __init__(self, owner: str) -> None:
        self._temporary = f".photodrop-{owner}.tmp-folder"
        self._lock = threading.Lock()
        self._users = 0
        self._made_in_vain: list[str] = []

    @contextmanager
    def opening(self, root: str, path: str) -> Iterator[int]:
        """Makes what is missing. If the block fails, that is removed once no thread can need it."""
        made: list[str] = []

        def ensure(parent: int, name: str) -> None:
            with self._lock:  # no other thread may use a new folder before it is durable
                if not os.path.lexists(f"{path_of(parent)}/{name}"):
                    _make_folder(parent, name, self._temporary)
                    made.append(os.path.join(os.readlink(path_of(parent)), name))

        with self._lock:
            self._users += 1
        try:
            with open_folder(root, path, ensure) as folder:
                yield folder
            made.clear()
        finally:
            with self._lock:
                self._users -= 1
                self._made_in_vain += made
                if not self._users:
                    self._remove_unused()

    def _remove_unused(self) -> None:
        for folder in sorted(self._made_in_vain, reverse=True):  # each before its parent
            with suppress(OSError):
                os.rmdir(folder)
        self._made_in_vain.clear()


class Temporaries:
    """All of a source's threads share one."""

    def __init__(self, owner: str) -> None:
        self.files = TemporaryFiles(owner)
        self.folders = FolderMaker(owner)


def _make_folder(parent: int, name: str, temporary: str) -> None:
    """Like its parent, whatever the umask, and never seen otherwise."""
    with suppress(FileExistsError):
        os.mkdir(temporary, dir_fd=parent)
    with open_folder(path_of(parent), temporary) as folder:
        make_like_parent(folder, parent)
    try:  # a rename replaces no file, and only a folder that is empty
        os.rename(temporary, name, src_dir_fd=parent, dst_dir_fd=parent)
    except OSError as error:
        os.rmdir(temporary, dir_fd=parent)
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # someone else has just made it
            raise
    files.sync(parent)
