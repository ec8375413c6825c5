"""The dry run's job. It answers as `run_job` would, but with empty renditions."""

from contextlib import suppress
from dataclasses import replace

from photodrop.formats.sniff import HEAD_BYTES, Format, has_raw_extension, sniff
from photodrop.jobs.render_job import TRIAL_RENDITIONS, read, render
from photodrop.jobs.request import JobRequest
from photodrop.model.results import JobResult
from photodrop.render.result import Rendered, Rendition
from photodrop.watch.reader import NotAFile, StillBeingWritten, open_photo


def preview_job(request: JobRequest) -> JobResult:
    result, data = read(request, skim=request.can_skim)
    if data is None:
        return result
    is_known = result.digest == request.known_digest
    names = request.missing if is_known else [spec.name for spec in request.plan.renditions]
    rendered = Rendered((), (0, 0), "", {})
    if not request.can_skim:
        # Only its decoder can tell a JPEG that is cut from one that merely lacks its end marker.
        plan = replace(
            request.plan, renditions=TRIAL_RENDITIONS if sniff(data) is Format.JPEG else ()
        )
        result = render(replace(request, plan=plan, known_digest=None), result, data)
        if result.rendered is None:
            return result
        rendered = result.rendered
    empty = tuple(Rendition(name, b"", (0, 0), skipped=False) for name in names)
    return replace(result, rendered=replace(rendered, renditions=empty))


def format_of(root: str, path: str) -> Format | None:
    with (
        suppress(OSError, NotAFile, StillBeingWritten),
        open_photo(root, path, trust_lease=False) as file,
    ):
        found = sniff(file.head(HEAD_BYTES))
        return Format.RAW if found is Format.TIFF and has_raw_extension(path) else found
    return None
