"""Each thread of a helper is a slot. The photo is still read here, and only rendered there."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from photodrop.engine import Engine, PhotoAssignment, RemoteLoad
from photodrop.formats.sniff import has_photo_extension, has_video_extension
from photodrop.jobs import JobResult
from photodrop.jobs.remote import summarize
from photodrop.model.events import Event, HandedBack, JobEnded, JobEnding, SlotFreed
from photodrop.model.photo import MediaKind, Photo
from photodrop.model.results import Outcome

if TYPE_CHECKING:
    from photodrop.cluster.link import Helper, Link

# Before its own turn, a viewed photo waits half a job for a busy local worker.
_LOCAL_WAIT = 1.5
_WEIGHT_OF_LATEST = 0.2


class ClusterExecutor:
    def __init__(self, link: "Link", engine: Engine, most_bytes: int) -> None:
        self.link = link
        self.engine = engine
        self.monitor = engine.monitor
        self.in_use: list[RemoteSlot] = []
        # A photo gets one try elsewhere. Then it is rendered here, where its tries are counted.
        self.kept_here: set[str] = set()
        self._most_bytes = most_bytes
        self._seconds: dict[bool, float] = {}  # of a usual job, by whether it is remote
        self.monitor.subscribe(self._on_event)

    def take_slot(self, waiting: Iterable[tuple[Photo, bool]]) -> "tuple[str, RemoteSlot] | None":
        helper = max(self.link.helpers.values(), key=self._free_threads, default=None)
        if helper is None or self._free_threads(helper) <= 0:
            return None
        for photo, is_viewed in waiting:
            # Of another kind of file only the start is read. It is handed back if it needs more.
            size = photo.size if has_photo_extension(photo.path) else 0
            stays = photo.path in self.kept_here or (is_viewed and not self._is_quicker())
            if stays or MediaKind.of(photo.path) >= MediaKind.VIDEO or size > self._most_bytes:
                continue
            if size + sum(slot.size for slot in self.in_use) > self._most_bytes:
                return None
            self.in_use.append(RemoteSlot(self, helper, photo, size))
            return photo.path, self.in_use[-1]
        return None

    def load(self) -> list[RemoteLoad]:
        busy = [
            RemoteLoad(slot.helper.address, slot.photo.path, "render" if slot.rendering else "read")
            for slot in self.in_use
        ]
        helpers = self.link.helpers.values()
        idle = [
            RemoteLoad(h.address, None, None) for h in helpers for _ in range(self._free_threads(h))
        ]
        return sorted(busy + idle, key=lambda each: each.helper)

    def _free_threads(self, helper: "Helper") -> int:
        return helper.threads - len([slot for slot in self.in_use if slot.helper is helper])

    def _is_quicker(self) -> bool:
        return self._seconds.get(True, float("inf")) < _LOCAL_WAIT * self._seconds.get(False, 0)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, JobEnded) and event.ending.is_final:
            self.kept_here.discard(event.path)
            if event.ending is JobEnding.RENDERED and not has_video_extension(event.path):
                before = self._seconds.get(is_remote := bool(event.helper), event.seconds)
                self._seconds[is_remote] = before + _WEIGHT_OF_LATEST * (event.seconds - before)


@dataclass(eq=False)
class RemoteSlot:
    executor: ClusterExecutor
    helper: "Helper"
    photo: Photo
    size: int
    rendering: asyncio.Task[JobResult] | None = None

    def release(self) -> None:
        """A thread cannot be stopped, so it is free only when its photo has come back."""
        if self.rendering and not self.rendering.done():
            self.rendering.add_done_callback(lambda _: self.release())
            return
        if self.rendering and not self.rendering.cancelled():
            self.rendering.exception()  # or asyncio logs one that nobody was waiting for
        self.executor.in_use.remove(self)
        self.executor.monitor.emit(SlotFreed())

    async def run(self, payload: PhotoAssignment) -> JobResult:
        engine, helper, request = self.executor.engine, self.helper, payload.request
        try:
            result, data = await engine.read_for_helper(payload, self.size)
        except Exception as error:  # a worker here will meet the same, and have it counted
            return self._hand_back(summarize(error))
        if result.outcome is Outcome.NEEDS_MEMORY and result.signature != self.photo.signature:
            return JobResult(Outcome.HANDED_BACK, result.signature)  # it grew, and may come again
        if result.outcome in (Outcome.NEEDS_MEMORY, Outcome.HANDED_BACK):
            return self._hand_back(None)  # it is too large, or only a decoder can judge it
        if data is None:
            return result
        plan = replace(request.plan, without=request.plan.without | helper.unusable)
        request = replace(request, plan=plan, granted_bytes=helper.bytes_a_job)
        self.rendering = asyncio.create_task(helper.render(request, result, data))
        seconds = engine.config.pool.timeout_seconds
        await asyncio.wait([self.rendering], timeout=seconds)
        if not self.rendering.done():
            return self._hand_back(f"it took more than {seconds:g} s")
        if fault := self.rendering.exception():
            return self._hand_back(summarize(fault))
        # A refusal may be the helper's own shortcoming, and only this machine's is recorded.
        if (result := self.rendering.result()).outcome is not Outcome.WHOLE:
            return self._hand_back(result.reason and result.reason.detail)
        return replace(result, helper=helper.address)

    def _hand_back(self, fault: str | None) -> JobResult:
        self.executor.kept_here.add(self.photo.path)
        self.executor.monitor.emit(HandedBack(self.photo.path, self.helper.address, fault))
        return JobResult(Outcome.HANDED_BACK)
