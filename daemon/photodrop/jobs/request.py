"""What the supervisor asks of a worker."""

from dataclasses import dataclass, field, replace

from photodrop.formats.recorded import Recorded
from photodrop.model.photo import Signature
from photodrop.render.plan import Plan, RenditionSpec
from photodrop.render.video.plan import CopySpec, VideoPlan


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    path: str  # only for its extension: the file comes as a descriptor
    signature: Signature  # of the file when it was opened
    is_leased: bool
    is_quiet: bool  # that signature has lasted the whole quiet period
    plan: Plan
    wanted: tuple[str, ...]  # those of the plan's renditions that this photo is to have
    max_file_size: int
    granted_bytes: int
    known_digest: bytes | None  # if the content is still this, only `missing` needs rendering
    missing: tuple[str, ...]
    hash_only: bool  # other content may be a moved photo's, so do not render it yet
    can_skim: bool  # a dry run may go by its first bytes
    lacks_facts: bool = False  # read its header even if no rendition is due
    beside: Recorded = field(default_factory=Recorded)  # what its sidecars and its name say of it
    threads: int = 1
    reports_stages: bool = False
    # For a video
    video: VideoPlan = field(default_factory=VideoPlan)
    is_verified: bool = False  # it has not changed since `known_digest` was worked out
    ffmpeg_fault: str | None = None
    copy: CopySpec | None = None  # make this, and no poster
    most_output_bytes: int = 0

    def due(self, digest: bytes | None) -> tuple[str, ...] | None:
        """The renditions to make of this content, or None if it need not be decoded."""
        if digest != self.known_digest:
            return None if self.hash_only else self.wanted
        return (self.copy.name,) if self.copy else self.missing or None

    @property
    def trial_plan(self) -> Plan:
        """To see whether a picture decodes, where no rendition would show that."""
        return replace(self.plan, renditions=(RenditionSpec("trial", (8, 8)),))
