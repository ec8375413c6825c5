"""Keeps the files in the output and the catalog's records of them in step.

To publish is to reserve the name and commit, write the file, sync it, and only then mark it done.
To remove is to delete the file, sync, and only then drop its record. So after a crash at any point,
every file that photodrop wrote is still known.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from photodrop.engine.transaction import SyncWanted, Transaction
from photodrop.model.backlog import PhotoHandle
from photodrop.model.events import ForeignFileFound, JobEnded
from photodrop.model.facts import Correction
from photodrop.model.names import output_path
from photodrop.model.photo import Photo, RenditionFile, Stamp, State
from photodrop.model.policy import PhotoPolicy, Policy
from photodrop.render.result import Rendition
from photodrop.store.catalog import Note
from photodrop.store.mark import Mark, with_mark
from photodrop.store.output import TEMPORARY_NAME
from photodrop.store.spool import SpoolFile


class Publication(NamedTuple):
    """Renditions that are in place, but not yet durable."""

    photo: Photo
    files: list[str]
    report: JobEnded | None  # None if no job is waiting to end with it


class Publisher:
    def __init__(self, transaction: Transaction, policy: Callable[[], Policy]) -> None:
        self.unsynced: list[Publication] = []
        self._transaction = transaction
        self._store = transaction.store
        self._catalog = self._store.catalog
        self._output = self._store.output
        self._policy = policy

    def publish(
        self,
        photo: Photo,
        renditions: Sequence[Rendition],
        made_by: Policy,
        spool: SpoolFile | None = None,
    ) -> dict[str, int]:
        """Gives the size of each file that it wrote. A playable copy's data is in `spool`."""
        assert photo.digest
        self._store.require_in_place()
        self.remove(photo, only_unplanned=True)
        allowed, reserved = self._policy_for(photo.path).allowed(photo), []
        for rendition in (each for each in renditions if each.name in allowed):
            recipe = made_by.recipes[rendition.name]
            spec, mark = made_by.spec(rendition.name), Mark.of(recipe, photo.digest)
            content = self._marked(rendition, spool if spec.format == "mp4" else None, mark)
            stamp = len(content), photo.mtime
            wanted = RenditionFile(photo.id, rendition.name, "", recipe, rendition.skipped, stamp)
            record = self._reserve(photo, wanted, spec.extensions, rendition.data)
            reserved.append((record, content))
        self._commit_reservations()
        for record, content in reserved:
            self._confirm(record, self._output.write(record.file, content, photo.mtime))
        return {record.file: len(content) for record, content in reserved}

    def reserve(self, photo: Photo, name: str) -> None:
        """The record of a rendition that is made on view is what says that it was asked for."""
        if name not in (record.name for record in self._catalog.renditions(photo)):
            wanted = RenditionFile(photo.id, name, "", "", skipped=False)
            self._reserve(photo, wanted, self._policy().spec(name).extensions)

    def adopt(self, photo: Photo, donor: Photo) -> list[str]:
        """Rename the renditions of a moved photo. Those that it cannot use are left to a sweep."""
        self.invalidate(self._catalog.renditions(photo))
        policy, reserved = self._policy_for(photo.path), []
        allowed = policy.allowed(photo)
        for source in self._catalog.renditions(donor):
            if source.is_valid and source.recipe == allowed.get(source.name):
                wanted = source._replace(photo=photo.id, synced=False)
                extensions = self._policy().spec(source.name).extensions
                reserved.append((self._reserve(photo, wanted, extensions), source))
            elif source.name in allowed and source.name in policy.on_view:
                self.reserve(photo, source.name)
        self._commit_reservations()
        for record, source in reserved:
            self._confirm(record, self._output.move(source.file, record.file, photo.mtime))
            if self._output.stamp(source.file):  # an output that ignores case has one file for both
                self._catalog.delete_rendition(source)
        return [record.file for record, _ in reserved]

    def sync_later(self, publication: Publication) -> None:
        self.unsynced.append(publication)
        self._transaction.send(SyncWanted(publication.photo.path if publication.report else None))

    def sync(self, publications: Iterable[Publication]) -> None:
        """Unlike the rest, this runs on a thread of its own, so that no decision waits for it."""
        self._output.sync(file for publication in publications for file in publication.files)

    def mark_synced(self, publications: Sequence[Publication]) -> None:
        self.unsynced = [each for each in self.unsynced if each not in publications]
        for photo, *_ in publications:
            if not self.is_unsynced(photo):
                self._catalog.mark_synced(photo.id)

    def is_unsynced(self, photo: Photo) -> bool:
        return any(each.photo.id == photo.id for each in self.unsynced)

    def discard_unsynced(self) -> None:
        """At start-up: what was not synced may be torn, and may have a temporary file beside it."""
        records = self._catalog.unsynced_renditions()
        self.invalidate(records)
        for folder in {os.path.dirname(record.file) for record in records}:
            self._output.remove(f"{folder}/{TEMPORARY_NAME}")
        for spec in self._policy().video.copies:
            self._output.remove_spools(spec.name)

    def handle(self, photo: Photo) -> PhotoHandle:
        records = self._catalog.renditions(photo)
        made = {each.name: each.recipe for each in records if each.is_valid and photo.digest}
        policy = self._policy_for(photo.path)
        wanted = policy.wanted(photo.rating, asked_for=[each.name for each in records])
        allowed = self.allowed(photo, policy)
        missing = (name for name in wanted if name in allowed and made.get(name) != allowed[name])
        return PhotoHandle(photo, tuple(missing), wanted)

    def allowed(self, photo: Photo, policy: PhotoPolicy) -> Mapping[str, str]:
        """The recipes of what it can have. A picture that is named like a video has no copy."""
        facts = self._catalog.facts(photo) if policy.copies else None
        is_picture = facts and facts.format and facts.duration is None
        if not is_picture:
            return policy.allowed(photo)
        allowed = policy.allowed(photo._replace(is_live_video=False))
        return {name: recipe for name, recipe in allowed.items() if name not in policy.copies}

    def missing(self, photo: Photo) -> tuple[str, ...]:
        """The renditions that it is to have, and that the catalog does not hold to be right."""
        return self.handle(photo).missing

    def verify(self, photo: Photo) -> None:
        """Invalidate the renditions that are not on the disk as they were written."""
        self._store.require_in_place()
        self.remove(photo, only_unplanned=True)
        valid = (each for each in self._catalog.renditions(photo) if each.is_valid)
        self.invalidate(each for each in valid if each.stamp != self._output.stamp(each.file))

    def invalidate(self, records: Iterable[RenditionFile]) -> None:
        for record in records:
            self._catalog.put_rendition(record._replace(recipe=""))

    def invalidate_corrected(self, photo: Photo, old: Correction, new: Correction) -> bool:
        """Whether any of its pictures shows what differs between the two."""
        specs, records = self._policy().plan.renditions, self._catalog.renditions(photo)
        if old._replace(credits=()) == new._replace(credits=()):
            specs = tuple(
                s for s in specs if s.metadata == "credits" and old.credits != new.credits
            )
        affected = [each for each in records if each.name in {spec.name for spec in specs}]
        self.invalidate(affected)
        return bool(affected)

    def redate(self, photo: Photo) -> dict[str, str]:
        """Give the photo's mtime to the renditions that it keeps. Gives each one's file."""
        records = self._catalog.renditions(photo)
        for each in records:
            is_outdated = each.is_valid and each.stamp and each.stamp[1] != photo.mtime
            if is_outdated and each.stamp == self._output.stamp(each.file):
                self._confirm(each, self._output.move(each.file, each.file, photo.mtime))
        return {record.name: record.file for record in records if record.is_valid}

    def remove(self, photo: Photo, *, only_unplanned: bool = False) -> None:
        allowed = self._policy_for(photo.path).allowed(photo)
        for record in self._catalog.renditions(photo):
            if not (only_unplanned and record.name in allowed):
                self._remove(record, keep_top=record.name in self._policy().recipes)

    def _policy_for(self, path: str) -> PhotoPolicy:
        return self._policy().for_path(path)

    def _marked(
        self, rendition: Rendition, spool: SpoolFile | None, mark: Mark
    ) -> bytes | SpoolFile:
        if spool is None:
            return with_mark(rendition.data, mark)
        self._output.mark_spool(spool, mark)
        return spool

    def _remove(self, record: RenditionFile, *, keep_top: bool = True) -> None:
        self._store.require_in_place()
        if self._output.is_ours(record):
            self._output.remove(record.file, keep_top=keep_top)
            self._transaction.removed_files.append(record.file)
        else:
            self._report_foreign(record.file)
        self._catalog.delete_rendition(record)

    def _reserve(
        self, photo: Photo, wanted: RenditionFile, extensions: tuple[str, ...], picture: bytes = b""
    ) -> RenditionFile:
        """Choose a rendition's file: the one that it has, or failing that a free one."""
        earlier = next((r for r in self._catalog.renditions(photo) if r.name == wanted.name), None)
        if earlier and earlier.file.lower().endswith(extensions):
            file = earlier.file
            if not self._output.is_ours(earlier, picture):
                self._report_foreign(file, self._output.set_aside(file))
        else:
            if earlier:
                self._remove(earlier)
            file = output_path(
                wanted.name,
                photo.path,
                extensions,
                can_be_folder=lambda path: self._release(self._catalog.rendition_at(path)),
                can_be_file=lambda path: path == wanted.file or self._is_free(path, photo, picture),
            )
        self.invalidate([reserved := wanted._replace(file=file)])
        return reserved

    def _commit_reservations(self) -> None:
        """The marker's mtime shows later whether a catalog has missed a publication."""
        self._store.marker.touch()
        self._catalog.put_note(Note.LAST_PUBLICATION, self._store.marker.last_touch())
        self._transaction.commit()

    def _confirm(self, record: RenditionFile, stamp: Stamp | None) -> None:
        self._catalog.put_rendition(record._replace(stamp=stamp))

    def _is_free(self, file: str, photo: Photo, picture: bytes) -> bool:
        while holder := self._catalog.rendition_at(file) or self._catalog.rendition_below(file):
            if not self._release(holder):
                return False
        is_disposable, mark = self._output.occupant(file, picture)
        if is_disposable or (mark and photo.digest and mark.is_of(photo.digest)):
            return True
        # A catalog that was lost or restored does not know what was made before a photo's edit.
        has_gaps = self._catalog.note(Note.REBUILD) or self._catalog.note(Note.BEHIND_SINCE)
        if mark and has_gaps and not self._policy_for(photo.path).keep_on_delete:
            return self._output.has_exact_name(file)
        self._report_foreign(file)
        return False

    def _release(self, record: RenditionFile | None) -> bool:
        """Whether the record's name is free. A deleted photo gives its name up without a sweep."""
        if record is None:
            return True
        holder = self._catalog.photo_by_id(record.photo)
        if holder is None or holder.absence is not State.GONE:
            return False
        if holder.digest and self._policy_for(holder.path).keep_on_delete:
            return False
        self._remove(record)
        return True

    def _report_foreign(self, file: str, set_aside_as: str | None = None) -> None:
        output = self._output.path
        kept = set_aside_as and str(output / set_aside_as)
        self._transaction.send(ForeignFileFound(str(output / file), kept))
