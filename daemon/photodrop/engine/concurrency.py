"""Threads that keep a hung disk from hanging the daemon, and the ways in which tasks wait."""

import asyncio
import math
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")


class ThreadPool(Executor):
    """Unlike those of the standard library's pool, these threads are not joined at exit."""

    def __init__(self, name: str, size: int) -> None:
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        for _ in range(size):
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
        self._calls.put(None)  # for the next thread


class SerialThread(ThreadPool):
    """Runs its calls one at a time, in order."""

    def __init__(self, name: str) -> None:
        super().__init__(name, 1)


class Threads:
    """Work that must not wait for other work has a thread to itself."""

    def __init__(self) -> None:
        self.writer = SerialThread("writer")
        self.sync = SerialThread("sync")
        self.look = SerialThread("look")
        self.scan = SerialThread("scan")
        self.heartbeat = SerialThread("heartbeat")
        self.query = SerialThread("query")
        self.filing = SerialThread("filing")

    def close(self) -> None:
        for thread in vars(self).values():
            thread.shutdown()


class Trigger:
    """Wakes the one task that waits on it. That task is `idle` only while it is waiting."""

    def __init__(self) -> None:
        self.idle = asyncio.Event()
        self._wanted = asyncio.Event()

    def set(self) -> None:
        self.idle.clear()
        self._wanted.set()

    def is_set(self) -> bool:
        return self._wanted.is_set()

    async def wait(self, until: float = math.inf) -> bool:
        """False if the loop's clock reached `until` first."""
        if not self._wanted.is_set():
            self.idle.set()
            with suppress(TimeoutError):
                async with asyncio.timeout_at(None if until == math.inf else until):
                    await self._wanted.wait()
        was_set = self._wanted.is_set()
        self._wanted.clear()
        self.idle.clear()
        return was_set


async def warn_if_slow(call: Awaitable[Value], seconds: float, warn: Callable[[], None]) -> Value:
    """Wait for a call however long it takes, but say so once it has taken `seconds`."""
    timer = asyncio.get_running_loop().call_later(seconds, warn)
    try:
        return await call
    finally:
        timer.cancel()


def next_multiple(interval: float) -> float:
    """A time on the loop's clock that all periodic checks share, to wake the process once."""
    return (asyncio.get_running_loop().time() // interval + 1) * interval


async def next_beat(interval: float) -> None:
    await asyncio.sleep(next_multiple(interval) - asyncio.get_running_loop().time())


async def first_finished(*coroutines: Coroutine[Any, Any, Value]) -> Value:
    """Run until one of these returns or raises, cancel the others, and do as that one did.

    A TaskGroup waits for all its tasks, and before Python 3.13 it can lose a cancellation that
    comes together with an error, which here would be a SIGTERM.
    """
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    results = [task.result() for task in done]  # an error goes before any result
    return results[0]
