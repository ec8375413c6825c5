"""Decides when the files of the inbox may leave, and where in the library each one goes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from photodrop.formats.capture_time import CaptureTime, DateSource
from photodrop.model import shots
from photodrop.model.companion_names import SidecarName, split
from photodrop.model.facts import Facts
from photodrop.model.history import Filing
from photodrop.model.names import NAME_MAX, shortened
from photodrop.model.photo import MediaKind, Photo, ReasonCode, State
from photodrop.model.roots import INBOX, joined
from photodrop.model.shots import Original
from photodrop.model.template import folder_for

_ROOM_FOR_ENDINGS = len(".heic.xmp")


class ShotMember(NamedTuple):
    row: Photo
    facts: Facts
    unfinished: Filing | None = None  # if the library has it already
    is_kept_by_rule: bool = False


class Placement(NamedTuple):
    target: str
    is_duplicate: bool  # its content is there already
    taken: CaptureTime  # its own, or that of the companion that it follows
    replaces: Filing | None = None  # an earlier version of the sidecar, which has to make way


class Hold(NamedTuple):
    reason: str


class LibraryIndex(Protocol):
    """What placing has to know of the library. Paths are relative to it."""

    def twin_of(self, original: Original) -> str | None:
        """A file with the same content, under any name."""

    def earlier_filings(self, path: str) -> Sequence[Filing]:
        """What came from the inbox under a name like this path's, the latest first."""

    def path_now(self, filing: Filing) -> str | None:
        """None if the library no longer has it."""

    def as_filed(self, path: str) -> Filing | None:
        """The filing that brought this file, unless the file has been edited since."""

    def capture_times(self, stem: str) -> Iterator[CaptureTime]:
        """Of the photos and videos that have this stem."""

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
    if member.is_kept_by_rule:
        return row.reason_detail
    is_finished = row.reason_code not in (ReasonCode.UNFINISHED, ReasonCode.NO_ACCESS)
    is_companion = MediaKind.of(row.path) >= MediaKind.VIDEO
    if row.reason_code is ReasonCode.FILED_ONLY or (is_companion and is_finished):
        return None
    return row.reason_detail or "it is no photo, video or sidecar"


def quiet_since(members: Sequence[ShotMember], started: float, now: float) -> float:
    """When the last of them changed. A time from before `started` is by another run's clock."""
    return max(m.row.since if started <= m.row.since <= now else started for m in members)


def in_order(originals: Sequence[Original], index: LibraryIndex) -> list[Original]:
    """The first of a shot decides its place: one that is filed, else one that has a date."""

    def turn(each: Original) -> tuple[object, ...]:
        source = each.taken.source
        is_sidecar, is_new = each.kind is MediaKind.SIDECAR, not _twin_of(each, index)
        doubts = source is not DateSource.SIDECAR, not source.is_recorded
        ending = len(each.ending), each.ending  # the shortest is that of the unedited photo
        return is_sidecar, is_new, *doubts, source is DateSource.EXIF_MODIFIED, each.kind, ending

    return sorted(originals, key=turn) if len(originals) > 1 else [*originals]


def place(
    original: Original,
    followers: Sequence[Original],
    index: LibraryIndex,
    template: str,
    now: float,
) -> Placement | Hold:
    """`followers` are its companions that are filed next. `now` is by the wall clock."""
    if original.kind is MediaKind.SIDECAR:
        return _place_sidecar(original, index)
    if twin := index.twin_of(original):
        return Placement(twin, True, original.taken)
    for earlier in index.earlier_filings(original.row.path):
        companion = index.path_now(earlier) if shots.follows(original, earlier, now) else None
        if companion and _has_room(stem := split(companion)[0], original, index):
            taken = _date_beside(original, earlier)
            return _first_free([stem + original.ending], original, taken, index)
    stems = _candidates(stem_by_template(template, original), original.digest)
    targets = (
        stem + original.ending
        for stem in stems
        if index.has_copy(stem + original.ending, original)
        or _suits(stem, original, followers, index)
    )
    return _first_free(targets, original, original.taken, index)


def name_for_replaced(sidecar: Filing) -> str:
    """Where a sidecar is kept once a newer version has taken its name."""
    stem, ending = _sidecar_parts(sidecar.target)
    return [*_candidates(stem, sidecar.digest)][1] + ending


def stem_by_template(template: str, original: Original) -> str:
    source_folder, stem = os.path.split(split(original.row.path)[0].removeprefix(f"{INBOX}/"))
    return joined(folder_for(template, original.taken.local, original.camera, source_folder), stem)


def _twin_of(original: Original, index: LibraryIndex) -> str | None:
    """Many sidecars are alike, and each belongs to its own photo."""
    return None if original.kind is MediaKind.SIDECAR else index.twin_of(original)


def _place_sidecar(sidecar: Original, index: LibraryIndex) -> Placement | Hold:
    path = sidecar.row.path
    for owner in shots.owners_among(path, index.earlier_filings(path)):
        if photo := index.path_now(owner):
            break
    else:
        return Hold("it is a sidecar, and the library has no photo that was filed under its name")
    stem, ending = SidecarName.of(path).beside(path, owner.source, photo)
    targets, taken = [each + ending for each in _candidates(stem, sidecar.digest)], owner.taken
    taken = taken or sidecar.taken
    # A version that was kept under a suffix, as from an old card, does not come to the front again.
    if copy := next((each for each in targets if index.has_copy(each, sidecar)), None):
        return Placement(copy, True, taken)
    older = index.as_filed(targets[0])
    if older and older.mtime <= sidecar.row.mtime and index.is_free(name_for_replaced(older)):
        return Placement(targets[0], False, taken, replaces=older)
    return _first_free(targets, sidecar, taken, index)


def _sidecar_parts(path: str) -> tuple[str, str]:
    name = SidecarName.of(path)
    return (
        (name.stems[-1], name.extension + name.ending)
        if name.is_regular
        else os.path.splitext(path)
    )


def _first_free(
    targets: Iterable[str], original: Original, taken: CaptureTime, index: LibraryIndex
) -> Placement | Hold:
    for target in targets:
        if index.has_copy(target, original):
            return Placement(target, True, taken)
        if index.is_free(target):
            if index.is_ignored(target):
                return Hold(f"its place in the library, {target}, is ignored")
            return Placement(target, False, taken)
    return Hold("every name that it could have in the library is taken")


def _date_beside(follower: Original, leader: Filing) -> CaptureTime:
    own = follower.taken
    if leader.taken is None or (own.source.is_recorded and own.agrees_with(leader.taken)):
        return own
    return leader.taken


def _suits(stem: str, first: Original, followers: Sequence[Original], index: LibraryIndex) -> bool:
    """A file of another time must not have this stem, as it would pass for a companion."""
    if not all(_has_room(stem, follower, index) for follower in followers):
        return False
    if not first.taken.source.is_recorded:
        return True
    others = (time for time in index.capture_times(stem) if time.source.is_recorded)
    return all(map(first.taken.agrees_with, others))


def _has_room(stem: str, original: Original, index: LibraryIndex) -> bool:
    return index.is_free(stem + original.ending) or index.has_copy(stem + original.ending, original)


def _candidates(stem: str, digest: bytes) -> Iterator[str]:
    """The suffix comes from the content, so that it is the same at every try."""
    yield stem
    folder, name = os.path.split(stem)
    for length in (8, 16):
        suffix = f"~{digest.hex()[:length]}"
        yield joined(folder, shortened(name, NAME_MAX - len(suffix) - _ROOM_FOR_ENDINGS) + suffix)
