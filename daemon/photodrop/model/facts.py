"""What reading a file has shown, and what its sidecars add to that."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from photodrop.formats.capture_time import CaptureTime, choose
from photodrop.formats.recorded import Recorded
from photodrop.formats.sniff import extension_of
from photodrop.model import dates
from photodrop.model.companion_names import SidecarName, unedited
from photodrop.model.photo import MediaKind


class Correction(NamedTuple):
    """How a photo's sidecars make its renditions differ from what the photo alone would give."""

    orientation: int = 0
    taken: CaptureTime | None = None
    credits: tuple[tuple[str, str], ...] = ()


class Facts(NamedTuple):
    width: int = 0  # upright
    height: int = 0
    format: str = ""
    camera: str = ""
    duration: float | None = None  # of a video, in seconds
    recorded: Recorded = Recorded()
    correction: Correction = Correction()  # that its renditions were made with
    is_hdr: bool = False
    is_legacy: bool = False  # release 0.1.0 read it, which knew one source of dates and no rating


def from_sidecars(path: str, shot: Mapping[str, Recorded]) -> Recorded:
    """What the sidecars say of one photo or video. `shot` has every file of its shot, by path."""
    kind, kinds = MediaKind.of(path), {MediaKind.of(each) for each in shot}
    names = {each: SidecarName.of(each) for each in shot if MediaKind.of(each) is MediaKind.SIDECAR}
    has_still = not kinds.isdisjoint({MediaKind.PHOTO, MediaKind.RAW})
    times: list[CaptureTime] = []
    orientation, rating, credited = 0, None, dict[str, str]()
    # One that names its photo's extension is that photo's alone, and so goes first.
    for sidecar, name in sorted(names.items(), key=lambda each: (not each[1].extension, each[0])):
        recorded, is_xmp = shot[sidecar], extension_of(sidecar) == ".xmp"
        is_shared = is_xmp and not name.extension
        if not name.is_of(path if is_xmp else unedited(path)) and not name.is_of(path):
            continue
        if is_shared and kind is MediaKind.VIDEO and has_still:
            continue
        owners = _owners(name, recorded, shot) if is_shared else [path]
        if path in owners or any(_may_be_pair(shot.get(path), shot[each]) for each in owners):
            times += recorded.times
            rating = recorded.rating if rating is None else rating
            credited = dict(recorded.credits) | credited
        # A JPEG beside a RAW may be its export, which is upright already.
        if path in owners and kind is not MediaKind.VIDEO:
            orientation = orientation or recorded.orientation
    return Recorded(tuple(times), orientation, "", rating, tuple(sorted(credited.items())))


def _owners(name: SidecarName, sidecar: Recorded, shot: Mapping[str, Recorded]) -> list[str]:
    """Those that a sidecar with no extension in its name was written for."""
    named = [path for path in shot if name.is_of(path)]
    if sidecar.for_extension:
        return [path for path in named if extension_of(path) == sidecar.for_extension]
    return [path for path in named if MediaKind.of(path) is MediaKind.RAW] or named


def _may_be_pair(one: Recorded | None, other: Recorded) -> bool:
    if not (one and one.times and other.times):
        return True
    return any(time.agrees_with(theirs) for time in one.times for theirs in other.times)


def correction_of(path: str, own: Recorded, sidecars: Recorded, now: datetime) -> Correction:
    if sidecars == Recorded():
        return Correction()
    alone = [*own.times, *dates.in_name(path)]
    taken = choose([*sidecars.times, *alone], now)
    return Correction(
        0 if sidecars.orientation == (own.orientation or 1) else sidecars.orientation,
        None if taken == choose(alone, now) else taken,
        sidecars.credits,
    )


def rating_of(own: Recorded, sidecars: Recorded) -> int:
    return (own.rating or 0) if sidecars.rating is None else sidecars.rating
