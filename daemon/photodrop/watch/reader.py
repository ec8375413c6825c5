"""Reads a photo once, read-only, and only while nobody is writing it."""

import errno
import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from stat import S_ISREG
from typing import BinaryIO

from blake3 import blake3

from photodrop.model.photo import Signature

_CHUNK_BYTES = 1 << 20
# The catalog's integers have 64 bits, and a camera with a wild clock can date a file past them.
_LATEST = 2**63 - 1


def signature_of(stat: os.stat_result) -> Signature:
    mtime = stat.st_mtime_ns
    if abs(mtime) > _LATEST:
        mtime = _LATEST if mtime > 0 else -_LATEST
    return stat.st_size, mtime, stat.st_ctime_ns


class StillBeingWritten(Exception):
    """A writer has the file open, or it changed while it was being read."""


class NotAFile(Exception):
    """The path does not lead through real folders to a regular file."""


class OpenPhoto:
    """A regular file, open for reading. While it is `leased`, new writers wait."""

    def __init__(self, file: BinaryIO, *, leased: bool) -> None:
        self._file = file
        self.leased = leased
        self.stat = os.fstat(file.fileno())

    def __len__(self) -> int:
        return self.stat.st_size

    def __getitem__(self, span: slice) -> bytes:
        start, end, _ = span.indices(len(self))
        return os.pread(self.fileno(), max(0, end - start), start)

    def fileno(self) -> int:
        return self._file.fileno()

    def head(self, count: int) -> bytes:
        return self[:count]

    def read(self) -> bytes:
        """The whole file as `stat` describes it, or `StillBeingWritten`."""
        self._file.seek(0)
        data = self._file.read(self.stat.st_size)
        self.require_unchanged()
        if len(data) != self.stat.st_size:
            raise StillBeingWritten("it changed while it was being read")
        return data

    def chunks(self) -> Iterator[memoryview]:
        """As `read`, for a file of any size. It gives way as soon as a writer comes.

        Each chunk is overwritten by the next, as fresh memory costs more than the reading does.
        """
        buffer = memoryview(bytearray(min(len(self), _CHUNK_BYTES)))
        for start in range(0, len(self), _CHUNK_BYTES):
            length = os.preadv(self.fileno(), [buffer], start)
            self.require_unchanged()
            yield buffer[:length]

    def require_unchanged(self) -> None:
        if self.has_writer_waiting():
            raise StillBeingWritten("a program is opening it for writing")
        if signature_of(os.fstat(self.fileno())) != signature_of(self.stat):
            raise StillBeingWritten("it changed while it was being read")

    def has_writer_waiting(self) -> bool:
        """A writer that is blocked in open() has changed nothing yet. Only the lease shows it."""
        return self.leased and fcntl.fcntl(self._file, fcntl.F_GETLEASE) != fcntl.F_RDLCK

    def release_lease(self) -> None:
        """It ends for every copy of the descriptor, in whichever process."""
        if self.leased:
            with suppress(OSError):  # it has been given up already
                fcntl.fcntl(self._file, fcntl.F_SETLEASE, fcntl.F_UNLCK)

    def renew_lease(self) -> bool:
        """Let writers in, and say whether they have all finished."""
        self.release_lease()
        try:
            self.leased = _take_lease(self.fileno())
        except StillBeingWritten:
            return False
        self.stat = os.fstat(self.fileno())
        return True


def digest_of(file: OpenPhoto) -> bytes:
    digest = blake3()
    for chunk in file.chunks():
        digest.update(chunk)
    return digest.digest()


@contextmanager
def open_photo(root: str, path: str, *, trust_lease: bool = True) -> Iterator[OpenPhoto]:
    """Open `path` below `root`. Writers wait until the block is left, so only read in it.

    Pass `trust_lease=False` on FUSE and network mounts, where a lease is blind to writers or is
    refused though there are none.
    """
    try:
        with _pinned(root, path) as pin:
            descriptor = _reopen(pin)
    except OSError as error:
        error.filename = os.path.join(root, path)
        raise
    with open(descriptor, "rb") as file:  # closing it gives the lease back
        yield OpenPhoto(file, leased=trust_lease and _take_lease(descriptor))


@contextmanager
def _pinned(root: str, path: str) -> Iterator[int]:
    """Hold a regular file without opening it: merely opening a device can set it going.

    Each name is looked up in the folder held before it, so a swap for a link leads nowhere.
    """
    *folders, name = parts = path.split("/")
    if "" in parts or ".." in parts:
        raise NotAFile("its path does not stay below the folder")
    with ExitStack() as held:

        def hold(name: str, flags: int, parent: int | None = None) -> int:
            pin = os.open(name, os.O_PATH | flags, dir_fd=parent)
            held.close()  # keeping every parent open would use up the descriptors on a deep path
            held.callback(os.close, pin)
            return pin

        pin = hold(root, os.O_DIRECTORY)
        try:
            for folder in folders:
                pin = hold(folder, os.O_DIRECTORY | os.O_NOFOLLOW, pin)
        except NotADirectoryError:
            raise NotAFile("its path leads through something that is not a real folder") from None
        pin = hold(name, os.O_NOFOLLOW, pin)
        if not S_ISREG(os.fstat(pin).st_mode):
            raise NotAFile("it is not a regular file")
        yield pin


def _reopen(pin: int) -> int:
    """Open the very file that is pinned, whatever its name has come to mean."""
    link, flags = f"/proc/self/fd/{pin}", os.O_RDONLY | os.O_NONBLOCK
    try:
        try:
            return os.open(link, flags | os.O_NOATIME)
        except PermissionError:  # only its owner may leave the access time alone
            return os.open(link, flags)
    except BlockingIOError:  # Samba and nfsd hold a write lease for a client that is writing
        raise StillBeingWritten("a program holds it for writing") from None
    except FileNotFoundError:
        if os.path.lexists(link):
            raise
        # This must not pass for a deleted photo.
        raise OSError(errno.ENOSYS, "reading a photo needs /proc to be mounted") from None


def _take_lease(descriptor: int) -> bool:
    try:
        # A new writer signals the holder. The default, SIGIO, kills; SIGURG is ignored.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        raise StillBeingWritten("a program has it open for writing") from None
    except OSError:  # neither its owner nor CAP_LEASE, or a filesystem without leases
        return False
    return True
