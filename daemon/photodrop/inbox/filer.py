"""Does the tasks of filing, and says which are to follow. Every call blocks.

Up to `shots_at_once` threads may each be doing a `FileShot`. Any other task is done alone.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from photodrop.engine import FilingContext
from photodrop.inbox.access import LibraryAccess
from photodrop.inbox.copier import Copier
from photodrop.inbox.emptied import Subfolders
from photodrop.inbox.errors import (
    Busy,
    CannotRemove,
    Changed,
    Held,
    LibraryUnusable,
    NoRoom,
    concerns_every_file,
    reason_for,
)
from photodrop.inbox.files import open_folder
from photodrop.inbox.index import CheckedIndex, MovedFileSearch
from photodrop.inbox.journal import JOURNAL
from photodrop.inbox.library import Library
from photodrop.inbox.mover import Mover, PendingRemoval
from photodrop.inbox.refiler import Refiler
from photodrop.inbox.removal import own_name, put_back
from photodrop.inbox.temporaries import COPIES_AT_ONCE
from photodrop.model import shots
from photodrop.model.companion_names import shot_of
from photodrop.model.dates import date_of
from photodrop.model.filing import (
    Hold,
    Rules,
    ShotMember,
    in_order,
    is_unwanted,
    place,
    quiet_since,
    stem_by_template,
    why_it_stays,
)
from photodrop.model.history import Filing, FilingOutcome, Stage
from photodrop.model.photo import MediaKind, Photo, ReasonCode, State
from photodrop.model.roots import Mode, joined
from photodrop.model.shots import Original
from photodrop.watch.reader import StillBeingWritten, digest_of

_SOONEST_RETRY = 1.0
_SHOTS_A_SAVE = 100  # of the history, while there are more to file
_SAVE_DELAY = 0.5  # in seconds, so that shots which trickle in share a save and its sync


@dataclass(frozen=True)
class FileShot:
    stem: str


@dataclass(frozen=True)
class RemoveIfEmpty:
    folder: str  # relative to the inbox


@dataclass(frozen=True)
class SettleHistory:
    """Brings the history up to date with what a crash left."""


@dataclass(frozen=True)
class SaveHistory:
    """Adds the history's new lines to the library's own record."""


@dataclass(frozen=True)
class CheckRoom:
    """Brings back the shots that were too large for the library, once they fit."""


Task = FileShot | RemoveIfEmpty | SettleHistory | SaveHistory | CheckRoom | PendingRemoval
Waits = dict[Task, float]  # in seconds


class Filer:
    def __init__(self, context: FilingContext, access: LibraryAccess) -> None:
        self._context = context
        self._access = access
        self._root = context.root
        self._catalog = context.catalog
        self._started = context.catalog.clock().monotonic
        self._rules = Rules(context.config.source.naming, context.tree.roots)
        self._quiet_seconds = context.config.source.quiet_seconds
        self._heartbeat_seconds = context.config.heartbeat_seconds
        self._tree = context.tree
        self._hint = context.hint
        self._read_video = context.read_video
        self._is_watching = context.is_watching
        self._seen_to_change: set[str] = set()
        self._room_wanted: dict[FileShot, int] = {}  # in bytes
        self._unsaved_shots = 0
        is_copied = self._root.mode is Mode.COPY
        self._mover = Copier(context) if is_copied else Mover(context)
        self.shots_at_once = COPIES_AT_ONCE if is_copied else 1
        self._search = MovedFileSearch(self._tree.folders[""])
        self._subfolders = Subfolders(self._root.path, self._quiet_seconds)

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
        self._room_wanted.clear()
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
        for shot in [shot for shot, size in self._room_wanted.items() if size <= free]:
            del self._room_wanted[shot]
            waits[shot] = 0
        if self._room_wanted:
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
        everything = self._catalog.members(stem)
        members = [
            member
            for member in everything
            if member.row.state is not State.IMPORTED and not is_unwanted(member, self._root.mode)
        ]
        has_imports = any(member.row.state is State.IMPORTED for member in everything)
        if any(member.row.state is State.PENDING for member in members):
            return  # the end of its job brings the shot back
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
            self._file(library, going, [row.path for row in staying], has_imports, waits)
            self._unsaved_shots += 1
            if self._unsaved_shots >= _SHOTS_A_SAVE:
                self._save_history(library)
        waits[SaveHistory()] = _SAVE_DELAY if self._is_watching else 0
        if self._root.mode is Mode.MOVE:
            waits[RemoveIfEmpty(folder)] = 0

    def _file(
        self,
        library: Library,
        going: list[ShotMember],
        staying: list[str],
        has_photo_left: bool,
        waits: Waits,
    ) -> None:
        index, originals = CheckedIndex(library, self._context, self._search), []
        attempt = partial(self._attempt, staying=staying, waits=waits)
        for member in going:
            with attempt(member.row):
                if member.unfinished:
                    is_media = MediaKind.of(member.row.path) < MediaKind.SIDECAR
                    has_photo_left = has_photo_left or is_media
                    if pending := self._mover.resume(library, member.row, member.unfinished):
                        waits[pending] = self._quiet_seconds
                else:
                    originals.append(self._examine(member))
        with ExitStack() as claims:
            try:
                claims.enter_context(self._claiming(originals))
            except Busy as error:
                for original in originals:
                    self._note_failure(original.row, error, staying, waits)
                return
            with suppress(Held, StillBeingWritten, OSError):  # it comes up again at its turn
                originals = in_order(originals, index)
            for turn, original in enumerate(originals, 1):
                path = original.row.path
                with attempt(original.row):
                    if awaited := shots.awaited_by(path, staying, has_photo_left):
                        raise Held(
                            f"it waits for its companion {os.path.basename(awaited)}, as the two "
                            "are filed together"
                        )
                    planned = self._plan(library, original, originals[turn:], index)
                    if pending := self._mover.move(library, original.row, planned):
                        waits[pending] = self._quiet_seconds
                has_photo_left = has_photo_left or path not in staying

    def _claiming(self, originals: list[Original]) -> AbstractContextManager[None]:
        """Their contents, and the names that they may get."""
        media = [each for each in originals if each.kind is not MediaKind.SIDECAR]
        stems = [stem_by_template(each, self._rules) for each in media]
        digests = [each.digest for each in originals]
        return self._access.claims.holding([*stems, *digests], self._root.prefix)

    def _examine(self, member: ShotMember) -> Original:
        row, times = member.row, [member.row.taken]
        with self._mover.open_source(row) as (_, file):
            if MediaKind.of(row.path) is MediaKind.VIDEO and not row.content:  # no job has read it
                video = self._read_video(file)
                if video.is_cut:
                    raise Held("the video is cut short; let the copy finish, or copy it again")
                times += video.times
            # A copy is checked against its job's hash, and nothing is lost if they differ.
            is_copied = self._root.mode is Mode.COPY
            digest = row.content if row.content and is_copied else digest_of(file)
        if (row.digest or row.content) not in (None, digest):
            raise Changed
        if row.reason_code is ReasonCode.SEEN_BEFORE:  # so no job has read its date
            times += [each.taken for each in self._catalog.imports_of(row.size, digest)]
        taken = date_of(row.path, row.mtime, times, self._catalog.clock().local)
        return Original(row, digest, taken, member.facts.camera)

    def _plan(
        self, library: Library, original: Original, followers: list[Original], index: CheckedIndex
    ) -> Filing:
        now, row = self._catalog.clock().wall, original.row
        placement = place(original, followers, index, self._rules, now)
        if isinstance(placement, Hold):
            raise Held(placement.reason)
        if placement.outcome is FilingOutcome.FILED and row.reason_code is ReasonCode.SEEN_BEFORE:
            raise Changed  # the history has lost it since, and only a job can show it to be whole
        if placement.replaces:
            self._mover.make_way(library, *placement.replaces)
        facts = row.size, row.mtime, original.digest, placement.taken, now
        return Filing(row.path, placement.target, *facts, placement.outcome)

    @contextmanager
    def _attempt(self, row: Photo, staying: list[str], waits: Waits) -> Iterator[None]:
        """Whatever stops one file is noted, and does not stop the others."""
        try:
            yield
        except CannotRemove as reason:
            self._catalog.hold(row, str(reason))
        except Exception as error:
            if concerns_every_file(error):
                raise
            self._note_failure(row, error, staying, waits)

    def _note_failure(self, row: Photo, error: Exception, staying: list[str], waits: Waits) -> None:
        staying.append(row.path)
        if isinstance(error, Changed) and row.path not in self._seen_to_change:
            if not self._is_watching:  # `once` has to end, even if the changes do not
                self._seen_to_change.add(row.path)
            self._catalog.look_again(row.path)
            return
        if isinstance(error, OSError):
            with self._library():  # it may be the library that is at fault
                pass
        self._catalog.hold(row, reason_for(error))
        if self._is_watching:
            self._plan_retry(row, error, waits)

    def _plan_retry(self, row: Photo, error: Exception, waits: Waits) -> None:
        """For the causes that can pass with no event for the file. Others wait for a scan."""
        shot = FileShot(shot_of(row.path))
        if isinstance(error, StillBeingWritten | Busy):
            waits[shot] = max(self._quiet_seconds, _SOONEST_RETRY)
        elif isinstance(error, NoRoom):
            self._room_wanted[shot] = min(row.size, self._room_wanted.get(shot, row.size))
            waits[CheckRoom()] = self._heartbeat_seconds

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
