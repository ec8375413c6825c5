"""How fast the backlog is being worked off."""

from collections import deque
from collections.abc import Callable

from photodrop.engine.monitor import Monitor
from photodrop.model.events import Event, JobEnded, JobEnding, JobStarted
from photodrop.model.health import Stops

_REMEMBERED_JOBS = 200


class Pace:
    def __init__(self, monitor: Monitor, clock: Callable[[], float]) -> None:
        self._monitor = monitor
        self._now = clock
        # When this spell of work began, then when each of its jobs ended.
        self._times: deque[float] = deque(maxlen=_REMEMBERED_JOBS)
        monitor.subscribe(self._on_event)

    @property
    def rate(self) -> float:
        """Photos a second. It sinks while no job ends, and is 0 at rest."""
        seconds = self._now() - self._times[0] if self._times else 0
        return (len(self._times) - 1) / seconds if seconds else 0

    def _on_event(self, event: Event) -> None:
        if Stops.NEW_JOBS in self._monitor.stops or not self._monitor.backlog:
            self._times.clear()
        elif self._times:
            if isinstance(event, JobEnded) and _is_progress(event.ending):
                self._times.append(self._now())
        elif isinstance(event, JobStarted):
            self._times.append(self._now())


def _is_progress(ending: JobEnding) -> bool:
    return ending.is_final and ending is not JobEnding.CANCELLED
