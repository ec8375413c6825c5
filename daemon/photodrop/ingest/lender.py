"""What ingest needs of whoever lends it slots on other machines."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from photodrop.pool.borrowed import Slot
from photodrop.store.records import Photo


class RemoteLoad(NamedTuple):
    helper: str
    photo: str | None
    stage: str | None


class Lender(Protocol):
    """It emits `SlotsChanged` when it may have a slot that it did not have before."""

    def lend(self, waiting: Iterable[tuple[Photo, bool]]) -> tuple[str, Slot] | None:
        """Of the photos, each with whether it is viewed, the first that may leave, and its slot."""

    def load(self) -> list[RemoteLoad]: ...
