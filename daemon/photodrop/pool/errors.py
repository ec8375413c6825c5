"""The ways in which a job can end without a result."""


class PoolError(Exception):
    """Raised by the pool, as opposed to a job's own exception."""


class QueueFull(PoolError):
    """The queue is full of jobs at least as urgent."""


class Displaced(PoolError):
    """A more urgent job took this one's place in a full queue, or among the suspended jobs."""


class PoolClosed(PoolError):
    """The pool was closed first."""


class WorkerBootError(PoolError):
    """No worker could be started. This says nothing about the job, which never ran."""


class WorkerDied(PoolError):
    """The job was lost with its worker."""


class WorkerCrashed(WorkerDied):
    """The worker exited, or was killed from outside the pool."""


class WorkerOutOfMemory(WorkerDied):
    """The kernel killed the worker for lack of memory."""


class BadReply(WorkerDied):
    """An isolated worker sent something that it may not, so the pool killed it."""


class JobTimeout(WorkerDied):
    """The job ran for too long, so the pool killed its worker."""


class UnraisableError(PoolError):
    """Stands in for an exception that does not pickle, or would stop the caller's loop."""


class RemoteTraceback(Exception):
    """The traceback from inside a worker, found as the `__cause__` of a job's exception."""
