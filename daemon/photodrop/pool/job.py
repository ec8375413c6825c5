"""A job, as its caller sees it and as the pool does."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from photodrop.pool import wire
from photodrop.pool.errors import UnraisableError
from photodrop.pool.failure import summarize
from photodrop.pool.isolation import Assignment
from photodrop.pool.queue import before

if TYPE_CHECKING:
    from photodrop.pool.worker import Worker

Result = TypeVar("Result")

log = logging.getLogger("photodrop.pool")


class Job(asyncio.Future[Result]):
    """The future of one job. However it ends, the pool knows before the call returns."""

    def __init__(self, id: Hashable, on_end: Callable[[Hashable], None]) -> None:  # noqa: A002
        super().__init__()
        self.id = id
        self._on_end = on_end

    def cancel(self, msg: Any = None) -> bool:
        if cancelled := super().cancel(msg):
            self._on_end(self.id)
        return cancelled

    def set_result(self, result: Result, /) -> None:
        super().set_result(result)
        self._on_end(self.id)

    def set_exception(self, exception: type | BaseException, /) -> None:
        super().set_exception(exception)
        self._on_end(self.id)


@dataclass(eq=False, slots=True)
class Work:
    """The pool's record of a job. A cancelled one may outlive its job's id, in a worker."""

    job: Job[Any]
    handle: Any
    cost: float
    on_progress: Callable[[int, int], object] | None
    priority: Any = 0
    is_long: bool = False
    progress: int = 0  # the most that it has reported
    worker: "Worker | None" = None
    task: asyncio.Future[Any] | None = None  # its transform, or its run in a borrowed slot
    payload: wire.Parts | None = None  # kept in case its worker turns out to have been dead
    assignment: Assignment | None = None  # in an isolated pool
    strandings: int = 0

    def outranks(self, other: "Work") -> bool:
        return before((self.priority, 0), (other.priority, 0))

    def fail(self, error: BaseException) -> None:
        if self.job.done():
            return
        # A future refuses StopIteration, and SystemExit and its kin would end the caller's loop.
        if isinstance(error, StopIteration) or not isinstance(error, Exception):
            cause, error = error, UnraisableError(summarize(error))
            error.__cause__ = cause.__cause__ or cause
        self.job.set_exception(error)


def call_hook(hook: Callable[..., object] | None, *args: object) -> None:
    if hook is not None:
        try:
            hook(*args)
        except (Exception, asyncio.CancelledError):
            log.exception("a pool hook failed: %r", hook)
