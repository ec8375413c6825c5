"""Opens, leases and closes the files that workers get, without ever blocking the loop."""

import asyncio
import os
import signal
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack

from photodrop.engine.concurrency import ThreadPool
from photodrop.formats.sniff import has_video_extension
from photodrop.jobs import result_of_read_error
from photodrop.model.photo import Reason, ReasonCode
from photodrop.model.results import JobResult, Outcome
from photodrop.model.roots import Roots
from photodrop.watch.reader import NotAFile, OpenPhoto, StillBeingWritten, open_photo, signature_of

_THREADS_A_FOLDER = 4  # a hung mount can use these up, and no others


class NotOpened(Exception):
    def __init__(self, result: JobResult) -> None:
        self.result = result


class SourceFile:
    """The supervisor's copy of a worker's descriptor.

    A confined worker cannot end a lease, and is not trusted to close its own copy.
    """

    def __init__(self, photo: OpenPhoto, on_close: Callable[["SourceFile"], object]) -> None:
        self.signature = signature_of(photo.stat)
        self.is_leased = photo.leased
        self._photo: OpenPhoto | None = photo
        self._on_close = on_close

    def fileno(self) -> int:
        if self._photo is None:
            raise ValueError("the file has been closed")
        return self._photo.fileno()

    def give_way(self) -> None:
        """Let a waiting writer in. The worker sees that the lease has gone, and drops its read."""
        if self._photo and self._photo.has_writer_waiting():
            self._photo.release_lease()

    def close(self) -> None:
        if self._photo:
            self._photo.release_lease()  # only a local file has one, so this cannot block
            self._photo = None
            self._on_close(self)


class FileOpener:
    def __init__(self, roots: Roots, timeout_seconds: float) -> None:
        self.roots = roots
        self._timeout_seconds = timeout_seconds
        self._threads = defaultdict[str, ThreadPool](lambda: ThreadPool("files", _THREADS_A_FOLDER))
        self._open: set[SourceFile] = set()
        self._loop = asyncio.get_running_loop()
        self._loop.add_signal_handler(signal.SIGURG, self._give_way)  # a lease's, to its holder

    async def open(self, path: str, *, trust_lease: bool) -> SourceFile:
        """Raises `NotOpened`."""
        if not (root := self.roots.root_of(path)):
            raise NotOpened(JobResult(Outcome.VANISHED))
        threads, closer, rest = self._threads[root.prefix], ExitStack(), self.roots.split(path)[1]
        opener = open_photo(str(root.path), rest, trust_lease=trust_lease)
        opening: Future[OpenPhoto] = threads.submit(closer.enter_context, opener)
        try:
            async with asyncio.timeout(self._timeout_seconds):
                photo = await asyncio.wrap_future(opening)
        except (TimeoutError, asyncio.CancelledError) as error:
            opening.add_done_callback(lambda _: threads.submit(closer.close))  # whenever that is
            if isinstance(error, asyncio.CancelledError):
                raise
            detail = f"its disk did not answer within {self._timeout_seconds:g} s"
            reason = Reason(ReasonCode.UNFINISHED, detail)
            raise NotOpened(JobResult(Outcome.NO_ANSWER, reason=reason)) from None
        except (OSError, NotAFile, StillBeingWritten) as error:
            raise NotOpened(result_of_read_error(error)) from None

        def on_close(file: SourceFile) -> None:
            self._open.discard(file)
            threads.submit(closer.close)

        self._open.add(file := SourceFile(photo, on_close))
        file.give_way()  # a writer may have come before it was known here
        return file

    async def look_again(self, path: str, result: JobResult) -> JobResult:
        """The news of a deletion or a change can take longer than the rest of a job."""
        threads = self._threads[self.roots.split(path)[0]]
        try:
            looking = threads.run(os.lstat, self.roots.absolute(path))
            # On Python 3.11, `wait_for` loses a cancellation that comes together with the result.
            async with asyncio.timeout(self._timeout_seconds):
                stat = await looking
        except FileNotFoundError:
            return JobResult(Outcome.VANISHED)
        except OSError:  # a timeout is one too
            return result
        # A photo was read whole under its lease. A video was decoded after that had ended.
        if has_video_extension(path) and signature_of(stat) != result.signature:
            return result_of_read_error(StillBeingWritten("it changed while it was being read"))
        return result

    def close(self) -> None:
        self._loop.remove_signal_handler(signal.SIGURG)
        for file in [*self._open]:
            file.close()
        for threads in self._threads.values():
            threads.shutdown()

    def _give_way(self) -> None:
        for file in self._open:
            file.give_way()
