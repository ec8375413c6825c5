"""Files the members of one shot, and notes why any of them stays. Every call blocks."""

import os
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial

from photodrop.engine import FilingContext
from photodrop.inbox.access import LibraryAccess
from photodrop.inbox.errors import (
    Busy,
    CannotRemove,
    Changed,
    Held,
    NoRoom,
    concerns_every_file,
    reason_for,
)
from photodrop.inbox.index import CheckedIndex, MovedFileSearch
from photodrop.inbox.library import Library
from photodrop.inbox.mover import Mover
from photodrop.inbox.tasks import (
    CheckRoom,
    FileShot,
    Waits,
)
from photodrop.model import shots
from photodrop.model.companion_names import shot_of
from photodrop.model.dates import date_of
from photodrop.model.filing import (
    Hold,
    Rules,
    ShotMember,
    in_order,
    place,
    stem_by_template,
)
from photodrop.model.history import Filing, FilingOutcome
from photodrop.model.photo import MediaKind, Photo, ReasonCode, State
from photodrop.model.roots import Mode
from photodrop.model.shots import Original
from photodrop.watch.reader import StillBeingWritten, digest_of

_SOONEST_RETRY = 1.0


class ShotFiler:
    def __init__(self, context: FilingContext, access: LibraryAccess, mover: Mover) -> None:
        self.room_wanted: dict[FileShot, int] = {}  # in bytes, by the shots that did not fit
        self._context = context
        self._access = access
        self._mover = mover
        self._root = context.root
        self._catalog = context.catalog
        self._rules = Rules(context.config.source.naming, context.tree.roots)
        self._quiet_seconds = context.config.source.quiet_seconds
        self._search = MovedFileSearch(context.tree.folders[""])
        self._seen_to_change: set[str] = set()

    def file(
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
            originals = [each for each in originals if not self._went_with_another_shot(each)]
            with suppress(Held, StillBeingWritten, OSError):  # it comes up again at its turn
                originals = in_order(originals, index)
            for turn, original in enumerate(originals, 1):
                path = original.row.path
                with attempt(original.row), self._claiming_sidecar(original):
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
        """Their paths and, but for the sidecars, their contents and the names they may get."""
        keys: list[Hashable] = [each.row.path for each in originals]
        for each in originals:
            if each.kind is not MediaKind.SIDECAR:
                keys += each.digest, stem_by_template(each, self._rules)
        return self._access.claims.holding(keys, self._root.prefix)

    def _claiming_sidecar(self, original: Original) -> AbstractContextManager[None]:
        """Many are alike, so one's content is claimed only while it is itself being filed."""
        keys = [(original.kind, original.digest)] if original.kind is MediaKind.SIDECAR else []
        return self._access.claims.holding(keys, self._root.prefix)

    def _went_with_another_shot(self, original: Original) -> bool:
        """A sidecar with a cut name can be in two shots that are copied at once."""
        is_sidecar = original.kind is MediaKind.SIDECAR
        return is_sidecar and self._catalog.row(original.row.path).state is State.IMPORTED

    def _examine(self, member: ShotMember) -> Original:
        row, times = member.row, [member.row.taken]
        with self._mover.open_source(row) as (_, file):
            if MediaKind.of(row.path) is MediaKind.VIDEO and not row.content:  # no job has read it
                video = self._context.read_video(file)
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
            if not self._context.is_watching:  # `once` has to end, even if the changes do not
                self._seen_to_change.add(row.path)
            self._catalog.look_again(row.path)
            return
        if isinstance(error, OSError):
            with self._access.open(self._context):  # it may be the library that is at fault
                pass
        self._catalog.hold(row, reason_for(error))
        if self._context.is_watching:
            self._plan_retry(row, error, waits)

    def _plan_retry(self, row: Photo, error: Exception, waits: Waits) -> None:
        """For the causes that can pass with no event for the file. Others wait for a scan."""
        shot = FileShot(shot_of(row.path))
        if isinstance(error, StillBeingWritten | Busy):
            waits[shot] = max(self._quiet_seconds, _SOONEST_RETRY)
        elif isinstance(error, NoRoom):
            self.room_wanted[shot] = min(row.size, self.room_wanted.get(shot, row.size))
            waits[CheckRoom()] = self._context.config.heartbeat_seconds
