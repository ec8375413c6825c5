"""Starts confined workers, and prepares what each is given."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from photodrop.engine import replies
from photodrop.engine.config import PoolConfig
from photodrop.engine.fast_path_probe import FastPathProbe
from photodrop.engine.files import FileOpener, SourceFile
from photodrop.engine.monitor import Monitor
from photodrop.formats.recorded import present
from photodrop.formats.sniff import Format, has_video_extension
from photodrop.jobs import JobRequest, JobResult, prepare_worker, preview_job, run_task, sandbox_for
from photodrop.jobs.inspection import InspectedVideo, read_for_helper, read_format, read_video
from photodrop.model import dates
from photodrop.model.backlog import PhotoHandle
from photodrop.model.events import SandboxLimited, WorkerPrinted
from photodrop.model.policy import Policy
from photodrop.model.roots import Roots
from photodrop.pool.isolation import Assignment, Isolation, OpenFile
from photodrop.pool.job import Job
from photodrop.pool.pool import WorkerPool
from photodrop.render.video.plan import CopySpec
from photodrop.store.errors import Refused
from photodrop.store.spool import SpoolFile

JobFunction = Callable[..., object]  # takes a request, its file, and for a copy its output

_MB = 1_000_000
_SUPERVISOR = 70 * _MB
_BARE_WORKER = 35 * _MB
_USUAL_JOB = 256 * _MB  # a photo that needs more says so, and is queued again
_LEAST_JOB = 180 * _MB  # a 12 MP JPEG
_NO_LIMIT = 1 << 30  # the backlog bounds the queue
_LEAST_REPLY = 1 << 20
_OPENING_SECONDS = 20  # long enough for a disk to spin up


class MemoryShares(NamedTuple):
    kept_by_worker: int  # freed buffers, for its next photo
    for_jobs: int  # all that are running
    usual_grant: int  # for a photo that has not been seen yet; every worker can run on that


def workers_that_fit(budget: int) -> int:
    return max(1, (budget * 3 // 4 - _SUPERVISOR) // (_BARE_WORKER + _LEAST_JOB))


def share_out(budget: int, workers: int) -> MemoryShares:
    kept = min(_USUAL_JOB, budget // 4 // workers)
    for_jobs = max(budget - _SUPERVISOR - workers * (_BARE_WORKER + kept), budget // 4)
    return MemoryShares(kept, for_jobs, max(1, min(_USUAL_JOB, for_jobs // workers)))


def memory_grant(handle: PhotoHandle, config: PoolConfig) -> int:
    return max(share_out(config.memory_budget, config.max_workers).usual_grant, handle.photo.cost)


def next_copy(handle: PhotoHandle, policy: Policy) -> CopySpec | None:
    """The playable copy that this video's job is to make. Its posters come first."""
    lacking = [spec for spec in policy.video.copies if spec.name in handle.missing]
    is_due = handle.photo.is_copying and lacking and len(lacking) == len(handle.missing)
    return lacking[0] if is_due else None


def check_sandbox(config: PoolConfig) -> None:
    if config.sandbox == "required" and (shortfall := sandbox_for(config.sandbox).shortfall):
        raise Refused(
            f'workers.sandbox is "required", but {shortfall}; use a kernel that offers Landlock '
            'and seccomp to photodrop, or change the setting to "auto"'
        )


@dataclass(frozen=True)
class PhotoAssignment(Assignment):
    request: JobRequest
    file: SourceFile  # for whoever asked for this to close
    close_output: Callable[[], object] = lambda: None

    def on_sent(self) -> None:
        """Only a lease is worth keeping a file open for.

        Each new process closes the descriptors that it inherits, and on a hung mount that blocks.
        """
        self.close_output()
        if not self.file.is_leased:
            self.file.close()


