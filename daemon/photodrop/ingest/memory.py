"""Shares the memory budget out between processes and jobs."""

_MB = 1_000_000
_SUPERVISOR = 70 * _MB
_IDLE_WORKER = 70 * _MB  # with the buffers that it keeps between photos
_USUAL_JOB = 200 * _MB  # a photo that needs more says so, and is queued again


def workers_that_fit(budget: int) -> int:
    return max(1, (budget - _SUPERVISOR) // (_IDLE_WORKER + _USUAL_JOB))


def share_for_jobs(budget: int, workers: int) -> int:
    """What is left for running jobs once every process is resident."""
    return max(budget - _SUPERVISOR - workers * _IDLE_WORKER, budget // 4)


def usual_grant(budget: int, workers: int) -> int:
    """What a job is granted before its photo has been seen. All workers can run on that."""
    return max(1, min(_USUAL_JOB, share_for_jobs(budget, workers) // workers))
