"""Turns what the disk shows into inputs, for events, scans and start-up alike.

It runs on the writer's thread, and makes the look-ups that `step` cannot.
"""

from collections.abc import Mapping, Sequence

from photodrop.engine.writer import BATCH, CatalogWriter
from photodrop.model.inputs import Absent, Seen, Signal
from photodrop.model.photo import Photo, Priority, Signature
from photodrop.model.roots import Extent
from photodrop.model.transitions import NEXT_SCAN

Sightings = Mapping[str, Signature | None]  # by path, with None for a file that is not there

HASH_POLL_SECONDS = 0.1


class Reconciler:
    def __init__(self, writer: CatalogWriter, sweep_seconds: float) -> None:
        self._writer = writer
        self._catalog = writer.catalog
        self._sweep_seconds = sweep_seconds

    def reconcile(self, seen: Sightings, priority: Priority, is_witnessed: bool) -> None:
        """`is_witnessed` says that events named these very paths."""

        def compare(photo: Photo) -> None:
            if signature := seen[photo.path]:
                self._note_present(photo, signature, priority)
            elif photo.id:
                is_offline = bool(photo.absence) and self._writer.volumes.is_offline_at(photo.path)
                self._writer.apply(photo, Absent(is_witnessed, is_offline))

        paths = [path for path in seen if not self._writer.is_being_filed(path)]
        # Absences go first, so that the other end of a move finds its photo gone.
        self._writer.for_each(sorted(paths, key=lambda path: seen[path] is not None), compare)

    def possible_old_names(self, seen: Sightings) -> list[str]:
        """The known files that have the size and mtime of one that is new."""
        present = ((path, found) for path, found in seen.items() if found)
        new = {found[:2] for path, found in present if not self._catalog.photo(path).id}
        alike = (path for key in new for path in self._catalog.lookalikes(*key, BATCH))
        return [path for path in alike if path not in seen]

    def notice(self, path: str, signature: Signature) -> None:
        """For a file that someone has named, perhaps before its event or its scan."""
        if self._catalog.photo(path).signature != signature:
            self.reconcile({path: signature}, Priority.LIVE, is_witnessed=False)

    def end_full_scan(self, extent: Extent) -> None:
        waiting = [*filter(extent.holds, self._catalog.due_at(NEXT_SCAN))]
        self._writer.apply_each(waiting, Signal.FULL_SCAN_ENDED)

    def plan_sweep(self, until: float, is_halted: bool) -> tuple[float | None, list[str]]:
        """The photos that have been gone for long enough, by `until`, not to have been moved.

        With them comes how long until it is worth asking again, or None if there is no need.
        """
        awaits_hashes, now = self._catalog.awaits_hashes(), self._writer.clock().monotonic
        # While work is halted no hash comes, and it may be deletions that are to make room.
        if not (gone := self._catalog.gone(BATCH) if is_halted or not awaits_hashes else []):
            return HASH_POLL_SECONDS if awaits_hashes else None, []
        waits = {photo.path: photo.since + self._sweep_seconds - min(now, until) for photo in gone}
        if (soonest := min(waits.values())) > 0:
            return max(soonest, HASH_POLL_SECONDS / 2) if until < now else soonest, []
        # Most of their wait will do for the others, so that a long deletion is swept in batches.
        return 0, [path for path, wait in waits.items() if wait <= self._sweep_seconds / 4]

    def sweep(self, paths: Sequence[str]) -> None:
        """Forget those that are still gone, and that no file waiting to be hashed may be."""
        still_gone = {photo.path for photo in self._catalog.gone(BATCH)}
        self._writer.apply_each(
            [*filter(still_gone.__contains__, paths)], Signal.DELETION_CONFIRMED
        )

    def _note_present(self, photo: Photo, signature: Signature, priority: Priority) -> None:
        size, mtime, _ = signature
        is_same = photo.signature == signature
        has_returned = is_same and photo.absence is not None
        seen = Seen(
            signature,
            priority,
            may_have_moved=not is_same and self._catalog.has_absent_size(size),
            was_cancelled=not photo.id and self._catalog.has_gone_cancelled(size, mtime),
            is_complete=not (has_returned and self._writer.publisher.missing(photo)),
        )
        self._writer.apply(photo, seen)
        if photo.size == size:  # cameras reuse names, so a name alone does not show a disk is back
            self._writer.volumes.note_return(photo)
