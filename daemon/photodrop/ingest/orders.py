"""What passes between the supervisor and a worker."""

from dataclasses import dataclass
from enum import Enum, auto

from photodrop.render.plan import Plan
from photodrop.render.result import Rendered
from photodrop.watch.signature import Signature

STAGES = ("read", "decode", "resize", "encode")  # a job's progress is its place among these


@dataclass(frozen=True, kw_only=True)
class Order:
    root: str
    path: str
    plan: Plan
    max_file_size: int
    granted_bytes: int
    threads: int
    trust_lease: bool
    quiet_as: Signature | None  # a signature that has lasted the whole quiet period
    known_digest: bytes | None  # if the content is still this, only `stale` needs rendering
    stale: tuple[str, ...]
    hash_only: bool  # other content may be a moved photo's, so do not render it yet


class Finding(Enum):
    WHOLE = auto()  # read and hashed, and rendered as far as the order asked
    WRITING = auto()  # someone has it open for writing
    UNPROVEN = auto()  # only a quiet period can show that it is finished
    CUT = auto()
    BAD = auto()
    UNREADABLE = auto()
    NOT_A_PHOTO = auto()
    VANISHED = auto()
    COSTLY = auto()  # it needs more memory than it was granted
    WORKER_LOST = auto()
    HANDED_BACK = auto()  # by a remote slot, through no fault of the photo's


@dataclass(frozen=True)
class Outcome:
    finding: Finding
    signature: Signature | None = None  # of the file that this is about, where known
    reason: str | None = None
    digest: bytes | None = None
    rendered: Rendered | None = None
    cost: int = 0
    read_seconds: float = 0
    helper: str | None = None  # whose slot it ran in
