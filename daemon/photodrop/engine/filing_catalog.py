"""What filing reads and writes in the catalog. It is called from filing's own threads."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial, wraps
from typing import Concatenate

from photodrop.engine.concurrency import Parameters, Value
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.formats.capture_time import CaptureTime
from photodrop.model.companion_names import SidecarName, shot_of, starts_of_shot
from photodrop.model.events import Event, FileHeld, OriginalFiled, OriginalRefiled, OriginalSkipped
from photodrop.model.facts import Facts
from photodrop.model.filing import ShotMember
from photodrop.model.history import Filing, FilingOutcome, Stage
from photodrop.model.inputs import Filed, Hashed, Imported, NotFiled, Signal
from photodrop.model.photo import PRESENT_STATES, MediaKind, Photo, Signature, State
from photodrop.model.roots import Extent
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
    def inbox_after(self, prefix: str, path: str) -> list[str]:
        states = [state for state in PRESENT_STATES if state is not State.IMPORTED]
        return [row.path for row in self._catalog.photos_in(Extent(prefix), path, BATCH, states)]

    @_transaction
    def row(self, path: str) -> Photo:
        return self._catalog.photo(path)

    @_transaction
    def facts_at(self, path: str) -> Facts:
        return self._catalog.facts(self._catalog.photo(path))

    @_transaction
    def taken_in_second(self, time: CaptureTime) -> list[Photo]:
        return self._catalog.taken_in_second(time.text[: len("2000-01-01T00:00:00")])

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
                self._history.set_stage(filing, Stage.DONE)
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

    def record_import(self, row: Photo, filing: Filing, signature: Signature | None) -> None:
        """For a file that stays in its source. `signature` is that of a copy that is new."""
        imported = Imported(row.signature, filing.digest, filing.outcome is FilingOutcome.SKIPPED)

        def record(target: Photo) -> None:
            if signature:
                source = self._catalog.photo(row.path)
                self._writer.apply(target, Filed(signature, filing.digest, source))
            elif filing.is_duplicate and target.size == filing.size:
                self._writer.apply(target, Hashed(target.signature, filing.digest))
            self._writer.apply(self._catalog.photo(row.path), imported)

        self._note_import(filing)
        with suppress(OutputUnwritable):  # it is then found to be a duplicate later
            self._thread.call_blocking(self._writer.for_each, [filing.target], record)

    @_transaction
    def _note_import(self, filing: Filing) -> None:
        """A card that is mounted again adds no lines, unless another has used its names since."""
        last = self._history.last_from(filing.source)
        if filing.outcome is FilingOutcome.FILED or not last or last.digest != filing.digest:
            self._advance(filing, Stage.DONE)

    # The files of the library

    def library_files(self, top: str) -> Iterator[Photo]:
        """The file at this path, or those below it."""
        if self._writer.policy.roots.split(top)[0]:
            return
        if not (file := self.row(top)).absence:
            yield file
        extent, after = self._writer.volumes.extent(top), ""
        call, photos_in = self._thread.call_blocking, self._catalog.photos_in
        while rows := call(photos_in, extent, after, BATCH, PRESENT_STATES):
            yield from rows
            after = rows[-1].path

    @_transaction
    def kept_sidecars(self, shot: str) -> list[Photo]:
        """Other versions of a shot's sidecars, which have a suffix and no photo of their own."""
        suffixed = self._catalog.starting_with(f"{shot}~")
        with_photos = {shot_of(row.path) for row in suffixed if not _is_sidecar(row)}
        is_kept = re.compile(rf"{re.escape(shot)}~[0-9a-f]{{8}}([0-9a-f]{{8}})?").fullmatch
        shots = ((row, shot_of(row.path)) for row in suffixed)
        return [row for row, name in shots if is_kept(name) and name not in with_photos]

    def record_refiling(self, plan: Filing, row: Photo | None, signature: Signature | None) -> None:
        """With no `row`, the next look finds the file moved, as if by a person."""

        def move(target: Photo) -> None:
            source = self._catalog.photo(plan.source)
            if row and signature and source.signature == row.signature and not source.absence:
                self._writer.apply(target, Filed(signature, source.content, source))
                self._writer.apply(self._catalog.photo(plan.source), Signal.MOVED_AWAY)

        with suppress(OutputUnwritable):
            self._thread.call_blocking(self._writer.for_each, [plan.target], move)
        self.advance(plan, Stage.DONE)  # last, so that a crash before it has the rows moved too

    @_transaction
    def possible_twins(self, size: int, digest: bytes) -> list[Photo]:
        """Files that have this content, or have its size and are not hashed.

        Absent ones come last: the other end of their move may not have been seen yet.
        """
        present = [row for each in (digest, None) for row in self._catalog.with_content(size, each)]
        return self._of_library([*present, *self._catalog.absent_with_content(size, digest)])

    @_transaction
    def is_offline_at(self, path: str) -> bool:
        return self._writer.volumes.is_offline_at(path)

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
    def begin_filing(self, paths: Collection[str]) -> None:
        self._writer.being_filed.append(paths)

    @_transaction
    def end_filing(self, paths: Collection[str]) -> None:
        self._writer.being_filed.remove(paths)

    # The history

    @_transaction
    def earlier_filings(self, path: str) -> list[Filing]:
        if MediaKind.of(path) is MediaKind.SIDECAR:
            name = SidecarName.of(path)
            return self._history.latest_from(name.owner_starts, name.is_of, _EARLIER)
        shot = shot_of(path)

        def is_companion(other: str) -> bool:
            return MediaKind.of(other) is not MediaKind.SIDECAR and shot_of(other) == shot

        return self._history.latest_from(starts_of_shot(shot), is_companion, _EARLIER)

    @_transaction
    def imports_of(self, size: int, digest: bytes) -> list[Filing]:
        lines = self._history.of_content(size, digest, _EARLIER)
        return [*map(self._history.refiled, lines)]

    @_transaction
    def placing_of(self, path: str) -> list[Filing]:
        return self._history.placing_of(path)

    @_transaction
    def is_edit_of(self, row: Photo, filing: Filing) -> bool:
        return self._has_time_of(row, filing)

    @_transaction
    def filings_to(self, path: str) -> list[Filing]:
        return self._history.latest_to(path, _EARLIER)

    @_transaction
    def last_known(self, filing: Filing) -> Filing | None:
        """With the place where it may still be in the library, edited, moved or not."""
        filing = self._history.refiled(filing)
        return self._as_it_is_now(filing) or (filing if self._is_edited_or_moving(filing) else None)

    @_transaction
    def plan(self, filing: Filing) -> Filing:
        return self._history.put(filing)

    @_transaction
    def plan_all(self, filings: Sequence[Filing]) -> list[Filing]:
        return [*map(self._history.put, filings)]

    @_transaction
    def drop_plan(self, filing: Filing) -> None:
        self._history.delete(filing)

    @_transaction
    def advance(self, filing: Filing, stage: Stage) -> Filing:
        return self._advance(filing, stage)

    def _advance(self, filing: Filing, stage: Stage) -> Filing:
        if filing.stage is Stage.PLANNED:
            self._writer.transaction.send(_event_for(filing))
        return self._history.set_stage(filing, stage)

    @_transaction
    def unfinished_after(self, filing_id: int) -> list[Filing]:
        return self._history.unfinished(filing_id, BATCH)

    @_transaction
    def was_filed_from(self, folder: str) -> bool:
        return self._history.has_source_below(folder)

    # The history that the library keeps

    @_transaction
    def history_read(self) -> str:
        return self._catalog.note(Note.HISTORY_READ)

    @_transaction
    def unsaved(self, limit: int) -> list[Filing]:
        return self._history.unsaved(limit)

    @_transaction
    def take_in(self, lines: Sequence[Filing], place: str | None) -> None:
        """The library has these lines and, if a `place` is given, no others up to there."""
        for line in lines:
            self._history.put_saved(line)
        if place:
            self._catalog.put_note(Note.HISTORY_READ, place)

    @_transaction
    def clear_history(self) -> None:
        self._history.clear()

    def look_again_at_forgotten(self) -> None:
        """What was imported into a library that has since been replaced is new to this one."""
        after: str | None = ""
        while after is not None:
            after = self._look_again_at_some(after)

    @_transaction
    def _look_again_at_some(self, after: str) -> str | None:
        rows = self._catalog.photos_in(Extent(), after, BATCH, [State.IMPORTED])
        forgotten = [r for r in rows if not self._history.of_content(r.size, r.content or b"", 1)]
        self._writer.apply_each([row.path for row in forgotten], Signal.CHANGED_UNSEEN)
        return rows[-1].path if rows else None

    def _of_library(self, rows: list[Photo]) -> list[Photo]:
        return [row for row in rows if self._writer.counts_as_library(row.path)]

    def _as_it_is_now(self, filing: Filing) -> Filing | None:
        """With the place that its content has in the library, as people move photos."""
        row = self._catalog.photo(filing.target)
        if not row.absence and row.size == filing.size and row.content in (None, filing.digest):
            return filing
        twins = self._of_library(self._catalog.with_content(filing.size, filing.digest))
        is_own = twins and MediaKind.of(filing.source) is not MediaKind.SIDECAR
        return filing._replace(target=twins[0].path) if is_own else None

    def _is_edited_or_moving(self, filing: Filing) -> bool:
        row = self._catalog.photo(filing.target)
        if row.absence:
            return bool(
                self._of_library(self._catalog.absent_with_content(filing.size, filing.digest))
            )
        return self._has_time_of(row, filing)

    def _has_time_of(self, row: Photo, filing: Filing) -> bool:
        if not (filing.taken and filing.taken.source.is_recorded):
            return False
        times = *self._catalog.facts(row).recorded.times, row.taken
        return any(time and time.is_same_second(filing.taken) for time in times)


def _is_sidecar(row: Photo) -> bool:
    return MediaKind.of(row.path) is MediaKind.SIDECAR


def _event_for(filing: Filing) -> Event:
    match filing.outcome:
        case FilingOutcome.SKIPPED:
            return OriginalSkipped(filing.source)
        case FilingOutcome.REFILED:
            return OriginalRefiled(filing)
    return OriginalFiled(filing.source, filing.target, filing.is_duplicate, filing.taken)
