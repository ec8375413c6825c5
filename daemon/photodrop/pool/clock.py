"""Timers, on a clock that a test can replace."""

from collections.abc import Callable
from typing import Protocol


class Cancellable(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    """An event loop is one."""

    def call_later(self, delay: float, callback: Callable[[], object], /) -> Cancellable: ...


class Timer:
    """At most one pending call: setting it replaces the one before."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._pending: Cancellable | None = None

    def set(self, seconds: float | None, callback: Callable[[], object]) -> None:
        """`None` seconds is never."""
        self.clear()
        if seconds is not None:
            self._pending = self._clock.call_later(seconds, callback)

    def clear(self) -> None:
        if self._pending is not None:
            self._pending.cancel()
            self._pending = None
