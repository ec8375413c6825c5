"""What it means for a photo that its job raised an error."""

from photodrop.engine.files import NotOpened
from photodrop.model.photo import Reason, ReasonCode, Signature
from photodrop.model.results import JobResult, Outcome, unexpected_fault
from photodrop.pool import BadReply, UnraisableError, WorkerDied
from photodrop.store.errors import NameRejected


def result_of_error(error: Exception, signature: Signature | None) -> JobResult:
    match error:
        case NotOpened():
            return error.result
        case BadReply():  # another try would only hand these bytes another worker
            reason = Reason(ReasonCode.BAD_REPLY, str(error))
        case WorkerDied():
            reason = Reason(ReasonCode.WORKER_LOST, str(error))
            return JobResult(Outcome.WORKER_LOST, signature, reason)
        case NameRejected():
            reason = Reason(ReasonCode.NO_ACCESS, str(error))
        case UnraisableError():  # an isolated worker's exception comes as its words
            reason = unexpected_fault(str(error))
        case _:
            reason = unexpected_fault(error)
    return JobResult(Outcome.REFUSED, signature, reason)
