"""The pool's numeric options, checked once."""

from dataclasses import dataclass

_MAY_BE_ZERO = {"min_workers", "idle_seconds", "grace_seconds"}


@dataclass(frozen=True)
class PoolLimits:
    min_workers: int
    max_workers: int
    capacity: int
    idle_seconds: float | None
    timeout_seconds: float | None
    grace_seconds: float
    boot_seconds: float | None
    memory_budget: float | None
    recycle_after_jobs: int | None
    recycle_above_bytes: int | None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is None or value > 0 or (value == 0 and name in _MAY_BE_ZERO):
                continue
            least = "zero or more" if name in _MAY_BE_ZERO else "more than zero"
            raise ValueError(f"{name} must be {least}, not {value}")
        if self.min_workers > self.max_workers:
            raise ValueError("min_workers must not exceed max_workers")
