"""Moves what photodrop has filed to where the present templates and dates would put it.

The plan for a whole shot is recorded before any of its files is renamed, and the next start
finishes one that a crash has cut short. Every call blocks.
"""

import errno
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from photodrop.engine import FilingContext
from photodrop.inbox.access import LibraryAccess
from photodrop.inbox.errors import Held, concerns_every_file, reason_for
from photodrop.inbox.index import CheckedIndex, MovedFileSearch
from photodrop.inbox.library import Library
from photodrop.model.companion_names import shot_of, split
from photodrop.model.dates import date_of
from photodrop.model.filing import NamedShot, Rules, ShotMember
from photodrop.model.history import Filing, FilingOutcome
from photodrop.model.photo import MediaKind, Photo, State
from photodrop.model.refiling import FiledPhoto, Left, Move, RefileReport, plan_refiling
from photodrop.model.results import NOT_HASHED
from photodrop.model.shots import Original

_SHOTS_A_SAVE = 20  # of the history


class _PreviewIndex(CheckedIndex):
    """A dry run changes no row, so it has to remember which shots it would have moved."""

    def __init__(self, library: Library, context: FilingContext, search: MovedFileSearch) -> None:
        super().__init__(library, context, search)
        self.arrived: dict[str, NamedShot] = {}  # by stem

    def occupants(self, stem: str) -> Iterator[NamedShot]:
        yield from [self.arrived[stem]] if stem in self.arrived else super().occupants(stem)


