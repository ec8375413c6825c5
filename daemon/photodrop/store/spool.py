"""A file in the output that a worker writes a playable copy into, before it is a rendition."""

import errno
import os
import secrets
from contextlib import suppress
from io import FileIO

SPOOL_PREFIX = ".photodrop-partial-"


class SpoolFile:
    """It has no name where the filesystem allows that, so that a kill leaves nothing behind.

    Elsewhere it has a hidden one, which the next start removes. Every call may block.
    """

    def __init__(self, folder: int) -> None:
        self._name: str | None = None
        try:
            descriptor = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666, dir_fd=folder)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EISDIR):
                raise
            self._name = SPOOL_PREFIX + secrets.token_hex(8)
            descriptor = os.open(
                self._name, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o666, dir_fd=folder
            )
        # Unlike an open file, these two cannot block a new process that inherits them.
        self._folder = os.dup(folder)
        self._pin = os.open(f"/proc/self/fd/{descriptor}", os.O_PATH)
        self.for_worker = FileIO(descriptor, "r+")  # to be closed once the worker has its own

    def __len__(self) -> int:
        return os.fstat(self._pin).st_size

    def open(self) -> FileIO:
        return FileIO(f"/proc/self/fd/{self._pin}", "r+")

    def give_name(self, folder: int, name: str) -> None:
        if self._name:
            os.rename(self._name, name, src_dir_fd=self._folder, dst_dir_fd=folder)
            self._name = None
        else:
            os.link(f"/proc/self/fd/{self._pin}", name, dst_dir_fd=folder, follow_symlinks=True)

    def close(self) -> None:
        with suppress(OSError):
            self.for_worker.close()
        with suppress(OSError):
            if self._name:
                os.unlink(self._name, dir_fd=self._folder)
        os.close(self._pin)
        os.close(self._folder)
