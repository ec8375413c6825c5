"""The output folder's files. A reader sees a whole rendition or none.

Everything goes through one descriptor of the folder, so nothing can land in the bare mount point
after an unmount. No link is followed, so nothing can land among the originals.
"""

import errno
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from io import BufferedReader, BytesIO
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from blake3 import blake3

from photodrop.model.limits import Space
from photodrop.model.names import with_suffix
from photodrop.model.photo import RenditionFile, Stamp
from photodrop.store.descent import FOLDER, descend
from photodrop.store.errors import NameRejected, OutputUnwritable
from photodrop.store.mark import Mark, append_mark, read_mark
from photodrop.store.spool import SPOOL_PREFIX, SpoolFile

# Only one thread writes, so one name will do. It fits whatever the photo is called.
TEMPORARY_NAME = ".photodrop.tmp"
SET_ASIDE_FOLDER = ".photodrop-set-aside"

_NAME_ERRORS = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ, errno.ENOTDIR, errno.EISDIR)
_IN_THE_WAY = {
    errno.ENOTDIR: (
        "a file or a link stands where a folder is needed, and photodrop does not follow links"
    ),
    errno.EISDIR: "a folder in there has the rendition's name",
}


class Occupant(NamedTuple):
    """What stands at a name in the output."""

    is_disposable: bool  # nothing would be lost with it
    mark: Mark | None = None


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = os.open(path, FOLDER)

    def close(self) -> None:
        os.close(self._root)

    def space(self) -> Space:
        """Never served from a cache, so a hung server shows."""
        usage = os.fstatvfs(self._root)
        return Space(usage.f_bavail * usage.f_frsize, usage.f_blocks * usage.f_frsize)

    def stamp(self, file: str) -> Stamp | None:
        try:
            stat = os.stat(file, dir_fd=self._root, follow_symlinks=False)
        except OSError:
            return None
        return (stat.st_size, stat.st_mtime_ns) if S_ISREG(stat.st_mode) else None

    def open(self, record: RenditionFile) -> BufferedReader | None:
        """Open a rendition, unless it is no longer as it was written."""
        is_intact = record.is_valid and record.stamp == self.stamp(record.file)
        return self._read(record.file) if is_intact else None

    def occupant(self, file: str, replacement: bytes = b"") -> Occupant:
        """An empty file is disposable, and so is one that holds just what is to replace it."""
        try:
            stat = os.stat(file, dir_fd=self._root, follow_symlinks=False)
        except OSError:  # if there is more to it than a free name, writing there will say so
            return Occupant(is_disposable=True)
        if S_ISDIR(stat.st_mode):  # no write or removal of a file can harm a folder
            return Occupant(is_disposable=True)
        if S_ISREG(stat.st_mode):
            with suppress(OSError), self._read(file) as found:
                is_same = stat.st_size == len(replacement) and found.read() == replacement
                return Occupant(is_same or not stat.st_size, read_mark(found.fileno()))
        return Occupant(is_disposable=False)

    def is_ours(self, record: RenditionFile, replacement: bytes = b"") -> bool:
        """Whether the file under a reserved name may be overwritten or deleted."""
        if record.stamp and record.stamp == self.stamp(record.file):
            return True
        occupant = self.occupant(record.file, replacement)
        return occupant.is_disposable or occupant.mark is not None

    def has_exact_name(self, file: str) -> bool:
        """On a filesystem that ignores case, a name can lead to a file that is spelt otherwise."""
        while file:
            file, name = os.path.split(file)
            with self._faults(file), self._open(file) as folder:
                if name not in os.listdir(folder):
                    return False
        return True

    def set_aside(self, file: str) -> str:
        """Move someone else's file out of a rendition's way, and say where to."""
        folder, name = os.path.split(file)
        # Named by its content, so that a program which makes the same edit again fills no disk.
        suffix = secrets.token_hex(8)
        with suppress(OSError), self._read(file) as found:
            suffix = hashlib.file_digest(found, blake3).hexdigest()[:16]  # type: ignore[type-var]
        name = with_suffix(name, f"~{suffix}")
        with self._faults(folder):
            try:
                self._rename(file, kept := f"{SET_ASIDE_FOLDER}/{folder}/{name}")
            except OSError as error:
                if error.errno != errno.EXDEV:  # its folder may be on a disk of its own
                    raise
                self._rename(file, kept := f"{folder}/{SET_ASIDE_FOLDER}/{name}")
        self.sync([kept])
        return kept

    def write(self, file: str, data: bytes | SpoolFile, mtime: int) -> Stamp | None:
        folder, name = os.path.split(file)
        size = len(data) if isinstance(data, bytes) else 0  # a spool file has its room already
        with self._faults(folder, size), self._temporary(folder, data) as parent:
            _set_mtime(TEMPORARY_NAME, parent, mtime)
            os.rename(TEMPORARY_NAME, name, src_dir_fd=parent, dst_dir_fd=parent)
        return self.stamp(file)

    def open_spool(self, rendition: str) -> SpoolFile:
        """In the rendition's folder, so that it gets that folder's disk, group and ACL."""
        with self._faults(rendition), self._open(rendition, create=True) as folder:
            return SpoolFile(folder)

    def mark_spool(self, spool: SpoolFile, mark: Mark) -> None:
        with self._faults(""), spool.open() as file:
            append_mark(file.fileno(), mark)

    def remove_spools(self, rendition: str) -> None:
        """Those that a kill has left, on a filesystem where they need names."""
        with suppress(OSError), self._open(rendition) as folder:
            for name in os.listdir(folder):
                if name.startswith(SPOOL_PREFIX):
                    os.unlink(name, dir_fd=folder)

    def move(self, source: str, file: str, mtime: int) -> Stamp | None:
        """Rename and date a rendition. Gives None if it has disappeared."""
        with self._faults(os.path.dirname(file)), suppress(FileNotFoundError):
            self._rename(source, file)
            _set_mtime(file, self._root, mtime)
            return self.stamp(file)
        return None

    def remove(self, file: str, *, keep_top: bool = True) -> None:
        """Remove a rendition, and the folders that this leaves empty."""
        folder, name = os.path.split(file)
        with (
            suppress(NameRejected),  # then nothing of ours can be there
            self._faults(folder),
            suppress(FileNotFoundError),
            self._open(folder) as parent,
        ):
            os.unlink(name, dir_fd=parent)
        while "/" in folder or (folder and not keep_top):
            folder, name = os.path.split(folder)
            try:
                with suppress(FileNotFoundError), self._open(folder) as parent:
                    os.rmdir(name, dir_fd=parent)
            except OSError:
                return

    def sync(self, files: Iterable[str]) -> None:
        """Make these files durable, or their removal, with every folder that leads to them."""
        folders: set[str] = set()
        for file in files:
            self._sync(file)
            while file:
                file = os.path.dirname(file)
                folders.add(file)
        for folder in folders:
            self._sync(folder or ".")

    def probe(self, folder: str = "", size: int = 0) -> None:
        """Raise `OutputUnwritable` unless a rendition could be written there now."""
        while folder and not (self.path / folder).is_dir():
            folder = os.path.dirname(folder)
        # Random bytes, as a compressing filesystem finds room for any amount of zeros.
        with self._faults(folder, size), self._temporary(folder, os.urandom(size or 1)) as parent:
            os.unlink(TEMPORARY_NAME, dir_fd=parent)

    def _read(self, file: str) -> BufferedReader:
        folder, name = os.path.split(file)
        with self._open(folder) as parent:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            return open(os.open(name, flags, dir_fd=parent), "rb")

    def _rename(self, source: str, file: str) -> None:
        (old_folder, old_name), (folder, name) = os.path.split(source), os.path.split(file)
        with self._open(old_folder) as old_parent, self._open(folder, create=True) as parent:
            os.rename(old_name, name, src_dir_fd=old_parent, dst_dir_fd=parent)

    @contextmanager
    def _temporary(self, folder: str, data: bytes | SpoolFile) -> Iterator[int]:
        """Write beside the target, so that the umask, setgid and default ACLs apply as usual."""
        with self._open(folder, create=True) as parent:
            with suppress(FileNotFoundError):
                os.unlink(TEMPORARY_NAME, dir_fd=parent)
            try:
                _create_temporary(parent, data)
                yield parent
            except OSError:
                with suppress(OSError):
                    os.unlink(TEMPORARY_NAME, dir_fd=parent)
                raise

    def _open(self, folder: str, *, create: bool = False) -> AbstractContextManager[int]:
        return descend(os.dup(self._root), folder, _ensure_folder if create else None)

    @contextmanager
    def _faults(self, folder: str, size: int = 0) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            why = _IN_THE_WAY.get(error.errno or 0, error.strerror)
            message = f"cannot write to {self.path / folder}: {why}"
            if error.errno in _NAME_ERRORS:
                raise NameRejected(message) from error
            raise OutputUnwritable(message, folder=folder, size=size) from error

    def _sync(self, path: str) -> None:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK, dir_fd=self._root)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            # Either it is no longer there, or its filesystem cannot sync folders.
            if error.errno not in (errno.ENOENT, *_NAME_ERRORS):
                raise


def _create_temporary(parent: int, data: bytes | SpoolFile) -> None:
    if isinstance(data, SpoolFile):
        with suppress(OSError):  # this folder may be on another disk, which takes a copy
            return data.give_name(parent, TEMPORARY_NAME)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with (
        data.open() if isinstance(data, SpoolFile) else BytesIO(data) as content,
        open(os.open(TEMPORARY_NAME, flags, 0o666, dir_fd=parent), "wb") as file,
    ):
        return shutil.copyfileobj(content, file, 1 << 22)


def _ensure_folder(parent: int, name: str) -> None:
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)


def _set_mtime(name: str, parent: int, mtime: int) -> None:
    # Mounts that give every file one owner refuse this, and the rendition is good without it.
    with suppress(PermissionError):
        os.utime(name, ns=(mtime, mtime), dir_fd=parent, follow_symlinks=False)
