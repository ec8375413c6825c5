"""What reading a file has shown, and what its sidecars add to that."""

import os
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


class Facts(NamedTuple):
    width: int = 0  # upright
    height: int = 0
    format: str = ""
    camera: str = ""
    duration: float | None = None  # of a video, in seconds
    recorded: Recorded = Recorded()
    correction: Correction = Correction()  # that its renditions were made with
    is_partial: bool = False  # an older release read it, and may have overlooked its date


def from_sidecars(path: str, shot: Mapping[str, Recorded]) -> Recorded:
    """What the sidecars say of one photo or video. `shot` has every file of its shot, by path."""
    kind, kinds = MediaKind.of(path), {MediaKind.of(each) for each in shot}
    names = {each: SidecarName.of(each) for each in shot if MediaKind.of(each) is MediaKind.SIDECAR}
    has_still = not kinds.isdisjoint({MediaKind.PHOTO, MediaKind.RAW})
    times: list[CaptureTime] = []
    orientation = 0
    # One that names its photo's extension is that photo's alone, and so goes first.
    for sidecar, name in sorted(names.items(), key=lambda each: (not each[1].extension, each[0])):
        recorded, is_xmp = shot[sidecar], extension_of(sidecar) == ".xmp"
        is_shared = is_xmp and not name.extension
        if not name.is_of(path if is_xmp else unedited(path)) and not name.is_of(path):
            continue
        if is_shared and kind is MediaKind.VIDEO and has_still:
            continue
        times += recorded.times
        # A JPEG beside a RAW may be its export, which is upright already.
        is_for_other = recorded.for_extension not in ("", os.path.splitext(path)[1].lower())
        is_the_raws = is_shared and kind is not MediaKind.RAW and MediaKind.RAW in kinds
        if not (is_for_other or is_the_raws or kind is MediaKind.VIDEO):
            orientation = orientation or recorded.orientation
    return Recorded(tuple(times), orientation)


def correction_of(path: str, own: Recorded, sidecars: Recorded, now: datetime) -> Correction:
    if sidecars == Recorded():
        return Correction()
    alone = [*own.times, *dates.in_name(path)]
    taken = choose([*sidecars.times, *alone], now)
    return Correction(
        0 if sidecars.orientation == (own.orientation or 1) else sidecars.orientation,
        None if taken == choose(alone, now) else taken,
    )
