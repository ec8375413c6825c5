"""What a job found out about a file. Every worker imports this, so it stays small."""

from dataclasses import dataclass
from enum import Enum, auto

from photodrop.formats.recorded import Recorded
from photodrop.model.photo import Reason, ReasonCode, Signature
from photodrop.render.result import Rendered

NOT_HASHED = bytes(32)  # the digest of a photo that a dry run has read only the start of


class Outcome(Enum):
    WHOLE = auto()  # read and hashed, and rendered as far as was asked
    BEING_WRITTEN = auto()
    NO_ANSWER = auto()  # from its disk
    NEEDS_QUIET = auto()  # only a quiet period can show that its copy has finished
    CUT = auto()
    REFUSED = auto()  # the same bytes and settings would be refused again
    UNREADABLE = auto()
    NOT_A_PHOTO = auto()
    VANISHED = auto()
    NEEDS_MEMORY = auto()  # more than it was granted
    WORKER_LOST = auto()
    HANDED_BACK = auto()  # by a remote slot, through no fault of the photo's


@dataclass(frozen=True)
class JobResult:
    outcome: Outcome
    signature: Signature | None = None  # of the file that this is about, where known
    reason: Reason | None = None
    digest: bytes | None = None
    rendered: Rendered | None = None
    recorded: Recorded | None = None  # of a file that was read for this alone, such as a sidecar
    cost: int = 0
    read_seconds: float = 0
    helper: str | None = None  # whose slot it ran in


def unexpected_fault(error: Exception | str) -> Reason:
    summary = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    return Reason(ReasonCode.UNEXPECTED, f"photodrop met an unexpected fault: {summary}")
