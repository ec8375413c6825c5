"""The library's files. Everything goes through one descriptor, as with the output."""

import errno
import math
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from stat import S_ISREG

from photodrop.inbox import files, readers
from photodrop.inbox.attributes import copy_attributes, copy_times, creation_mode, make_like_parent
from photodrop.inbox.errors import Changed, Held, LibraryUnusable, NoRoom
from photodrop.inbox.files import digest_of, open_folder, path_of
from photodrop.model.health import Trouble
from photodrop.model.history import Filing
from photodrop.model.photo import Signature
from photodrop.watch.library_marker import (
    UNKNOWN_LIBRARY,
    describe_offline,
    id_of_library,
    mark_library,
)
from photodrop.watch.reader import NotAFile, OpenPhoto, StillBeingWritten, open_photo, signature_of
from photodrop.watch.tree import TreeView

_FULL = (errno.ENOSPC, errno.EDQUOT)
_NO_ROOM = "the library's disk has no room for it"


class Library:
    def __init__(self, path: Path, root: str, view: TreeView, owner: str) -> None:
        """`root` leads to the open folder. `owner` tells this daemon's temporary files apart."""
        self.path = path
        self._root = root
        self._view = view
        self._temporary = f".photodrop-{owner[:8]}.tmp"

    def identify(self, known_id: str) -> str:
        """Gives the library's id, marking it at first use. Raises `LibraryUnusable`."""
        found = id_of_library(Path(self._root))
        if known_id and found != known_id:
            raise offline(self.path, UNKNOWN_LIBRARY)
        if not os.access(self._root, os.W_OK):
            raise self._unwritable("it is read-only")
        with self._faults():
            if self.free_space() < 1:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return found or mark_library(Path(self._root))

    def free_space(self) -> float:
        return _free_space(self._root)

    def is_free(self, path: str) -> bool:
        return not os.path.lexists(f"{self._root}/{path}")

    def signature(self, path: str) -> Signature | None:
        with suppress(OSError):
            stat = os.lstat(f"{self._root}/{path}")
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
            os.fsync(file.fileno())
        for parent in Path(path).parents:
            with open_folder(self._root, "/".join(parent.parts)) as folder:
                files.sync_folder(folder)

    def require_same_readers(self, source_folder: int, source: OpenPhoto, path: str) -> None:
        with open_folder(self._root, os.path.dirname(path)) as folder, self.open(path) as file:
            require_readers_kept(source_folder, source, folder, file.fileno(), self.path / path)

    def bring(self, source_folder: int, source: OpenPhoto, filing: Filing) -> bool:
        """Gives True if it was renamed, and False if it was copied."""
        old, name = os.path.basename(filing.source), os.path.basename(filing.target)
        with self._folder_for(filing.target) as folder:

            def require_readers(file: int) -> None:
                require_readers_kept(source_folder, source, folder, file, self.path / filing.target)

            is_renamed = False
            if os.fstat(folder).st_dev == os.fstat(source_folder).st_dev:
                require_readers(source.fileno())
                source.require_unchanged()
                # If this fails, it is another mount, a read-only inbox, or there is no such call.
                with suppress(OSError):
                    files.rename_new(source_folder, old, folder, name)
                    is_renamed = True
            if not is_renamed:
                self._copy(source, folder, name, filing.digest, require_readers)
            files.sync_folder(folder)
        if is_renamed:
            files.sync_folder(source_folder)
        return is_renamed

    def rename(self, path: str, new_path: str) -> None:
        """Within one folder."""
        with open_folder(self._root, os.path.dirname(path)) as folder:
            files.reveal(folder, os.path.basename(path), os.path.basename(new_path))
            files.sync_folder(folder)

    def _copy(
        self, source: OpenPhoto, folder: int, name: str, digest: bytes, check: Callable[[int], None]
    ) -> None:
        """The name appears only once the copy is on the disk, and has been read back from it."""
        if _free_space(path_of(folder)) < source.stat.st_size:
            is_own_disk = os.fstat(folder).st_dev == os.stat(self._root).st_dev
            raise NoRoom(_NO_ROOM) if is_own_disk else Held(_NO_ROOM)
        self._discard_temporary(folder)
        flags, mode = os.O_RDWR | os.O_CREAT | os.O_EXCL, creation_mode(source.stat, folder)
        try:
            with (
                self._holding_if_too_large(folder),
                open(os.open(self._temporary, flags, mode, dir_fd=folder), "r+b") as copy,
            ):
                copy_attributes(source.fileno(), copy.fileno(), folder)
                check(copy.fileno())
                copy.writelines(source.chunks())
                copy.flush()
                copy_times(source.stat, copy.fileno())
                os.fsync(copy.fileno())
                os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                if digest_of(OpenPhoto(copy, leased=False)) != digest:
                    raise Held(f"its copy in {self.path} did not read back the same")
            files.reveal(folder, self._temporary, name)
        except FileExistsError:
            raise Changed from None
        finally:
            self._discard_temporary(folder)

    @contextmanager
    def _holding_if_too_large(self, folder: int) -> Iterator[None]:
        """A quota, or one full disk of a pool, shows only during a copy."""
        try:
            yield
        except OSError as error:
            # If a part of this file could be written, a smaller one may fit whole.
            with suppress(FileNotFoundError):
                if error.errno in _FULL and os.stat(self._temporary, dir_fd=folder).st_size:
                    raise Held(f"{_NO_ROOM}: {error.strerror}") from error
            raise

    def clean_up_after(self, path: str) -> None:
        with suppress(OSError), open_folder(self._root, os.path.dirname(path)) as folder:
            self._discard_temporary(folder)

    def open(self, path: str) -> AbstractContextManager[OpenPhoto]:
        return open_photo(self._root, path, trust_lease=not self._view.is_blind_at(path))

    @contextmanager
    def _folder_for(self, path: str) -> Iterator[int]:
        """Folders that were made in vain are removed again."""
        made: list[str] = []

        def make(parent: int, name: str) -> None:
            if not os.path.lexists(f"{path_of(parent)}/{name}"):
                _make_folder(parent, name, self._temporary + "-folder")
                made.append(os.path.join(os.readlink(path_of(parent)), name))

        try:
            with self._faults(path), open_folder(self._root, os.path.dirname(path), make) as folder:
                yield folder
        except Exception:
            with suppress(OSError):
                for each in reversed(made):
                    os.rmdir(each)
            raise

    def _discard_temporary(self, folder: int) -> None:
        with suppress(OSError):
            os.unlink(self._temporary, dir_fd=folder)

    @contextmanager
    def _faults(self, path: str = "") -> Iterator[None]:
        """A full disk that is mounted inside the library stops only the files that go there."""
        try:
            yield
        except OSError as error:
            nearest = next(p for p in Path(self._root, path, "-").parents if os.path.exists(p))
            if error.errno in _FULL and nearest.stat().st_dev == os.stat(self._root).st_dev:
                raise self._unwritable(f"{error.strerror} for {path or 'any file'}") from error
            raise

    def _unwritable(self, why: str) -> LibraryUnusable:
        reason = f"cannot write to the library {self.path}: {why}; the inbox is left as it is"
        return LibraryUnusable(Trouble.LIBRARY_UNWRITABLE, reason)


def offline(path: Path, why: str) -> LibraryUnusable:
    return LibraryUnusable(Trouble.LIBRARY_OFFLINE, describe_offline(path, why))


def _free_space(folder: str) -> float:
    usage = shutil.disk_usage(folder)
    return usage.free if usage.total else math.inf  # some FUSE mounts give no figures


def require_readers_kept(
    source_folder: int, source: OpenPhoto, folder: int, file: int, shown: Path
) -> None:
    before = readers.way_to(source_folder, source.fileno())
    if who := readers.shut_out(before, readers.way_to(folder, file)):
        raise Held(
            f"{who} can read it here, and could not as {shown}; give the library the inbox's "
            "group and mode, or the inbox the library's"
        )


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
    files.sync_folder(parent)