class Refiler:
    def __init__(self, context: FilingContext, access: LibraryAccess) -> None:
        self._context = context
        self._access = access
        self._catalog = context.catalog
        self._rules = Rules(context.config.source.naming, context.config.roots)
        self._search = MovedFileSearch(context.tree.folders[""])
        self._listed: tuple[str | None, dict[str, list[str]]] = None, {}  # a folder's files by shot

    def refile(self, paths: Sequence[str]) -> RefileReport:
        """Raises `LibraryUnusable`."""
        report = RefileReport([], [])
        with self._access.open(self._context) as library:
            if not self._context.is_preview:
                self.finish_plans(library)
            make_index = _PreviewIndex if self._context.is_preview else CheckedIndex
            index = make_index(library, self._context, self._search)
            for number, shot in enumerate(self._shots_at(paths), 1):
                try:
                    self._refile_shot(shot, paths, library, index, report)
                except Exception as error:
                    if concerns_every_file(error):
                        raise
                    report.left.append(Left(shot, reason_for(error)))
                if number % _SHOTS_A_SAVE == 0:
                    self._access.save_history(library, self._context)
            self._access.save_history(library, self._context)
        return report

    def finish_plans(self, library: Library) -> None:
        last_id = 0
        while plans := self._catalog.unfinished_after(last_id):
            last_id = plans[-1].id
            for plan in (each for each in plans if each.outcome is FilingOutcome.REFILED):
                with suppress(OSError, Held):
                    self._carry_out(library, plan)

    def _shots_at(self, paths: Sequence[str]) -> Iterator[str]:
        """The earliest first, so that a burst is named in its order."""
        firsts: dict[str, str] = {}
        for top in paths or [""]:
            for row in self._catalog.library_files(top):
                firsts.setdefault(shot_of(row.path), row.taken.text if row.taken else "")
        yield from sorted(firsts, key=lambda shot: (firsts[shot], shot))

    def _refile_shot(
        self,
        shot: str,
        named: Sequence[str],
        library: Library,
        index: CheckedIndex,
        report: RefileReport,
    ) -> None:
        filed, others = [], self._catalog.kept_sidecars(shot)
        for member in self._catalog.members(shot):
            if photo := self._as_filed(member, library, is_named=member.row.path in named):
                filed.append(photo)
            else:
                others.append(member.row)
        for outcome in plan_refiling(filed, others, index, self._rules):
            if isinstance(outcome, Left):
                report.left.append(outcome)
            else:
                self._require_all_known(shot, [*(f.row for f in filed), *others], library, index)
                report.moved.extend(self._move(outcome, library))
                if isinstance(index, _PreviewIndex):
                    leader = outcome[0].leader
                    index.arrived[split(outcome[0].target)[0]] = NamedShot(
                        leader.taken, leader.row.path
                    )

    def _require_all_known(
        self, shot: str, rows: list[Photo], library: Library, index: CheckedIndex
    ) -> None:
        """A companion that has come since the last scan would be left behind."""
        if (folder := os.path.dirname(shot)) != self._listed[0]:
            by_shot = defaultdict(list)
            for path in library.files_in(folder):
                by_shot[shot_of(path)].append(path)
            self._listed = folder, by_shot
        for path in set(self._listed[1].get(shot, ())) - {row.path for row in rows}:
            if not (library.is_free(path) or index.is_ignored(path)):
                name = os.path.basename(path)
                raise Held(f"{name} has yet to be read; run photodrop, and then refile again")

    def _as_filed(
        self, member: ShotMember, library: Library, *, is_named: bool
    ) -> FiledPhoto | None:
        """None for a sidecar, and for what its user has put there, moved there or replaced.

        A file whose own date was edited looks replaced, so it is taken only when it is named.
        That move records its new date, by which it is known from then on.
        """
        row = member.row
        if MediaKind.of(row.path) is MediaKind.SIDECAR or library.is_free(row.path):
            return None
        if not (placing := self._catalog.placing_of(row.path)):
            return None
        is_waiting = row.state in (State.PENDING, State.INCOMPLETE) and not row.is_verified
        is_unread = row.taken is None or (
            member.facts.is_legacy and not member.facts.recorded.times and row.digest
        )
        if is_waiting or is_unread or library.signature(row.path) != row.signature:
            raise Held(
                "it has changed, and photodrop has yet to read it again; refile it once no "
                "photos are waiting"
            )
        first = placing[-1]
        is_unchanged = first.digest in (row.content, row.trusted) or (
            row.content is None and library.holds(row.path, first.size, first.digest)
        )
        is_edit = any(self._catalog.is_edit_of(row, line) for line in placing)
        if not (is_unchanged or is_named or is_edit):
            return None
        # Its name and its mtime count as they were in its source.
        recorded = [time for time in (row.taken, first.taken) if time and time.source.is_recorded]
        recorded = recorded[:1] if member.facts.format else recorded
        taken = date_of(first.source, first.mtime, recorded, self._catalog.clock().local)
        as_it_came = row._replace(path=split(first.source)[0] + split(row.path)[1])
        return FiledPhoto(row, Original(as_it_came, first.digest, taken, member.facts.camera))

    def _move(self, moves: list[Move], library: Library) -> list[Filing]:
        stems = [split(path)[0] for path in (moves[0].row.path, moves[0].target)]
        with self._access.claims.holding(stems, self._context.root.prefix):
            plans = [*map(self._plan_for, moves)]
            if not all(library.can_rename(plan.source, plan.target) for plan in plans):
                raise Held("its new place is on another filesystem")
            if self._context.is_preview:
                for plan in plans:
                    library.rename(plan.source, plan.target)
                return plans
            return self._carry_out_all(library, self._catalog.plan_all(plans))

    def _carry_out_all(self, library: Library, plans: list[Filing]) -> list[Filing]:
        """If its first file cannot move, none of a shot does."""
        try:
            self._carry_out(library, plans[0])
        except (OSError, Held):
            for plan in plans[1:]:
                self._catalog.drop_plan(plan)
            raise
        for plan in plans[1:]:
            self._carry_out(library, plan)
        return plans

    def _plan_for(self, move: Move) -> Filing:
        """It carries on what the history says of the file, by which `verify` judges it."""
        row, now = move.row, self._catalog.clock().wall
        last = next(iter(self._catalog.filings_to(row.path)), None)
        content = (
            (last.size, last.mtime, last.digest) if last else (row.size, row.mtime, NOT_HASHED)
        )
        return Filing(
            row.path, move.target, *content, move.leader.taken, now, FilingOutcome.REFILED
        )

    def _carry_out(self, library: Library, plan: Filing) -> None:
        with self._context.ignoring_events([plan.source, plan.target]):
            row = self._rename(library, plan)
            self._catalog.record_refiling(plan, row, library.signature(plan.target))
        library.remove_emptied(os.path.dirname(plan.source))

    def _rename(self, library: Library, plan: Filing) -> Photo | None:
        """Gives the row that the file had, if that still described it."""
        row, before = self._catalog.row(plan.source), library.signature(plan.source)
        try:
            if before:
                library.rename(plan.source, plan.target)
            elif library.is_free(plan.target):
                raise Held("it was moved or deleted meanwhile")
        except (OSError, Held) as error:
            self._catalog.drop_plan(plan)
            if getattr(error, "errno", None) == errno.EXDEV:
                raise Held("its new place is on another filesystem") from None
            raise
        if before:
            return row if before == row.signature else None
        # It was renamed just before a crash, and a rename changes only the ctime.
        after = library.signature(plan.target)
        return row if after and after[:2] == row.signature[:2] else None
