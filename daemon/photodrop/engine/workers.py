"""Sets up the pool of workers, and what each job tells its worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from photodrop.engine.config import PoolConfig
from photodrop.engine.fast_path_probe import FastPathProbe
from photodrop.jobs import JobRequest, JobResult, prepare_worker
from photodrop.model.backlog import PhotoHandle
from photodrop.model.policy import Policy
from photodrop.pool.pool import WorkerPool

JobFunction = Callable[[JobRequest], JobResult]

_MB = 1_000_000
_SUPERVISOR = 70 * _MB
_BARE_WORKER = 35 * _MB
_USUAL_JOB = 256 * _MB  # a photo that needs more says so, and is queued again
_LEAST_JOB = 180 * _MB  # a 12 MP JPEG
_NO_LIMIT = 1 << 30  # the backlog bounds the queue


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


def open_pool(config: PoolConfig, job: JobFunction, **hooks: Any) -> WorkerPool[Any, JobResult]:
    shares = share_out(config.memory_budget, config.max_workers)
    return WorkerPool(
        job,
        initializer=partial(prepare_worker, shares.kept_by_worker if config.reuse_buffers else 0),
        min_workers=config.min_workers,
        max_workers=config.max_workers,
        capacity=_NO_LIMIT,
        idle_seconds=config.idle_seconds,
        timeout_seconds=config.timeout_seconds,
        memory_budget=shares.for_jobs,
        **hooks,
    )


def memory_grant(handle: PhotoHandle, config: PoolConfig) -> int:
    return max(share_out(config.memory_budget, config.max_workers).usual_grant, handle.photo.cost)


async def make_request(
    handle: PhotoHandle, policy: Policy, config: PoolConfig, probe: FastPathProbe, now: float
) -> JobRequest:
    """For one thread, and with no trust in leases. The scheduler knows where it can do better."""
    photo, plan = handle.photo, policy.for_path(handle.photo.path).plan
    root, rest = policy.roots.split(photo.path)
    is_new = photo.revision <= 1 and not photo.maybe_moved
    is_predictable = is_new or (photo.digest is not None and photo.content == photo.digest)
    return JobRequest(
        root=str(policy.roots.by_name[root]),
        path=rest,
        plan=replace(plan, without=await probe.to_avoid(photo.path, plan)),
        max_file_size=policy.max_file_size,
        granted_bytes=memory_grant(handle, config),
        quiet_as=photo.signature if now >= photo.since + policy.settle_seconds else None,
        known_digest=photo.digest,
        missing=handle.missing,
        hash_only=bool(photo.maybe_moved),
        can_skim=is_predictable and not policy.roots.is_in_inbox(photo.path),
    )
