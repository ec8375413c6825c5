"""What filing reads and writes in the catalog. It is called from filing's own thread."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial, wraps
from typing import Concatenate

from photodrop.engine.concurrency import Parameters, Value
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.model.companion_names import SidecarName, shot_of, starts_of_shot
from photodrop.model.events import FileHeld, OriginalFiled
from photodrop.model.filing import ShotMember
from photodrop.model.history import Filing, Stage
from photodrop.model.inputs import Filed, Hashed, NotFiled, Signal
from photodrop.model.photo import MediaKind, Photo, Signature
from photodrop.model.roots import INBOX
from photodrop.store.catalog import Note
from photodrop.store.errors import OutputUnwritable

_EARLIER = 20  # filings of one stem that a latecomer is compared with


def _transaction(
    method: Callable[Concatenate["FilingCatalog", Parameters], Value],
) -> Callable[Concatenate["FilingCatalog", Parameters], Value]:
    """Has a method run on the writer's thread, and waits for it."""

    @wraps(method)
    def call(
        self: "FilingCatalog", /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Value:
        return self._thread.call_blocking(partial(method, self, *args, **kwargs))

    return call


class FilingCatalog:
    def __init__(self, thread: WriterThread) -> None:
        self.clock = thread.writer.clock
        self.output_id = thread.writer.transaction.store.marker.id
        self._thread = thread
        self._writer = thread.writer
        self._catalog = thread.writer.catalog
        self._history = thread.writer.catalog.history

    @_transaction
    def library_id(self) -> str:
        return self._catalog.note(Note.LIBRARY_ID)

    @_transaction
    def set_library_id(self, library_id: str) -> None:
        self._catalog.put_note(Note.LIBRARY_ID, library_id)

    # The files of the inbox

    @_transaction
    def inbox_after(self, path: str) -> list[str]:
        return self._catalog.paths_at(INBOX, path, BATCH)

    @_transaction
    def members(self, shot: str) -> list[ShotMember]:
        rows = self._catalog.shot(shot)
        if rows and (actual := self._catalog.shot_name(rows[0].path)) != shot:
            rows = self._catalog.shot(actual) if len(rows) == 1 else rows
        return [*map(self._member, rows)]

    def _member(self, row: Photo) -> ShotMember:
        unfinished = None
        for filing in self._history.placed_from(row.path):
            if not (found := self._as_it_is_now(filing)):  # the library has lost it since
                self._history.put(filing._replace(stage=Stage.DONE))
                self._writer.apply_each([row.path], Signal.CHANGED_UNSEEN)
                row = self._catalog.photo(row.path)
            elif (filing.size, filing.mtime) == (row.size, row.mtime):
                unfinished = found
        is_kept = self._writer.policy.for_photo(row).is_kept_in_inbox
        return ShotMember(row, self._catalog.facts(row), unfinished, is_kept)

    @_transaction
    def hold(self, row: Photo, reason: str) -> None:
        self._writer.apply_each([row.path], NotFiled(row.signature, reason))

    @_transaction
    def hold_all(self, name: str, reason: str) -> None:
        """Hold a file, or each file of a shot. If none is in the inbox, only report the name."""
        file = self._catalog.photo(name)
        rows = self._catalog.shot(name) if file.absence else [file]
        for row in rows:
            self._writer.apply_each([row.path], NotFiled(row.signature, reason))
        if not rows:
            self._writer.transaction.send(FileHeld(name, reason))

    @_transaction
    def look_again(self, path: str) -> None:
        self._writer.apply_each([path], Signal.CHANGED_UNSEEN)

    @_transaction
    def leave_inbox(self, path: str, *, is_stuck: bool = False) -> None:
        """The inbox's row gives up its renditions, also where those of deleted photos are kept."""
        with suppress(OutputUnwritable):
            self._writer.apply_each(
                [path], Signal.STUCK_IN_INBOX if is_stuck else Signal.MOVED_AWAY
            )

    # The files of the library

    @_transaction
    def possible_twins(self, size: int, digest: bytes) -> list[Photo]:
        """Files that have this content, or have its size and are not hashed.

        Absent ones come last: the other end of their move may not have been seen yet.
        """
        present = [self._catalog.with_content(size, each, INBOX) for each in (digest, None)]
        return [*present[0], *present[1], *self._catalog.absent_with_content(size, digest, INBOX)]

    @_transaction
    def note_content(self, row: Photo, digest: bytes) -> None:
        self._writer.apply_each([row.path], Hashed(row.signature, digest))

    def enter(self, filing: Filing, signature: Signature) -> None:
        """Give a newly filed original its row, and the renditions that it had in the inbox."""

        def enter(photo: Photo) -> None:
            source = self._catalog.photo(filing.source)
            self._writer.apply(photo, Filed(signature, filing.digest, source))

        with suppress(OutputUnwritable):  # renditions can be made again
            self._thread.call_blocking(self._writer.for_each, [filing.target], enter)

    @_transaction
    def set_being_filed(self, paths: Collection[str]) -> None:
        self._writer.being_filed = paths

    # The history

    @_transaction
    def earlier_filings(self, path: str) -> list[Filing]:
        starts = starts_of_shot(shot_of(path))
        if MediaKind.of(path) is MediaKind.SIDECAR:
            starts = {*SidecarName.of(path).owner_starts}
        return self._history.latest_from(starts, _EARLIER)

    @_transaction
    def filings_to(self, path: str) -> list[Filing]:
        return self._history.latest_to(path, _EARLIER)

    @_transaction
    def last_known(self, filing: Filing) -> Filing | None:
        """With the place where it may still be in the library, edited, moved or not."""
        return self._as_it_is_now(filing) or (filing if self._is_edited_or_moving(filing) else None)

    @_transaction
    def note_renamed(self, filing: Filing, target: str) -> None:
        for each in self._history.latest_to(filing.target, _EARLIER):
            if each.digest == filing.digest:
                self._history.put(each._replace(target=target))

    @_transaction
    def plan(self, filing: Filing) -> Filing:
        return self._history.put(filing)

    @_transaction
    def drop_plan(self, filing: Filing) -> None:
        self._history.delete(filing)

    @_transaction
    def advance(self, filing: Filing, stage: Stage) -> Filing:
        if filing.stage is Stage.PLANNED:
            event = OriginalFiled(filing.source, filing.target, filing.is_duplicate, filing.taken)
            self._writer.transaction.send(event)
        return self._history.put(filing._replace(stage=stage))

    @_transaction
    def unfinished_after(self, filing_id: int) -> list[Filing]:
        return self._history.unfinished(filing_id, BATCH)

    @_transaction
    def was_filed_from(self, folder: str) -> bool:
        return self._history.has_source_below(folder)

    def _as_it_is_now(self, filing: Filing) -> Filing | None:
        """With the place that its content has in the library, as people move photos."""
        row = self._catalog.photo(filing.target)
        if not row.absence and row.size == filing.size and row.content in (None, filing.digest):
            return filing
        twins = self._catalog.with_content(filing.size, filing.digest, INBOX)
        is_own = twins and MediaKind.of(filing.source) is not MediaKind.SIDECAR
        return filing._replace(target=twins[0].path) if is_own else None

    def _is_edited_or_moving(self, filing: Filing) -> bool:
        row = self._catalog.photo(filing.target)
        if row.absence:
            return bool(self._catalog.absent_with_content(filing.size, filing.digest, INBOX))
        if not (filing.taken and filing.taken.source.is_recorded):
            return False
        times = *self._catalog.facts(row).recorded.times, row.taken
        return any(time and time.is_same_second(filing.taken) for time in times)
