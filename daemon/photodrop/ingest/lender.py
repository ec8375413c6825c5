"""What ingest needs of whoever lends it slots on other machines."""

from typing import NamedTuple, Protocol

from photodrop.ingest.orders import Order, Outcome
from photodrop.store.records import Photo


class RemoteLoad(NamedTuple):
    helper: str
    photo: str | None
    stage: str | None


class RemoteSlot(Protocol):
    async def run(self, payload: Order) -> Outcome: ...

    def release(self) -> None: ...


class Lender(Protocol):
    """It emits `SlotsChanged` when it may have a slot that it did not have before."""

    def lend(self, photo: Photo, *, is_viewed: bool) -> RemoteSlot | None: ...

    def load(self) -> list[RemoteLoad]: ...
