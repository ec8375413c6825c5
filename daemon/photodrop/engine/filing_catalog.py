"""What filing reads and writes in the catalog. It is called from filing's own thread."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial, wraps
from typing import Concatenate

from photodrop.engine.concurrency import Parameters, Value
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.model import dates, shots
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
        placed = {}
        for filing in self._history.latest_from(shot, _EARLIER):
            if filing.stage is not Stage.PLACED:
                continue
            if found := self._as_it_is_now(filing):
                placed[filing.source, filing.size, filing.mtime] = found
            else:  # the library has lost it since, so it is filed anew
                self._history.put(filing._replace(stage=Stage.DONE))
                self._writer.apply_each([filing.source], Signal.CHANGED_UNSEEN)
        rows = [row for row in self._catalog.photos_named(shot) if shots.split(row.path)[0] == shot]
        return [
            ShotMember(row, self._catalog.facts(row), placed.get((row.path, row.size, row.mtime)))
            for row in rows
        ]

    @_transaction
    def hold(self, row: Photo, reason: str) -> None:
        self._writer.apply_each([row.path], NotFiled(row.signature, reason))

    @_transaction
    def hold_all(self, name: str, reason: str) -> None:
        """Hold a file, or each file of a shot. If none is in the inbox, only report the name."""
        named = self._catalog.photos_named(name)
        rows = [row for row in named if name in (row.path, shots.split(row.path)[0])]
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
    def earlier_filings(self, shot: str) -> list[Filing]:
        """The latest first, of those that may still be in the library, edited, moved or not."""
        found = []
        for filing in self._history.latest_from(shot, _EARLIER):
            if shots.split(filing.source)[0] == shot:
                if now := self._as_it_is_now(filing):
                    found.append(now)
                elif self._is_edited_or_moving(filing):
                    found.append(filing)
        return found

    @_transaction
    def plan(self, filing: Filing) -> Filing:
        return self._history.put(filing)

    @_transaction
    def drop_plan(self, filing: Filing) -> None:
        self._history.delete(filing)

    @_transaction
    def advance(self, filing: Filing, stage: Stage) -> Filing:
        if filing.stage is Stage.PLANNED:
            event = OriginalFiled(filing.source, filing.target, filing.is_duplicate)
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
        taken = dates.in_facts(self._catalog.facts(row))
        return taken is not None and taken == dates.parsed(filing.taken)
