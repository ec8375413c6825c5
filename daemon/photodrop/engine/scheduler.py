"""Keeps the workers supplied with the most urgent part of the backlog, and records the results."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from photodrop.engine.concurrency import Trigger, first_finished
from photodrop.engine.context import Context
from photodrop.engine.files import SourceFile
from photodrop.engine.job_errors import result_of_error
from photodrop.engine.status import JobProgress
from photodrop.engine.transaction import Refill, Withdrawal
from photodrop.engine.workers import PhotoAssignment, memory_grant, next_copy
from photodrop.engine.writer_thread import WriterThread
from photodrop.jobs import JobResult, Progress, SandboxMode
from photodrop.model import backlog, events
from photodrop.model.backlog import Backlog, PhotoHandle, QueueEntry
from photodrop.model.events import Event, JobEnded, JobEnding
from photodrop.model.health import Stops, Trouble
from photodrop.model.photo import Priority
from photodrop.model.policy import Policy
from photodrop.pool import Displaced, PoolClosed, WorkerBootError
from photodrop.pool.borrowed import Slot
from photodrop.pool.job import Job
from photodrop.pool.pool import WorkerPool
from photodrop.pool.resources import usable_cores
from photodrop.pool.status import WorkerExit
from photodrop.store.errors import OutputUnwritable
from photodrop.store.spool import SpoolFile

_MOST_THREADS = 8


@dataclass
class _Submission:
    entry: QueueEntry
    job: Job[JobResult]
    policy: Policy  # that its request was made by
    progress: Progress = field(default_factory=Progress)
    file: SourceFile | None = None  # until the worker has read it
    spool: SpoolFile | None = None  # for a playable copy, opened and closed on the writer's thread


class Scheduler:
    def __init__(
        self,
        context: Context,
        writer: WriterThread,
        can_trust_lease: Callable[[str], Awaitable[bool]],
    ) -> None:
        self.backlog = Backlog(self, context.viewers, context.config.capacity)
        self.pool: WorkerPool[str, JobResult] | None = None
        self.idle = asyncio.Event()
        self._context = context
        self._monitor = context.monitor
        self._call, self._writer = writer.call, writer.writer
        self._can_trust_lease = can_trust_lease
        self._now = asyncio.get_running_loop().time
        self._threads_when_alone = min(usable_cores(), _MOST_THREADS)
        self._pool_config = context.config.pool  # of the open pool
        self._is_pool_obsolete = asyncio.Event()
        self._submissions: dict[str, _Submission] = {}  # until their results are in
        self._results: asyncio.Queue[tuple[_Submission, JobResult]] = asyncio.Queue()
        self._newly_viewed: list[str] = []
        self._is_quiet = False
        self._refill_wanted = Trigger()
        self._has_new_due_time = Trigger()

    async def run(self) -> None:
        with self._monitor.subscribed(self._on_event):
            await first_finished(self._keep_a_pool(), self._refill(), self._record(), self._wake())

    @property
    def sandbox_mode(self) -> SandboxMode:
        """Of the workers that are running, which a reload replaces only when their jobs end."""
        return self._pool_config.sandbox

    def progress(self) -> dict[Hashable, JobProgress]:
        started = ((path, self._submissions.get(path)) for path in self.backlog.started)
        return {
            path: JobProgress(*each.progress, each.entry.handle.photo.has_long_job)
            for path, each in started
            if each
        }

    def apply_limits(self) -> None:
        """Call it when the settings have changed, and now and then for the hours of backfill."""
        config, stops = self._context.config, self._monitor.stops
        hours = config.backfill_hours
        self._is_quiet = hours is not None and not hours.holds(datetime.now().time())
        has_old_sandbox = self._pool_config.sandbox != config.pool.sandbox
        if self.pool is None or Stops.NEW_JOBS in stops or has_old_sandbox:
            limit = backlog.QUEUE_NOTHING
        elif self._context.is_on_request or self._pool_config != config.pool:
            limit = backlog.QUEUE_ONLY_VIEWED
        else:
            limit = backlog.QUEUE_NO_BACKFILL if self._is_quiet else backlog.QUEUE_ALL
        self.backlog.restrict(limit, config.capacity)
        must_stop = self.pool is None or Stops.RUNNING_JOBS in stops
        for path in [*self.backlog.started]:
            is_stuck = self._monitor.is_unreachable(config.roots.split(path)[0])
            if must_stop or is_stuck or self._is_long_and_outdated(path):
                self.backlog.put_back(path)
        self._update()

    def on_view_changed(self, paths: list[str]) -> None:
        for path in paths:
            if entry := self.backlog.queued.get(path):
                self.backlog.offer(entry.handle, self._now())
            elif (entry := self.backlog.started.get(path)) and self.pool:
                self.pool.reprioritize(path, self.backlog.urgency_of(entry.handle.photo))
            elif path in self._context.viewers.places:
                self._newly_viewed.append(path)
        self._update()

    def on_message(self, message: PhotoHandle | Withdrawal | Refill | JobEnded) -> None:
        match message:
            case PhotoHandle():
                self.backlog.offer(message, self._now())
            case Refill(handles, has_more):
                self.backlog.refill(handles, self._now(), has_more=has_more)
            case Withdrawal(path, is_cancellation):
                if self.backlog.withdraw(path) and is_cancellation:
                    self._monitor.emit(JobEnded(path, JobEnding.CANCELLED))
            case JobEnded(path):
                if path not in self._submissions:  # or a later job has the path by now
                    self.backlog.finish(path)
                self._monitor.emit(message)
        self._update()

    # These two are the backlog's way to the pool's queue.

    def submit(self, entry: QueueEntry) -> None:
        assert self.pool
        path, config = entry.handle.photo.path, self._context.config
        job = self.pool.submit(
            path,
            id=path,
            priority=entry.urgency,
            cost=memory_grant(entry.handle, self._pool_config),
            is_long=entry.handle.photo.has_long_job,
            on_progress=partial(self._on_progress, path),
        )
        self._submissions[path] = _Submission(entry, job, config.policy)
        job.add_done_callback(partial(self._on_job_done, self._submissions[path]))
        self._context.workers.probe.begin(path, config.policy.plan)  # while a worker boots

    def cancel(self, path: str) -> bool:
        submission = self._submissions.get(path)
        if submission is None or not submission.job.cancel():
            return False
        del self._submissions[path]
        return True

    def _is_long_and_outdated(self, path: str) -> bool:
        """A reload does not wait for a long job, whose worker or whose copy is no longer wanted."""
        submission, config = self._submissions.get(path), self._context.config
        if not (submission and submission.entry.handle.photo.has_long_job):
            return False
        handle, old, new = submission.entry.handle, submission.policy, config.policy
        copy = next_copy(handle, old)
        now_waits_for_view = copy is not None and copy.name in new.on_view - old.on_view
        is_unwanted = now_waits_for_view or copy != next_copy(handle, new)
        return is_unwanted or self._pool_config != config.pool

    def _update(self) -> None:
        """Every change to the backlog ends here, so no waiter is forgotten."""
        in_hand = len(self.backlog.queued) + len(self.backlog.started)
        needs_reading = self.backlog.wants_refill or bool(self._newly_viewed)
        if needs_reading:
            self._refill_wanted.set()
        is_obsolete = self._pool_config != self._context.config.pool
        if is_obsolete and not in_hand:
            self._is_pool_obsolete.set()
        if self.pool and not (in_hand or needs_reading or is_obsolete):
            self.idle.set()
        else:
            self.idle.clear()

        if not (self._is_quiet and self._monitor.backlog):
            self._monitor.report(Trouble.QUIET_HOURS, None)
        elif self.backlog.has_only_backfill_left and self._monitor.backlog > in_hand:
            hours = f"{self._context.config.backfill_hours} (the setting queue.backfill_hours)"
            reason = (
                f"older photos (the backfill) are only rendered during {hours}; new photos and "
                "those that someone views do not wait"
            )
            self._monitor.report(Trouble.QUIET_HOURS, reason)

    def _on_event(self, event: Event) -> None:
        match event:
            case events.PhotoChanged(_, after) if after and after.due is not None:
                self._has_new_due_time.set()
            case events.SlotFreed() if self.pool:
                self.pool.try_borrowing()
            case events.TroubleChanged(trouble) if Stops.NEW_JOBS in trouble.stops:
                self.apply_limits()

    async def _keep_a_pool(self) -> None:
        while True:
            self._pool_config = self._context.config.pool
            self._is_pool_obsolete.clear()
            async with self._context.workers.open_pool(
                self._pool_config,
                transform=self._assign,
                borrow=self._borrow if self._context.executor else None,
                on_dispatch=self._on_dispatch,
                on_worker_exit=self._on_worker_exit,
            ) as self.pool:
                try:
                    self.apply_limits()
                    await self._is_pool_obsolete.wait()
                finally:
                    self.pool = None
                    self.apply_limits()

    async def _refill(self) -> None:
        while await self._refill_wanted.wait():
            viewed, self._newly_viewed = self._newly_viewed, []
            if self.backlog.wants_refill:
                all_viewed = [*self._context.viewers.places]
                await self._call(self._writer.refill, all_viewed, self.backlog.refill_size)
            elif viewed:
                await self._call(self._writer.offer, viewed)
            self._update()

    async def _wake(self) -> None:
        while True:
            await self._has_new_due_time.wait(until=await self._call(self._writer.wake_due))

    async def _record(self) -> None:
        while True:
            await self._record_one(*await self._results.get())
            self._results.task_done()

    async def _record_one(self, submission: _Submission, result: JobResult) -> None:
        handle, started = submission.entry.handle, submission.entry.since
        photo = handle.photo
        if result.rendered:
            result = await self._context.workers.files.look_again(photo.path, result)
        job = handle, result, submission.policy, started, submission.spool
        try:
            await self._call(self._writer.record_job, *job)
        except OutputUnwritable:  # work is now paused, and the photo is still pending
            self.on_message(JobEnded(photo.path, JobEnding.DEFERRED))
        finally:
            self._discard_spool(submission)

    def _borrow(self, paths: Iterator[str]) -> tuple[str, Slot] | None:
        assert self._context.executor
        entries = (self.backlog.queued[path] for path in paths)
        waiting = ((each.handle.photo, each.priority is Priority.VIEWING) for each in entries)
        return self._context.executor.take_slot(waiting)

    def _on_dispatch(self, path: str) -> None:
        entry = self.backlog.start(path)
        queued, entry.since = entry.since, self._now()
        self._monitor.emit(events.JobStarted(path, entry.priority, entry.since - queued))
        self._update()

    async def _assign(self, path: str) -> PhotoAssignment:
        submission, context = self._submissions[path], self._context
        # Renditions wait in memory for their turn, so a slow output has to slow the workers.
        if self._results.qsize() >= self._pool_config.max_workers:
            await self._results.join()
        trust_lease = await self._can_trust_lease(path)
        submission.policy, handle = context.config.policy, submission.entry.handle
        copy = next_copy(handle, submission.policy)
        if copy and not context.is_preview:
            await self._call(self._open_spool, submission, copy.name)
        assignment = await context.workers.assign(
            context.job_function,
            handle,
            submission.policy,
            memory_grant(handle, self._pool_config),
            trust_lease=trust_lease,
            spool=submission.spool,
            threads=self._threads_when_alone if copy or self._monitor.backlog <= 1 else 1,
            reports_stages=context.config.follows_stages,
            most_output_bytes=int(context.space.free - context.config.min_free.of(context.space)),
        )
        submission.file = assignment.file
        submission.job.add_done_callback(lambda _: assignment.file.close())
        if submission.spool is None:
            return assignment
        close_output = partial(context.threads.writer.submit, submission.spool.for_worker.close)
        return replace(assignment, close_output=close_output)

    def _open_spool(self, submission: _Submission, rendition: str) -> None:
        submission.spool = self._writer.transaction.store.output.open_spool(rendition)

    def _discard_spool(self, submission: _Submission) -> None:
        def discard() -> None:
            if submission.spool is not None:
                submission.spool.close()

        if submission.entry.handle.photo.is_copying:  # it may be opening just now
            self._context.threads.writer.submit(discard)

    def _on_progress(self, path: str, done: int, _: int) -> None:
        if (submission := self._submissions.get(path)) and submission.file:
            submission.progress = Progress.of(done)
            if submission.progress.stage != "read":
                submission.file.close()

    def _on_worker_exit(self, ended: WorkerExit) -> None:
        self._monitor.emit(
            events.WorkerEnded(ended.reason.value, ended.exitcode, ended.job is not None)
        )

    def _on_job_done(self, submission: _Submission, _: object) -> None:
        photo = submission.entry.handle.photo
        if is_current := self._submissions.get(photo.path) is submission:
            del self._submissions[photo.path]
        try:
            result = submission.job.result()
        except (asyncio.CancelledError, PoolClosed):
            self._discard_spool(submission)
            return
        except (WorkerBootError, Displaced, OutputUnwritable) as error:  # no fault of the photo's
            self._discard_spool(submission)
            if is_current:
                self.backlog.put_back(photo.path)
                self.backlog.finish(photo.path)
            if isinstance(error, WorkerBootError):
                self._monitor.report(Trouble.NO_WORKERS, str(error))
            self._update()
            return
        except Exception as error:
            result = result_of_error(error, photo.signature)
        self._results.put_nowait((submission, result))
