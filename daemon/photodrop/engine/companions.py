"""Keeps each row in step with the other files of its shot. It runs on the writer's thread."""

import os
from collections.abc import Callable
from datetime import datetime

from photodrop.engine.publisher import Publisher
from photodrop.formats.recorded import Recorded
from photodrop.model import dates, live_photos
from photodrop.model.companion_names import numbered_edits
from photodrop.model.facts import Correction, Facts, correction_of, from_sidecars, rating_of
from photodrop.model.inputs import Described, Input, PartnersChanged, SidecarsChanged
from photodrop.model.photo import MediaKind, Photo, State, can_stand_in
from photodrop.store.catalog import Catalog


class Companions:
    """Changes are only noted as they come, and `review` acts on them at the end of a batch."""

    def __init__(
        self,
        catalog: Catalog,
        publisher: Publisher,
        apply: Callable[[Photo, Input], object],
        now: Callable[[], datetime],
        has_raw_pairs: Callable[[], bool],
    ) -> None:
        self._has_raw_pairs = has_raw_pairs
        self._publisher = publisher
        self._catalog = catalog
        self._apply = apply
        self._now = now
        self._changed: dict[str, str] = {}  # a path of each, by its stem
        self._to_date: set[str] = set()  # the names of shots
        self._to_correct: set[str] = set()

    def note_change(self, photo: Photo) -> None:
        self._changed[os.path.splitext(photo.path)[0]] = photo.path

    def note_facts(self, photo: Photo, old: Facts, new: Facts) -> None:
        """Only news from a sidecar has a finished photo rendered again, and no move or upgrade."""
        self._to_date.add(shot := self._catalog.shot_name(photo.path))
        is_sidecar = MediaKind.of(photo.path) is MediaKind.SIDECAR
        if is_sidecar and old.recorded != new.recorded and not old.is_legacy:
            self._to_date.update(edits := numbered_edits(shot))
            self._to_correct.update([shot, *edits])

    def forget_changes(self) -> None:
        for noted in (self._changed, self._to_date):
            noted.clear()

    def review(self) -> None:
        while self._to_date or self._changed:
            if self._to_date:
                self._review_shot(self._to_date.pop())
            else:
                self._review_pair(self._changed.popitem()[1])

    def sidecars_of(self, photo: Photo) -> Recorded:
        if MediaKind.of(photo.path) is MediaKind.SIDECAR:
            return Recorded()
        shot = self._shot(self._catalog.shot_name(photo.path))
        return self._from_sidecars(photo, self._recorded_in(shot))

    def _from_sidecars(self, photo: Photo, shot: dict[str, Recorded]) -> Recorded:
        """A JPEG that stands in for its RAW has that one's stars, unless it has its own."""
        own = from_sidecars(photo.path, shot)
        if own.rating is None and self._has_raw_pairs() and can_stand_in(photo.path):
            raws = (path for path in shot if MediaKind.of(path) is MediaKind.RAW)
            return own._replace(rating=next((from_sidecars(r, shot).rating for r in raws), None))
        return own

    def describe(self, photo: Photo, own: Recorded, sidecars: Recorded) -> Described:
        times = *sidecars.times, *own.times
        taken = dates.date_of(photo.origin or photo.path, photo.mtime, times, self._now())
        return Described(taken, rating_of(own, sidecars))

    def correction(self, photo: Photo, own: Recorded, sidecars: Recorded) -> Correction:
        return correction_of(photo.origin or photo.path, own, sidecars, self._now())

    def _shot(self, name: str) -> list[Photo]:
        """A sidecar counts until its deletion is confirmed, as editors save one by replacing it."""
        shot = self._catalog.shot(name, for_dating=True)
        return [each for each in shot if each.absence is not State.GONE or _is_sidecar(each)]

    def _recorded_in(self, shot: list[Photo]) -> dict[str, Recorded]:
        has_sidecars = any(map(_is_sidecar, shot))  # or nothing is made of it
        return {p.path: self._catalog.facts(p).recorded for p in shot} if has_sidecars else {}

    def _review_shot(self, name: str) -> None:
        shot, may_correct = self._shot(name), name in self._to_correct
        is_dated = all(photo.taken for photo in shot)
        if is_dated and any(_is_sidecar(each) and each.is_ready for each in shot):
            return  # the end of that one's job brings the shot back
        self._to_correct.discard(name)
        recorded, of_still = self._recorded_in(shot), None
        for photo in sorted(shot, key=lambda each: MediaKind.of(each.path)):
            if _is_sidecar(photo) and photo.taken:
                continue
            facts, sidecars = self._catalog.facts(photo), self._from_sidecars(photo, recorded)
            taken, rating = self.describe(photo, facts.recorded, sidecars)
            if can_stand_in(photo.path) and taken.source.is_recorded:
                of_still = of_still or taken
            is_undated_half = photo.is_live_video and taken.source.is_last_resort
            self._apply(
                photo, Described(of_still if of_still and is_undated_half else taken, rating)
            )
            correction = self.correction(photo, facts.recorded, sidecars)
            is_wrong = may_correct and self._publisher.invalidate_corrected(
                photo, facts.correction, correction
            )
            if photo.digest and (is_wrong or rating != photo.rating):
                now = self._catalog.photo(photo.path)
                made = frozenset(each.name for each in self._catalog.renditions(now) if each.stamp)
                self._apply(now, SidecarsChanged(not self._publisher.missing(now), made))

    def _review_pair(self, path: str) -> None:
        namesakes = self._catalog.namesakes(path, absent_too=True)
        partners = tuple(photo for photo in namesakes if can_stand_in(photo.path))
        for photo in namesakes:
            kind = MediaKind.of(photo.path)
            if kind is MediaKind.RAW and self._has_raw_pairs():
                self._apply(photo, PartnersChanged(partners))
            elif kind is MediaKind.VIDEO and (partners or photo.is_live_video):
                stills = live_photos.stills_of(photo, namesakes)
                self._apply(photo, PartnersChanged(stills, self._catalog.facts(photo).duration))


def _is_sidecar(photo: Photo) -> bool:
    return MediaKind.of(photo.path) is MediaKind.SIDECAR
