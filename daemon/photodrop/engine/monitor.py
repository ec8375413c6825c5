"""Hands events to their subscribers on the loop, and keeps the totals that they add up to."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from operator import and_

from photodrop.model.events import Event, HooksChanged, PhotoChanged, Recounted, TroubleChanged
from photodrop.model.health import Scope, Stops, Trouble, stopped_by
from photodrop.model.photo import State

Subscriber = Callable[[Event], None]

_log = logging.getLogger("photodrop.engine")


class Monitor:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # by `Photo.flags`
        self.totals: defaultdict[str, Counter[str]] = defaultdict(Counter)  # see `Recounted`
        self.troubles: dict[Trouble, str] = {}  # with the reasons of every source that has one
        self.by_source: dict[tuple[Trouble, str], str] = {}  # the same, by prefix too
        self.hooks = HooksChanged()
        self.stops = Stops.NOTHING  # for every source
        self._sources = {""}
        self._subscribers: list[Subscriber] = []

    @property
    def backlog(self) -> int:
        return self.counts[State.PENDING]

    @property
    def held(self) -> int:
        return self.counts["held"]

    def set_sources(self, prefixes: Iterable[str]) -> None:
        self._sources = set(prefixes)
        self._sum_up()

    def stops_at(self, prefix: str) -> Stops:
        """By the troubles of one root, and by those that are no source's own."""
        return stopped_by(
            t for t, at in self.by_source if t.scope is not Scope.SOURCE or at == prefix
        )

    def is_unreachable(self, prefix: str) -> bool:
        return (Trouble.DROP_UNREACHABLE, prefix) in self.by_source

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
            case Recounted(totals):
                self.totals = defaultdict(Counter, {top: c.copy() for top, c in totals.items()})
                self.counts = sum(totals.values(), Counter())
            case HooksChanged():
                self.hooks = event
            case PhotoChanged(before, after):
                for photo, count in ((before, Counter.subtract), (after, Counter.update)):
                    if photo:
                        top, slash, _ = photo.path.partition("/")
                        count(self.totals[top if slash and top[0] == "_" else ""], photo.flags)
                        count(self.counts, photo.flags)
        for subscriber in self._subscribers:
            try:
                subscriber(event)
            except Exception:
                _log.exception("a subscriber failed on the event %s", type(event).__name__)

    def report(self, trouble: Trouble, reason: str | None, prefix: str = "") -> None:
        """Raise a trouble, or with None clear it. Only a change is announced."""
        if self.by_source.get((trouble, prefix)) == reason:
            return
        before = self.troubles.get(trouble)
        if reason is None:
            del self.by_source[trouble, prefix]
        else:
            self.by_source[trouble, prefix] = reason
        self._sum_up()
        if trouble.scope is Scope.SOURCE:
            self.emit(TroubleChanged(trouble, reason, prefix))
        elif self.troubles.get(trouble) != before:  # the filer of each inbox reports the library's
            self.emit(TroubleChanged(trouble, self.troubles.get(trouble)))

    def clear_troubles_of(self, prefix: str) -> None:
        for trouble, at in [*self.by_source]:
            if at == prefix and trouble.scope in (Scope.SOURCE, Scope.LIBRARY):
                self.report(trouble, None, prefix)

    def _sum_up(self) -> None:
        reasons: defaultdict[Trouble, dict[str, None]] = defaultdict(dict)
        for (trouble, _), reason in self.by_source.items():
            reasons[trouble][reason] = None
        self.troubles.clear()
        self.troubles |= {trouble: "; ".join(each) for trouble, each in reasons.items()}
        self.stops = reduce(and_, map(self.stops_at, self._sources or {""}))

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a condition on the totals or the troubles, which change only with an event."""
        has_news = asyncio.Event()
        with self.subscribed(lambda _: has_news.set()):
            while not condition():
                has_news.clear()
                await has_news.wait()
