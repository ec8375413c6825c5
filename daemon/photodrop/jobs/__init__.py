"""What runs in a worker. The supervisor imports this too, so Pillow is imported only when used."""

from photodrop.jobs.preview_job import preview_job
from photodrop.jobs.process import prepare_worker, run_task, self_test
from photodrop.jobs.render_job import render, result_of_read_error, run_job
from photodrop.jobs.request import STAGES, JobRequest
from photodrop.jobs.sandbox import Sandbox, SandboxMode, sandbox_for
from photodrop.model.results import JobResult

__all__ = [
    "STAGES", "JobRequest", "JobResult", "Sandbox", "SandboxMode", "prepare_worker", "preview_job",
    "render", "result_of_read_error", "run_job", "run_task", "sandbox_for", "self_test",
]  # fmt: skip
