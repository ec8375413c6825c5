"""Which still a video may be the moving part of."""

from collections.abc import Callable, Mapping, Sequence

from photodrop.formats.sniff import extension_of
from photodrop.model import dates
from photodrop.model.photo import Photo, can_stand_in

_EXTENSIONS = ".mov", ".mp4"


def stills_of(
    video: Photo, shot: Sequence[Photo], facts_of: Callable[[Photo], Mapping[str, object]]
) -> tuple[Photo, ...]:
    """`shot` has the files of its stem. Cameras reuse names, and a still has only one video."""
    candidates = (p.path for p in shot if extension_of(p.path) in _EXTENSIONS and not p.absence)
    if video.path != min(candidates, key=str.lower, default=None):
        return ()
    filmed = dates.in_facts(facts_of(video))

    def is_of_another_day(still: Photo) -> bool:
        taken = dates.in_facts(facts_of(still))
        return bool(filmed and taken and abs(filmed - taken) > dates.SAME_DAY)

    return tuple(p for p in shot if can_stand_in(p.path) and not is_of_another_day(p))
