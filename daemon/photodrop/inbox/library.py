"""The library's files. Everything goes through one descriptor, as with the output."""

import errno
import math
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from photodrop.inbox import files, readers
from photodrop.inbox.attributes import copy_attributes, copy_times, creation_mode
from photodrop.inbox.errors import Changed, Held, LibraryUnusable, NoRoom
from photodrop.inbox.files import open_folder, path_of
from photodrop.inbox.temporaries import Temporaries
from photodrop.model.health import Trouble
from photodrop.model.history import Filing
from photodrop.model.photo import Signature
from photodrop.model.roots import Mode
from photodrop.watch.library_marker import (
    UNKNOWN_LIBRARY,
    describe_offline,
    id_of_library,
    mark_library,
)
from photodrop.watch.reader import (
    NotAFile,
    OpenPhoto,
    StillBeingWritten,
    digest_of,
    open_photo,
    signature_of,
)
from photodrop.watch.tree import TreeView

_FULL = (errno.ENOSPC, errno.EDQUOT)
_NO_ROOM = "the library's disk has no room for it"


class Library:
    """Its paths are the catalog's. It can also read those of a source that counts as library."""

    def __init__(self, root: str, view: TreeView, temporaries: Temporaries) -> None:
        """`root` leads to the open folder."""
        self.path = view.roots.by_prefix[""].path
        self.id = ""
        self._root = root
        self._view = view
        self._temporaries = temporaries

    def identify(self, known_id: str) -> None:
        """Sets the library's id, marking it at first use. Raises `LibraryUnusable`."""
        found = id_of_library(Path(self._root))
        if known_id and found != known_id:
            raise offline(self.path, UNKNOWN_LIBRARY)
        if not os.access(self._root, os.W_OK):
            raise self._unwritable("it is read-only")
        with self._faults():
            if self.free_space() < 1:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            self.id = found or mark_library(Path(self._root))

    def free_space(self) -> float:
        return _free_space(self._root)

    def is_free(self, path: str) -> bool:
        return not os.path.lexists(os.path.join(*self._locate(path)))

    def files_in(self, folder: str) -> list[str]:
        with os.scandir(os.path.join(self._root, folder)) as entries:
            regular = (each for each in entries if each.is_file(follow_symlinks=False))
            return [os.path.join(folder, each.name) for each in regular]

    def signature(self, path: str) -> Signature | None:
        with suppress(OSError):
            stat = os.lstat(os.path.join(*self._locate(path)))
            return signature_of(stat) if S_ISREG(stat.st_mode) else None
        return None

    def digest(self, path: str) -> bytes | None:
        """None if it cannot be read. Raises `StillBeingWritten`."""
        with suppress(OSError, NotAFile), self.open(path) as file:
            return digest_of(file)
        return None

    def holds(self, path: str, size: int, digest: bytes) -> bool:
        signature = self.signature(path)
        return signature is not None and signature[0] == size and self.digest(path) == digest

    def has_received(self, source: OpenPhoto, filing: Filing) -> bool:
        """Whether what a rename has brought is the file that was hashed, with the same content."""
        with suppress(OSError, StillBeingWritten):
            arrived = os.lstat(f"{self._root}/{filing.target}")
            if source.leased and os.path.samestat(arrived, source.stat):
                return (arrived.st_size, arrived.st_mtime_ns) == (filing.size, filing.mtime)
            return self.holds(filing.target, filing.size, filing.digest)
        return False

    def secure(self, path: str) -> None:
        """Make a file durable, whoever wrote it, with every folder that leads to it."""
        with self.open(path) as file:
            files.sync(file.fileno())
        root, rest = self._locate(path)
        for parent in Path(rest).parents:
            with open_folder(root, "/".join(parent.parts)) as folder:
                files.sync(folder)

    def require_same_readers(self, source_folder: int, source: OpenPhoto, path: str) -> None:
        (root, rest), shown = self._locate(path), self._view.roots.absolute(path)
        with open_folder(root, os.path.dirname(rest)) as folder, self.open(path) as file:
            require_readers_kept(source_folder, source, folder, file.fileno(), shown)

    def bring(self, source_folder: int, source: OpenPhoto, filing: Filing) -> bool:
        """Gives True if it was renamed, and False if it was copied."""
        old, name = os.path.basename(filing.source), os.path.basename(filing.target)
        may_move = self._view.roots.mode_at(filing.source) is Mode.MOVE
        with self._folder_for(filing.target) as folder:

            def require_readers(file: int) -> None:
                if may_move:  # or whoever can read it in its source still can
                    shown = self.path / filing.target
                    require_readers_kept(source_folder, source, folder, file, shown)

            is_renamed = False
            if may_move and os.fstat(folder).st_dev == os.fstat(source_folder).st_dev:
                require_readers(source.fileno())
                source.require_unchanged()
                # If this fails, it is another mount, a read-only inbox, or there is no such call.
                with suppress(OSError):
                    files.rename_new(source_folder, old, folder, name)
                    is_renamed = True
            if not is_renamed:
                self._copy(source, folder, name, filing.digest, require_readers)
            files.sync(folder)
        if is_renamed:
            files.sync(source_folder)
        return is_renamed

    def can_rename(self, path: str, new_path: str) -> bool:
        return self._device_at(os.path.dirname(path)) == self._device_at(os.path.dirname(new_path))

    def rename(self, path: str, new_path: str) -> None:
        names = os.path.basename(path), os.path.basename(new_path)
        with (
            open_folder(self._root, os.path.dirname(path)) as old_folder,
            self._folder_for(new_path) as folder,
        ):
            try:
                files.move_new(old_folder, names[0], folder, names[1])
            except FileExistsError:  # where that takes a link, a crash can have left both names
                old, new = os.lstat(names[0], dir_fd=old_folder), os.lstat(names[1], dir_fd=folder)
                if not (
                    os.path.samestat(old, new)
                    and old.st_nlink > 1
                    and path.casefold() != new_path.casefold()
                ):
                    raise
                os.unlink(names[0], dir_fd=old_folder)
            files.sync(folder)
            files.sync(old_folder)

    def remove_emptied(self, folder: str) -> None:
        """With the parents that this empties."""
        with suppress(OSError):
            while folder:
                folder, name = os.path.split(folder)
                with open_folder(self._root, folder) as parent:
                    os.rmdir(name, dir_fd=parent)

    @contextmanager
    def open_own(self, path: str, *, to_write: bool = True) -> Iterator[BinaryIO]:
        """A file that photodrop keeps for itself. It is made if it is to be written."""
        parent, name = os.path.split(path)
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND if to_write else os.O_RDONLY
        with self._folder_for(path) if to_write else open_folder(self._root, parent) as folder:
            # Whoever can write to its folder may feed the library, and so has to add to it.
            mode = os.fstat(folder).st_mode & 0o666
            descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode, dir_fd=folder)
            with open(descriptor, "a+b" if to_write else "rb") as file:
                if to_write and not os.fstat(descriptor).st_size:
                    files.sync(folder)
                yield file

    def _copy(
        self, source: OpenPhoto, folder: int, name: str, digest: bytes, check: Callable[[int], None]
    ) -> None:
        """The name appears only once the copy is on the disk, and has been read back from it."""
        size, free_space = source.stat.st_size, partial(_free_space, path_of(folder))
        with self._temporaries.files.reserving(size, free_space) as temporary:
            if free_space() < size:
                is_own_disk = os.fstat(folder).st_dev == os.stat(self._root).st_dev
                raise NoRoom(_NO_ROOM) if is_own_disk else Held(_NO_ROOM)
            _discard(folder, temporary)
            flags, mode = os.O_RDWR | os.O_CREAT | os.O_EXCL, creation_mode(source.stat, folder)
            try:
                with (
                    self._holding_if_too_large(folder, temporary),
                    open(os.open(temporary, flags, mode, dir_fd=folder), "r+b") as copy,
                ):
                    copy_attributes(source.fileno(), copy.fileno(), folder)
                    check(copy.fileno())
                    self._write_and_read_back(source, copy, digest)
                files.reveal(folder, temporary, name)
            except FileExistsError:
                raise Changed from None
            finally:
                _discard(folder, temporary)

    def _write_and_read_back(self, source: OpenPhoto, copy: BinaryIO, digest: bytes) -> None:
        copy.writelines(source.chunks())
        copy.flush()
        copy_times(source.stat, copy.fileno())
        os.fsync(copy.fileno())
        os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if digest_of(OpenPhoto(copy, leased=False)) != digest:
            if digest_of(source) != digest:
                raise Changed
            raise Held(f"its copy in {self.path} differed from it when the copy was read back")

    @contextmanager
    def _holding_if_too_large(self, folder: int, temporary: str) -> Iterator[None]:
        """A quota, or one full disk of a pool, shows only during a copy."""
        try:
            yield
        except OSError as error:
            # Another copy may have taken the room. The scheduler then tries each one alone.
            if error.errno in _FULL and self._temporaries.files.has_been_alone(temporary):
                # If a part of this file could be written, a smaller one may fit whole.
                with suppress(FileNotFoundError):
                    if os.stat(temporary, dir_fd=folder).st_size:
                        raise Held(f"{_NO_ROOM}: {error.strerror}") from error
            raise

    def clean_up_after(self, path: str) -> None:
        """Only while no copy from this source is being made."""
        with suppress(OSError), open_folder(self._root, os.path.dirname(path)) as folder:
            for temporary in self._temporaries.files.names:
                _discard(folder, temporary)

    def open(self, path: str) -> AbstractContextManager[OpenPhoto]:
        return open_photo(*self._locate(path), trust_lease=not self._view.is_blind_at(path))

    def _locate(self, path: str) -> tuple[str, str]:
        prefix, rest = self._view.roots.split(path)
        return str(self._view.roots.by_prefix[prefix].path) if prefix else self._root, rest

    def _device_at(self, path: str) -> int:
        """Of a folder or, if it has yet to be made, of the nearest one above it."""
        places = Path(self._root, path, "-").parents
        return next(place for place in places if os.path.exists(place)).stat().st_dev

    @contextmanager
    def _folder_for(self, path: str) -> Iterator[int]:
        opening = self._temporaries.folders.opening(self._root, os.path.dirname(path))
        with self._faults(path), opening as folder:
            yield folder

    @contextmanager
    def _faults(self, path: str = "") -> Iterator[None]:
        """A full disk that is mounted inside the library stops only the files that go there."""
        try:
            yield
        except OSError as error:
            if error.errno in _FULL and self._device_at(path) == os.stat(self._root).st_dev:
                raise self._unwritable(f"{error.strerror} for {path or 'any file'}") from error
            raise

    def _unwritable(self, why: str) -> LibraryUnusable:
        reason = f"cannot write to the library {self.path}: {why}; the inbox is left as it is"
        return LibraryUnusable(Trouble.LIBRARY_UNWRITABLE, reason)


def offline(path: Path, why: str) -> LibraryUnusable:
    return LibraryUnusable(Trouble.LIBRARY_OFFLINE, describe_offline(path, why))


def _discard(folder: int, temporary: str) -> None:
    with suppress(OSError):
        os.unlink(temporary, dir_fd=folder)


def _free_space(folder: str) -> float:
    usage = shutil.disk_usage(folder)
    return usage.free if usage.total else math.inf  # some FUSE mounts give no figures


def require_readers_kept(
    source_folder: int, source: OpenPhoto, folder: int, file: int, shown: Path
) -> None:
    before = readers.way_to(source_folder, source.fileno())
    if who := readers.shut_out(before, readers.way_to(folder, file)):
        raise Held(
            f"{who} can read it here, but could not read it in the library, as {shown}; give the "
            "library and the inbox the same group and mode"
        )
