"""Takes an original out of the inbox once the library has it, and loses no byte of a late writer.

It first gets a hidden name, so that whoever opens its own name makes a new file. Whoever had it
open before then shows in its lease or, with none, in how it changes.
"""

import os
import re
import secrets
import time
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path

from photodrop.inbox import files
from photodrop.inbox.files import open_folder, path_of
from photodrop.model.names import with_suffix
from photodrop.model.photo import Signature
from photodrop.watch.reader import (
    NotAFile,
    OpenPhoto,
    StillBeingWritten,
    digest_of,
    open_photo,
    signature_of,
)

# The name says where it belongs, so that it can be put back with no catalog.
_HIDDEN = re.compile(r"\.photodrop-leaving-[0-9a-f]{8}-(.+)", re.DOTALL)
_WRITER_POLL_SECONDS = 0.1


class RemovalOutcome(Enum):
    REMOVED = auto()
    PUT_BACK = auto()  # it has changed, or has a writer
    KEPT = auto()  # put back for a reason that may well last
    UNPROVEN = auto()  # only another quiet period can show that nobody is writing it


class Removal:
    def __init__(self, inbox: Path, path: str, *, trust_lease: bool) -> None:
        """Hides the file, or raises `OSError`."""
        self._inbox = inbox
        self._trust_lease = trust_lease
        self._quiet_as: Signature | None = None
        self.folder, name = os.path.split(path)
        self.hidden = with_suffix(f".photodrop-leaving-{secrets.token_hex(4)}-{name}", "")
        self.name = name  # that it has in the inbox, if it is still there in the end
        with open_folder(inbox, self.folder) as folder:
            os.rename(name, self.hidden, src_dir_fd=folder, dst_dir_fd=folder)

    def finish(self, digest: bytes, is_in_library: Callable[[], bool]) -> RemovalOutcome:
        """Raises `OSError` only if it stays hidden."""
        with open_folder(self._inbox, self.folder) as folder:
            try:
                outcome = self._unlink_if_safe(folder, digest, is_in_library)
            except StillBeingWritten:
                outcome = RemovalOutcome.PUT_BACK
            except (OSError, NotAFile):
                outcome = RemovalOutcome.KEPT
            if outcome in (RemovalOutcome.PUT_BACK, RemovalOutcome.KEPT):
                self.name = put_back(folder, self.hidden, self.name)
        return outcome

    def undo(self) -> None:
        """Raises `OSError` if it stays hidden, or has gone already."""
        with open_folder(self._inbox, self.folder) as folder:
            self.name = put_back(folder, self.hidden, self.name)

    def _unlink_if_safe(
        self, folder: int, digest: bytes, is_in_library: Callable[[], bool]
    ) -> RemovalOutcome:
        with open_photo(path_of(folder), self.hidden, trust_lease=self._trust_lease) as file:
            signature = signature_of(file.stat)
            if not (file.leased or self._quiet_as):
                self._quiet_as = signature
                return RemovalOutcome.UNPROVEN
            if self._quiet_as not in (None, signature) or digest_of(file) != digest:
                return RemovalOutcome.PUT_BACK
            if not is_in_library():
                return RemovalOutcome.KEPT
            file.require_unchanged()
            os.unlink(self.hidden, dir_fd=folder)
            if not file.has_writer_waiting():
                return RemovalOutcome.REMOVED
            self._rescue(folder, file)
            return RemovalOutcome.PUT_BACK

    def _rescue(self, folder: int, file: OpenPhoto) -> None:
        """A writer opened the hidden name in the instant before it went. Let it finish."""
        while not file.renew_lease():
            time.sleep(_WRITER_POLL_SECONDS)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(self.hidden, flags, file.stat.st_mode, dir_fd=folder), "wb") as copy:
            copy.writelines(file.chunks())
            copy.flush()
            os.fsync(copy.fileno())


def own_name(hidden: str) -> str | None:
    found = _HIDDEN.fullmatch(hidden)
    return found[1] if found else None


def put_back(folder: int, hidden: str, name: str) -> str:
    """Under its own name or, if a new file has that, one that nothing else can have."""
    try:
        files.reveal(folder, hidden, name)
    except OSError:
        name = with_suffix(name, f"~{secrets.token_hex(4)}")
        os.rename(hidden, name, src_dir_fd=folder, dst_dir_fd=folder)
    return name
