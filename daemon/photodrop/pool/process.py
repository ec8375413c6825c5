"""Starts a worker's interpreter and waits for its end, on a thread of its own.

A thread for each worker keeps `exec` off the loop, needs no pidfd (NAS kernels are old), and lives
exactly as long as its worker. That matters: the signal that ends a worker along with its parent is
sent as soon as the *thread* that started it ends.
"""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import IO, Any

from photodrop.pool.child import SUPERVISORS_SIGNALS
from photodrop.pool.isolation import Isolation

BOOTSTRAP = "import sys; sys.path[:] = sys.argv[3:]; import photodrop.pool.child as worker; "
BOOTSTRAP += "worker.main(int(sys.argv[1]), int(sys.argv[2]))"
SOCKET_BUFFER = 1 << 20  # fewer turns for a large message; the kernel may grant less
LONGEST_LINE, LINES_A_MINUTE = 1000, 100

Process = subprocess.Popen[bytes]


def launch(
    on_start: Callable[[Process, socket.socket], None],
    on_exit: Callable[[int, int], None],
    on_error: Callable[[Exception], None],
    isolation: Isolation | None = None,
) -> None:
    """Later, on the loop, call either `on_start` and then `on_exit`, or `on_error`.

    `on_exit` gets the exit code and the number of jobs that the worker had begun. Counting them
    aside costs no message, and tells a job that killed its worker from one sent to a dead one.
    """
    loop = asyncio.get_running_loop()

    def tell(callback: Callable[..., object], *args: Any) -> None:
        with suppress(RuntimeError):  # the loop has closed, and nobody is left to tell
            loop.call_soon_threadsafe(callback, *args)

    def accompany() -> None:
        with ExitStack() as stack:
            try:
                tally = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
                stack.callback(os.close, tally)
                process, link = _spawn(tally, isolation)
            except Exception as error:
                tell(on_error, error)
                return
            tell(on_start, process, link)
            if isolation and process.stdout:
                for line in _output_of(stack.enter_context(process.stdout)):
                    tell(isolation.on_output, line)
            exitcode, jobs_begun = process.wait(), 0
            with suppress(BlockingIOError):  # it is still 0
                jobs_begun = os.eventfd_read(tally)
        tell(on_exit, exitcode, jobs_begun)

    try:
        threading.Thread(target=accompany, name="pool-worker", daemon=True).start()
    except RuntimeError as error:  # no more threads are allowed
        tell(on_error, error)


def _output_of(pipe: IO[bytes]) -> Iterator[str]:
    """A worker's lines until it ends. It can fill neither the log nor this process's time."""
    minute, count = None, 0
    while line := pipe.readline(LONGEST_LINE):
        if minute != (minute := time.monotonic() // 60):
            count = 0
        count += 1
        if count <= LINES_A_MINUTE:
            yield line.decode(errors="replace").rstrip()
        elif count == LINES_A_MINUTE + 1:
            yield "(the rest of this minute's output is dropped)"
        elif count % 100 == 0:
            time.sleep(0.01)


def _spawn(tally: int, isolation: Isolation | None) -> tuple[Process, socket.socket]:
    # The worker inherits this thread's mask, which shields it until it has handlers of its own.
    signal.pthread_sigmask(signal.SIG_BLOCK, SUPERVISORS_SIGNALS)
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    path = [entry for entry in sys.path if isinstance(entry, str)]
    command = [sys.executable, *flags, "-c", BOOTSTRAP, str(os.getpid()), str(tally), *path]
    ours, theirs = socket.socketpair()
    with theirs:
        try:
            for end in (ours, theirs):
                end.setblocking(True)  # whatever socket.setdefaulttimeout says
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BUFFER)
            # An isolated worker must not hold the real log, which it could forge or overwrite.
            return subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE if isolation else None,
                stderr=subprocess.STDOUT if isolation else None,
                env=isolation.environment if isolation else None,
                pass_fds=[tally],
            ), ours
        except Exception:
            ours.close()
            raise


def describe_exit(exitcode: int) -> str:
    if exitcode >= 0:
        return f"exited with status {exitcode}"
    try:
        return f"was killed by {signal.Signals(-exitcode).name}"
    except ValueError:
        return f"was killed by signal {-exitcode}"


def resident_bytes(pid: int) -> int:
    try:
        with open(f"/proc/{pid}/statm") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0
