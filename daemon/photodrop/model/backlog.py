"""The bounded window on the backlog: which of the catalog's waiting photos are in the queue."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pqdict import pqdict

from photodrop.formats.recorded import Recorded
from photodrop.model.photo import Photo, Priority

Urgency = tuple[float, ...]  # a priority, and a place within it; the lowest goes first

# As limits: what is at or past one of these is left in the catalog.
QUEUE_NOTHING: Urgency = ()
QUEUE_ONLY_VIEWED: Urgency = (Priority.REQUESTED,)
QUEUE_NO_BACKFILL: Urgency = (Priority.BACKFILL,)
QUEUE_ALL: Urgency = (Priority.BACKFILL + 1,)

# Long jobs come last in their priority. These are added to ranks, which are otherwise times.
VIEWED_LONG_JOBS, LONG_READS, COPIES = 1e10, 2e10, 3e10


class PhotoHandle(NamedTuple):
    """What waits in the queue: a photo's row, and the names of the renditions that it lacks."""

    photo: Photo
    missing: tuple[str, ...]
    wanted: tuple[str, ...] = ()  # of new content, which may turn out to be no Live Photo's video
    sidecars: Recorded = Recorded()  # what they say of it
    lacks_facts: bool = False  # its header is to be read, even if it needs no rendition
    may_be_imported: bool = False  # the history has a file of its size, so it is first only hashed


@dataclass
class QueueEntry:
    handle: PhotoHandle
    urgency: Urgency
    since: float  # when it was queued, and later when its job started

    @property
    def priority(self) -> Priority:
        return Priority(int(self.urgency[0]))


class JobQueue(Protocol):
    def submit(self, entry: QueueEntry) -> None: ...

    def cancel(self, path: str) -> bool:
        """False if the path's job has ended already."""


class Viewers:
    """Counts who is looking at each path, so that one viewer's leaving does not undo another's."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}  # first come, first served, and in that order
        self._counts: Counter[str] = Counter()
        self._turns = itertools.count()

    def exchange(self, left: Iterable[str], entered: Iterable[str]) -> list[str]:
        """Gives the paths that have gained their first viewer or lost their last."""
        changed = []
        for path in entered:
            self._counts[path] += 1
            if path not in self.places:
                self.places[path] = next(self._turns)
                changed.append(path)
        for path in left:
            self._counts[path] -= 1
            if not self._counts[path]:
                del self._counts[path], self.places[path]
                changed.append(path)
        return changed


class Backlog:
    """Every queued photo is at least as urgent as every one that was left in the catalog."""

    def __init__(self, queue: JobQueue, viewers: Viewers, capacity: int) -> None:
        self.queued: dict[str, QueueEntry] = {}
        self.started: dict[str, QueueEntry] = {}  # until the catalog has the job's result
        self._queue = queue
        self._viewers = viewers
        self._capacity = capacity
        self._least_urgent: pqdict[str, Urgency] = pqdict(reverse=True)
        self._limit = QUEUE_NOTHING
        # The most urgent handle that was left in the catalog, or None if the queue has them all.
        self._left_from: Urgency | None = QUEUE_NOTHING

    @property
    def wants_refill(self) -> bool:
        has_more = self._left_from is not None and self._left_from < self._limit
        return has_more and len(self.queued) <= self._capacity // 2

    @property
    def has_only_backfill_left(self) -> bool:
        return self._left_from is not None and self._left_from >= QUEUE_NO_BACKFILL

    @property
    def refill_size(self) -> int:
        return self._capacity + len(self.started)

    def urgency_of(self, photo: Photo) -> Urgency:
        if (place := self._viewers.places.get(photo.path)) is None:
            return _own_urgency(photo)
        if photo.has_long_job:  # not even a viewer's long job may hold up a new photo
            return min(_own_urgency(photo), (Priority.LIVE, VIEWED_LONG_JOBS + place))
        return Priority.VIEWING, place

    def restrict(self, limit: Urgency, capacity: int) -> None:
        self._limit, self._capacity = limit, capacity
        while self.queued and (len(self.queued) > capacity or self._last_urgency >= limit):
            self.put_back(self._least_urgent.top())

    def offer(self, handle: PhotoHandle, now: float) -> None:
        path, urgency = handle.photo.path, self.urgency_of(handle.photo)
        earlier = self.queued.get(path)
        if path in self.started:  # it is offered again when that job ends
            return
        if earlier and (earlier.handle, earlier.urgency) == (handle, urgency):
            return
        self.withdraw(path)
        is_full = len(self.queued) >= self._capacity
        would_overtake = self._left_from is not None and urgency > self._left_from
        if urgency >= self._limit or would_overtake or (is_full and urgency >= self._last_urgency):
            self._leave(urgency)
            return
        if is_full:
            self.put_back(self._least_urgent.top())
        self.queued[path] = QueueEntry(handle, urgency, earlier.since if earlier else now)
        self._least_urgent[path] = urgency
        self._queue.submit(self.queued[path])

    def refill(self, handles: Sequence[PhotoHandle], now: float, *, has_more: bool) -> None:
        """Takes the viewed photos, and then the catalog's most urgent ones in their order."""
        self._left_from = None
        for handle in handles:
            self.offer(handle, now)
        if has_more:
            self._leave(_own_urgency(handles[-1].photo))

    def start(self, path: str) -> QueueEntry:
        del self._least_urgent[path]
        self.started[path] = self.queued.pop(path)
        return self.started[path]

    def finish(self, path: str) -> None:
        self.started.pop(path, None)

    def withdraw(self, path: str) -> bool:
        """Cancel a path's job, unless it has none or its result is already on the way."""
        if self.queued.pop(path, None):
            del self._least_urgent[path]
            self._queue.cancel(path)
            return True
        return path in self.started and self._queue.cancel(path) and bool(self.started.pop(path))

    def put_back(self, path: str) -> None:
        """Withdraw a photo that is still waiting, for a later refill to find."""
        if entry := self.queued.get(path) or self.started.get(path):
            self._leave(entry.urgency)
            self.withdraw(path)

    @property
    def _last_urgency(self) -> Urgency:
        return self._least_urgent.topvalue()

    def _leave(self, urgency: Urgency) -> None:
        if self._left_from is None or urgency < self._left_from:
            self._left_from = urgency


def _own_urgency(photo: Photo) -> Urgency:
    """A possible move is only hashed, and deletions wait for it, so it is never held back."""
    return min(photo.priority, Priority.LIVE) if photo.maybe_moved else photo.priority, photo.rank
