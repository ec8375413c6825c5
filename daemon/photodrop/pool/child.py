"""What runs inside a worker. It imports little, because its start is on a caller's path."""

import _socket
import _thread
import array
import ctypes
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from io import FileIO
from typing import Any

from photodrop.pool import failure, progress, script, wire
from photodrop.pool.wire import MessageKind

# These reach a whole process group or service, but when a worker ends is the pool's decision.
SUPERVISORS_SIGNALS = (signal.SIGINT, signal.SIGTERM)
PR_SET_PDEATHSIG = 1
MOST_FILES = 8  # of one job


class _HungUp(BaseException):
    """The pool has closed its end."""


class _Link:
    """The worker's end of its socket. It is never closed, so its end means the worker's end."""

    def __init__(self) -> None:
        self._fd = os.dup(0)  # it arrives as standard input, where a job could read from it
        null = os.open(os.devnull, os.O_RDONLY)
        os.dup2(null, 0)
        os.close(null)
        self._socket = _socket.socket(fileno=self._fd)  # `socket` takes longer to import
        self._pid = os.getpid()
        self.encode = wire.encode
        self._sending = _thread.allocate_lock()  # progress may come from any thread

    def leave_open(self) -> None:
        """Or Python would close it before the exit, and the pool would take that for a fault."""
        self._socket.detach()

    def send(self, parts: wire.Parts) -> None:
        if os.getpid() != self._pid:
            return  # a fork made by a job does not speak for the worker
        with self._sending:
            try:
                for part in parts:
                    while (sent := os.write(self._fd, part)) < len(part):
                        part = memoryview(part)[sent:]
            except ConnectionError:
                os._exit(1)  # the pool has gone

    def receive_head(self) -> tuple[wire.Message, list[int]]:
        """With the descriptors that came with it."""
        head, descriptors = bytearray(wire.HEAD.size), array.array("i")
        self._fill(memoryview(head), descriptors)
        return wire.Message(head), descriptors.tolist()

    def receive_rest(self, message: wire.Message) -> None:
        for gap in message.gaps():
            self._fill(gap)

    def report_progress(self, done: int, total: int) -> None:
        self.send(self.encode(MessageKind.PROGRESS, (done, total)))

    def encode_failure(self, error: BaseException) -> wire.Parts:
        pickled, *words = failure.pack(error)
        return self.encode(
            MessageKind.FAILURE, (pickled if self.encode is wire.encode else None, *words)
        )

    def _fill(self, gap: memoryview, descriptors: "array.array[int] | None" = None) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # nor does it take the worker's jobs
        while gap:
            try:
                count, extras, *_ = self._socket.recvmsg_into(
                    [gap], _socket.CMSG_SPACE(4 * MOST_FILES)
                )
            except ConnectionError:
                count = 0
            if not count:
                raise _HungUp
            if extras and descriptors is not None:
                descriptors.frombytes(extras[0][2])
            gap = gap[count:]


def main(parent: int, tally: int) -> None:
    """`tally` is an eventfd that counts the jobs begun; the pool reads it after our death."""
    os.set_inheritable(tally, False)
    _die_with(parent)
    _disregard_signals()
    link = _Link()
    with suppress(_HungUp):
        sys.argv, script.unloaded, is_isolated = _receive_value(link)
        if is_isolated:
            link.encode = wire.encode_plain
        try:
            function, initializer = _receive_value(link)
            if initializer is not None:
                initializer()
        except BaseException as error:
            link.send(link.encode_failure(error))
            os._exit(1)  # without waiting for any thread that the initializer left behind
        link.send(link.encode(MessageKind.READY, None))
        while True:
            _serve_one(link, tally, function, is_isolated)
    link.leave_open()


def _serve_one(link: _Link, tally: int, function: Callable[..., object], is_isolated: bool) -> None:
    """A function of its own, so that an idle worker holds neither a payload nor a result."""
    message, descriptors = link.receive_head()
    # From here on a death is this job's doing, even if it is the payload's size that kills.
    os.eventfd_write(tally, 1)
    link.receive_rest(message)
    if message.kind is MessageKind.WATCHED_JOB:
        progress.listener = link.report_progress
    try:
        with ExitStack() as stack:
            files = [stack.enter_context(FileIO(each, "r+")) for each in descriptors]
            result = function(message.value(), files) if is_isolated else function(message.value())
        reply = link.encode(MessageKind.RESULT, result)
    except BaseException as error:
        reply = link.encode_failure(error)
    progress.listener = None
    link.send(reply)


def _receive_value(link: _Link) -> Any:
    message, _ = link.receive_head()
    link.receive_rest(message)
    return message.value()


def _die_with(parent: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:  # it died before the kernel had been asked
        os._exit(1)


def _disregard_signals() -> None:
    for number in SUPERVISORS_SIGNALS:
        # SIG_IGN would be inherited by the programs that a job runs; a handler is not.
        signal.signal(number, lambda *_: None)
        signal.siginterrupt(number, False)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SUPERVISORS_SIGNALS)  # blocked since the fork
