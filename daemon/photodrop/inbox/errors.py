"""Why a file is not filed just now. Each message is for a person."""

from photodrop.ingest.events import Trouble


class Held(Exception):
    """It stays in the inbox until it changes, or until the next scan finds things different."""


class Left(Held):
    """It has been filed, so its companions need not wait for it."""


class Changed(Exception):
    """It is no longer what the catalog says."""


class LibraryUnusable(Exception):
    def __init__(self, trouble: Trouble, reason: str) -> None:
        super().__init__(reason)
        self.trouble = trouble
