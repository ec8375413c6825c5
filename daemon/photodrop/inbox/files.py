"""The system calls that filing is made of. None follows a link, and none replaces a file."""

import ctypes
import errno
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from blake3 import blake3

from photodrop.engine import descend
from photodrop.watch.reader import OpenPhoto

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
    """Give a hidden file a name that is free. NFS and some FUSE mounts can only do so by a link."""
    try:
        rename_new(folder, hidden, folder, name)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOSYS):
            raise
        os.link(hidden, name, src_dir_fd=folder, dst_dir_fd=folder)
        os.unlink(hidden, dir_fd=folder)


def sync_folder(folder: int) -> None:
    try:
        os.fsync(folder)
    except OSError as error:
        if error.errno != errno.EINVAL:  # its filesystem has no such thing
            raise


def digest_of(file: OpenPhoto) -> bytes:
    digest = blake3()
    for chunk in file.chunks():
        digest.update(chunk)
    return digest.digest()
