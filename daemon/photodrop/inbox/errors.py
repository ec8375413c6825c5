"""Why a file is not filed just now. Each message is for a person."""

from concurrent.futures import CancelledError

from photodrop.engine import is_store_fault
from photodrop.model.health import Trouble
from photodrop.watch.reader import NotAFile, StillBeingWritten


class Held(Exception):
    """It stays in the inbox until it changes, or until the next scan finds things different."""


class CannotRemove(Held):
    """It has been filed, so its companions need not wait for it."""


class Busy(Held):
    """Another source's filer is in the way, and will not be for long."""


class NoRoom(Held):
    """It is larger than the library's free space. Smaller files may still fit."""


class Changed(Exception):
    """It is no longer what the catalog says."""


class LibraryUnusable(Exception):
    def __init__(self, trouble: Trouble, reason: str) -> None:
        super().__init__(reason)
        self.trouble = trouble


def concerns_every_file(error: Exception) -> bool:
    """Whether the library, the output or the catalog is at fault, or the daemon is stopping."""
    return isinstance(error, LibraryUnusable | CancelledError) or is_store_fault(error)


def reason_for(error: Exception) -> str:
    match error:
        case Held() | StillBeingWritten() | NotAFile():
            return str(error)
        case Changed():
            return "it changed while it waited"
        case OSError():
            return f"it cannot be filed: {error.strerror or error}"
    return f"photodrop met an unexpected fault while filing it: {type(error).__name__}: {error}"
