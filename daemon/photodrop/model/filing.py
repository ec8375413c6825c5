"""Decides when the files of an inbox may leave, and where in the library each one goes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from photodrop.formats.capture_time import CaptureTime, DateSource
from photodrop.model import shots
from photodrop.model.companion_names import SidecarName, split
from photodrop.model.facts import Facts
from photodrop.model.history import Filing, FilingOutcome
from photodrop.model.names import NAME_MAX, shortened
from photodrop.model.photo import MediaKind, Photo, ReasonCode, State
from photodrop.model.roots import Mode, Roots, joined
from photodrop.model.shots import Original
from photodrop.model.template import ROOM_FOR_ENDINGS, Naming

_READY_THOUGH_IGNORED = ReasonCode.FILED_ONLY, ReasonCode.SEEN_BEFORE


class Rules(NamedTuple):
    naming: Naming
    roots: Roots


class ShotMember(NamedTuple):
    row: Photo
    facts: Facts
    unfinished: Filing | None = None  # if the library has it already
    is_kept_by_rule: bool = False


class Replacement(NamedTuple):
    """An earlier version of a sidecar, which has to make way."""

    sidecar: Filing
    kept_as: str


class Placement(NamedTuple):
    target: str
    outcome: FilingOutcome
    taken: CaptureTime  # its own, or that of the companion that it follows
    replaces: Replacement | None = None


class Hold(NamedTuple):
    reason: str


class NamedShot(NamedTuple):
    """A photo or a video that has a stem in the library."""

    taken: CaptureTime
    origin: str  # the path that it was filed from, or else its own


class LibraryIndex(Protocol):
    """What placing has to know of the library. Paths are as the catalog has them."""

    def twin_of(self, original: Original) -> str | None:
        """A file with the same content, under any name, there or in a source that counts as it."""

    def imports_of(self, original: Original) -> Sequence[Filing]:
        """The history's lines for its content, the latest first."""

    def earlier_filings(self, path: str) -> Sequence[Filing]:
        """What came from its inbox under a name like this path's, the latest first."""

    def path_now(self, filing: Filing) -> str | None:
        """None if the library no longer has it."""

    def camera_time(self, filing: Filing) -> CaptureTime | None:
        """What the file itself records."""

    def as_filed(self, path: str) -> Filing | None:
        """The filing that brought this file, unless the file has been edited since."""

    def occupants(self, stem: str) -> Iterator[NamedShot]: ...

    def waiting_beside(self, original: Original) -> Iterator[NamedShot]:
        """The files of its folder in the inbox that were taken in the same second."""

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
    is_finished = row.reason_code not in (ReasonCode.UNFINISHED, ReasonCode.NO_ACCESS)
    is_companion = MediaKind.of(row.path) >= MediaKind.VIDEO and not member.is_kept_by_rule
    if row.reason_code in _READY_THOUGH_IGNORED or (is_companion and is_finished):
        return None
    return row.reason_detail or "it is not a photo, a video or a sidecar"


def is_unwanted(member: ShotMember, mode: Mode) -> bool:
    """A source that is copied from is never emptied, so its other files are not stuck there."""
    row = member.row
    is_left_out = row.state is State.IGNORED and row.reason_code in (None, ReasonCode.TURNED_OFF)
    return mode is Mode.COPY and is_left_out and why_it_stays(member) is not None


def quiet_since(members: Sequence[ShotMember], started: float, now: float) -> float:
    """When the last of them changed. A time from before `started` is by another run's clock."""
    return max(m.row.since if started <= m.row.since <= now else started for m in members)


def in_order(originals: Sequence[Original], index: LibraryIndex) -> list[Original]:
    """The first of a shot decides its place: one that is filed, else the best dated."""

    def turn(each: Original) -> tuple[object, ...]:
        is_sidecar = each.kind is MediaKind.SIDECAR
        return is_sidecar, is_sidecar or not index.twin_of(each), rank_in_shot(each)

    return sorted(originals, key=turn) if len(originals) > 1 else [*originals]


def rank_in_shot(original: Original) -> tuple[object, ...]:
    source = original.taken.source
    doubts = source is not DateSource.SIDECAR, not source.is_recorded
    ending = len(original.ending), original.ending  # the shortest is that of the unedited photo
    return *doubts, source is DateSource.EXIF_MODIFIED, original.kind, ending


