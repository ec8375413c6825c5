"""A pool of worker processes for asyncio, in which a dying worker costs only its own job."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from photodrop.pool.errors import (
    BadReply,
    Displaced,
    JobTimeout,
    PoolClosed,
    PoolError,
    QueueFull,
    RemoteTraceback,
    UnraisableError,
    WorkerBootError,
    WorkerCrashed,
    WorkerDied,
    WorkerOutOfMemory,
)
from photodrop.pool.progress import report_progress

if TYPE_CHECKING:
    from photodrop.pool.isolation import Assignment, Isolation
    from photodrop.pool.job import Job
    from photodrop.pool.pool import WorkerPool
    from photodrop.pool.status import ExitReason, Load, WorkerExit, WorkerLoad, WorkerState

__all__ = [
    "Assignment",
    "BadReply",
    "Displaced",
    "ExitReason",
    "Isolation",
    "Job",
    "JobTimeout",
    "Load",
    "PoolClosed",
    "PoolError",
    "QueueFull",
    "RemoteTraceback",
    "UnraisableError",
    "WorkerBootError",
    "WorkerCrashed",
    "WorkerDied",
    "WorkerExit",
    "WorkerLoad",
    "WorkerOutOfMemory",
    "WorkerPool",
    "WorkerState",
    "report_progress",
]

# Lazy, because every worker imports this package and has no use for asyncio.
_HOMES = {
    "Assignment": "isolation",
    "ExitReason": "status",
    "Isolation": "isolation",
    "Job": "job",
    "Load": "status",
    "WorkerExit": "status",
    "WorkerLoad": "status",
    "WorkerPool": "pool",
    "WorkerState": "status",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
