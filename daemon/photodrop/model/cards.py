"""Whether a memory card can be formatted."""

from typing import NamedTuple

MOST_LISTED = 100


class CardReport(NamedTuple):
    """Of a removable inbox that is there. Each list has the first of its files' paths."""

    in_library: int = 0
    not_in_library: int = 0
    deleted: tuple[str, ...] = ()  # from the library, or edited there, since they were imported
    held: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    is_final: bool = False  # every file on it has had its turn, and the library is online

    @property
    def is_empty(self) -> bool:
        """As the mount point is, with no card."""
        return self.is_final and not (self.in_library or self.not_in_library)

    @property
    def is_safe(self) -> bool:
        return self.is_final and self.in_library > 0 and not self.not_in_library
