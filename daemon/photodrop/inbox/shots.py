"""Which files of the inbox are companions: those of one shot, which share a stem."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum

from photodrop.formats.sniff import has_photo_extension, has_raw_extension
from photodrop.inbox import dates
from photodrop.store.history import Filing
from photodrop.store.records import Photo, State

_SIDECARS = (".xmp", ".aae")
_VIDEOS = {".mov", ".mp4", ".m4v", ".3gp", ".avi", ".mkv", ".webm", ".wmv"}
_VIDEOS |= {".mts", ".m2ts", ".mpg", ".mpeg", ".mod", ".dv", ".insv"}

_SAME_SHOT = timedelta(minutes=1)
_SAME_DAY = timedelta(hours=27)


class Kind(IntEnum):
    """In the order in which they are filed: each follows those before it."""

    PHOTO = 0
    RAW = 1
    VIDEO = 2
    SIDECAR = 3


@dataclass(frozen=True)
class Original:
    """A file that has been read, and can be filed."""

    row: Photo
    digest: bytes
    taken: datetime | None  # as the camera recorded it
    date: datetime
    camera: str

    @property
    def kind(self) -> Kind:
        return kind_of(self.row.path)

    @property
    def ending(self) -> str:
        return split(self.row.path)[1]

    def turn(self, *, is_new: bool) -> tuple[bool, bool, bool, Kind, str]:
        """The first of a shot decides its place: one that is filed, else one that has a date."""
        return self.kind is Kind.SIDECAR, is_new, not self.taken, self.kind, self.row.path


def kind_of(path: str) -> Kind:
    extension = os.path.splitext(path)[1].lower()
    if extension in _SIDECARS:
        return Kind.SIDECAR
    if extension in _VIDEOS:
        return Kind.VIDEO
    return Kind.RAW if has_raw_extension(path) else Kind.PHOTO


def split(path: str) -> tuple[str, str]:
    """The shot, and the ending: ("trip/a", ".JPG.xmp")."""
    shot, ending = os.path.splitext(path)
    if ending.lower() in _SIDECARS and (has_photo_extension(shot) or kind_of(shot) is Kind.VIDEO):
        shot, inner = os.path.splitext(shot)
        ending = inner + ending
    return shot, ending


def owner_of(sidecar: str) -> str | None:
    """The file that a sidecar is named after, if its name has more than the stem."""
    owner = os.path.splitext(sidecar)[0]
    return owner if kind_of(sidecar) is Kind.SIDECAR and owner != split(sidecar)[0] else None


def why_it_stays(row: Photo) -> str | None:
    """A photo is filed once it has been rendered, which shows that it is whole."""
    if row.state is State.DONE or (row.state is State.IGNORED and kind_of(row.path) > Kind.RAW):
        return None
    if row.state is State.IGNORED:
        return row.reason or "it is no photo, video or sidecar"
    return f"it is {row.state}" if row.state is not State.FAILED else "it has failed"


def awaited_by(path: str, staying: Sequence[str], has_photo_left: bool) -> str | None:
    """A video or a sidecar does not leave without its photo."""
    if kind_of(path) < Kind.VIDEO:
        return None
    owner, is_sidecar = (owner_of(path) or "").lower(), kind_of(path) is Kind.SIDECAR
    for other in staying:
        is_leader = has_photo_extension(other) or (kind_of(other) is Kind.VIDEO)
        # A sidecar that names no owner is the RAW's, if there is one.
        is_owner = other.lower() == owner if owner else is_sidecar and kind_of(other) is Kind.RAW
        if is_owner or (is_leader and not has_photo_left):
            return other
    return None


def follows(original: Original, earlier: Filing) -> bool:
    """Whether it is a companion of a file with its stem. Cameras reuse names."""
    kind = kind_of(earlier.source)
    if kind is Kind.SIDECAR:
        return False
    if original.kind is Kind.SIDECAR:
        owner = owner_of(original.row.path)
        return owner is None or owner.lower() == earlier.source.lower()
    if original.taken and (taken := dates.parsed(earlier.taken)):
        return agree(original.taken, taken)
    gaps = time.time() - earlier.time, abs(original.row.mtime - earlier.mtime) / 1e9
    return kind is not original.kind and min(gaps) <= _SAME_DAY.total_seconds()


def agree(one: datetime, other: datetime) -> bool:
    """A time with a zone is from a video's header, and the camera may have been in any other."""
    leeway = _SAME_DAY if one.tzinfo or other.tzinfo else _SAME_SHOT
    return abs(one.replace(tzinfo=None) - other.replace(tzinfo=None)) <= leeway
