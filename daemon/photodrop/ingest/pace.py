"""How fast the backlog is being worked off."""

from collections import deque
from collections.abc import Callable

from photodrop.ingest.board import Board
from photodrop.ingest.events import Event, JobEnded, JobStarted, Result
from photodrop.store.records import State

_REMEMBERED_JOBS = 200
_NO_PROGRESS = (Result.DEFERRED, Result.RETRIED, Result.CANCELLED)


class Pace:
    def __init__(self, board: Board, clock: Callable[[], float]) -> None:
        self._board = board
        self._now = clock
        # When this spell of work began, then when each of its jobs ended.
        self._times: deque[float] = deque(maxlen=_REMEMBERED_JOBS)
        board.subscribe(self._on_event)

    @property
    def rate(self) -> float:
        """Photos a second. It sinks while no job ends, and is 0 at rest."""
        seconds = self._now() - self._times[0] if self._times else 0
        return (len(self._times) - 1) / seconds if seconds else 0

    def _on_event(self, event: Event) -> None:
        if self._board.is_halted or not self._board.counts[State.PENDING]:
            self._times.clear()
        elif self._times:
            if isinstance(event, JobEnded) and event.result not in _NO_PROGRESS:
                self._times.append(self._now())
        elif isinstance(event, JobStarted):
            self._times.append(self._now())