def place(
    original: Original, followers: Sequence[Original], index: LibraryIndex, rules: Rules, now: float
) -> Placement | Hold:
    """`followers` are its companions that are filed next. `now` is by the wall clock."""
    if original.kind is MediaKind.SIDECAR:
        return _place_sidecar(original, index, rules)
    if twin := index.twin_of(original):
        return Placement(twin, FilingOutcome.DUPLICATE, original.taken)
    if _is_imported_once(original, rules) and (imports := index.imports_of(original)):
        return Placement(imports[0].target, FilingOutcome.SKIPPED, original.taken)
    for earlier in index.earlier_filings(original.row.path):
        is_companion = shots.follows(original, _uncorrected(earlier, original, index), now)
        companion = index.path_now(earlier) if is_companion else None
        stem = split(companion)[0] if companion and _is_in_library(companion, rules) else None
        if stem and _has_room(stem, original, index):
            taken = _date_beside(original, earlier)
            return _first_free([stem + original.ending], original, taken, index)
    targets = (
        stem + original.ending
        for stem in stems_for(original, index, rules)
        if index.has_copy(stem + original.ending, original)
        or _suits(stem, original, followers, index, rules)
    )
    return _first_free(targets, original, original.taken, index)


def stem_by_template(original: Original, rules: Rules) -> str:
    shot = split(original.row.path)[0]
    return rules.naming.stem_for(shot, original.taken, original.camera, rules.roots)


def stems_for(
    original: Original, index: LibraryIndex, rules: Rules, own_stem: str | None = None
) -> Iterator[str]:
    """Those that a shot can have, the best first. `own_stem` is the one that it has already."""
    stem = stem_by_template(original, rules)
    if not rules.naming.keeps_name(original.taken) and stem != own_stem:
        stem = _stem_in_burst(stem, original, index, rules.naming, own_stem)
    candidates = [*_candidates(stem, original.digest)]
    yield from [own_stem] if own_stem and own_stem in candidates else candidates


def _names_for_replaced(sidecar: Filing) -> list[str]:
    name, parts = SidecarName.of(sidecar.target), os.path.splitext(sidecar.target)
    stem, ending = (name.stems[-1], name.extension + name.ending) if name.is_regular else parts
    return [each + ending for each in _candidates(stem, sidecar.digest) if each != stem]


def _stem_in_burst(
    stem: str, original: Original, index: LibraryIndex, naming: Naming, own_stem: str | None
) -> str:
    """Of the shots that a template gives one name, the first has it and the others add to it."""
    own_name, own_order = os.path.basename(split(original.row.path)[0]), _order_of(original)
    suffix = naming.burst_suffix(own_name, original.taken)
    # A hyphen sorts before the dot of the plain name, and an underscore after it.
    before, after = (_with_suffix(stem, sign + suffix) for sign in "-_")
    if own_stem in (before, after):
        return own_stem
    if holders := [*map(_order_of, index.occupants(stem))]:
        return before if own_order < min(holders) else after
    is_first = all(own_order <= _order_of(each) for each in index.waiting_beside(original))
    return stem if is_first else after


def _order_of(shot: Original | NamedShot) -> tuple[datetime, str]:
    path = shot.origin if isinstance(shot, NamedShot) else shot.row.path
    return shot.taken.local, os.path.basename(split(path)[0])


