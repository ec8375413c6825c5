"""A bounded priority queue of keys. Plain data: no I/O and no clock."""

from collections.abc import Hashable, Iterator
from itertools import count, islice
from typing import Any, Generic, TypeVar

from pqdict import pqdict

from photodrop.pool.errors import QueueFull

Key = TypeVar("Key", bound=Hashable)
Rank = tuple[Any, int]  # priority, then order of arrival


def before(one: Rank, other: Rank) -> bool:
    try:
        return one < other
    except TypeError:  # raising half way through a sift would corrupt the heap
        return one[1] < other[1]


def _after(one: Rank, other: Rank) -> bool:
    try:
        return other < one
    except TypeError:
        return other[1] < one[1]


class BoundedQueue(Generic[Key]):
    """The lowest priority goes first, then the earliest arrival. Every change is O(log n)."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._arrivals = count()
        # Both heaps hold the same ranks, so that either end of the queue is at hand.
        self._most_urgent: pqdict[Key, Rank] = pqdict(precedes=before)
        self._least_urgent: pqdict[Key, Rank] = pqdict(precedes=_after)

    def __len__(self) -> int:
        return len(self._most_urgent)

    @property
    def room(self) -> int:
        return self.capacity - len(self)

    def first(self) -> Key:
        return self._most_urgent.top()

    def in_order(self) -> Iterator[Key]:
        """The first costs next to nothing, and the second a copy of the queue."""
        if len(self):
            yield self.first()
            yield from islice(self._most_urgent.copy().popkeys(), 1, None)

    def add(self, key: Key, priority: Any) -> Key | None:
        """Queue `key` and return the key that it displaced, if any, or raise QueueFull."""
        displaced = None
        if self._least_urgent:
            last, (last_priority, _) = self._least_urgent.topitem()
            overtakes = self._overtakes(priority, last_priority)
            if not self.room:
                if not overtakes:
                    raise QueueFull(f"{self.capacity} jobs at least as urgent are waiting")
                self.discard(displaced := last)
        self._most_urgent[key] = self._least_urgent[key] = (priority, next(self._arrivals))
        return displaced

    def reprioritize(self, key: Key, priority: Any) -> bool:
        """Among its new equals, `key` keeps its order of arrival."""
        if key not in self._most_urgent:
            return False
        old_priority, arrival = self._most_urgent[key]
        self._overtakes(priority, old_priority)
        self._most_urgent[key] = self._least_urgent[key] = (priority, arrival)
        return True

    def discard(self, key: Key) -> None:
        if key in self._most_urgent:
            del self._most_urgent[key], self._least_urgent[key]

    @staticmethod
    def _overtakes(priority: Any, other: Any) -> bool:
        """Raises TypeError for a priority of the wrong kind, before anything has changed."""
        return bool(priority != other and priority < other)
