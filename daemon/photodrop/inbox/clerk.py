"""Does one task of filing at a time, and says which are to follow. Every call blocks."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from photodrop.inbox import books, shots
from photodrop.inbox.emptied import Subfolders
from photodrop.inbox.errors import (
    Changed,
    Held,
    Left,
    LibraryUnusable,
    NoRoom,
    concerns_every_file,
    reason_for,
)
from photodrop.inbox.files import open_folder
from photodrop.inbox.library import Library, offline
from photodrop.inbox.mover import Leaving, Mover
from photodrop.inbox.placing import Placer, examine
from photodrop.inbox.removal import own_name, put_back
from photodrop.inbox.search import MovedFileSearch
from photodrop.ingest.ledger import Desk
from photodrop.ingest.library_identity import LIBRARY_ID_NOTE
from photodrop.store.history import Filing, Stage
from photodrop.store.library_marker import id_in_inbox, mark_inbox
from photodrop.store.records import Photo, State
from photodrop.watch.reader import StillBeingWritten
from photodrop.watch.roots import INBOX, joined
from photodrop.watch.tree import Tree, TreeView

_SOONEST_RETRY = 1.0


@dataclass(frozen=True)
class Shot:
    stem: str


@dataclass(frozen=True)
class Emptied:
    folder: str  # relative to the inbox


@dataclass(frozen=True)
class Settle:
    """Brings the history up to date with what a crash left."""


@dataclass(frozen=True)
class CheckRoom:
    """Brings back the shots that were too large for the library, once they fit."""


Task = Shot | Emptied | Settle | CheckRoom | Leaving
Waits = dict[Task, float]  # in seconds


class Clerk:
    def __init__(
        self, desk: Desk, tree: Tree, view: TreeView, hint: Callable[..., None], *, watch: bool
    ) -> None:
        self._desk = desk
        self._ask = desk.ask
        self._now = desk.ledger.now
        self._started = self._now()
        self._quiet_seconds = desk.ledger.config.quiet_seconds
        self._tree = tree
        self._view = view
        self._hint = hint
        self._is_watching = watch
        self._seen_to_change: set[str] = set()
        self._room_wanted: dict[Shot, int] = {}  # in bytes
        self._heartbeat_seconds = desk.ledger.config.heartbeat_seconds
        self._mover = Mover(desk, view, hint)
        self._search = MovedFileSearch(tree.folders[""])
        self._subfolders = Subfolders(tree.roots.drop, self._quiet_seconds)

    def do(self, task: Task, waits: Waits) -> None:
        """Adds the tasks that follow, even if it raises `LibraryUnusable` and is to be redone."""
        match task:
            case Shot(stem):
                with self._holding_on_error(stem):
                    self._file_shot(stem, waits)
            case Emptied(folder):
                with self._holding_on_error(joined(INBOX, folder)):
                    if later := self._subfolders.remove_if_empty(folder):
                        waits[Emptied(later[0])] = later[1]
            case Settle():
                with self._holding_on_error(INBOX):
                    self._settle()
            case CheckRoom():
                with self._holding_on_error(INBOX):
                    self._check_room(waits)
            case Leaving(_, filing):
                with self._holding_on_error(filing.source):
                    self._see_off(task, waits)

    def restore(self, waits: Waits) -> None:
        """Put back the files that were left hidden, and find the folders that were left empty."""
        inbox = self._tree.folders[INBOX]
        self._mover.kept.clear()
        self._room_wanted.clear()
        for folder, names in inbox.folders():
            for hidden in set(names) - self._mover.hidden:
                if name := own_name(hidden):
                    with (
                        self._holding_on_error(joined(INBOX, folder, hidden)),
                        suppress(OSError),
                        open_folder(inbox.path, folder) as descriptor,
                    ):
                        self._hint(joined(INBOX, folder, put_back(descriptor, hidden, name)))
            if folder and not names:
                with self._holding_on_error(path := joined(INBOX, folder)):
                    if self._ask(books.was_filed_from, path):
                        waits[Emptied(folder)] = 0

    def _see_off(self, leaving: Leaving, waits: Waits) -> None:
        with ExitStack() as stack, self._subfolders.changing(leaving.removal.folder):
            library = None
            with suppress(LibraryUnusable):
                library = stack.enter_context(self._library())
            try:
                self._mover.finish(library, leaving)
            except OSError:  # its folder may have been renamed
                self.restore(waits)
        waits[Emptied(leaving.removal.folder)] = 0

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
            last_id = 0
            while filings := self._ask(books.unfinished_after, last_id):
                last_id = filings[-1].id
                seen = self._tree.look([filing.source for filing in filings], lambda *_: None)
                for filing in filings:
                    is_there = (seen.get(filing.source) or ())[:2] == (filing.size, filing.mtime)
                    with self._holding_on_error(filing.source):
                        self._settle_filing(library, filing, is_in_inbox=is_there)

    def _settle_filing(self, library: Library, filing: Filing, *, is_in_inbox: bool) -> None:
        if filing.stage is Stage.PLANNED:
            library.clean_up_after(filing.target)
            if (library.signature(filing.target) or [None])[0] != filing.size:
                self._ask(books.drop_plan, filing)
                return
        if (stage := Stage.PLACED if is_in_inbox else Stage.DONE) is not filing.stage:
            self._ask(books.advance, filing, stage)

    def _file_shot(self, stem: str, waits: Waits) -> None:
        members = self._ask(books.members, stem)
        if any(member.row.state is State.PENDING for member in members):
            return  # the end of its job brings the shot back
        reasons = {m.row: shots.why_it_stays(m.row) for m in members if not m.unfinished}
        staying = {row: reason for row, reason in reasons.items() if reason}
        going = [member for member in members if member.row not in staying]
        if not going and all(row.held == reason for row, reason in staying.items()):
            return
        if (wait := max(self._quiet_in(member.row) for member in members)) > 0:
            waits[Shot(stem)] = wait
            return
        for row, reason in staying.items():
            self._ask(books.hold, row, reason)
        if not going:
            return
        folder = os.path.dirname(self._tree.roots.split(stem)[1])
        with self._library() as library, self._subfolders.changing(folder):
            self._file(library, going, [row.path for row in staying], waits)
        waits[Emptied(folder)] = 0

    def _file(
        self, library: Library, going: list[books.Member], staying: list[str], waits: Waits
    ) -> None:
        placer = Placer(library, self._desk, self._search, self._tree.folders[""].rules.hides)
        originals, has_photo_left = [], False
        attempt = partial(self._attempt, staying=staying, waits=waits)
        for member in going:
            with attempt(member.row):
                if member.unfinished:
                    has_photo_left |= shots.kind_of(member.row.path) < shots.Kind.SIDECAR
                    if leaving := self._mover.resume(library, member.row, member.unfinished):
                        waits[leaving] = self._quiet_seconds
                else:
                    with self._mover.open_source(member.row) as (_, file):
                        originals.append(examine(member, file))
        with suppress(Held, StillBeingWritten, OSError):  # it comes up again at its turn
            originals = placer.in_order(originals)
        for turn, original in enumerate(originals, 1):
            path = original.row.path
            with attempt(original.row):
                if awaited := shots.awaited_by(path, staying, has_photo_left):
                    raise Held(f"it waits for its companion {os.path.basename(awaited)}")
                place = placer.place(original, originals[turn:])
                if leaving := self._mover.move(library, original, *place):
                    waits[leaving] = self._quiet_seconds
            has_photo_left |= path not in staying

    @contextmanager
    def _attempt(self, row: Photo, staying: list[str], waits: Waits) -> Iterator[None]:
        """Whatever stops one file is noted, and does not stop the others."""
        try:
            yield
        except Left as reason:
            self._ask(books.hold, row, str(reason))
        except Exception as error:
            if concerns_every_file(error):
                raise
            staying.append(row.path)
            if isinstance(error, Changed) and row.path not in self._seen_to_change:
                if not self._is_watching:  # `once` has to end, even if the changes do not
                    self._seen_to_change.add(row.path)
                self._ask(books.look_again, row.path)
                return
            if isinstance(error, OSError):
                with self._library():  # it may be the library that is at fault
                    pass
            self._ask(books.hold, row, reason_for(error))
            if self._is_watching:
                self._plan_retry(row, error, waits)

    def _plan_retry(self, row: Photo, error: Exception, waits: Waits) -> None:
        """For the causes that can pass with no event for the file. Others wait for a scan."""
        shot = Shot(shots.split(row.path)[0])
        if isinstance(error, StillBeingWritten):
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
            self._ask(books.hold_all, name, reason_for(error))

    def _quiet_in(self, row: Photo) -> float:
        """A time from before this run is by another clock."""
        now = self._now()
        since = row.since if self._started <= row.since <= now else self._started
        return since + self._quiet_seconds - now

    @contextmanager
    def _library(self) -> Iterator[Library]:
        path, store = self._tree.roots.by_name[""], self._desk.ledger.store
        known_id = self._ask(lambda ledger: ledger.catalog.note(LIBRARY_ID_NOTE))
        with ExitStack() as stack:
            try:
                root = stack.enter_context(open_folder(path, ""))
                library = Library(path, root, self._view, store.marker.id)
                found_id = library.identify(known_id or id_in_inbox(self._tree.roots.drop))
            except OSError as error:
                raise offline(path, str(error.strerror)) from error
            if not known_id:
                self._ask(lambda ledger: ledger.catalog.put_note(LIBRARY_ID_NOTE, found_id))
            # The inbox may have been swapped since the start, or a sync tool may have tidied it.
            with suppress(OSError):
                mark_inbox(self._tree.roots.drop, found_id)
            yield library
