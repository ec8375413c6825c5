"""Threads that keep a hung disk from hanging the daemon, and the ways in which tasks wait."""

import asyncio
import math
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Coroutine
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Parameters = ParamSpec("Parameters")
Key = TypeVar("Key")
Value = TypeVar("Value")

_MOST_HUNG = 64  # folders, each of which keeps the thread that found it so


class ThreadPool(Executor):
    """Threads start when they are needed, and unlike the standard library's are never joined."""

    def __init__(self, name: str, size: int) -> None:
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._name = name
        self._unstarted, self._free = threading.Semaphore(size), threading.Semaphore(0)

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
        if not self._free.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._serve, name=self._name, daemon=True).start()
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
            if self._calls.empty():
                self._free.release()
        self._calls.put(None)  # for the next thread


class SerialThread(ThreadPool):
    """Runs its calls one at a time, in order."""

    def __init__(self, name: str) -> None:
        super().__init__(name, 1)


class RootThreads:
    """Each watched folder has its own, so that one which hangs holds up no other."""

    def __init__(self) -> None:
        self.look = SerialThread("look")
        self.scan = SerialThread("scan")
        self.filing = SerialThread("filing")
        self.verify = SerialThread("verify")


class Threads:
    """Work that must not wait for other work has a thread to itself."""

    def __init__(self) -> None:
        self.writer = SerialThread("writer")
        self.sync = SerialThread("sync")
        self.heartbeat = ThreadPool("heartbeat", _MOST_HUNG)
        self.query = SerialThread("query")
        self.export = SerialThread("export")
        self.whole_tree = SerialThread("tree")  # for commands that look at every folder
        self._by_prefix: defaultdict[str, RootThreads] = defaultdict(RootThreads)

    def of(self, prefix: str) -> RootThreads:
        return self._by_prefix[prefix]

    def close(self) -> None:
        for group in (self, *self._by_prefix.values()):
            for thread in vars(group).values():
                if isinstance(thread, ThreadPool):
                    thread.shutdown()


def answers_within(
    seconds: float, function: Callable[[Key], Value], keys: Collection[Key]
) -> dict[Key, Value]:
    """Calls it with each key at once, and gives up on those that hang. It blocks."""
    with ThreadPool("ask", len(keys)) as threads:
        calls = {key: threads.submit(function, key) for key in keys}
        wait(calls.values(), seconds)
    return {key: call.result() for key, call in calls.items() if call.done()}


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


async def cancel_and_wait(tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def first_finished(*coroutines: Coroutine[Any, Any, Value]) -> Value:
    """Run until one of these returns or raises, cancel the others, and do as that one did.

    A TaskGroup waits for all its tasks, and before Python 3.13 it can lose a cancellation that
    comes together with an error, which here would be a SIGTERM.
    """
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel_and_wait(tasks)
    results = [task.result() for task in done]  # an error goes before any result
    return results[0]
