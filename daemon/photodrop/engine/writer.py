"""The only code that changes a photo's row: it asks `step`, stores the answer and acts on it.

All of it runs on the writer's thread. As deciding and publishing take turns there, a cancel cannot
race a write.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from photodrop.engine.companions import Companions
from photodrop.engine.outbox import Outbox
from photodrop.engine.publisher import Publication, Publisher
from photodrop.engine.transaction import Refill, Transaction, Withdrawal
from photodrop.engine.volumes import Volumes
from photodrop.formats.recorded import Recorded
from photodrop.model import effects, inputs
from photodrop.model.backlog import PhotoHandle
from photodrop.model.companion_names import split
from photodrop.model.events import JobEnded, JobEnding, PhotoChanged
from photodrop.model.facts import Facts
from photodrop.model.history import Filing, FilingOutcome, Stage
from photodrop.model.inputs import Input, Signal
from photodrop.model.photo import MediaKind, Photo, Reason, ReasonCode, State
from photodrop.model.policy import Policy
from photodrop.model.results import NOT_HASHED, JobResult, unexpected_fault
from photodrop.model.roots import Extent, Mode, Root
from photodrop.model.transitions import Now, step
from photodrop.render.result import Rendered
from photodrop.render.video.plan import CopySpec
from photodrop.store.errors import NameRejected, OutputOffline, OutputUnwritable
from photodrop.store.integrity import is_damage
from photodrop.store.spool import SpoolFile

BATCH = 200  # photos in one call to the writer: few enough that a new drop hardly waits behind them
STORE_FAULTS = (OutputOffline, OutputUnwritable, OSError, sqlite3.Error)


def is_store_fault(error: Exception) -> bool:
    """Whether the output or the catalog is at fault, and not the one file that was in hand."""
    shared = OutputOffline, OutputUnwritable, sqlite3.OperationalError
    return isinstance(error, shared) or is_damage(error)


def system_clock() -> Now:
    return Now(time.monotonic(), time.time())


class CatalogWriter:
    def __init__(
        self, transaction: Transaction, policy: Policy, clock: Callable[[], Now] = system_clock
    ) -> None:
        self.transaction = transaction
        self.catalog = transaction.store.catalog
        self.policy = policy
        self.clock = clock
        self.publisher = Publisher(transaction, lambda: self.policy)
        self.volumes = Volumes(transaction, lambda: self.policy.roots)
        # Events and scans pass over these paths. Each move or copy has its entry.
        self.being_filed: list[Collection[str]] = []
        self.companions = Companions(
            self.catalog,
            self.publisher,
            self.apply,
            lambda: self.clock().local,
            lambda: self.policy.skip_paired_raw,
        )
        self.outbox = Outbox(transaction, lambda: self.policy, clock)

    def apply(self, photo: Photo, change: Input) -> bool:
        """Whether the row has changed. `photo` has to be the row as it is now."""
        after, wanted = step(photo, change, self.policy.for_photo(photo), self.clock())
        if after and after != photo:
            after = self.catalog.put(after)
            self.transaction.send(PhotoChanged(photo if photo.id else None, after))
        for effect in wanted:
            self._carry_out(effect, after or photo, change)
        is_sidecar = MediaKind.of(photo.path) is MediaKind.SIDECAR
        if is_sidecar and photo.is_ready and not (after and after.is_ready):
            self.companions.note_facts(photo, Facts(), Facts())  # its shot has waited for it
        if after is None:  # only now, as its renditions are found through its row
            if is_sidecar:
                self.companions.note_facts(photo, self.catalog.facts(photo), Facts())
            self.catalog.delete(photo)
            self.transaction.send(PhotoChanged(photo, None))

        may_affect_pair = after != photo or isinstance(change, inputs.PolicyChanged)
        if may_affect_pair:
            self.companions.note_change(photo)
        return after != photo

    def for_each(self, paths: Sequence[str], action: Callable[[Photo], object]) -> int:
        """Call `action` with each path's row, commit, and count the calls that gave a true value.

        If a call raises, and the output or the catalog is not at fault, only its photo fails.
        """
        self.transaction.commit()
        try:
            counted = [path for path in paths if action(self.catalog.photo(path))]
            self.companions.review()
        except Exception as error:
            if is_store_fault(error) or isinstance(error, OSError):
                raise
            self.transaction.rollback()
            self.companions.forget_changes()
            if len(paths) > 1:
                return sum(self.for_each([path], action) for path in paths)
            self._fail(paths[0], error)
            counted = []
        self.transaction.commit()
        return len(counted)

    def apply_each(self, paths: Sequence[str], change: Input) -> int:
        return self.for_each(paths, lambda photo: self.apply(photo, change))

    def is_being_filed(self, path: str) -> bool:
        return any(path in paths for paths in self.being_filed)

    def counts_as_library(self, path: str) -> bool:
        root = self.policy.roots.root_of(path)
        return bool(
            root and root.counts_as_library and self.volumes.extent(root.prefix).holds(path)
        )

    def copies_in_library(self, photo: Photo) -> list[str]:
        """Of a file that was imported. Filing has read the library, and its word goes first."""
        if photo.reason_code is ReasonCode.DELETED or not photo.content:
            return []
        twins = (twin.path for twin in self.catalog.with_content(photo.size, photo.content))
        copies = [*filter(self.counts_as_library, twins)]
        if MediaKind.of(photo.path) is not MediaKind.SIDECAR:
            return copies
        # Many sidecars are alike, so only one of its own photo's name will do.
        last = self.catalog.history.last_from(photo.path)
        name = last and _plain_stem(self.catalog.history.refiled(last).target)
        return [path for path in copies if _plain_stem(path) == name]

    def with_sources_of_deleted(self, paths: Sequence[str]) -> list[str]:
        """A file that was deleted from the library stands for those that it can be copied from."""
        found = []
        for path in paths:
            last = self.catalog.history.last_to(path) if self.catalog.photo(path).absence else None
            twins = self.catalog.with_content(last.size, last.digest) if last else []
            found += [twin.path for twin in twins if twin.state is State.IMPORTED][:1] or [path]
        return found

    def forget_card(self, root: Root, after: str) -> str | None:
        """The next one that is mounted may be another. Gives where to go on, if there is more."""
        photos = self.catalog.photos_in(Extent(root.prefix), after, BATCH)
        # A file that a person has asked to be imported again is hashed anew at its turn.
        self.apply_each([photo.path for photo in photos if photo.is_recalled], Signal.REMOUNTED)
        paths = [photo.path for photo in photos if not photo.is_recalled]
        if root.is_inbox:
            signals = Signal.MOVED_AWAY, Signal.DELETION_CONFIRMED
        else:
            signals = Signal.REMOUNTED, Signal.VOLUME_OFFLINE
            self.catalog.put_volume(root.prefix, offline=self.catalog.last_id())
        for signal in signals:
            self.apply_each(paths, signal)
        return photos[-1].path if photos else None

    def check_renditions(self, photo: Photo) -> None:
        """Queue a finished photo if a rendition is missing, changed or from other settings."""
        if photo.shown_state is State.DONE:
            signal = (
                Signal.RENDITION_LACKING
                if self.publisher.missing(photo)
                else Signal.RENDITION_DAMAGED
            )
            self.publisher.verify(photo)
            if self.publisher.missing(photo):
                self.apply(photo, signal)

    def record_job(
        self,
        queued: PhotoHandle,
        result: JobResult,
        policy: Policy,
        started: float,
        spool: SpoolFile | None = None,
    ) -> None:
        """`policy` is the one that the job ran under."""

        def record(photo: Photo) -> None:
            size = result.signature[0] if result.signature else photo.size
            has_changed = result.signature != photo.signature
            may_have_moved = has_changed and self.catalog.has_absent_size(size)
            twin = None
            if result.digest and not result.rendered:
                twin = self.catalog.absent_twin(size, result.digest)
            job = inputs.JobFinished(result, queued.photo, policy, started, may_have_moved, twin)
            if result.rendered and spool is None:
                own, sidecars = result.rendered.recorded, self.companions.sidecars_of(photo)
                made = self.companions.correction(photo, own, queued.sidecars)
                due = self.companions.correction(photo, own, sidecars)
                if not any(spec.metadata == "credits" for spec in policy.plan.renditions):
                    due = due._replace(credits=made.credits)  # no rendition has them
                is_overruled = made != due
                described = self.companions.describe(photo, own, sidecars)
                job = job._replace(correction=made, is_overruled=is_overruled, described=described)
            if result.digest and self.policy.roots.mode_at(photo.path) is Mode.COPY:
                imports = self.catalog.history.of_content(size, result.digest, 1)
                job = job._replace(was_imported=bool(imports))
            self.apply(photo, job._replace(is_outdated=policy != self.policy, spool=spool))

        self.for_each([queued.photo.path], record)

    def record_sync(self, publications: list[Publication]) -> None:
        """End the jobs whose renditions are now durable."""
        waiting = {each.photo.path: each for each in publications if each.report}

        def end(photo: Photo) -> None:
            # In one transaction with its job's end, or a crash could leave it with no "done".
            self.publisher.mark_synced([p for p in publications if p.photo.path == photo.path])
            self._end_job(photo, waiting[photo.path])

        self.publisher.mark_synced([p for p in publications if p.photo.path not in waiting])
        self.for_each([*waiting], end)

    def command(self, paths: Sequence[str], command: inputs.Command) -> int:
        return self.obey(paths, inputs.Commanded(command, self.clock().wall))

    def obey(self, paths: Sequence[str], given: inputs.Commanded) -> int:
        """`given.place` is that of the first of these paths."""
        places = {path: place for place, path in enumerate(paths, given.place)}
        is_cancel = given.command is inputs.Command.CANCEL

        def apply(photo: Photo) -> bool:
            is_too_late = is_cancel and self.publisher.is_unsynced(photo)
            is_needless = photo.state is State.IMPORTED and self.copies_in_library(photo)
            own = given._replace(place=places[photo.path])
            return not (is_too_late or is_needless) and self.apply(photo, own)

        return self.for_each(paths, apply)

    def wake_due(self) -> float:
        """Return the photos whose wait is over to the backlog. Gives the next due time."""
        self.apply_each(self.catalog.due_by(self.clock().monotonic, BATCH), Signal.TIMER_DUE)
        return self.catalog.next_due()

    def offer(self, paths: Sequence[str]) -> None:
        for handle in self._handles(paths):
            self.transaction.send(handle)

    def refill(self, viewed: Sequence[str], count: int) -> None:
        urgent = [self.handle(photo) for photo in self.catalog.most_urgent(count)]
        self.transaction.send(Refill(self._handles(viewed) + urgent, has_more=len(urgent) == count))

    def _handles(self, paths: Sequence[str]) -> list[PhotoHandle]:
        return [self.handle(photo) for photo in map(self.catalog.photo, paths) if photo.is_ready]

    def handle(self, photo: Photo) -> PhotoHandle:
        lacks_facts = bool(photo.digest) and self.catalog.facts(photo).is_legacy
        is_unhashed_copy = not photo.content and self.policy.roots.mode_at(photo.path) is Mode.COPY
        return self.publisher.handle(photo)._replace(
            sidecars=self.companions.sidecars_of(photo),
            lacks_facts=lacks_facts,
            may_be_imported=is_unhashed_copy and self.catalog.history.has_size(photo.size),
        )

    def _carry_out(self, effect: effects.Effect, photo: Photo, change: Input) -> None:
        job = change if isinstance(change, inputs.JobFinished) else None
        match effect:
            case effects.Enqueue():
                self.transaction.send(self.handle(photo))
            case effects.Withdraw(is_cancellation):
                self.transaction.send(Withdrawal(photo.path, is_cancellation))
            case effects.EndJob(event) | effects.Notify(event):
                self.transaction.send(event)
            case effects.Remove(only_unplanned):
                self.publisher.remove(photo, only_unplanned=only_unplanned)
            case effects.Reserve(name):
                self.publisher.reserve(photo, name)
            case effects.Record(Recorded() as recorded):
                known = self.catalog.facts(photo)
                self._put_facts(photo, known._replace(recorded=recorded, is_legacy=False))
            case effects.Record(Rendered() as rendered):
                self._put_facts(photo, _facts_of(rendered))
            case effects.CopyFacts(donor):
                self._take_over(photo, donor, change)
            case effects.AcceptChange() if last := self.catalog.history.last_to(photo.path):
                content = photo.size, photo.mtime, photo.content or NOT_HASHED, last.taken
                rest = self.clock().wall, FilingOutcome.ACCEPTED, Stage.DONE
                self.catalog.history.put(Filing(photo.path, photo.path, *content, *rest))
            case effects.Disown():
                for record in self.catalog.renditions(photo):
                    self.catalog.delete_rendition(record)
            case effects.Publish():
                assert job
                self._publish(photo, effect, job)
            case effects.Adopt(donor):
                self.publisher.verify(donor)
                self.apply(donor, Signal.MOVED_AWAY)
                self.volumes.note_return(donor)
                files = self.publisher.adopt(photo, donor)
                self._take_over(photo, donor, change)
                report = JobEnded(photo.path, JobEnding.MOVED, moved_from=donor.path)
                self._await_sync(photo, files, report if job else None)
                self.check_renditions(photo)  # a filed photo has no job to find what it lacks
            case effects.Reuse():
                self.publisher.verify(photo)
                self._await_sync(photo, [], JobEnded(photo.path, JobEnding.UNCHANGED))

    def _publish(self, photo: Photo, effect: effects.Publish, job: inputs.JobFinished) -> None:
        rendered, began = effect.rendered, self.clock().monotonic
        if effect.is_new_content:
            self.publisher.invalidate(self.catalog.renditions(photo))
        is_copy = any(isinstance(job.policy.spec(r.name), CopySpec) for r in rendered.renditions)
        if not is_copy:
            # All of its pictures have to agree with those that are new.
            self.publisher.invalidate_corrected(
                photo, self.catalog.facts(photo).correction, job.correction
            )
            self._put_facts(photo, _facts_of(rendered)._replace(correction=job.correction))
        sizes = self.publisher.publish(photo, rendered.renditions, job.policy, job.spool)
        now = self.clock().monotonic
        report = JobEnded(
            photo.path,
            JobEnding.RENDERED,
            helper=job.result.helper,
            bytes_in=photo.size,
            bytes_out=sum(sizes.values()),
            skipped=tuple(each.name for each in rendered.renditions if each.skipped),
            seconds=now - job.started,
            latency=now - photo.since,
            stages={"read": job.result.read_seconds, **rendered.seconds, "publish": now - began},
            copied_seconds=rendered.duration if is_copy else None,
        )
        self._await_sync(photo, [*sizes], report)

    def _await_sync(self, photo: Photo, files: list[str], report: JobEnded | None) -> None:
        names = self.publisher.redate(photo)
        publication = Publication(photo, files, report and replace(report, files=names))
        if files:
            self.publisher.sync_later(publication)
        else:
            self._end_job(photo, publication)

    def _end_job(self, photo: Photo, publication: Publication) -> None:
        if publication.report:
            made_from, missing = publication.photo, {*self.publisher.missing(photo)}
            synced = made_from.signature, made_from.digest, not missing, publication.report
            lacks_only_copies = missing <= {spec.name for spec in self.policy.video.copies}
            self.apply(photo, inputs.Synced(*synced, lacks_only_copies))

    def _take_over(self, photo: Photo, donor: Photo, change: Input) -> None:
        """A photo is filed ahead of its sidecars, so it keeps what they said until they follow."""
        facts = self.catalog.facts(donor)
        self.outbox.follow(donor.path, photo.path)
        has_news = MediaKind.of(photo.path) is MediaKind.SIDECAR and facts.recorded != Recorded()
        if has_news or not isinstance(change, inputs.Filed):
            self.companions.note_facts(photo, self.catalog.facts(photo), facts)
        self.catalog.put_facts(photo, facts)

    def _put_facts(self, photo: Photo, facts: Facts) -> None:
        self.companions.note_facts(photo, self.catalog.facts(photo), facts)
        self.catalog.put_facts(photo, facts)

    def _fail(self, path: str, error: Exception) -> None:
        reason = unexpected_fault(error)
        if isinstance(error, NameRejected):
            reason = Reason(ReasonCode.NO_ACCESS, str(error))
        try:
            self.apply(self.catalog.photo(path), inputs.Faulted(reason))
            self.companions.review()
        except STORE_FAULTS:
            raise
        except Exception:  # not even that can be stored, so the log has to do
            self.transaction.rollback()
            self.transaction.send(JobEnded(path, JobEnding.FAILED, reason.detail))


def _facts_of(rendered: Rendered) -> Facts:
    duration = rendered.duration and round(rendered.duration, 3)
    facts = Facts(*rendered.size, rendered.format, rendered.camera, duration, rendered.recorded)
    return facts._replace(is_hdr=rendered.is_hdr)


def _plain_stem(path: str) -> str:
    """Without the folder, and without the suffix under which another version is kept."""
    return split(os.path.basename(path))[0].partition("~")[0]