def _place_sidecar(sidecar: Original, index: LibraryIndex, rules: Rules) -> Placement | Hold:
    """Many sidecars are alike, so one is only ever compared with those of its own photo."""
    path, is_once = sidecar.row.path, _is_imported_once(sidecar, rules)
    owners = shots.owners_among(sidecar, index.earlier_filings(path))
    for owner in owners:
        if photo := index.path_now(owner):
            break
    else:
        if owners and rules.roots.mode_at(path) is Mode.COPY:
            target = "".join(SidecarName.of(path).beside(path, owners[0].source, owners[0].target))
            return Placement(target, FilingOutcome.SKIPPED, sidecar.taken)
        return Hold(
            "it is a sidecar (a file of a photo's metadata), and the library has no photo that "
            "was filed under its name"
        )
    stem, ending = SidecarName.of(path).beside(path, owner.source, photo)
    targets = [each + ending for each in _candidates(stem, sidecar.digest)]
    taken = owner.taken or sidecar.taken
    if index.has_copy(targets[0], sidecar):
        return Placement(targets[0], FilingOutcome.DUPLICATE, taken)
    older = index.as_filed(targets[0]) if _is_in_library(photo, rules) else None
    copy = next((each for each in targets[1:] if index.has_copy(each, sidecar)), None)
    # A version that has been here before, as from an old card, has to be later to come back.
    if older and (
        older.mtime < sidecar.row.mtime or (older.mtime == sidecar.row.mtime and not copy)
    ):
        kept_as = next(filter(index.is_free, _names_for_replaced(older)), None)
        if kept_as:
            return Placement(targets[0], FilingOutcome.FILED, taken, Replacement(older, kept_as))
    if copy:
        return Placement(copy, FilingOutcome.DUPLICATE, taken)
    if is_once and _was_imported_with(sidecar, owner, index):
        return Placement(targets[0], FilingOutcome.SKIPPED, taken)
    if not _is_in_library(photo, rules):
        return Hold(f"it is a sidecar of {photo}, in a source that photodrop never writes to")
    return _first_free(targets, sidecar, taken, index)


def _was_imported_with(sidecar: Original, owner: Filing, index: LibraryIndex) -> bool:
    photo = Original(sidecar.row._replace(size=owner.size), owner.digest, sidecar.taken, "")
    places = [each.target for each in index.imports_of(photo)]
    imported = (
        each for each in index.imports_of(sidecar) if each.outcome is not FilingOutcome.SKIPPED
    )
    return any(SidecarName.of(each.target).is_of(place) for each in imported for place in places)


def _is_imported_once(original: Original, rules: Rules) -> bool:
    """A source that is moved from may have the only copy, so its files are always filed."""
    return rules.roots.mode_at(original.row.path) is Mode.COPY and not original.row.is_recalled


def _is_in_library(path: str, rules: Rules) -> bool:
    """And not in a source that only counts as it."""
    return not rules.roots.split(path)[0]


def _first_free(
    targets: Iterable[str], original: Original, taken: CaptureTime, index: LibraryIndex
) -> Placement | Hold:
    for target in targets:
        if index.has_copy(target, original):
            return Placement(target, FilingOutcome.DUPLICATE, taken)
        if index.is_free(target):
            if index.is_ignored(target):
                return Hold(
                    f"its place in the library would be {target}, a path that photodrop ignores"
                )
            return Placement(target, FilingOutcome.FILED, taken)
    return Hold("every name that it could have in the library is taken")


def _uncorrected(earlier: Filing, original: Original, index: LibraryIndex) -> Filing:
    """With its camera's time, where only that can be compared with the newcomer's."""
    taken = earlier.taken
    if not taken or taken.source is not DateSource.SIDECAR or original.taken.agrees_with(taken):
        return earlier
    return earlier._replace(taken=index.camera_time(earlier) or taken)


def _date_beside(follower: Original, leader: Filing) -> CaptureTime:
    own = follower.taken
    if leader.taken is None or (own.source.is_recorded and own.agrees_with(leader.taken)):
        return own
    return leader.taken


def _suits(
    stem: str, first: Original, followers: Sequence[Original], index: LibraryIndex, rules: Rules
) -> bool:
    """A file of another shot must not have this stem, as it would pass for a companion."""
    if not all(_has_room(stem, follower, index) for follower in followers):
        return False
    if not rules.naming.keeps_name(first.taken):
        return not any(index.occupants(stem))
    if not first.taken.source.is_recorded:
        return True
    others = (each.taken for each in index.occupants(stem) if each.taken.source.is_recorded)
    return all(map(first.taken.agrees_with, others))


def _has_room(stem: str, original: Original, index: LibraryIndex) -> bool:
    return index.is_free(stem + original.ending) or index.has_copy(stem + original.ending, original)


def _candidates(stem: str, digest: bytes) -> Iterator[str]:
    """The suffix comes from the content, so that it is the same at every try."""
    yield stem
    for length in (8, 16):
        yield _with_suffix(stem, f"~{digest.hex()[:length]}")


def _with_suffix(stem: str, suffix: str) -> str:
    folder, name = os.path.split(stem)
    suffix = shortened(suffix, NAME_MAX // 2)
    room = NAME_MAX - len(os.fsencode(suffix)) - ROOM_FOR_ENDINGS
    return joined(folder, shortened(name, room) + suffix)
