"""Keeps blocking work off the loop, in such a way that a hung disk cannot hang the daemon."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")


class Lane(Executor):
    """One thread that runs calls in order. Unlike a thread pool's, it is not joined at exit."""

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        threading.Thread(target=self._serve, name=name, daemon=True).start()

    def submit(
        self,
        function: Callable[Parameters, Value],
        /,
        *arguments: Parameters.args,
        **keywords: Parameters.kwargs,
    ) -> Future[Value]:
        future: Future[Value] = Future()

        def call() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*arguments, **keywords))
                except BaseException as error:
                    future.set_exception(error)

        self._calls.put(call)
        return future

    def run(
        self, function: Callable[[*Arguments], Value], *arguments: *Arguments
    ) -> asyncio.Future[Value]:
        return asyncio.get_running_loop().run_in_executor(self, function, *arguments)

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = False) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        while call := self._calls.get():
            call()
            del call  # it may hold a photo's renditions


class Lanes:
    """Work that must not wait for other work has a lane to itself."""

    def __init__(self) -> None:
        self.ledger = Lane("ledger")
        self.sync = Lane("sync")
        self.look = Lane("look")
        self.scan = Lane("scan")
        self.pulse = Lane("pulse")
        self.listing = Lane("listing")
        self.serve = Lane("serve")
        self.filing = Lane("filing")
        self.ahead = Lane("ahead")

    def close(self) -> None:
        for lane in vars(self).values():
            lane.shutdown()


async def patiently(call: Awaitable[Value], seconds: float, on_slow: Callable[[], None]) -> Value:
    """Wait for a call however long it takes, but say so once it has taken `seconds`."""
    timer = asyncio.get_running_loop().call_later(seconds, on_slow)
    try:
        return await call
    finally:
        timer.cancel()


async def next_beat(interval: float) -> None:
    """Sleep to the next multiple of `interval`, so that all periodic checks share a wake-up."""
    await asyncio.sleep(interval - asyncio.get_running_loop().time() % interval)


async def race(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Run until the first of these returns or raises, then cancel the others."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
