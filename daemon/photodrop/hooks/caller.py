"""Makes one hook's calls in order, from the catalog. Nothing else ever waits for it."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from typing import Any

from photodrop.engine import (
    Engine,
    NextCall,
    SerialThread,
    Trigger,
    Unavailable,
    describe_card,
    first_finished,
    next_beat,
)
from photodrop.hooks.hook import Hook, Notice, call
from photodrop.model.cards import CardReport
from photodrop.model.events import (
    CardChecked,
    Event,
    HookCalled,
    HookOutcome,
    HooksChanged,
    PhotoChanged,
    TroubleChanged,
)
from photodrop.model.health import Stops
from photodrop.model.photo import State

_FILING_POLL_SECONDS, _FILING_PATIENCE_SECONDS = 0.1, 30
_log = logging.getLogger("photodrop.hooks")


class Caller:
    def __init__(self, hook: Hook, engine: Engine) -> None:
        self.hook = hook
        self._engine = engine
        self._monitor = engine.monitor
        self._key = hook.subscription.key
        self._has_calls, self._has_news = Trigger(), Trigger()
        self._last_cards: dict[str, CardReport] = {}
        self._is_finishing = False
        self._thread = SerialThread("hook")
        self._task = asyncio.create_task(self._run())

    async def finish(self) -> None:
        """Make the remaining calls, for as long as they succeed. The rest wait for another run."""
        await self._engine.end_batch(self._key)
        self._is_finishing = True
        self._has_calls.set()
        await asyncio.wait([self._task])

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        self._thread.shutdown()

    async def _run(self) -> None:
        with self._monitor.subscribed(self._on_event):
            self._has_calls.set()
            try:
                await first_finished(self._call_all(), self._drain())
            except Exception:  # nothing awaits this task, so nothing else would report it
                _log.exception("%s makes no more calls until a restart", self.hook.name)

    def _on_event(self, event: Event) -> None:
        match event:
            case HooksChanged(counts):
                self._has_news.set()
                if self._key in counts and counts[self._key].waiting:
                    self._has_calls.set()
            case CardChecked(name, report):
                self._last_cards[name] = report
            case PhotoChanged() | TroubleChanged():
                self._has_news.set()

    async def _drain(self) -> None:
        """A batch has drained once there has been nothing to do for a while."""
        due = math.inf
        while True:
            if not await self._has_news.wait(until=due):
                with suppress(Unavailable):
                    await self._engine.end_batch(self._key)
            # Photos that are held back, perhaps for hours, do not keep the others' batch open.
            is_held = self._monitor.stops & (Stops.BACKFILL | Stops.RUNNING_JOBS) == Stops.BACKFILL
            is_idle = not self._monitor.backlog or is_held
            has_batch = self._key in self._monitor.hooks.open_batches
            now = asyncio.get_running_loop().time()
            due = now + self.hook.drained_seconds if is_idle and has_batch else math.inf

    async def _call_all(self) -> None:
        while await self._has_calls.wait():
            try:
                while found := await self._next_call():
                    if not await self._call(found) and self._is_finishing:
                        return
            except Unavailable:
                if not self._is_finishing:
                    await next_beat(self._engine.config.heartbeat_seconds)
                    self._has_calls.set()
            if self._is_finishing and not self._has_calls.is_set():
                return

    async def _next_call(self) -> NextCall | None:
        """The wait for a filing is bounded, as a companion's upload can put it off for hours."""
        deadline = time.monotonic() + self.hook.timeout_seconds + _FILING_PATIENCE_SECONDS
        while found := await self._engine.next_call(self._key):
            if not self._is_about_to_move(found) or time.monotonic() > deadline:
                break
            await asyncio.sleep(_FILING_POLL_SECONDS)
        return found

    def _is_about_to_move(self, found: NextCall) -> bool:
        """A photo that could be filed while the hook works on its files is announced after that."""
        photo, config = found.photo, self._engine.config
        if found.is_moving:
            return True
        is_in_line = (
            photo.shown_state is State.DONE and not photo.is_held and not self._is_finishing
        )
        if not (found.call.event == "done" and is_in_line and config.roots.is_in_inbox(photo.path)):
            return False
        places = "", config.roots.split(photo.path)[0]
        if any(Stops.FILING in self._monitor.stops_at(prefix) for prefix in places):
            return False
        quiet_ends = min(photo.since, time.monotonic()) + config.source.quiet_seconds
        return quiet_ends < time.monotonic() + self.hook.timeout_seconds

    async def _call(self, found: NextCall) -> bool:
        hook, retries = self.hook, 0
        about = found.call.event, found.call.path
        while (
            fault := await call(hook, await self._notice(found), self._thread)
        ) and retries < hook.retries:
            self._monitor.emit(HookCalled(self.hook.name, HookOutcome.RETRIED, fault, *about))
            await asyncio.sleep(hook.retry_seconds * 2**retries)
            retries += 1
            again = await self._engine.next_call(self._key)  # the photo may have moved meanwhile
            found = again if again and again.call.id == found.call.id else found
        await self._engine.end_call(found.call, fault)
        if not fault:
            self._monitor.emit(HookCalled(self.hook.name, HookOutcome.DONE, None, *about))
        return not fault

    async def _notice(self, found: NextCall) -> Notice:
        config, path = self._engine.config, found.call.path
        notice: dict[str, Any] = {"event": found.call.event, "id": found.call.notice_id}
        if path is not None:
            renditions = {
                name: str(config.output / file) for name, file in found.renditions.items()
            }
            notice |= {
                "path": path,
                "original": str(config.roots.absolute(path)),
                "renditions": renditions,
                "exists": not found.photo.absence,
            }
        elif any(root.is_removable and root.is_inbox for root in config.roots.named):
            await self._engine.confirm_cards()
            cards = {
                name: describe_card(card)
                for name, card in self._cards().items()
                if not card.is_empty
            }
            notice |= {
                "cards": cards,
                "safe": bool(cards) and all(c["safe"] for c in cards.values()),
            }
        return notice | dict(found.call.details)

    def _cards(self) -> dict[str, CardReport]:
        """At the end of a single run its sources have been closed, and their last word stands."""
        roots, reports = self._engine.config.roots.by_prefix, self._engine.status().cards
        present = {roots[prefix].name: card for prefix, card in reports.items() if prefix in roots}
        return present if self._engine.is_watching else self._last_cards | present
