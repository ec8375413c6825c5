"""The id file, which marks an output folder as ours, names its drop folder and is the lock."""

import errno
import fcntl
import os
import re
from contextlib import suppress
from pathlib import Path

from photodrop.store.errors import InUse

MARKER_NAME = ".photodrop-id"

_MOST_BYTES = 8192


class Marker:
    """Holds the lock until `close`. `id` and `drop` are empty until the file has been written."""

    def __init__(self, output: Path, *, create: bool = False) -> None:
        self._path = output / MARKER_NAME
        # Read-only, so that a read-only output can be held while it is waited for.
        flags = os.O_NOFOLLOW | (os.O_CREAT if create else 0)
        try:
            self._descriptor = _open_locked(self._path, flags | os.O_RDONLY)
        except OSError as error:
            if error.errno != errno.EBADF:
                raise
            self._descriptor = _open_locked(self._path, flags | os.O_RDWR)  # as NFS demands
        self.id, self.drop = _parse(os.read(self._descriptor, _MOST_BYTES))

    def write(self, marker_id: str, drop: Path | None) -> None:
        with self._path.open("r+b") as file:  # in place, as the lock is on this very file
            file.write(os.fsencode(f"{marker_id}\n{drop or ''}\n"))
            file.truncate()
            os.fsync(file.fileno())
        self.id, self.drop = marker_id, str(drop or "")

    def is_in_place(self) -> bool:
        """Whether the output's path still leads to the folder that was locked."""
        try:
            return os.path.samestat(self._path.lstat(), os.fstat(self._descriptor))
        except OSError:
            return False

    def last_touch(self) -> str:
        """Its inode, which a copy of the output would not have, and its mtime."""
        stat = os.fstat(self._descriptor)
        return f"{stat.st_ino} {stat.st_mtime_ns}"

    def touched_since(self, earlier: str) -> int | None:
        """The time of an earlier `last_touch`, if this very file has been touched after it."""
        stat = os.fstat(self._descriptor)
        found = re.fullmatch(rf"{stat.st_ino} (\d+)", earlier)
        return int(found[1]) if found and int(found[1]) < stat.st_mtime_ns else None

    def touch(self) -> None:
        with suppress(OSError):  # a restored catalog then goes unnoticed, and nothing worse
            os.utime(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)


def drop_folder_of(output: Path) -> str:
    """Takes no lock, which would turn away a daemon that is just starting."""
    with (output / MARKER_NAME).open("rb") as file:
        return _parse(file.read(_MOST_BYTES))[1]


def _parse(content: bytes) -> tuple[str, str]:
    first, _, drop = content.partition(b"\n")
    marker_id = first.decode("ascii", "replace").strip() if drop else ""
    return marker_id, os.fsdecode(drop.removesuffix(b"\n"))


def _open_locked(path: Path, flags: int) -> int:
    descriptor = os.open(path, flags, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError):
            raise InUse(f"another photodrop is using the output folder {path.parent}") from None
        raise
    return descriptor
