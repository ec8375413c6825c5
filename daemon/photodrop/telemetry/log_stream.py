"""Standard error behind a bounded queue, so that a log which is blocked stops nothing else."""

import io
import os
import select
import stat
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

READER_SECONDS = 10.0  # a reader that takes nothing for this long has stopped, and is not just slow
_BRIEF_SECONDS = 1.0
_MOST_QUEUED = 1 << 20  # characters


class LogStream(io.TextIOBase):
    """A thread of its own writes. `describe_gap` gives the line that stands for dropped ones."""

    encoding = sys.stderr.encoding if sys.stderr else "utf-8"

    def __init__(self, describe_gap: Callable[[int], str]) -> None:
        self.waits_for_reader = False  # whether a slow reader slows the program, and loses nothing
        self._describe_gap = describe_gap
        self._changed = threading.Condition()
        self._queue: deque[str | int] = deque()  # texts, and counts of lines dropped between them
        self._unwritten = 0  # characters, with those that are being written
        self._progressed = 0.0  # when a write last began or got further
        self._is_file = self._is_mid_line = False

    def start(self) -> None:
        self._is_file = stat.S_ISREG(os.fstat(2).st_mode)
        threading.Thread(target=self._write_queued, name="log", daemon=True).start()

    def isatty(self) -> bool:
        return os.isatty(2)

    def write(self, text: str) -> int:
        with self._changed:
            self._wait_for_reader(_MOST_QUEUED)
            if not self._unwritten:
                self._progressed = time.monotonic()
            if self._unwritten <= _MOST_QUEUED:
                self._queue.append(text)
                self._unwritten += len(text)
            elif self._queue and isinstance(self._queue[-1], int):
                self._queue[-1] += text.count("\n")
            else:
                self._queue.append(text.count("\n"))
            self._changed.notify_all()
            # Unless its disk hangs, a file has the line on return, so that a kill cannot lose it.
            while self._is_file and self._unwritten and self._await_progress(_BRIEF_SECONDS):
                pass
        return len(text)

    def drain(self) -> None:
        """Give what is queued its chance to be written."""
        with self._changed:
            self._wait_for_reader(0)
            self._changed.wait_for(lambda: not self._unwritten, _BRIEF_SECONDS)

    def _wait_for_reader(self, most: int) -> None:
        while self.waits_for_reader and self._unwritten > most:
            if not self._await_progress(READER_SECONDS):
                return

    def _await_progress(self, seconds: float) -> bool:
        """False at once if no write has got further for so many seconds."""
        if (left := self._progressed + seconds - time.monotonic()) > 0:
            self._changed.wait(left)
        return left > 0

    def _write_queued(self) -> None:
        dropped = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                item = self._queue.popleft()
            text, dropped = ("", dropped + item) if isinstance(item, int) else (item, dropped)
            start = "\n" if self._is_mid_line else ""
            if dropped and self._send(start + self._describe_gap(dropped)):
                dropped = 0
            if dropped or not self._send(text):
                dropped += text.count("\n")
            with self._changed:
                self._unwritten -= len(text)
                self._changed.notify_all()

    def _send(self, text: str) -> bool:
        """False if it failed, as on a full disk or a closed pipe."""
        data = text.encode(self.encoding, "backslashreplace")
        with suppress(OSError):
            while data:
                select.select([], [2], [])  # another program may have made it non-blocking
                with suppress(BlockingIOError):
                    sent = os.write(2, data[: select.PIPE_BUF])
                    self._is_mid_line, data = not data.endswith(b"\n", 0, sent), data[sent:]
                    self._progressed = time.monotonic()
        return not data
