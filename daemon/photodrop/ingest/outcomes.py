"""Turns a job's outcome into the photo's next state, publishing what is still wanted."""

import time
from dataclasses import replace

from photodrop.formats.sniff import has_photo_extension
from photodrop.ingest import renditions
from photodrop.ingest.events import Handle, JobEnded, Result
from photodrop.ingest.ledger import Ledger, Published
from photodrop.ingest.orders import Finding, Outcome
from photodrop.ingest.reconcile import NEXT_SCAN, as_changed
from photodrop.render.result import Rendered
from photodrop.store.errors import NameRejected
from photodrop.store.records import Photo, State

MAX_ATTEMPTS = 3
# Bounds on how often to look at a file that stays open, in case no event tells of its closing.
_SOONEST_LOOK, _LATEST_LOOK = 0.5, 600


def record(ledger: Ledger, handle: Handle, outcome: Outcome, dispatched: float) -> None:
    """The job ends here, or in `finish` if it has changed files that are yet to be synced."""
    path = handle.photo.path
    photo = ledger.catalog.photo(path)
    if photo is None or photo.shown_state is not State.PENDING:
        return _end(ledger, JobEnded(path, Result.CANCELLED))
    has_changed = outcome.signature != photo.signature
    if has_changed and photo.revision != handle.photo.revision:
        return _end(ledger, JobEnded(path, Result.DEFERRED))  # a later hint has overtaken it
    if has_changed and outcome.signature:  # the worker saw it later than we did
        photo = ledger.save(photo, as_changed(ledger, photo, outcome.signature))

    if outcome.finding is Finding.WHOLE:
        try:
            return _accept(ledger, photo, outcome, dispatched)
        except NameRejected as error:
            photo = ledger.catalog.photo(path) or photo
            outcome = Outcome(Finding.UNREADABLE, reason=str(error))  # the next scan tries again
    after, result = _conclude(ledger, photo, outcome, has_changed)
    if after.state is State.IGNORED and outcome.finding is Finding.NOT_A_PHOTO:
        renditions.remove(ledger, ledger.catalog.claims(photo))
    ledger.save(photo, after)
    return _end(ledger, JobEnded(path, result, outcome.reason and after.reason))


def list_unsynced(ledger: Ledger) -> list[Published]:
    return ledger.unsynced.copy()


def finish(ledger: Ledger, synced: list[Published]) -> None:
    """Record as done the photos whose files are now durable."""
    for published in synced:
        ledger.unsynced.remove(published)
        if all(later.photo_id != published.photo_id for later in ledger.unsynced):
            ledger.catalog.mark_synced(published.photo_id)
        _settle(ledger, published)


def _conclude(
    ledger: Ledger, photo: Photo, outcome: Outcome, has_changed: bool
) -> tuple[Photo, Result]:
    """The photo's next row, for every finding but WHOLE."""
    now, settle = ledger.now(), ledger.config.settle_seconds
    # A reason can quote a file name, which need not be valid text.
    reason = outcome.reason and outcome.reason.encode(errors="backslashreplace").decode()
    photo = photo._replace(reason=reason)
    judged = photo._replace(maybe_moved=False)
    unfinished = State.INCOMPLETE if has_photo_extension(photo.path) else State.IGNORED
    match outcome.finding:
        case Finding.WRITING:
            pause = min(max(now - photo.since, settle, _SOONEST_LOOK), _LATEST_LOOK)
            return photo._replace(state=unfinished, due=now + pause), Result.DEFERRED
        case Finding.UNPROVEN if has_changed:  # out of the backlog, so that `once` can end
            reason, due = "it is still changing", now + settle
            return photo._replace(state=unfinished, reason=reason, due=due), Result.DEFERRED
        case Finding.UNPROVEN:
            return judged._replace(due=photo.since + settle), Result.DEFERRED
        case Finding.COSTLY:
            return photo._replace(cost=outcome.cost), Result.DEFERRED
        case Finding.HANDED_BACK:
            return photo, Result.DEFERRED
        case Finding.CUT:
            return judged._replace(state=State.INCOMPLETE), Result.INCOMPLETE
        case Finding.NOT_A_PHOTO:
            return judged._replace(state=State.IGNORED, digest=None), Result.IGNORED
        case Finding.VANISHED:  # an event or a scan will tell whether it was deleted
            return photo._replace(absence=State.MISSING), Result.CANCELLED
        case Finding.UNREADABLE if unfinished is State.IGNORED:
            return judged._replace(state=State.IGNORED, due=NEXT_SCAN), Result.IGNORED
        case Finding.UNREADABLE:
            return judged._replace(state=State.FAILED, due=NEXT_SCAN), Result.FAILED
        case Finding.WORKER_LOST if photo.attempts + 1 < MAX_ATTEMPTS:
            # Last in its priority, by when whatever killed the worker may have passed.
            return photo._replace(attempts=photo.attempts + 1, rank=time.time()), Result.RETRIED
        case Finding.WORKER_LOST:
            reason = f"{MAX_ATTEMPTS} workers were lost on it; the last time, {reason}"
            failed = judged._replace(state=State.FAILED, attempts=MAX_ATTEMPTS, reason=reason)
            return failed, Result.FAILED
        case _:
            return judged._replace(state=State.FAILED), Result.FAILED


