"""Which files of the inbox are companions: those of one shot, which share a stem."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from photodrop.formats.sniff import has_photo_extension
from photodrop.model import dates
from photodrop.model.history import Filing
from photodrop.model.photo import MediaKind, Photo

_SAME_SHOT = timedelta(minutes=1)


@dataclass(frozen=True)
class Original:
    """A file that has been read, and can be filed."""

    row: Photo
    digest: bytes
    taken: datetime | None  # as the camera recorded it
    date: datetime
    camera: str

    @property
    def kind(self) -> MediaKind:
        return MediaKind.of(self.row.path)

    @property
    def ending(self) -> str:
        return split(self.row.path)[1]


def split(path: str) -> tuple[str, str]:
    """The shot, and the ending: ("trip/a", ".JPG.xmp")."""
    shot, ending = os.path.splitext(path)
    if MediaKind.of(path) is MediaKind.SIDECAR and (
        has_photo_extension(shot) or MediaKind.of(shot) is MediaKind.VIDEO
    ):
        shot, inner = os.path.splitext(shot)
        ending = inner + ending
    return shot, ending


def owner_of(sidecar: str) -> str | None:
    """The file that a sidecar is named after, if its name has more than the stem."""
    owner = os.path.splitext(sidecar)[0]
    return (
        owner if MediaKind.of(sidecar) is MediaKind.SIDECAR and owner != split(sidecar)[0] else None
    )


def awaited_by(path: str, staying: Sequence[str], has_photo_left: bool) -> str | None:
    """A video or a sidecar does not leave without its photo."""
    if MediaKind.of(path) < MediaKind.VIDEO:
        return None
    owner, is_sidecar = (owner_of(path) or "").lower(), MediaKind.of(path) is MediaKind.SIDECAR
    for other in staying:
        is_leader = has_photo_extension(other) or (MediaKind.of(other) is MediaKind.VIDEO)
        # A sidecar that names no owner is the RAW's, if there is one.
        is_owner = (
            other.lower() == owner if owner else is_sidecar and MediaKind.of(other) is MediaKind.RAW
        )
        if is_owner or (is_leader and not has_photo_left):
            return other
    return None


def follows(original: Original, earlier: Filing, now: float) -> bool:
    """Whether it is a companion of a file with its stem. Cameras reuse names."""
    kind = MediaKind.of(earlier.source)
    if kind is MediaKind.SIDECAR:
        return False
    if original.kind is MediaKind.SIDECAR:
        owner = owner_of(original.row.path)
        return owner is None or owner.lower() == earlier.source.lower()
    if original.taken and (taken := dates.parsed(earlier.taken)):
        return agree(original.taken, taken)
    gaps = now - earlier.time, abs(original.row.mtime - earlier.mtime) / 1e9
    return kind is not original.kind and min(gaps) <= dates.SAME_DAY.total_seconds()


def agree(one: datetime, other: datetime) -> bool:
    """A time with a zone is from a video's header, and the camera may have been in any other."""
    leeway = dates.SAME_DAY if one.tzinfo or other.tzinfo else _SAME_SHOT
    return abs(one.replace(tzinfo=None) - other.replace(tzinfo=None)) <= leeway
