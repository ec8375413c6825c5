"""Which still a video may be the moving part of."""

from collections.abc import Sequence

from photodrop.formats.capture_time import SAME_DAY, DateSource
from photodrop.formats.sniff import extension_of
from photodrop.model.photo import Photo, can_stand_in

_EXTENSIONS = ".mov", ".mp4"


def stills_of(video: Photo, namesakes: Sequence[Photo]) -> tuple[Photo, ...]:
    """`namesakes` are the files of its stem. Cameras reuse names, and a still has one video."""
    present = (p.path for p in namesakes if not p.absence)
    candidates = (path for path in present if extension_of(path) in _EXTENSIONS)
    if video.path != min(candidates, key=str.lower, default=None):
        return ()
    return tuple(p for p in namesakes if can_stand_in(p.path) and not _are_days_apart(video, p))


def _are_days_apart(video: Photo, still: Photo) -> bool:
    """Only the camera's own clock can show it: an export or a correction changes one of the two."""
    if not (video.taken and still.taken):
        return False
    for source in (video.taken.source, still.taken.source):
        if source.is_utc or source is DateSource.SIDECAR or not source.is_recorded:
            return False
    return abs(video.taken.local - still.taken.local) > SAME_DAY
