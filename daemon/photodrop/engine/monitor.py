"""Hands events to their subscribers on the loop, and keeps the totals that they add up to."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from photodrop.model.events import Event, PhotoChanged, Recounted, TroubleChanged
from photodrop.model.health import Stops, Trouble, stopped_by
from photodrop.model.photo import State

Subscriber = Callable[[Event], None]

_log = logging.getLogger("photodrop.engine")


class Monitor:
    def __init__(self) -> None:
        self.counts: Counter[State] = Counter()
        self.held = 0
        self.troubles: dict[Trouble, str] = {}
        self.stops = Stops.NOTHING
        self._subscribers: list[Subscriber] = []

    @property
    def backlog(self) -> int:
        return self.counts[State.PENDING]

    def subscribe(self, subscriber: Subscriber) -> None:
        self._subscribers = [*self._subscribers, subscriber]  # `emit` may be going through it

    @contextmanager
    def subscribed(self, subscriber: Subscriber) -> Iterator[None]:
        self.subscribe(subscriber)
        try:
            yield
        finally:
            self._subscribers = [each for each in self._subscribers if each is not subscriber]

    def emit(self, event: Event) -> None:
        match event:
            case Recounted(counts, held):
                self.counts, self.held = counts.copy(), held
            case PhotoChanged(before, after):
                for photo, change in ((before, -1), (after, 1)):
                    if photo:
                        self.counts[photo.shown_state] += change
                        self.held += change if photo.is_held else 0
        for subscriber in self._subscribers:
            try:
                subscriber(event)
            except Exception:
                _log.exception("a subscriber failed on the event %s", type(event).__name__)

    def report(self, trouble: Trouble, reason: str | None) -> None:
        """Raise a trouble, or with None clear it. Only a change is announced."""
        if self.troubles.get(trouble) == reason:
            return
        if reason is None:
            del self.troubles[trouble]
        else:
            self.troubles[trouble] = reason
        self.stops = stopped_by(self.troubles)
        self.emit(TroubleChanged(trouble, reason))

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a condition on the totals or the troubles, which change only with an event."""
        has_news = asyncio.Event()
        with self.subscribed(lambda _: has_news.set()):
            while not condition():
                has_news.clear()
                await has_news.wait()
