"""Has long jobs give way to more urgent ones, by stopping their processes for a while."""

from photodrop.pool.crew import Crew
from photodrop.pool.errors import Displaced
from photodrop.pool.job import Work
from photodrop.pool.status import WorkerState


def resume_long_jobs(crew: Crew, waiting: Work | None) -> None:
    """`waiting` is the most urgent job that has yet to start."""
    for work in _in_order([each.work for each in crew.in_state(WorkerState.SUSPENDED)]):
        if work.worker and crew.has_free_place() and not (waiting and waiting.outranks(work)):
            work.worker.resume()


def suspend_for(crew: Crew, waiting: Work, most_suspended: int) -> bool:
    """Suspend the least urgent long job, if `waiting` outranks it."""
    running = _in_order([each.work for each in crew.workers if each.can_be_suspended])
    if not (running and waiting.outranks(running[-1]) and running[-1].worker):
        return False
    running[-1].worker.suspend()
    # Each one keeps its memory, so their number has a limit.
    suspended = _in_order([each.work for each in crew.in_state(WorkerState.SUSPENDED)])
    for work in suspended[most_suspended:]:
        work.fail(Displaced(f"displaced from the suspended jobs by job {waiting.job.id!r}"))
    return True


def _in_order(works: list[Work | None]) -> list[Work]:
    """The most urgent first. There are only a few."""
    known = [work for work in works if work]
    return sorted(known, key=lambda work: len([other for other in known if other.outranks(work)]))
