"""Tasks of filing that are due together, and the threads that work through them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from typing import Generic, TypeVar

from photodrop.engine import ThreadPool

Task = TypeVar("Task")


class TaskBatch(Generic[Task]):
    def __init__(self, tasks: Iterable[Task]) -> None:
        self.undone = deque(tasks)  # a task that raises is put back
        self._stopped = threading.Event()

    def stop(self) -> None:
        """From any thread. The tasks that have begun are finished."""
        self._stopped.set()

    def run(self, do: Callable[[Task], None], threads: int) -> None:
        """Blocks until no task is running, even if one has raised. That stops the batch."""
        extra = min(threads, len(self.undone)) - 1
        with ThreadPool("filing", extra) as pool:
            others = [pool.submit(self._work, do) for _ in range(extra)]
            try:
                self._work(do)
            finally:
                wait(others)
        for other in others:
            other.result()

    def _work(self, do: Callable[[Task], None]) -> None:
        while not self._stopped.is_set():
            try:
                task = self.undone.popleft()
            except IndexError:
                return
            try:
                do(task)
            except BaseException:
                self.undone.appendleft(task)
                self.stop()
                raise
