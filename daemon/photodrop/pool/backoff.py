"""Whether another worker may be started, given how the last ones booted."""

from collections.abc import Callable

from photodrop.pool.clock import Clock, Timer

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 10.0
# A SIGKILL comes from outside and says nothing of the worker, unless it comes every time.
KILLS_FORGIVEN = 30


class BootBackoff:
    def __init__(self, clock: Clock, on_resume: Callable[[], None]) -> None:
        self.failing = False  # the last word on booting was a failure
        self._paused = False
        self._kills = 0
        self._pause_seconds = FIRST_PAUSE_SECONDS
        self._timer = Timer(clock)
        self._on_resume = on_resume

    def allows_another(self, booting: int) -> bool:
        """While boots fail, one worker at a time finds out whether they still do."""
        return not (self.failing and (self._paused or booting))

    def forgives_kill(self) -> bool:
        self._kills += 1
        return self._kills <= KILLS_FORGIVEN

    def note_failure(self) -> None:
        if not self._paused:  # workers that were started together fail as one
            self.failing = self._paused = True
            self._timer.set(self._pause_seconds, self._resume)
            self._pause_seconds = min(2 * self._pause_seconds, LONGEST_PAUSE_SECONDS)

    def reset(self) -> None:
        self.failing = self._paused = False
        self._kills = 0
        self._pause_seconds = FIRST_PAUSE_SECONDS
        self._timer.clear()

    def _resume(self) -> None:
        self._paused = False
        self._on_resume()
