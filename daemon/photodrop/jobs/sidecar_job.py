"""A sidecar's job: see that it is whole, and read what it says of its photo."""

from io import FileIO

from photodrop.formats.endings import Completeness
from photodrop.formats.endings.video import check_video_ending
from photodrop.formats.recorded import Recorded, in_sidecar
from photodrop.formats.sniff import HEAD_BYTES, extension_of, sniff_video
from photodrop.jobs.checks import open_unchanged
from photodrop.jobs.request import JobRequest
from photodrop.jobs.results import result_in_worker
from photodrop.model.photo import Reason, ReasonCode
from photodrop.model.results import JobResult, Outcome
from photodrop.watch.reader import OpenPhoto, StillBeingWritten

_MOST_BYTES = 8_000_000  # an editor's masks and history follow the properties that matter here


def read_sidecar(request: JobRequest, file: FileIO) -> JobResult:
    try:
        sidecar = open_unchanged(request, file)
        is_video = sniff_video(sidecar.head(HEAD_BYTES)) is not None
        data = b"" if is_video else sidecar.head(_MOST_BYTES)
        lack = _lack_of_video(sidecar) if is_video else _lack_of_text(data, len(sidecar))
        sidecar.require_unchanged()
    except (OSError, StillBeingWritten) as error:
        return result_in_worker(error)
    if lack:  # what it said before holds until its editor has written it again
        reason = Reason(ReasonCode.UNFINISHED, lack)
        return JobResult(Outcome.NOT_A_PHOTO, request.signature, reason)
    recorded = Recorded() if is_video else in_sidecar(extension_of(request.path), data)
    return JobResult(Outcome.NOT_A_PHOTO, request.signature, recorded=recorded)


def _lack_of_video(sidecar: OpenPhoto) -> str | None:
    ending = check_video_ending(sidecar)
    return ending.reason if ending.verdict is Completeness.CUT else None


def _lack_of_text(data: bytes, size: int) -> str | None:
    if not data.strip(b"\0"):  # Windows sets a file's size before it writes
        return "it is an empty sidecar (a file of a photo's metadata), so its copy has not finished"
    if size <= _MOST_BYTES and b"<rdf:RDF" in data and b"</rdf:RDF>" not in data:
        return "it is a sidecar that ends before its XMP does"
    if size <= _MOST_BYTES and data.startswith(b"{") and not data.rstrip().endswith(b"}"):
        return "it is a sidecar that ends before its JSON does"
    return None
