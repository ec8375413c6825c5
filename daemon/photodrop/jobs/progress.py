"""A job's progress, sent as one number: its stage, and for a long job how far that has come."""

import time
from typing import NamedTuple

from photodrop.pool.progress import report_progress

STAGES = ("read", "decode", "resize", "encode")

_STEPS = 1_000_000  # in each stage
_REPORT_SECONDS = 0.2


class Progress(NamedTuple):
    stage: str = STAGES[0]
    share: float = 0  # of that stage

    @classmethod
    def of(cls, done: int) -> "Progress":
        stage, step = divmod(min(done, len(STAGES) * _STEPS - 1), _STEPS)
        return cls(STAGES[stage], step / _STEPS)


def report_stage(stage: str, step: int = 0) -> None:
    """The supervisor ends the lease at any stage after the first."""
    report_progress(STAGES.index(stage) * _STEPS + step, len(STAGES) * _STEPS)


class StageReporter:
    """Call it whenever work has been done, with the share of the stage that is over."""

    def __init__(self, stage: str) -> None:
        self._stage = stage
        self._step = 0
        self._due = time.monotonic() + _REPORT_SECONDS

    def __call__(self, share: float) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + _REPORT_SECONDS
            # It always moves on, or a video that misstates its length would seem to be stuck.
            self._step = min(max(self._step + 1, int(0.99 * share * _STEPS)), _STEPS - 1)
            report_stage(self._stage, self._step)
