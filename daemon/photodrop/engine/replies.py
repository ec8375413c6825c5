"""Checks what a worker answers. A decoder's flaw may have handed that worker to a photo's author.

Each check raises `ValueError`, which costs the worker and its job.
"""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.recorded import Recorded
from photodrop.formats.sniff import Format, VideoFormat, sniff
from photodrop.jobs import STAGES, JobRequest
from photodrop.jobs.inspection import InspectedVideo
from photodrop.model.photo import ReasonCode
from photodrop.model.results import JobResult, Outcome
from photodrop.render.result import Rendered

_LONGEST_TEXT = 2000
_MOST_MEMORY = 1 << 50
_MOST_SECONDS = 1e7
_FORMATS = {"jpeg": Format.JPEG, "webp": Format.WEBP, "avif": Format.AVIF}
_MOST_TIMES, _MOST_CREDITS = 100, 50_000
# The outcomes that a worker can come to, each with the reasons that it can give.
_REASONS: dict[Outcome, set[ReasonCode | None]] = {
    Outcome.WHOLE: {None},
    Outcome.BEING_WRITTEN: {ReasonCode.UNFINISHED},
    Outcome.NEEDS_QUIET: {None},
    Outcome.CUT: {ReasonCode.UNFINISHED},
    Outcome.REFUSED: {
        ReasonCode.DAMAGED,
        ReasonCode.PAST_LIMIT,
        ReasonCode.MISSING_EXTRA,
        ReasonCode.OUT_OF_MEMORY,
        ReasonCode.NO_ROOM,
    },
    Outcome.UNREADABLE: {ReasonCode.NO_ACCESS},
    Outcome.NOT_A_PHOTO: {
        None,
        ReasonCode.SOUND_ONLY,
        ReasonCode.NO_DECODER,
        ReasonCode.UNFINISHED,
    },
    Outcome.NEEDS_MEMORY: {None},
}


def typed(kind: Any, plain: object) -> Any:
    """Plain data as this type."""
    try:
        return _adapter(kind).validate_python(plain)
    except ValidationError as error:
        raise ValueError(f"it is no {getattr(kind, '__name__', 'such value')}") from error


def check_job(request: JobRequest, plain: object, *, is_preview: bool = False) -> JobResult:
    result: JobResult = typed(JobResult, plain)
    _check_outcome(request, result)
    due = _due(request, result)
    _require(bool(result.rendered) == (due is not None), "it is rendered just when that is due")
    if result.rendered:
        names = [rendition.name for rendition in result.rendered.renditions]
        _require(sorted(names) == sorted(due or ()), "its renditions are those that were asked for")
        _check_facts(result.rendered)
        for each in result.rendered.renditions:
            if is_preview or request.copy:
                _require(not each.data, "its renditions are empty")
            else:
                is_right = sniff(each.data) is _FORMATS[request.plan.spec(each.name).format]
                _require(is_right, "each rendition is in its format")
    return result


def check_read(request: JobRequest, plain: object) -> tuple[JobResult, bytes | None]:
    """For a photo that is read here and rendered on another machine."""
    result, data = typed(tuple[JobResult, bytes | None], plain)
    if result.outcome is Outcome.HANDED_BACK:
        return JobResult(Outcome.HANDED_BACK), None
    _check_outcome(request, result)
    is_due = _due(request, result) is not None
    _require(
        not result.rendered and bool(data) == is_due, "it has the bytes just when they are due"
    )
    return result, data


def check_estimate(plain: object) -> tuple[float, int]:
    seconds, size = typed(tuple[float, int], plain)
    _require(0 <= seconds < 1e12 and 0 <= size < 1 << 60, "its estimate is possible")
    return seconds, size


def check_video(plain: object) -> InspectedVideo:
    video: InspectedVideo = typed(InspectedVideo, plain)
    _check_recorded(Recorded(video.times))
    return video


def _check_outcome(request: JobRequest, result: JobResult) -> None:
    """An answer that changes nothing would have the same job run for ever."""
    outcome, reason = result.outcome, result.reason
    _require((reason and reason.code) in _REASONS.get(outcome, ()), "its outcome is a worker's")
    _require(not reason or len(reason.detail) <= _LONGEST_TEXT, "its reason is short")
    is_unread = outcome in (Outcome.BEING_WRITTEN, Outcome.UNREADABLE)
    _require(
        result.signature == (None if is_unread else request.signature), "it is about this file"
    )
    _require(len(result.digest or b"") == (32 if outcome is Outcome.WHOLE else 0), "it has a hash")
    _require(result.helper is None and 0 <= result.read_seconds < _MOST_SECONDS, "it ran here")
    if result.recorded:
        _check_recorded(result.recorded)
    if outcome is Outcome.WHOLE and request.copy:
        _require(result.digest == request.known_digest, "its copy is of the known content")
    if outcome is Outcome.NEEDS_QUIET:
        _require(not request.is_quiet, "it asks for no second quiet period")
    if outcome is Outcome.NEEDS_MEMORY:
        _require(request.granted_bytes < result.cost < _MOST_MEMORY, "it asks for more memory")


def _due(request: JobRequest, result: JobResult) -> tuple[str, ...] | None:
    return request.due(result.digest) if result.outcome is Outcome.WHOLE else None


def _check_facts(rendered: Rendered) -> None:
    """These go into the catalog and the metrics, and the last two into a path of the library."""
    seconds = rendered.seconds
    is_timed = seconds.keys() == set(STAGES[1:])
    _require(is_timed and all(0 <= s < _MOST_SECONDS for s in seconds.values()), "it is timed")
    _require(all(0 <= edge < 1 << 32 for edge in rendered.size), "its size is possible")
    _require(rendered.format in {*Format, *VideoFormat}, "its format is known")
    _require(0 <= (rendered.duration or 0) < 1e13, "its length is possible")
    _check_recorded(rendered.recorded)
    is_text = len(rendered.camera) <= _LONGEST_TEXT and rendered.camera.isprintable()
    _require(is_text, "its camera's name is a line of text")


def _check_recorded(recorded: Recorded) -> None:
    _require(len(recorded.times) <= _MOST_TIMES, "its times are few")
    for time in recorded.times:
        _require(CaptureTime.parse(time.text, time.source) == time, "its capture time is a time")
    _require(0 <= recorded.orientation <= 8, "its orientation is one of EXIF's")
    _require(len(recorded.for_extension) <= 10, "its extension is short")
    _require(-1 <= (recorded.rating or 0) <= 5, "its rating is one of XMP's")
    _require(
        sum(len(name + text) for name, text in recorded.credits) <= _MOST_CREDITS,
        "its credits are short",
    )


def _require(holds: bool, expectation: str) -> None:
    if not holds:
        raise ValueError(f"it fails the check that {expectation}")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
