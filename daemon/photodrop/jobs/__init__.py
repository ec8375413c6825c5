"""What runs in a worker. The supervisor imports this too, so Pillow is imported only when used."""

from photodrop.jobs.preview_job import format_of, preview_job
from photodrop.jobs.process import prepare_worker, self_test
from photodrop.jobs.render_job import read, render, run_job, unless_vanished
from photodrop.jobs.request import STAGES, JobRequest
from photodrop.model.results import JobResult

__all__ = [
    "STAGES", "JobRequest", "JobResult", "format_of", "prepare_worker", "preview_job",
    "read", "render", "run_job", "self_test", "unless_vanished",
]  # fmt: skip
