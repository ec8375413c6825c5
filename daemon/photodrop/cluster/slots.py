"""Each thread of a helper is a slot. The photo is still read here, and only rendered there."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from photodrop.formats.sniff import has_photo_extension
from photodrop.ingest import job
from photodrop.ingest.board import Board
from photodrop.ingest.events import Event, HandedBack, JobEnded, Result, SlotsChanged
from photodrop.ingest.lanes import Lane
from photodrop.ingest.lender import RemoteLoad
from photodrop.ingest.orders import Finding, Order, Outcome
from photodrop.pool.failure import summarize
from photodrop.render.errors import NeedsMemory
from photodrop.store.records import Photo

if TYPE_CHECKING:
    from photodrop.cluster.link import Helper, Link

# Before its own turn, a viewed photo waits half a job for a busy local worker.
_LOCAL_WAIT = 1.5
_WEIGHT_OF_LATEST = 0.2


class Slots:
    def __init__(
        self, link: "Link", board: Board, most_bytes: int, timeout_seconds: Callable[[], float]
    ) -> None:
        self.link = link
        self.board = board
        self.timeout_seconds = timeout_seconds
        self.lane = Lane("remote reads")
        self.lent: list[Slot] = []
        # A photo gets one try elsewhere. Then it is rendered here, where its tries are counted.
        self.kept_here: set[str] = set()
        self._most_bytes = most_bytes
        self._seconds: dict[bool, float] = {}  # of a usual job, by whether it is remote
        board.subscribe(self._on_event)

    def lend(self, waiting: Iterable[tuple[Photo, bool]]) -> "tuple[str, Slot] | None":
        helper = max(self.link.helpers.values(), key=self._free_threads, default=None)
        if helper is None or self._free_threads(helper) <= 0:
            return None
        for photo, is_viewed in waiting:
            # Of another kind of file only the start is read. It is handed back if it needs more.
            size = photo.size * has_photo_extension(photo.path)
            stays = photo.path in self.kept_here or (is_viewed and not self._is_quicker())
            if stays or size > self._most_bytes:
                continue
            if size + sum(slot.size for slot in self.lent) > self._most_bytes:
                return None
            self.lent.append(Slot(self, helper, photo, size))
            return photo.path, self.lent[-1]
        return None

    def load(self) -> list[RemoteLoad]:
        busy = [
            RemoteLoad(slot.helper.address, slot.photo.path, "render" if slot.rendering else "read")
            for slot in self.lent
        ]
        helpers = self.link.helpers.values()
        idle = [
            RemoteLoad(h.address, None, None) for h in helpers for _ in range(self._free_threads(h))
        ]
        return sorted(busy + idle, key=lambda each: each.helper)

    def _free_threads(self, helper: "Helper") -> int:
        return helper.threads - sum(slot.helper is helper for slot in self.lent)

    def _is_quicker(self) -> bool:
        return self._seconds.get(True, float("inf")) < _LOCAL_WAIT * self._seconds.get(False, 0)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, JobEnded) and event.result not in (Result.DEFERRED, Result.RETRIED):
            self.kept_here.discard(event.path)
            if event.result is Result.RENDERED:
                before = self._seconds.get(is_remote := bool(event.helper), event.seconds)
                self._seconds[is_remote] = before + _WEIGHT_OF_LATEST * (event.seconds - before)


@dataclass(eq=False)
class Slot:
    slots: Slots
    helper: "Helper"
    photo: Photo
    size: int
    rendering: asyncio.Task[Outcome] | None = None

    def release(self) -> None:
        """A thread cannot be stopped, so it is free only when its photo has come back."""
        if self.rendering and not self.rendering.done():
            self.rendering.add_done_callback(lambda _: self.release())
            return
        if self.rendering and not self.rendering.cancelled():
            self.rendering.exception()  # or asyncio logs one that nobody was waiting for
        self.slots.lent.remove(self)
        self.slots.board.emit(SlotsChanged())

    async def run(self, payload: Order) -> Outcome:
        lane, helper = self.slots.lane, self.helper
        to_read = replace(payload, granted_bytes=self.size)
        outcome, data = await lane.run(job.read, to_read, _cannot_decode)
        if outcome.finding is Finding.COSTLY and outcome.signature != self.photo.signature:
            return Outcome(Finding.HANDED_BACK, outcome.signature)  # it grew, and may come again
        if data is None:
            return self._hand_back(None) if outcome.finding is Finding.COSTLY else outcome
        plan = replace(payload.plan, without=payload.plan.without | helper.unusable)
        order = replace(payload, plan=plan, granted_bytes=helper.bytes_a_job)
        self.rendering = asyncio.create_task(helper.render(order, outcome, data))
        seconds = self.slots.timeout_seconds()
        await asyncio.wait([self.rendering], timeout=seconds)
        if not self.rendering.done():
            return self._hand_back(f"it took more than {seconds:g} s")
        if error := self.rendering.exception():
            return self._hand_back(summarize(error))
        # A refusal may be the helper's own shortcoming, and only this machine's is recorded.
        if (outcome := self.rendering.result()).finding is not Finding.WHOLE:
            return self._hand_back(outcome.reason)
        return await lane.run(job.unless_vanished, order, replace(outcome, helper=helper.address))

    def _hand_back(self, fault: str | None) -> Outcome:
        self.slots.kept_here.add(self.photo.path)
        self.slots.board.emit(HandedBack(self.photo.path, self.helper.address, fault))
        return Outcome(Finding.HANDED_BACK)


def _cannot_decode(_: Order, data: bytes) -> bool:
    """The supervisor never decodes, so a file that only a decoder can judge goes to a worker."""
    raise NeedsMemory(len(data))
