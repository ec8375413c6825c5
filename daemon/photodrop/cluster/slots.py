"""Each thread of a helper is a slot. The photo is still read here, and only rendered there."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from photodrop.formats.sniff import has_photo_extension
from photodrop.ingest import job
from photodrop.ingest.board import Board
from photodrop.ingest.events import Event, HandedBack, JobEnded, Result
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
    def __init__(self, link: "Link", board: Board, most_bytes: int, timeout_seconds: float) -> None:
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

    def lend(self, photo: Photo, *, is_viewed: bool) -> "Slot | None":
        if photo.path in self.kept_here or (is_viewed and not self._is_quicker()):
            return None
        # Of any other file only the start is read, and it is handed back if it needs more.
        size = photo.size * (has_photo_extension(photo.path) and photo.size <= self._most_bytes)
        helper = max(self.link.helpers.values(), key=self._free_threads, default=None)
        has_room = size + sum(slot.size for slot in self.lent) <= self._most_bytes
        if helper is None or self._free_threads(helper) <= 0 or not has_room:
            return None
        self.lent.append(Slot(self, helper, photo.path, size))
        return self.lent[-1]

    def load(self) -> list[RemoteLoad]:
        busy = [RemoteLoad(slot.helper.address, slot.path, slot.stage) for slot in self.lent]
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
    path: str
    size: int
    stage: str = "read"

    def release(self) -> None:
        self.slots.lent.remove(self)

    async def run(self, payload: Order) -> Outcome:
        lane, helper = self.slots.lane, self.helper
        outcome, data = await lane.run(
            job.read, replace(payload, granted_bytes=self.size), _cannot_decode
        )
        if data is not None:
            self.stage = "render"
            plan = replace(payload.plan, without=payload.plan.without | helper.unusable)
            order = replace(payload, plan=plan, granted_bytes=helper.bytes_a_job)
            try:
                outcome = await self._render(order, outcome, data)
            except Exception as error:
                return self._hand_back(summarize(error))
            outcome = await lane.run(job.unless_vanished, order, outcome)
        if outcome.finding is Finding.COSTLY:
            return self._hand_back(None)
        return replace(outcome, helper=helper.address)

    async def _render(self, order: Order, whole: Outcome, data: bytes) -> Outcome:
        rendering = asyncio.create_task(self.helper.render(order, whole, data))
        leaving = asyncio.create_task(self.helper.has_left.wait())
        try:
            await asyncio.wait(
                [rendering, leaving],
                timeout=self.slots.timeout_seconds,
                return_when=asyncio.FIRST_COMPLETED,
            )
        finally:
            is_rendered, has_left = rendering.done() and not rendering.cancelled(), leaving.done()
            rendering.cancel()
            leaving.cancel()
        if is_rendered:
            return rendering.result()
        if has_left or rendering.done():
            raise ConnectionError("the helper or its scheduler has gone")
        self.helper.threads -= 1  # a thread cannot be killed, so it may never be free again
        raise TimeoutError(f"it took more than {self.slots.timeout_seconds:g} s")

    def _hand_back(self, fault: str | None) -> Outcome:
        self.slots.kept_here.add(self.path)
        self.slots.board.emit(HandedBack(self.path, self.helper.address, fault))
        return Outcome(Finding.HANDED_BACK)


def _cannot_decode(_: Order, data: bytes) -> bool:
    """The supervisor never decodes, so a file that only a decoder can judge goes to a worker."""
    raise NeedsMemory(len(data))
