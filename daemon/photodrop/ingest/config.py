"""What ingest needs to know of the settings."""

from dataclasses import dataclass
from pathlib import Path

from photodrop.ingest.limits import MinFree, Window
from photodrop.ingest.rules import Rule
from photodrop.render.plan import Plan
from photodrop.watch.roots import Roots


@dataclass(frozen=True, kw_only=True)
class Config:
    drop: Path  # these four are absolute
    output: Path
    state: Path
    library: Path | None
    template: str
    quiet_seconds: float
    plan: Plan
    max_file_size: int
    min_free: MinFree
    capacity: int
    backfill_hours: Window | None
    min_workers: int
    max_workers: int
    idle_seconds: float
    timeout_seconds: float
    memory_budget: int
    reuse_buffers: bool
    read_ahead: bool
    settle_seconds: float
    keep_on_delete: bool
    skip_paired_raw: bool
    ignore: tuple[str, ...]
    rules: tuple[Rule, ...]
    scan_seconds: float  # 0 for never
    blind_scan_seconds: float  # where events are known not to come; 0 for never
    heartbeat_seconds: float = 10
    patience_seconds: float = 5  # after which a folder that has not answered is offline
    follows_stages: bool = True  # each stage of a job wakes the supervisor, for the status
    sweep_seconds: float = 1  # how long a vanished photo may take to turn up under another name

    @property
    def roots(self) -> Roots:
        return Roots(self.drop, self.library)
