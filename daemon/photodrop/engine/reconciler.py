"""Turns what the disk shows into inputs, for events, scans and start-up alike.

It runs on the writer's thread, and makes the look-ups that `step` cannot.
"""

from collections.abc import Mapping

from photodrop.engine.writer import BATCH, CatalogWriter
from photodrop.model.inputs import Absent, Seen, Signal
from photodrop.model.photo import Photo, Priority, Signature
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

        paths = [path for path in seen if path not in self._writer.being_filed]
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

    def end_full_scan(self) -> None:
        self._writer.apply_each(self._catalog.due_at(NEXT_SCAN), Signal.FULL_SCAN_ENDED)

    def seconds_to_sweep(self, is_halted: bool) -> float | None:
        """How long until it is worth asking again: 0 to sweep now, None if there is no need."""
        awaits_hashes = self._catalog.awaits_hashes()
        # While work is halted no hash comes, and it may be deletions that are to make room.
        if (is_halted or not awaits_hashes) and (oldest := self._catalog.gone(1)):
            return max(0, self._wait_left(oldest[0]))
        return HASH_POLL_SECONDS if awaits_hashes else None

    def sweep(self) -> None:
        """Forget the photos that have been gone for long enough not to have been moved."""
        # Most of their wait will do for the others, so that a long deletion is swept in batches.
        gone = self._catalog.gone(BATCH)
        ripe = [photo.path for photo in gone if self._wait_left(photo) <= self._sweep_seconds / 4]
        self._writer.apply_each(ripe, Signal.DELETION_CONFIRMED)

    def _wait_left(self, photo: Photo) -> float:
        return photo.since + self._sweep_seconds - self._writer.clock().monotonic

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
