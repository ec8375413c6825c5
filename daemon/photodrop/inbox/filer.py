"""Does the tasks of filing, and says which are to follow. Every call blocks.

Up to `shots_at_once` threads may each be doing a `FileShot`. Any other task is done alone.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial

from photodrop.engine import FilingContext
from photodrop.inbox.access import LibraryAccess
from photodrop.inbox.copier import Copier
from photodrop.inbox.emptied import Subfolders
from photodrop.inbox.errors import (
    LibraryUnusable,
    concerns_every_file,
    reason_for,
)
from photodrop.inbox.files import open_folder
from photodrop.inbox.journal import JOURNAL
from photodrop.inbox.library import Library
from photodrop.inbox.mover import Mover, PendingRemoval
from photodrop.inbox.refiler import Refiler
from photodrop.inbox.removal import own_name, put_back
from photodrop.inbox.shot_filer import ShotFiler
from photodrop.inbox.tasks import (
    CheckRoom,
    FileShot,
    RemoveIfEmpty,
    SaveHistory,
    SettleHistory,
    Task,
    Waits,
)
from photodrop.inbox.temporaries import COPIES_AT_ONCE
from photodrop.model.companion_names import shot_of
from photodrop.model.filing import (
    is_unwanted,
    quiet_since,
    why_it_stays,
)
from photodrop.model.history import Filing, Stage
from photodrop.model.photo import MediaKind, Photo, State
from photodrop.model.roots import Mode, joined

_SHOTS_A_SAVE = 100  # of the history, while there are more to file
_SAVE_DELAY = 0.5  # in seconds, so that shots which trickle in share a save and its sync


class Filer:
    def __init__(self, context: FilingContext, access: LibraryAccess) -> None:
        self._context = context
        self._access = access
        self._root = context.root
        self._catalog = context.catalog
        self._started = context.catalog.clock().monotonic
        self._quiet_seconds = context.config.source.quiet_seconds
        self._heartbeat_seconds = context.config.heartbeat_seconds
        self._tree = context.tree
        self._hint = context.hint
        self._is_watching = context.is_watching
        # The shots that wait for a sidecar's job, by the stem that the job's end will bring.
        self._awaiting_sidecar: dict[str, set[FileShot]] = {}
        self._unsaved_shots = 0
        self._mover = self._make_mover()
        self.shots_at_once = COPIES_AT_ONCE if isinstance(self._mover, Copier) else 1
        self._shots = ShotFiler(context, access, self._mover)
        self._subfolders = Subfolders(self._root.path, self._quiet_seconds)

    def _make_mover(self) -> Mover:
        return Copier(self._context) if self._root.mode is Mode.COPY else Mover(self._context)

    def do(self, task: Task, waits: Waits) -> None:
        """Adds the tasks that follow, even if it raises `LibraryUnusable` and is to be redone."""
        match task:
            case FileShot(stem):
                with self._holding_on_error(stem):
                    self._file_shot(stem, waits)
            case RemoveIfEmpty(folder):
                with self._holding_on_error(joined(self._root.prefix, folder)):
                    if later := self._subfolders.remove_if_empty(folder):
                        waits[RemoveIfEmpty(later[0])] = later[1]
            case SettleHistory():
                with self._holding_on_error(self._root.prefix):
                    self._settle()
            case SaveHistory():
                with self._holding_on_error(JOURNAL), self._library() as library:
                    self._save_history(library)
            case CheckRoom():
                with self._holding_on_error(self._root.prefix):
                    self._check_room(waits)
            case PendingRemoval(_, filing):
                with self._holding_on_error(filing.source):
                    self._finish_removal(task, waits)

    def review(self, waits: Waits) -> None:
        """Give every file of the inbox another turn."""
        self._mover.kept.clear()
        self._shots.room_wanted.clear()
        if self._root.mode is Mode.MOVE:
            self._restore_hidden(waits)
        path = ""
        while self._root.is_inbox and (paths := self._catalog.inbox_after(self._root.prefix, path)):
            waits |= {FileShot(shot_of(each)): 0 for each in paths}
            path = paths[-1]

    def put_back(self, removals: list[PendingRemoval]) -> None:
        """For the originals that are hidden when their inbox is closed, perhaps for good."""
        for pending in removals:
            with suppress(OSError):
                pending.removal.undo()

    def _restore_hidden(self, waits: Waits) -> None:
        """Put back the files that were left hidden, and find the folders that were left empty."""
        inbox = self._tree.folders[self._root.prefix]
        for folder, names in inbox.folders():
            for hidden in set(names) - self._mover.hidden:
                if name := own_name(hidden):
                    with (
                        self._holding_on_error(joined(self._root.prefix, folder, hidden)),
                        suppress(OSError),
                        open_folder(inbox.path, folder) as descriptor,
                    ):
                        self._hint(
                            joined(self._root.prefix, folder, put_back(descriptor, hidden, name))
                        )
            if folder and not names:
                with self._holding_on_error(path := joined(self._root.prefix, folder)):
                    if self._catalog.was_filed_from(path):
                        waits[RemoveIfEmpty(folder)] = 0

    def _finish_removal(self, pending: PendingRemoval, waits: Waits) -> None:
        with ExitStack() as stack, self._subfolders.changing(pending.removal.folder):
            library = None
            with suppress(LibraryUnusable):
                library = stack.enter_context(self._library())
            try:
                self._mover.finish(library, pending)
            except OSError:  # its folder may have been renamed
                self._restore_hidden(waits)
        waits[RemoveIfEmpty(pending.removal.folder)] = 0

    def _check_room(self, waits: Waits) -> None:
        with self._library() as library:
            free = library.free_space()
        for shot in [shot for shot, size in self._shots.room_wanted.items() if size <= free]:
            del self._shots.room_wanted[shot]
            waits[shot] = 0
        if self._shots.room_wanted:
            waits[CheckRoom()] = self._heartbeat_seconds

    def _settle(self) -> None:
        with self._library() as library:
            if not self._root.is_inbox:
                Refiler(self._context, self._access).finish_plans(library)
            last_id, is_own = 0, partial(self._tree.roots.is_in, self._root)
            while self._root.is_inbox and (filings := self._catalog.unfinished_after(last_id)):
                last_id, filings = filings[-1].id, [each for each in filings if is_own(each.source)]
                seen = self._tree.look([filing.source for filing in filings], lambda *_: None)
                for filing in filings:
                    is_there = (seen.get(filing.source) or ())[:2] == (filing.size, filing.mtime)
                    with self._holding_on_error(filing.source):
                        self._settle_filing(library, filing, is_in_inbox=is_there)
            self._save_history(library)

    def _settle_filing(self, library: Library, filing: Filing, *, is_in_inbox: bool) -> None:
        is_copied = self._root.mode is Mode.COPY
        if filing.stage is Stage.PLANNED:
            library.clean_up_after(filing.target)
            has_arrived = (library.signature(filing.target) or [None])[0] == filing.size
            # What the history has is never copied again, so for a copy only certainty will do.
            if not has_arrived or (is_copied and library.digest(filing.target) != filing.digest):
                self._catalog.drop_plan(filing)
                return
            if is_copied:
                library.secure(filing.target)
        stage = Stage.PLACED if is_in_inbox and not is_copied else Stage.DONE
        if stage is not filing.stage:
            self._catalog.advance(filing, stage)

    def _save_history(self, library: Library) -> None:
        self._unsaved_shots = 0
        self._access.save_history(library, self._context)

    def _file_shot(self, stem: str, waits: Waits) -> None:
        waits.update(dict.fromkeys(self._awaiting_sidecar.pop(stem, ()), 0))
        everything = self._catalog.members(stem)
        members = [
            member
            for member in everything
            if member.row.state is not State.IMPORTED and not is_unwanted(member, self._root.mode)
        ]
        has_imports = any(member.row.state is State.IMPORTED for member in everything)
        if any(member.row.state is State.PENDING for member in members):
            self._await_jobs(stem, [member.row for member in members])
            return
        reasons = {m.row: why_it_stays(m) for m in members}
        staying = {row: reason for row, reason in reasons.items() if reason}
        going = [member for member in members if member.row not in staying]
        if not going and all(row.held == reason for row, reason in staying.items()):
            return
        now = self._catalog.clock().monotonic
        if (wait := quiet_since(members, self._started, now) + self._quiet_seconds - now) > 0:
            waits[FileShot(stem)] = wait
            return
        for row, reason in staying.items():
            self._catalog.hold(row, reason)
        if not going:
            return
        folder = os.path.dirname(self._tree.roots.split(stem)[1])
        with self._library() as library, self._subfolders.changing(folder):
            self._shots.file(library, going, [row.path for row in staying], has_imports, waits)
            self._unsaved_shots += 1
            if self._unsaved_shots >= _SHOTS_A_SAVE:
                self._save_history(library)
        waits[SaveHistory()] = _SAVE_DELAY if self._is_watching else 0
        if self._root.mode is Mode.MOVE:
            waits[RemoveIfEmpty(folder)] = 0

    def _await_jobs(self, stem: str, rows: list[Photo]) -> None:
        """A job's end brings its file's shot back. But a sidecar with a cut name can suit two."""
        sidecars = [row for row in rows if MediaKind.of(row.path) is MediaKind.SIDECAR]
        if any(shot_of(row.path) == stem for row in rows if row not in sidecars):
            awaited = {shot_of(row.path) for row in sidecars if row.state is State.PENDING}
            for other in awaited - {stem}:
                self._awaiting_sidecar.setdefault(other, set()).add(FileShot(stem))

    @contextmanager
    def _holding_on_error(self, name: str) -> Iterator[None]:
        """An error that nothing else has handled holds this file or shot, and stops no other."""
        try:
            yield
        except Exception as error:
            if concerns_every_file(error):
                raise
            self._catalog.hold_all(name, reason_for(error))

    def _library(self) -> AbstractContextManager[Library]:
        return self._access.open(self._context)
