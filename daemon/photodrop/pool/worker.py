"""The pool's view of one worker, from its launch to its exit.

    booting ─► idle ◄─► busy        Any state leads to stopping. Each has at most one timer:
       └────────┴────────┴─► stopping     boot limit, retirement, timeout or grace, and kill.

A busy one with a long job can be suspended. It then has no timer, and becomes busy again.

A worker has a socket to itself, and a stopping one is not listened to, so nothing that a replaced
worker says can be mistaken for another's answer.
"""

import signal
import socket
from collections.abc import Callable

from photodrop.pool import failure, process, wire
from photodrop.pool.channel import Channel
from photodrop.pool.clock import Clock, Timer
from photodrop.pool.errors import BadReply, JobTimeout, RemoteTraceback, WorkerCrashed
from photodrop.pool.isolation import CheckedMessage, Isolation, screen
from photodrop.pool.job import Work, call_hook
from photodrop.pool.limits import PoolLimits
from photodrop.pool.status import ExitReason, WorkerState
from photodrop.pool.wire import MessageKind

# For a dismissed worker to flush its output and run its exit handlers.
FAREWELL_SECONDS = 0.5


class Worker:
    def __init__(
        self,
        generation: int,
        setup: wire.Parts,
        limits: PoolLimits,
        isolation: Isolation | None,
        clock: Clock,
        on_idle: Callable[["Worker"], None],
        on_exit: Callable[["Worker"], None],
    ) -> None:
        self.generation = generation
        self.state = WorkerState.BOOTING
        self.pid = 0  # until it has been launched
        self.booted = False
        self.boot_failure: tuple[str, BaseException | None] | None = None  # summary, cause
        self.work: Work | None = None  # held until the worker has really finished or died
        self.taken = False  # whether it had begun on `work`, known once it has exited
        self.jobs_run = 0
        self.reason: ExitReason | None = ExitReason.CRASH  # until the pool orders otherwise
        self.exitcode: int | None = None
        self.timer = Timer(clock)
        self._setup = setup
        self._limits = limits
        self._is_isolated = isolation is not None
        self._on_idle = on_idle
        self._on_exit = on_exit
        self._sent = False
        self._process: process.Process | None = None
        self._channel: Channel | None = None
        self.timer.set(limits.boot_seconds, self._boot_timed_out)
        process.launch(self._launched, self._exited, self._not_launched, isolation)

    def reserve(self, work: Work) -> None:
        self.state, self.work, work.worker = WorkerState.BUSY, work, self
        self.timer.clear()

    def send(self, work: Work) -> None:
        if self._channel and self.state is WorkerState.BUSY and work.payload:
            try:
                descriptors = (
                    [file.fileno() for file in work.assignment.files] if work.assignment else []
                )
            except (OSError, ValueError) as error:
                was_lost = WorkerCrashed("the worker that was sent the job's files has ended")
                work.fail(was_lost if work.strandings else error)
                return
            if work.assignment:
                self._channel.max_bytes = work.assignment.max_reply_bytes
            self._sent = True
            self.timer.set(self._limits.timeout_seconds, self._job_timed_out)
            self._channel.send(work.payload, descriptors)
            if work.assignment:
                call_hook(work.assignment.on_sent)

    @property
    def can_be_suspended(self) -> bool:
        is_running = self.state is WorkerState.BUSY and self._sent
        return (
            is_running and self.work is not None and self.work.is_long and not self.work.job.done()
        )

    def suspend(self) -> None:
        self.state = WorkerState.SUSPENDED
        self.timer.clear()
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.state = WorkerState.BUSY
        self.timer.set(self._limits.timeout_seconds, self._job_timed_out)
        self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)

    def abandon(self) -> None:
        """Nobody wants the job any more. A warm worker is worth a short wait."""
        if self.state is WorkerState.SUSPENDED:
            self.stop(ExitReason.CANCEL)
        if self.state is not WorkerState.BUSY:
            return
        if self._sent:
            self.timer.set(self._limits.grace_seconds, lambda: self.stop(ExitReason.CANCEL))
        else:
            self._become_idle()

    def stop(self, reason: ExitReason | None) -> None:
        """Dismiss an idle worker, and kill any other. The first reason given stands."""
        if self.state is WorkerState.STOPPING:
            return
        self.reason = reason
        if self._channel and self.state is WorkerState.IDLE:
            self.state = WorkerState.STOPPING
            self._channel.hang_up()
            self.timer.set(FAREWELL_SECONDS, self._kill)
        else:
            self._kill()

    def _kill(self) -> None:
        self.state = WorkerState.STOPPING
        self.timer.clear()
        if self._process:
            self._process.kill()

    def _launched(self, child: process.Process, link: socket.socket) -> None:
        self._process, self.pid = child, child.pid
        self._channel = Channel(link, self._receive, on_broken=self._on_broken)
        self._channel.max_bytes = 0 if self._is_isolated else None
        if self.state is WorkerState.STOPPING:
            self._kill()
        else:
            self._channel.send(self._setup)

    def _on_broken(self) -> None:
        if self._is_isolated and self._channel and self._channel.fault:
            self._reject(self._channel.fault)
        else:
            self._kill()

    def _reject(self, fault: str) -> None:
        self._kill()
        if self._channel:
            self._channel.close()
        if self.work and self._sent:
            self.work.fail(BadReply(f"the worker's reply was refused: {fault}"))

    def _not_launched(self, error: Exception) -> None:
        self.boot_failure = failure.summarize(error), error
        self._exited(None, 0)

    def _exited(self, exitcode: int | None, jobs_begun: int) -> None:
        self.exitcode = exitcode
        if self._channel:
            self._channel.drain()
        self.taken = jobs_begun > self.jobs_run
        self.state = WorkerState.STOPPING
        self.timer.clear()
        self._on_exit(self)

    def _receive(self, message: wire.Message) -> None:
        if not self._is_isolated:
            self._handle(message)
            return
        running = self.work.assignment if self.work and self._sent else None
        try:
            checked = screen(message, running, is_booting=not self.booted)
        except Exception as error:
            self._reject(str(error)[:200] or type(error).__name__)
        else:
            self._handle(checked)

    def _handle(self, message: wire.Message | CheckedMessage) -> None:
        work = self.work
        if message.kind is MessageKind.FAILURE and not self.booted:
            _, summary, traceback = message.value()
            self.boot_failure = summary, RemoteTraceback(traceback)
        elif self.state is WorkerState.STOPPING:
            pass
        elif message.kind is MessageKind.READY:
            self._become_idle()
            self.booted = True
        elif work and self._sent:
            if message.kind is not MessageKind.PROGRESS:
                self._finish(work, message)
            elif not work.job.done():
                call_hook(self._note_progress, work, message)

    def _note_progress(self, work: Work, message: wire.Message | CheckedMessage) -> None:
        done, total = message.value()
        if work.is_long and done > work.progress and self.state is WorkerState.BUSY:
            work.progress = done
            self.timer.set(self._limits.timeout_seconds, self._job_timed_out)
        if work.on_progress:
            work.on_progress(done, total)

    def _finish(self, work: Work, reply: wire.Message | CheckedMessage) -> None:
        self.jobs_run += 1
        if self.state is WorkerState.SUSPENDED:  # it had answered just before
            self.resume()
        self._become_idle()
        if work.job.done():
            return
        try:
            value = reply.value()
        except BaseException as error:  # unpickling runs the sender's choice of code
            work.fail(error)
        else:
            if reply.kind is MessageKind.RESULT:
                work.job.set_result(value)
            else:
                work.fail(failure.unpack(value))

    def _become_idle(self) -> None:
        if self.work:
            self.work.worker = None
        self.state, self.work = WorkerState.IDLE, None
        self._sent = False
        self.timer.clear()
        if self.exitcode is None:  # or these were its last words
            self._on_idle(self)

    def _boot_timed_out(self) -> None:
        self.boot_failure = f"it was not ready after {self._limits.boot_seconds:g} s", None
        self.stop(ExitReason.TIMEOUT)

    def _job_timed_out(self) -> None:
        self.stop(ExitReason.TIMEOUT)
        if self.work:
            seconds = self._limits.timeout_seconds
            stalled = " with no progress" if self.work.is_long else ""
            self.work.fail(JobTimeout(f"the job timed out after {seconds:g} s{stalled}"))
