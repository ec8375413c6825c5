"""Decides when the files of the inbox may leave, and where in the library each one goes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from photodrop.formats.video import Video
from photodrop.model import dates, shots
from photodrop.model.history import Filing
from photodrop.model.names import NAME_MAX, shortened
from photodrop.model.photo import MediaKind, Photo, State
from photodrop.model.roots import INBOX, joined
from photodrop.model.shots import Original
from photodrop.model.template import folder_for

_ROOM_FOR_ENDINGS = len(".heic.xmp")


class ShotMember(NamedTuple):
    row: Photo
    facts: Mapping[str, object]
    unfinished: Filing | None = None  # if the library has it already


class Placement(NamedTuple):
    target: str
    is_duplicate: bool  # its content is there already


class Hold(NamedTuple):
    reason: str


class LibraryIndex(Protocol):
    """What placing has to know of the library. Paths are relative to it."""

    def twin_of(self, original: Original) -> str | None:
        """A file with the same content, under any name."""

    def earlier_filings(self, shot: str) -> Sequence[Filing]:
        """What came from this stem of the inbox and is still in the library, the latest first."""

    def path_now(self, filing: Filing) -> str | None: ...

    def capture_times(self, stem: str) -> Iterator[datetime]:
        """Of the files that have this stem."""

    def is_free(self, path: str) -> bool: ...

    def has_copy(self, path: str, original: Original) -> bool: ...

    def is_ignored(self, path: str) -> bool: ...


def why_it_stays(member: ShotMember) -> str | None:
    """A photo is filed once it has been rendered, which shows that it is whole."""
    row = member.row
    if member.unfinished or row.state is State.DONE:
        return None
    if row.state is not State.IGNORED:
        return "it has failed" if row.state is State.FAILED else f"it is {row.state}"
    if MediaKind.of(row.path) >= MediaKind.VIDEO:
        return None
    return row.reason_detail or "it is no photo, video or sidecar"


def quiet_since(members: Sequence[ShotMember], started: float, now: float) -> float:
    """When the last of them changed. A time from before `started` is by another run's clock."""
    return max(m.row.since if started <= m.row.since <= now else started for m in members)


def capture_time(facts: Mapping[str, object], video: Video, now: datetime) -> datetime | None:
    """Only a time from a video's header has a zone."""
    local = dates.believed(dates.in_facts(facts) or video.local_time, now)
    header = dates.believed(video.header_time, now)
    return local or (header and header.astimezone())


def as_original(member: ShotMember, digest: bytes, video: Video, now: datetime) -> Original:
    row, taken = member.row, capture_time(member.facts, video, now)
    local = taken if taken and not taken.tzinfo else None
    in_name = dates.in_name(os.path.basename(row.path), now)
    date = local or in_name or taken or dates.of_mtime(row.mtime, now)
    return Original(row, digest, taken, date, str(member.facts.get("camera", "")))


def in_order(originals: Sequence[Original], index: LibraryIndex) -> list[Original]:
    """The first of a shot decides its place: one that is filed, else one that has a date."""

    def turn(each: Original) -> tuple[bool, bool, bool, MediaKind, str]:
        is_sidecar, is_new = each.kind is MediaKind.SIDECAR, not _twin_of(each, index)
        return is_sidecar, is_new, not each.taken, each.kind, each.row.path

    return sorted(originals, key=turn) if len(originals) > 1 else [*originals]


def place(
    original: Original,
    followers: Sequence[Original],
    index: LibraryIndex,
    template: str,
    now: float,
) -> Placement | Hold:
    """`followers` are its companions that are filed next. `now` is by the wall clock."""
    if twin := _twin_of(original, index):
        return Placement(twin, is_duplicate=True)
    beside = _beside_companion(original, index, now)
    if beside is None and original.kind is MediaKind.SIDECAR:
        return Hold("it is a sidecar, and no photo of its name has been filed")
    stem, ending = beside or (stem_by_template(template, original), original.ending)
    for candidate in _candidates(stem, original.digest):
        target = candidate + ending
        if index.has_copy(target, original):
            return Placement(target, is_duplicate=True)
        if index.is_free(target) and (beside or _suits(candidate, original, followers, index)):
            if index.is_ignored(target):
                return Hold(f"its place in the library, {target}, is ignored")
            return Placement(target, is_duplicate=False)
    return Hold(f"every name that it could have in the library is taken, such as {stem}{ending}")


def stem_by_template(template: str, original: Original) -> str:
    source_folder, stem = os.path.split(shots.split(original.row.path)[0].removeprefix(f"{INBOX}/"))
    return joined(folder_for(template, original.date, original.camera, source_folder), stem)


def _twin_of(original: Original, index: LibraryIndex) -> str | None:
    """Many sidecars are alike, and each belongs to its own photo."""
    return None if original.kind is MediaKind.SIDECAR else index.twin_of(original)


def _beside_companion(
    original: Original, index: LibraryIndex, now: float
) -> tuple[str, str] | None:
    path = original.row.path
    for earlier in index.earlier_filings(shots.split(path)[0]):
        if shots.follows(original, earlier, now) and (target := index.path_now(earlier)):
            stem, ending = shots.split(target)
            if shots.owner_of(path):
                return stem, ending + os.path.splitext(path)[1]
            if original.kind is MediaKind.SIDECAR or _has_room(stem, original, index):
                return stem, original.ending
    return None


def _suits(stem: str, first: Original, followers: Sequence[Original], index: LibraryIndex) -> bool:
    """A file of another time must not have this stem, as it would pass for a companion."""
    if not all(_has_room(stem, follower, index) for follower in followers):
        return False
    taken = first.taken
    return taken is None or all(shots.agree(other, taken) for other in index.capture_times(stem))


def _has_room(stem: str, original: Original, index: LibraryIndex) -> bool:
    return index.is_free(stem + original.ending) or index.has_copy(stem + original.ending, original)


def _candidates(stem: str, digest: bytes) -> Iterator[str]:
    """The suffix comes from the content, so that it is the same at every try."""
    yield stem
    folder, name = os.path.split(stem)
    for length in (8, 16):
        suffix = f"~{digest.hex()[:length]}"
        yield joined(folder, shortened(name, NAME_MAX - len(suffix) - _ROOM_FOR_ENDINGS) + suffix)
