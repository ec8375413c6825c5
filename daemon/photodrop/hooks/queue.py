"""Makes one hook's calls in order, from a bounded queue that no one else ever waits for."""

import asyncio
from collections import Counter, deque

from photodrop.engine import Monitor, SerialThread
from photodrop.hooks.hook import Hook, Notice, call
from photodrop.model.events import HookCalled, HookOutcome

_COUNTED = ("done", "failed", "removed", "filed")


class HookQueue:
    def __init__(self, hook: Hook, monitor: Monitor) -> None:
        self.hook = hook
        self._monitor = monitor
        self._waiting: deque[Notice] = deque()
        self._batch: Counter[str] = Counter()
        self._draining: asyncio.TimerHandle | None = None
        self._calling: asyncio.Task[None] | None = None
        self._is_finishing = False
        self._thread = SerialThread("hook")

    def notify(self, notice: Notice) -> None:
        self._batch[notice["event"]] += 1
        self._enqueue(notice)
        self._stop_draining()

    def set_idle(self, is_idle: bool) -> None:
        """A batch has drained once there has been nothing to do for a while."""
        if not is_idle:
            self._stop_draining()
        elif self._batch and self._draining is None:
            later = asyncio.get_running_loop().call_later
            self._draining = later(self.hook.drained_seconds, self._end_batch)

    async def finish(self) -> None:
        """Make the remaining calls, for as long as they succeed."""
        self._is_finishing = True
        self._end_batch()
        if self._calling:
            await self._calling

    async def close(self) -> None:
        self._stop_draining()
        if self._calling:
            self._calling.cancel()
            await asyncio.wait([self._calling])
        self._drop_all("the hook was stopped")
        self._thread.shutdown()

    def _stop_draining(self) -> None:
        if self._draining:
            self._draining.cancel()
            self._draining = None

    def _end_batch(self) -> None:
        self._stop_draining()
        if self._batch:
            self._enqueue({"event": "drained"} | {name: self._batch[name] for name in _COUNTED})
            self._batch.clear()

    def _enqueue(self, notice: Notice) -> None:
        if notice["event"] not in self.hook.events:
            return
        self._waiting.append(notice)
        if len(self._waiting) > self.hook.max_waiting:  # the oldest, so that "drained" gets through
            self._report(self._waiting.popleft(), HookOutcome.DROPPED, "its queue is full")
        if self._calling is None or self._calling.done():
            self._calling = asyncio.create_task(self._call_all())

    async def _call_all(self) -> None:
        while self._waiting:
            notice = self._waiting.popleft()
            try:
                has_succeeded = await self._call(notice)
            except asyncio.CancelledError:
                self._waiting.appendleft(notice)
                raise
            if self._is_finishing and not has_succeeded:
                self._drop_all("the run has ended, and the hook is failing")

    async def _call(self, notice: Notice) -> bool:
        hook, retries = self.hook, 0
        while (fault := await call(hook, notice, self._thread)) and retries < hook.retries:
            self._report(notice, HookOutcome.RETRIED, fault)
            await asyncio.sleep(hook.retry_seconds * 2**retries)
            retries += 1
        self._report(notice, HookOutcome.FAILED if fault else HookOutcome.DONE, fault)
        return not fault

    def _drop_all(self, reason: str) -> None:
        while self._waiting:
            self._report(self._waiting.popleft(), HookOutcome.DROPPED, reason)

    def _report(self, notice: Notice, outcome: HookOutcome, reason: str | None) -> None:
        about = notice["event"], notice.get("path")
        self._monitor.emit(HookCalled(self.hook.name, outcome, reason, *about))
