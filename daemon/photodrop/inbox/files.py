"""The system calls that filing is made of. None follows a link, and none replaces a file."""

import ctypes
import errno
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from photodrop.engine import descend

_RENAME_NOREPLACE = 1
_renameat2 = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)


def path_of(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


def open_folder(
    root: Path | str, folder: str, ensure: Callable[[int, str], None] | None = None
) -> AbstractContextManager[int]:
    return descend(os.open(root, os.O_RDONLY | os.O_DIRECTORY), folder, ensure)


def rename_new(old_folder: int, old: str, folder: int, name: str) -> None:
    """Raises `FileExistsError` if the name is taken, and `EINVAL` where this cannot be done."""
    names = old_folder, os.fsencode(old), folder, os.fsencode(name)
    if _renameat2 is None or _renameat2(*names, _RENAME_NOREPLACE):
        code = ctypes.get_errno() if _renameat2 else errno.EINVAL
        raise OSError(code, os.strerror(code))


def reveal(folder: int, hidden: str, name: str) -> None:
    """Give a hidden file a name that is free."""
    move_new(folder, hidden, folder, name)


def move_new(old_folder: int, old: str, folder: int, name: str) -> None:
    """As `rename_new`, which NFS and some FUSE mounts can only do by a link."""
    try:
        rename_new(old_folder, old, folder, name)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOSYS):
            raise
        os.link(old, name, src_dir_fd=old_folder, dst_dir_fd=folder)
        os.unlink(old, dir_fd=old_folder)


def sync(descriptor: int) -> None:
    """For a folder, or for a file that photodrop has not written."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EROFS):  # its filesystem has no such thing
            raise
