"""Filing on real folders with no loop, threads or workers, by a clock that is set by hand."""

import math
import time
from functools import partial
from io import FileIO

from photodrop.engine import FilingCatalog, FilingContext
from photodrop.engine.layout import tree_of
from photodrop.inbox.access import LibraryAccess
from photodrop.inbox.filer import Filer
from photodrop.inbox.tasks import FileShot
from photodrop.jobs import JobRequest, run_job
from photodrop.jobs.inspection import read_video
from photodrop.model.companion_names import shot_of
from photodrop.model.events import OriginalFiled, PhotoChanged
from photodrop.model.photo import Priority
from tests.engine.harness import Harness, config_for

QUIET = 60


class SteppedFiling(Harness):
    def __init__(self, shelf):
        config = config_for(shelf.rig.drop, shelf.rig.out, **{"library.path": shelf.library})
        # The clock starts at the present, as a date that lies ahead of it is not believed.
        super().__init__(config, now=math.floor(time.time()))
        self.agenda, self.filings, self.decoded = {}, [], []
        self._tree = tree_of(config)
        context = FilingContext(
            config=config,
            root=config.roots.sources[0],
            catalog=FilingCatalog(self.thread),
            tree=self._tree,
            view=self._tree.view(),
            hint=lambda *_: None,  # a scan follows each task anyway
            read_video=lambda file: read_video(
                FileIO(file.fileno(), closefd=False), has_ffmpeg=True
            ),
            is_watching=True,
            is_preview=False,
            **dict.fromkeys(["monitor", "thread", "surveyed", "idle"]),  # for the scheduler alone
        )
        self.filer = Filer(context, LibraryAccess())

    def advance(self, seconds=QUIET):
        """Take in what has changed on the disk, and do all that falls due in that time."""
        end = self.now + seconds
        self._catch_up()
        while self.agenda and min(self.agenda.values()) <= end:
            task = min(self.agenda, key=self.agenda.get)
            self.now = self.agenda.pop(task)
            self._do(partial(self.filer.do, task))
        self.now = end

    def review(self):
        self._do(self.filer.review)

    def held(self):
        rows = self.store.catalog.unrendered(99)
        return {row.path.removeprefix("_inbox/"): row.held for row in rows if row.is_held}

    def _do(self, work):
        work(waits := {})
        self.agenda |= {task: self.now + seconds for task, seconds in waits.items()}
        self._catch_up()

    def _catch_up(self):
        catalog = self.store.catalog
        seen = {row.path: None for row in catalog.photos_after(0, 999)}
        seen |= dict(self._tree.walk("", lambda *_: None))
        changed = {path: now for path, now in seen.items() if _differs(catalog.photo(path), now)}
        self.call(self.reconciler.reconcile, changed, Priority.LIVE, True)
        while waiting := catalog.most_urgent(1):
            photo, policy = waiting[0], self.writer.policy
            result = _run_job(handle := self.writer.handle(photo), policy)
            self.decoded += [photo.path] if result.rendered else []
            self.call(self.writer.record_job, handle, result, policy, self.now)
            self.call(self.sync)
        self.sweep()
        while self.messages:
            match self.messages.pop(0):
                case PhotoChanged(_, after) if after and after.path.startswith("_inbox/"):
                    self.agenda[FileShot(shot_of(after.path))] = self.now
                case OriginalFiled() as filing:
                    self.filings.append(filing)


def _differs(row, signature):
    return signature != (None if row.absence else row.signature)


def _run_job(handle, policy):
    photo = handle.photo
    request = JobRequest(
        path=photo.path,
        signature=photo.signature,
        is_leased=False,
        is_quiet=True,
        plan=policy.plan,
        wanted=tuple(policy.picture_recipes),
        max_file_size=policy.max_file_size,
        granted_bytes=10**9,
        known_digest=photo.digest,
        missing=handle.missing,
        beside=handle.sidecars,
        hash_only=bool(photo.maybe_moved),
        can_skim=False,
    )
    return run_job(request, FileIO(policy.roots.absolute(photo.path)))
