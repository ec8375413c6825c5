"""The dry run's job. It answers as `run_job` would, but with empty renditions."""

import os
from dataclasses import replace
from io import FileIO

from photodrop.formats.sniff import HEAD_BYTES, Format, sniff
from photodrop.jobs.render_job import TRIAL_RENDITIONS, read, render
from photodrop.jobs.request import STAGES, JobRequest
from photodrop.model.results import JobResult
from photodrop.render.result import Rendered, Rendition


def preview_job(request: JobRequest, file: FileIO) -> JobResult:
    found = sniff(os.pread(file.fileno(), HEAD_BYTES, 0))
    result, data = read(request, file, skim=request.can_skim)
    if data is None or found is None:
        return result
    is_known = result.digest == request.known_digest
    names = request.missing if is_known else [spec.name for spec in request.plan.renditions]
    rendered = Rendered((), (0, 0), found, dict.fromkeys(STAGES[1:], 0))
    if not request.can_skim:
        # Only its decoder can tell a JPEG that is cut from one that merely lacks its end marker.
        plan = replace(request.plan, renditions=TRIAL_RENDITIONS if found is Format.JPEG else ())
        result = render(replace(request, plan=plan, known_digest=None), result, data)
        if result.rendered is None:
            return result
        rendered = result.rendered
    empty = tuple(Rendition(name, b"", (0, 0), skipped=False) for name in names)
    return replace(result, rendered=replace(rendered, renditions=empty))
