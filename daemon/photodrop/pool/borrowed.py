"""A job that runs in a slot which the pool does not own, such as on another machine."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from photodrop.pool.job import Work


class Slot(Protocol):
    """It is the pool's from when `borrow` gives it until `release`, for one job."""

    async def run(self, payload: Any) -> Any:
        """Stands in for the pool's function. It is cancelled with its job."""

    def release(self) -> None: ...


# Is given the waiting jobs' ids, the most urgent first, and may give one of them with its slot.
Borrow = Callable[[Iterator[Any]], tuple[Any, Slot] | None]


def run_in(
    slot: Slot, work: Work, transform: Callable[[Any], Any] | None, on_free: Callable[[], None]
) -> None:
    async def run() -> Any:
        payload = transform(work.handle) if transform else work.handle
        return await slot.run(await payload if inspect.isawaitable(payload) else payload)

    def end(task: asyncio.Future[Any]) -> None:
        slot.release()
        if task.cancelled():
            work.job.cancel()
        elif error := task.exception():
            work.fail(error)
        elif not work.job.done():
            work.job.set_result(task.result())
        on_free()

    work.task = asyncio.ensure_future(run())
    work.task.add_done_callback(end)
    if work.job.done():
        work.task.cancel()