class Workers:
    """What the scheduler's pool and the others have in common. It lasts as long as the engine."""

    def __init__(self, monitor: Monitor, roots: Roots) -> None:
        self.probe = FastPathProbe(monitor)
        self.files = FileOpener(roots, _OPENING_SECONDS)
        self._monitor = monitor
        self._has_warned = False
        self._inspectors: dict[PoolConfig, WorkerPool[Any, Any]] = {}

    def open_pool(
        self, config: PoolConfig, *, renders: bool = True, **hooks: Any
    ) -> WorkerPool[Any, Any]:
        shares, sandbox = (
            share_out(config.memory_budget, config.max_workers),
            sandbox_for(config.sandbox),
        )
        if sandbox.shortfall and not self._has_warned:
            self._has_warned = True
            self._monitor.emit(SandboxLimited(sandbox.shortfall))
        kept = shares.kept_by_worker if config.reuse_buffers else 0
        return WorkerPool(
            run_task,  # type: ignore[arg-type]
            initializer=partial(prepare_worker, sandbox, kept if renders else None),
            isolation=Isolation(
                lambda line: self._monitor.emit(WorkerPrinted(line)),
                sandbox.environment(os.environ),
            ),
            min_workers=config.min_workers,
            max_workers=config.max_workers,
            capacity=_NO_LIMIT,
            idle_seconds=config.idle_seconds,
            timeout_seconds=config.timeout_seconds,
            memory_budget=shares.for_jobs,
            **hooks,
        )

    async def assign(
        self,
        job: JobFunction,
        handle: PhotoHandle,
        policy: Policy,
        granted: int,
        *,
        trust_lease: bool = False,
        spool: SpoolFile | None = None,
        **options: Any,
    ) -> PhotoAssignment:
        """Opens the photo last, as writers wait from then on. Raises `NotOpened`."""
        photo, plan = handle.photo, policy.for_path(handle.photo.path).plan
        plan = replace(plan, without=await self.probe.to_avoid(photo.path, plan))
        ffmpeg_fault = await self.probe.ffmpeg_fault() if has_video_extension(photo.path) else None
        has_waited = time.monotonic() >= photo.since + policy.settle_seconds
        is_new = photo.revision <= 1 and not photo.maybe_moved
        is_predictable = is_new or photo.is_verified
        copy = next_copy(handle, policy)
        # A copy takes too long for a writer to wait, and its file has been found whole already.
        file = await self.files.open(photo.path, trust_lease=trust_lease and not copy)
        is_unchanged = file.signature == photo.signature
        request = JobRequest(
            path=os.path.basename(photo.path),
            signature=file.signature,
            is_leased=file.is_leased,
            is_quiet=has_waited and is_unchanged,
            plan=plan,
            wanted=tuple(spec.name for spec in plan.renditions if spec.name in handle.wanted),
            max_file_size=policy.max_file_size,
            granted_bytes=granted,
            known_digest=photo.digest,
            missing=tuple(spec.name for spec in plan.renditions if spec.name in handle.missing),
            hash_only=bool(photo.maybe_moved) or handle.may_be_imported,
            can_skim=is_predictable and not policy.roots.is_in_inbox(photo.path),
            lacks_facts=handle.lacks_facts,
            beside=handle.sidecars._replace(
                times=present([*handle.sidecars.times, *dates.in_name(photo.origin or photo.path)])
            ),
            video=policy.video,
            is_verified=is_unchanged and (photo.is_verified or photo.is_copying),
            ffmpeg_fault=ffmpeg_fault,
            copy=copy if is_unchanged else None,
            **options,
        )
        check = partial(replies.check_job, request, is_preview=job is preview_job)
        # The grant covers what is encoded. A JPEG that fits is passed on whole for each rendition.
        most_bytes = granted + len(plan.renditions) * min(file.signature[0], granted) + _LEAST_REPLY
        files: list[OpenFile] = [file] if spool is None else [file, spool.for_worker]
        return PhotoAssignment(partial(job, request), files, check, most_bytes, request, file)

    # Reading a file without rendering it takes a small worker apart from the others, so that
    # neither filing nor a remote slot waits for a render.

    async def read_video(self, config: PoolConfig, file: OpenFile) -> InspectedVideo:
        task = partial(read_video, has_ffmpeg=not await self.probe.ffmpeg_fault())
        video: InspectedVideo = await self._inspect(
            config, Assignment(task, [file], replies.check_video, 0)
        )
        return video

    async def read_format(self, config: PoolConfig, file: OpenFile) -> Format | None:
        check = partial(replies.typed, Format | None)
        found: Format | None = await self._inspect(
            config, Assignment(read_format, [file], check, 0)
        )
        return found

    async def read_for_helper(
        self, config: PoolConfig, assignment: PhotoAssignment, most_bytes: int
    ) -> tuple[JobResult, bytes | None]:
        request, file = replace(assignment.request, granted_bytes=most_bytes), assignment.file
        task, check = partial(read_for_helper, request), partial(replies.check_read, request)
        with closing(file):
            result, data = await self._inspect(
                config, Assignment(task, [file], check, most_bytes + _LEAST_REPLY)
            )
        return result, data

    async def stop_inspecting(self) -> None:
        while self._inspectors:
            await self._inspectors.popitem()[1].close()

    def _inspect(self, config: PoolConfig, assignment: Assignment) -> Job[Any]:
        # No other setting matters to it. The worker of earlier ones retires by itself.
        config = replace(config, min_workers=0, max_workers=1, memory_budget=_USUAL_JOB)
        if config not in self._inspectors:
            self._inspectors[config] = self.open_pool(config, renders=False)
        return self._inspectors[config].submit(assignment)
