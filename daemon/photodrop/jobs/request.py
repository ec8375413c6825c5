"""What the supervisor asks of a worker."""

from dataclasses import dataclass

from photodrop.model.photo import Signature
from photodrop.render.plan import Plan

STAGES = ("read", "decode", "resize", "encode")  # a job's progress is its place among these


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    path: str  # only for its extension: the file comes as a descriptor
    signature: Signature  # of the file when it was opened
    is_leased: bool
    is_quiet: bool  # that signature has lasted the whole quiet period
    plan: Plan
    max_file_size: int
    granted_bytes: int
    known_digest: bytes | None  # if the content is still this, only `missing` needs rendering
    missing: tuple[str, ...]
    hash_only: bool  # other content may be a moved photo's, so do not render it yet
    can_skim: bool  # a dry run may go by its first bytes
    threads: int = 1
    reports_stages: bool = False
