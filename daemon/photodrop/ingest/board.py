"""Hands events to their subscribers on the loop, and keeps the totals that they add up to."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from photodrop.ingest.events import (
    HALTING,
    Event,
    PhotoChanged,
    Recounted,
    Trouble,
    TroubleChanged,
)
from photodrop.store.records import State

Subscriber = Callable[[Event], None]


class Space(NamedTuple):
    """Of the output's filesystem, in bytes."""

    free: int = 0
    size: int = 0


class Board:
    def __init__(self) -> None:
        self.counts: Counter[State] = Counter()
        self.held = 0
        self.troubles: dict[Trouble, str] = {}
        self.space = Space()
        self._subscribers: list[Subscriber] = []
        self._changed = asyncio.Event()

    @property
    def is_halted(self) -> bool:
        return not HALTING.isdisjoint(self.troubles)

    def subscribe(self, subscriber: Subscriber) -> None:
        self._subscribers.append(subscriber)

    @contextmanager
    def subscribed(self, subscriber: Subscriber) -> Iterator[None]:
        self.subscribe(subscriber)
        try:
            yield
        finally:
            self._subscribers.remove(subscriber)

    def emit(self, *events: Event) -> None:
        for event in events:
            match event:
                case Recounted(counts, held):
                    self.counts, self.held = counts.copy(), held
                case PhotoChanged(before, after):
                    if before:
                        self.counts[before.shown_state] -= 1
                        self.held -= before.is_held
                    if after:
                        self.counts[after.shown_state] += 1
                        self.held += after.is_held
            for subscriber in self._subscribers:
                subscriber(event)
        self._changed.set()

    def report(self, trouble: Trouble, reason: str | None) -> None:
        """Raise a trouble, or with None clear it. Only a change is announced."""
        if self.troubles.get(trouble) == reason:
            return
        if reason is None:
            del self.troubles[trouble]
        else:
            self.troubles[trouble] = reason
        self.emit(TroubleChanged(trouble, reason))

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, testing it after every `emit`, even of no event."""
        while not condition():
            self._changed.clear()
            await self._changed.wait()
