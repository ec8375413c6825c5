"""Decides where the present templates and dates would put a shot that is in the library."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from photodrop.model import shots
from photodrop.model.companion_names import SidecarName, split
from photodrop.model.filing import LibraryIndex, Rules, rank_in_shot, stems_for
from photodrop.model.history import Filing
from photodrop.model.photo import MediaKind, Photo
from photodrop.model.shots import Original


class FiledPhoto(NamedTuple):
    """A photo or a video that is where photodrop put it."""

    row: Photo
    original: Original  # as it would be if it came from its source now


class Move(NamedTuple):
    row: Photo
    target: str
    leader: Original


class Left(NamedTuple):
    path: str
    reason: str


class RefileReport(NamedTuple):
    moved: list[Filing]
    left: list[Left]


def plan_refiling(
    filed: Sequence[FiledPhoto], others: Sequence[Photo], index: LibraryIndex, rules: Rules
) -> Iterator[list[Move] | Left]:
    """Each list goes as one. `others` are the shot's sidecars, and what its user has put there."""
    waiting = sorted(filed, key=lambda each: rank_in_shot(each.original))
    while waiting:
        leader = waiting[0].original
        group = [each for each in waiting if shots.can_be_of_one_shot(each.original, leader)]
        waiting = [each for each in waiting if each not in group]
        staying = [*(each.row for each in waiting), *others]
        if (outcome := _place([each.row for each in group], staying, leader, index, rules)) != []:
            yield outcome


def _place(
    media: list[Photo], others: list[Photo], leader: Original, index: LibraryIndex, rules: Rules
) -> list[Move] | Left:
    present = split(media[0].path)[0]
    for stem in stems_for(leader, index, rules, own_stem=present):
        if stem == present:
            return []
        targets = {row: stem + split(row.path)[1] for row in media}
        for sidecar in (row for row in others if MediaKind.of(row.path) is MediaKind.SIDECAR):
            if target := _sidecar_target(sidecar.path, targets, others, present, stem):
                targets[sidecar] = target
        if ignored := next(filter(index.is_ignored, targets.values()), None):
            return Left(
                media[0].path, f"its place would be {ignored}, a path that photodrop ignores"
            )
        if all(map(index.is_free, targets.values())) and not any(index.occupants(stem)):
            return [Move(row, target, leader) for row, target in targets.items()]
    return Left(media[0].path, "every name that it could have is taken")


def _sidecar_target(
    path: str, targets: dict[Photo, str], others: list[Photo], present: str, stem: str
) -> str | None:
    if path.startswith(f"{present}~"):  # another version of a sidecar, kept under a suffix
        return stem + path.removeprefix(present)
    name = SidecarName.of(path)
    if any(name.is_of(row.path) and MediaKind.of(row.path) is MediaKind.RAW for row in others):
        return None  # it is a RAW's that stays
    owner = next((row for row in targets if name.is_of(row.path)), None)
    if owner and name.is_regular and os.path.basename(present) == os.path.basename(stem):
        return os.path.join(os.path.dirname(stem), os.path.basename(path))
    return owner and "".join(name.beside(path, owner.path, targets[owner]))
