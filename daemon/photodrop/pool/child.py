"""What runs inside a worker. It imports little, because its start is on a caller's path."""

import _thread
import ctypes
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from photodrop.pool import failure, progress, script, wire
from photodrop.pool.wire import MessageKind

# These reach a whole process group or service, but when a worker ends is the pool's decision.
SUPERVISORS_SIGNALS = (signal.SIGINT, signal.SIGTERM)
PR_SET_PDEATHSIG = 1


class _HungUp(BaseException):
    """The pool has closed its end."""


class _Link:
    """The worker's end of its socket. It is never closed, so its end means the worker's end."""

    def __init__(self) -> None:
        self._fd = os.dup(0)  # it arrives as standard input, where a job could read from it
        null = os.open(os.devnull, os.O_RDONLY)
        os.dup2(null, 0)
        os.close(null)
        self._pid = os.getpid()
        self._sending = _thread.allocate_lock()  # progress may come from any thread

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

    def receive_head(self) -> wire.Message:
        head = bytearray(wire.HEAD.size)
        self._fill(memoryview(head))
        return wire.Message(head)

    def receive_rest(self, message: wire.Message) -> None:
        for gap in message.gaps():
            self._fill(gap)

    def report_progress(self, done: int, total: int) -> None:
        self.send(wire.encode(MessageKind.PROGRESS, (done, total)))

    def _fill(self, gap: memoryview) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # nor does it take the worker's jobs
        while gap:
            try:
                count = os.readv(self._fd, [gap])
            except ConnectionError:
                count = 0
            if not count:
                raise _HungUp
            gap = gap[count:]


def main(parent: int, tally: int) -> None:
    """`tally` is an eventfd that counts the jobs begun; the pool reads it after our death."""
    os.set_inheritable(tally, False)
    _die_with(parent)
    _disregard_signals()
    link = _Link()
    with suppress(_HungUp):
        sys.argv, script.unloaded = _receive_value(link)
        try:
            function, initializer = _receive_value(link)
            if initializer is not None:
                initializer()
        except BaseException as error:
            link.send(wire.encode(MessageKind.FAILURE, failure.pack(error)))
            os._exit(1)  # without waiting for any thread that the initializer left behind
        link.send(wire.encode(MessageKind.READY, None))
        while True:
            _serve_one(link, tally, function)


def _serve_one(link: _Link, tally: int, function: Callable[[Any], object]) -> None:
    """A function of its own, so that an idle worker holds neither a payload nor a result."""
    message = link.receive_head()
    # From here on a death is this job's doing, even if it is the payload's size that kills.
    os.eventfd_write(tally, 1)
    link.receive_rest(message)
    if message.kind is MessageKind.WATCHED_JOB:
        progress.listener = link.report_progress
    try:
        reply = wire.encode(MessageKind.RESULT, function(message.value()))
    except BaseException as error:
        reply = wire.encode(MessageKind.FAILURE, failure.pack(error))
    progress.listener = None
    link.send(reply)


def _receive_value(link: _Link) -> Any:
    message = link.receive_head()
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