def _accept(ledger: Ledger, photo: Photo, outcome: Outcome, dispatched: float) -> None:
    ledger.store.require_in_place()
    started = ledger.now()
    is_new_content = outcome.digest != photo.digest
    donor = None
    if is_new_content and outcome.digest and not outcome.rendered:
        donor = ledger.catalog.absent_twin(photo.size, outcome.digest)
    is_in_inbox = ledger.config.roots.is_in_inbox
    if (
        donor
        and donor.absence is State.MISSING
        and is_in_inbox(photo.path) > is_in_inbox(donor.path)
    ):
        donor = None  # a duplicate of a photo in an offline library
    after = photo._replace(maybe_moved=False, content=outcome.digest)
    if is_new_content and (outcome.rendered or donor):
        renditions.disbelieve(ledger, ledger.catalog.claims(photo))
        after = after._replace(digest=outcome.digest)
    photo = ledger.save(photo, after)

    if rendered := outcome.rendered:
        files = renditions.publish(ledger, photo, rendered.renditions)
        renditions.remove_unplanned(ledger, photo)
        ledger.catalog.put_facts(photo, facts_of(rendered))
        now = ledger.now()
        report = JobEnded(
            photo.path,
            Result.RENDERED,
            helper=outcome.helper,
            bytes_in=photo.size,
            bytes_out=sum(len(each.data) for each in rendered.renditions),
            skipped=tuple(each.name for each in rendered.renditions if each.skipped),
            seconds=now - dispatched,
            latency=now - photo.since,
            stages={"read": outcome.read_seconds, **rendered.seconds, "publish": now - started},
        )
    elif donor:
        files = renditions.adopt(ledger, photo, donor)
        ledger.catalog.put_facts(photo, ledger.catalog.facts(donor))
        report = JobEnded(photo.path, Result.MOVED, moved_from=donor.path)
    else:
        renditions.verify(ledger, photo)
        files, report = [], JobEnded(photo.path, Result.UNCHANGED)
    if photo.digest == outcome.digest:
        renditions.redate(ledger, photo)

    report = replace(report, files={c.name: c.file for c in ledger.catalog.claims(photo)})
    published = Published(photo.id, outcome.signature, outcome.digest, files, report)
    if files:
        ledger.unsynced.append(published)
    else:
        _settle(ledger, published)


def facts_of(rendered: Rendered) -> dict[str, object]:
    width, height = rendered.size
    facts = {"format": rendered.format, "taken": rendered.taken, "camera": rendered.camera}
    return {"width": width, "height": height} | {key: text for key, text in facts.items() if text}


def _settle(ledger: Ledger, published: Published) -> None:
    if (report := published.report) is None:
        return
    photo = ledger.catalog.photo_by_id(published.photo_id)
    is_current = photo and (photo.signature, photo.digest) == (
        published.signature,
        published.digest,
    )
    if photo and is_current and not ledger.stale(photo):
        ledger.save(photo, photo._replace(state=State.DONE, reason=None, attempts=0))
    elif report.result is Result.UNCHANGED:
        report = replace(report, result=Result.DEFERRED)
    _end(ledger, report)


def _end(ledger: Ledger, report: JobEnded) -> None:
    ledger.emit(report)
    ledger.offer(ledger.catalog.photo(report.path))  # it may have changed while it ran
