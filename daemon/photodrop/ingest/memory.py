"""Shares the memory budget out between processes and jobs."""

from typing import NamedTuple

_MB = 1_000_000
_SUPERVISOR = 70 * _MB
_BARE_WORKER = 35 * _MB
_USUAL_JOB = 256 * _MB  # a photo that needs more says so, and is queued again
_LEAST_JOB = 180 * _MB  # a 12 MP JPEG


class Shares(NamedTuple):
    kept_by_worker: int  # freed buffers, for its next photo
    for_jobs: int  # all that are running
    usual_grant: int  # for a photo that has not been seen yet; every worker can run on that


def workers_that_fit(budget: int) -> int:
    return max(1, (budget * 3 // 4 - _SUPERVISOR) // (_BARE_WORKER + _LEAST_JOB))


def share_out(budget: int, workers: int) -> Shares:
    kept = min(_USUAL_JOB, budget // 4 // workers)
    for_jobs = max(budget - _SUPERVISOR - workers * (_BARE_WORKER + kept), budget // 4)
    return Shares(kept, for_jobs, max(1, min(_USUAL_JOB, for_jobs // workers)))
