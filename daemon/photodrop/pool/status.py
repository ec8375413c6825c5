"""What the pool tells its owner about its workers."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum


class WorkerState(StrEnum):
    BOOTING = "booting"
    IDLE = "idle"
    BUSY = "busy"
    SUSPENDED = "suspended"  # its long job has given way to a more urgent one
    STOPPING = "stopping"


class ExitReason(StrEnum):
    CRASH = "crash"  # every exit that the pool did not order
    TIMEOUT = "timeout"
    CANCEL = "cancel"
    MEMORY = "memory"  # grew past recycle_above_bytes
    RECYCLE = "recycle"  # reached recycle_after_jobs


@dataclass(frozen=True)
class WorkerExit:
    reason: ExitReason
    pid: int
    job: Hashable | None  # the job that it was running, or was killed over
    exitcode: int  # negative for a signal


@dataclass(frozen=True)
class WorkerLoad:
    pid: int
    state: WorkerState
    job: Hashable | None
    generation: int  # 1 for the first worker that the pool started, and never reused


@dataclass(frozen=True)
class Load:
    queued: int
    workers: tuple[WorkerLoad, ...]
