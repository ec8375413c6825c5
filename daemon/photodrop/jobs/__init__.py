"""What runs in a worker. The supervisor imports this too, so decoders are imported when used."""

from photodrop.jobs.photo_job import render
from photodrop.jobs.preview_job import estimate_video, preview_job
from photodrop.jobs.process import prepare_worker, run_task, self_test
from photodrop.jobs.progress import STAGES, Progress
from photodrop.jobs.render_job import run_job
from photodrop.jobs.request import JobRequest
from photodrop.jobs.results import result_of_read_error
from photodrop.jobs.sandbox import Sandbox, SandboxMode, sandbox_for
from photodrop.model.results import JobResult

__all__ = [
    "STAGES", "JobRequest", "JobResult", "Progress", "Sandbox", "SandboxMode", "estimate_video",
    "prepare_worker", "preview_job", "render", "result_of_read_error", "run_job", "run_task",
    "sandbox_for", "self_test",
]  # fmt: skip
