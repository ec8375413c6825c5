"""What the engine needs of the settings, grouped by what a reload has to do when they change."""

from dataclasses import dataclass, replace
from pathlib import Path

from photodrop.jobs import SandboxMode
from photodrop.model.calls import Subscription
from photodrop.model.limits import DailyHours, MinFree
from photodrop.model.policy import Policy
from photodrop.model.roots import Roots
from photodrop.model.template import Naming


@dataclass(frozen=True, kw_only=True)
class SourceConfig:
    """A change reopens the watched folders, and so scans them."""

    ignore: tuple[str, ...]
    scan_seconds: float  # 0 for never
    blind_scan_seconds: float  # where events are known not to come; 0 for never
    naming: Naming
    quiet_seconds: float


@dataclass(frozen=True, kw_only=True)
class PoolConfig:
    """A change replaces the workers, once their jobs have ended."""

    min_workers: int
    max_workers: int
    idle_seconds: float
    timeout_seconds: float
    memory_budget: int
    reuse_buffers: bool
    sandbox: SandboxMode


@dataclass(frozen=True, kw_only=True)
class Config:
    """Its folders are absolute. Of them, only the named sources can change under an engine."""

    output: Path
    state: Path
    source: SourceConfig
    pool: PoolConfig
    # The rest take effect at once.
    policy: Policy
    min_free: MinFree
    capacity: int
    backfill_hours: DailyHours | None
    hooks: tuple[Subscription, ...] = ()
    verify_days: float = 0
    heartbeat_seconds: float = 10
    patience_seconds: float = 5  # after which a folder that has not answered is offline
    follows_stages: bool = True  # each stage of a job wakes the supervisor, for the status
    sweep_seconds: float = 1  # how long a vanished photo may take to turn up under another name

    def with_roots(self, roots: Roots) -> "Config":
        return replace(self, policy=replace(self.policy, roots=roots))

    @property
    def roots(self) -> Roots:
        return self.policy.roots

    @property
    def drop(self) -> Path | None:
        return self.roots.drop

    @property
    def library(self) -> Path | None:
        return self.roots.library
