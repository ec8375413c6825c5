"""Every change of a photo's state. docs/architecture.md has the same as a table."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple, assert_never

from photodrop.formats.sniff import has_photo_extension, has_video_extension
from photodrop.model import dates, inputs
from photodrop.model.backlog import COPIES, LONG_READS
from photodrop.model.effects import (
    AcceptChange,
    Adopt,
    CopyFacts,
    Disown,
    Effect,
    EndJob,
    Enqueue,
    Notify,
    Publish,
    Record,
    Remove,
    Reserve,
    Reuse,
    Withdraw,
)
from photodrop.model.events import (
    FileHeld,
    JobEnded,
    JobEnding,
    RenditionsRemoved,
    RenditionWithdrawn,
)
from photodrop.model.inputs import Command, Input, Signal
from photodrop.model.photo import MediaKind, Photo, Priority, Reason, ReasonCode, Signature, State
from photodrop.model.policy import DELETED, FILED_ONLY, SEEN_BEFORE, TURNED_OFF, PhotoPolicy
from photodrop.model.results import NOT_HASHED, JobResult, Outcome

MAX_ATTEMPTS = 3  # workers that one photo may cost
LONGEST_LIVE_VIDEO = 6  # seconds; a Live Photo has three
NEXT_SCAN = math.inf  # as a due time: only a full scan brings the photo back

PAIRED = Reason(
    ReasonCode.PAIRED,
    "the JPEG or HEIC with the same name is rendered in its place (the setting watch.pairs)",
)
COMMAND_STATES = {
    Command.PRIORITIZE: [State.PENDING],
    Command.CANCEL: [State.PENDING],
    Command.RETRY: [State.FAILED, State.CANCELLED, State.INCOMPLETE],
    Command.RETRY_FAILED: [State.FAILED],
    Command.RETRY_CANCELLED: [State.CANCELLED],
    Command.UNCANCEL: [State.CANCELLED],
}

# Bounds on how often to look at a file that stays open, in case no event tells of its closing.
_SOONEST_LOOK, _LATEST_LOOK = 0.5, 600
_SIDECARS = -1e10  # as a rank: before any photo's
_RANK_STEP = 1e-6  # between the photos of one command: less time than it takes to store one


class Now(NamedTuple):
    monotonic: float  # for waits
    wall: float  # for places in the queue, which outlast a restart

    @property
    def local(self) -> datetime:
        return datetime.fromtimestamp(self.wall)


class Decision(NamedTuple):
    photo: Photo | None  # None to forget it
    effects: Sequence[Effect] = ()


def step(photo: Photo, change: Input, policy: PhotoPolicy, now: Now) -> Decision:
    """A photo's next row, and what has to be done about it."""
    is_about_a_job = isinstance(change, inputs.JobFinished | inputs.Synced)
    can_add_a_row = isinstance(change, inputs.Seen | inputs.Filed | inputs.Faulted)
    if not (photo.id or can_add_a_row or is_about_a_job):
        return Decision(photo)

    if policy.keep_on_delete and _is_name_reused(photo, change):
        after, effects = step(photo._replace(digest=None), change, policy, now)
        return Decision(after, [Disown(), *effects])

    after, effects = _decide(photo, change, policy, now)
    if after and after.shown_state is State.PENDING and policy.off_reason:
        after, removal = _ignore(after, policy.off_reason)
        effects = [*removal, *effects]

    if any(isinstance(effect, Publish | Adopt | Reuse) for effect in effects):
        return Decision(after, effects)  # its job goes on until `Synced`
    if after and after.is_ready:
        is_overtaken = after.signature != photo.signature and not is_about_a_job
        if is_overtaken and photo.is_ready and photo.has_long_job:
            effects = [Withdraw(is_cancellation=False), *effects]
        return Decision(after, [*effects, Enqueue()])
    if photo.is_ready and not is_about_a_job:
        is_cancellation = not after or bool(after.absence) or after.state is State.CANCELLED
        return Decision(after, [Withdraw(is_cancellation), *effects])
    return Decision(after, effects)


def _is_name_reused(photo: Photo, change: Input) -> bool:
    """Whether a different file has appeared where a rendered photo was found absent."""
    if not (photo.absence and photo.digest and isinstance(change, inputs.Seen | inputs.Filed)):
        return False
    return change.signature[:2] != (photo.size, photo.mtime)


def _decide(photo: Photo, change: Input, policy: PhotoPolicy, now: Now) -> Decision:
    is_done = photo.shown_state is State.DONE
    match change:
        # What the disk shows
        case inputs.Seen():
            return Decision(_seen(photo, change, policy, now))
        case inputs.Absent(is_witnessed, is_offline):
            is_only_offline = photo.absence and is_offline and not is_witnessed
            if photo.absence is State.GONE or is_only_offline:
                return Decision(photo)
            return Decision(photo._replace(absence=State.GONE, since=now.monotonic))
        case Signal.VOLUME_OFFLINE:
            return Decision(photo._replace(absence=photo.absence or State.MISSING))
        case Signal.SOURCE_REPLACED:
            return Decision(photo._replace(absence=photo.absence and State.MISSING))
        case Signal.DELETION_CONFIRMED:
            if not photo.digest:  # what a moved photo has left behind is never kept
                return Decision(None, [Remove()])
            removal: list[Effect] = [Remove(), Notify(RenditionsRemoved(photo.path))]
            return Decision(None, [] if policy.keep_on_delete else removal)
        case Signal.MOVED_AWAY:
            since = photo.since if photo.absence else now.monotonic
            return Decision(photo._replace(absence=State.GONE, since=since, digest=None))
        case Signal.RENDITION_DAMAGED | Signal.RENDITION_LACKING:
            if not is_done:
                return Decision(photo)
            is_repair = change is Signal.RENDITION_DAMAGED
            return Decision(_as_backfill(photo, policy, now)._replace(is_repair=is_repair))
        case inputs.Described(taken, rating):
            return Decision(photo._replace(taken=taken, rating=rating))
        case inputs.SidecarsChanged(is_complete, made):
            if not is_complete and (photo.state is State.DONE or photo.is_ready):
                photo = _as_pending(photo._replace(since=now.monotonic), Priority.LIVE, policy, now)
            if photo.absence:
                return Decision(photo)
            has_lost_one = photo.state is State.DONE and not made <= set(policy.allowed(photo))
            withdrawal = [Notify(RenditionWithdrawn(photo.path))] if has_lost_one else []
            return Decision(photo, [Remove(only_unplanned=True), *withdrawal])
        case Signal.FACTS_WANTED:
            can_be_read = is_done or photo.is_ready
            return Decision(
                _as_pending(photo, Priority.LIVE, policy, now) if can_be_read else photo
            )

        # Jobs
        case inputs.JobFinished():
            return _job_finished(photo, change, policy, now)
        case inputs.Synced():
            return _synced(photo, change, now)
        case inputs.Faulted(reason):
            return _faulted(photo, reason)

        # Time
        case Signal.TIMER_DUE:
            if photo.due is None or photo.due > now.monotonic:
                return Decision(photo)
            return Decision(photo._replace(state=State.PENDING, due=None))
        case Signal.FULL_SCAN_ENDED:  # a file can become readable with no change to itself
            return Decision(_as_backfill(photo, policy, now) if photo.due == NEXT_SCAN else photo)
        case Signal.RESTARTED:  # stored times belong to the last run's clock, so waits start over
            if photo.due is not None:
                return Decision(photo._replace(since=now.monotonic, due=now.monotonic))
            is_waiting = photo.state is State.PENDING or photo.absence is State.GONE
            return Decision(photo._replace(since=now.monotonic) if is_waiting else photo)

        # People and their settings
        case inputs.Commanded():
            return _command(photo, change, policy, now)
        case inputs.PolicyChanged():
            return _policy_changed(photo, change, policy, now)
        case inputs.Requested(name):
            if name not in policy.allowed(photo) or not (is_done or photo.is_ready):
                return Decision(photo)
            waiting = photo._replace(since=now.monotonic) if is_done else photo
            return Decision(_as_pending(waiting, Priority.REQUESTED, policy, now), [Reserve(name)])
        case inputs.PartnersChanged(partners, duration) if has_video_extension(photo.path):
            return _stills_changed(photo, partners, duration, policy, now)
        case inputs.PartnersChanged(partners):
            return _partners_changed(photo, partners, policy, now)

        # Filing
        case inputs.Filed():
            return _filed(photo, change, policy, now)
        case inputs.NotFiled(signature, why):
            if photo.signature != signature or photo.held == (why := _storable(why)):
                return Decision(photo)
            return Decision(photo._replace(held=why), [Notify(FileHeld(photo.path, why))])
        case inputs.Hashed(signature, content):
            is_current = photo.signature == signature
            return Decision(_as_hashed(photo, content) if is_current else photo)
        case inputs.Checked(signature, content, wanted):
            if photo.signature[:2] != signature[:2]:
                return Decision(photo)
            # Its renditions are left as they are, as they may be all that is left of it.
            return Decision(_as_hashed(photo._replace(trusted=wanted), content))
        case inputs.Imported(signature, content, is_deleted):
            if photo.signature != signature:
                return Decision(photo)
            imported, _ = _ignore(photo._replace(absence=None, held=None), None)
            imported = imported._replace(state=State.IMPORTED, content=content, is_recalled=False)
            return Decision(imported._replace(reason=DELETED if is_deleted else None), [Remove()])
        case Signal.STILL_UNFINISHED:
            is_stuck = photo.shown_state is State.INCOMPLETE
            notice = Notify(FileHeld(photo.path, photo.reason_detail or "it is incomplete"))
            return Decision(photo, [notice] if is_stuck else [])
        case Signal.REMOUNTED:
            return Decision(photo._replace(ctime=0, content=None, trusted=None, is_damaged=False))
        case Signal.CHANGED_UNSEEN:
            if photo.absence:
                return Decision(photo)
            changed = _as_changed(photo, photo.signature, now)
            return Decision(_as_pending(changed, Priority.LIVE, policy, now))
        case Signal.STUCK_IN_INBOX:
            stuck = photo._replace(state=State.IGNORED, absence=None, reason=None, digest=None)
            return Decision(stuck, [Remove()])
    assert_never(change)


def _seen(photo: Photo, seen: inputs.Seen, policy: PhotoPolicy, now: Now) -> Photo:
    if not photo.id and seen.was_cancelled:  # a rename does not undo a cancellation
        return Photo(photo.path, *seen.signature, State.CANCELLED)
    if not photo.id or photo.signature != seen.signature:
        changed = _as_changed(photo, seen.signature, now, seen.may_have_moved)
        return _as_pending(changed, seen.priority, policy, now)
    photo = photo._replace(absence=None)
    if photo.is_ready and photo.is_copying:
        return photo
    # A writer that closes the file changes nothing, and yet the next job may end differently.
    is_open_question = photo.state in (State.PENDING, State.INCOMPLETE) or photo.due is not None
    if is_open_question or (photo.state is State.DONE and not seen.is_complete):
        return _as_pending(photo, seen.priority, policy, now)
    return photo


def _job_finished(photo: Photo, job: inputs.JobFinished, policy: PhotoPolicy, now: Now) -> Decision:
    result = job.result
    if photo.shown_state is not State.PENDING or policy.off_reason:
        return Decision(photo, [_end_job(photo, JobEnding.CANCELLED)])
    has_changed = result.signature != photo.signature
    is_overtaken = has_changed and (photo.id, photo.revision) != (job.photo.id, job.photo.revision)
    is_refused_in_vain = job.is_outdated and result.outcome is Outcome.REFUSED
    if is_overtaken or is_refused_in_vain or job.is_overruled:
        return Decision(photo, [_end_job(photo, JobEnding.DEFERRED)])
    if has_changed and result.signature:  # the worker saw the file later than the last event did
        photo = _as_changed(photo, result.signature, now, job.may_have_moved)

    record = [] if result.recorded is None else [Record(result.recorded)]
    if result.outcome is Outcome.WHOLE:
        after, effects = _found_whole(photo, job, policy)
        return Decision(after, [*record, *effects])
    after, ending = _unrendered(photo, result, has_changed, policy, now)
    end = _end_job(photo, ending, after.reason_detail if result.reason else None)
    removal = []
    if ending in (JobEnding.IGNORED, JobEnding.FAILED, JobEnding.INCOMPLETE):
        # It keeps its last good renditions, but none that the settings dropped while it was away.
        removal = [Remove(only_unplanned=result.outcome is not Outcome.NOT_A_PHOTO)]
    return Decision(after, [*record, *removal, end])


def _found_whole(photo: Photo, job: inputs.JobFinished, policy: PhotoPolicy) -> Decision:
    result = job.result
    content = None if result.digest == NOT_HASHED else result.digest
    # Only what is kept for good is watched for damage.
    trusted = None if policy.is_in_inbox else photo.trusted
    photo = _as_hashed(photo._replace(maybe_moved=False, trusted=trusted), content)
    if job.described:
        photo = photo._replace(taken=job.described.taken, rating=job.described.rating)
    is_new_content = result.digest != photo.digest
    if policy.is_copied_from and job.was_imported and not photo.is_recalled:
        known, _ = _ignore(photo, SEEN_BEFORE)
        return Decision(known, [Remove(), _end_job(photo, JobEnding.IGNORED)])
    if policy.is_only_checked and (result.rendered or not is_new_content):
        checked, removal = _ignore(photo, FILED_ONLY)
        record = [Record(result.rendered)] if result.rendered else []
        return Decision(checked, [*record, *removal, _end_job(photo, JobEnding.IGNORED)])
    if result.rendered:
        if not _is_short(result.rendered.duration):
            photo = photo._replace(is_live_video=False)
        publish = Publish(result.rendered, is_new_content)
        return Decision(photo._replace(digest=result.digest), [publish])
    can_adopt = is_new_content and not policy.is_only_checked
    if can_adopt and job.moved_from and _can_have_moved(job.moved_from, policy):
        moved = _with_past_of(photo._replace(digest=result.digest), job.moved_from)
        return Decision(moved, [Adopt(job.moved_from)])
    return Decision(photo, [_end_job(photo, JobEnding.DEFERRED) if is_new_content else Reuse()])


def _synced(photo: Photo, synced: inputs.Synced, now: Now) -> Decision:
    report = synced.report
    is_current = (photo.signature, photo.digest) == (synced.signature, synced.digest)
    if is_current and synced.is_complete:
        done = photo._replace(state=State.DONE, reason=None, attempts=0, is_copying=False)
        return Decision(
            done._replace(is_repair=False), [EndJob(replace(report, is_repair=photo.is_repair))]
        )
    if is_current and photo.state is State.PENDING:
        if synced.lacks_only_copies and not photo.is_copying:
            # A copy that nobody has asked for waits for every photo.
            priority = Priority.LIVE if photo.priority <= Priority.REQUESTED else Priority.BACKFILL
            photo = _placed(photo._replace(is_copying=True), priority, now)
        elif photo.is_copying and not synced.lacks_only_copies:
            photo = _placed(photo._replace(is_copying=False), photo.priority, now)
        if report.ending is JobEnding.RENDERED:
            report = replace(report, ending=JobEnding.PARTLY_RENDERED)
    if report.ending is JobEnding.UNCHANGED:
        report = JobEnded(photo.path, JobEnding.DEFERRED)
    return Decision(photo, [EndJob(report)])


def _can_have_moved(donor: Photo, policy: PhotoPolicy) -> bool:
    """A file in the inbox is a duplicate of its twin in an offline library, and not that twin."""
    is_from_library = not policy.roots.is_in_inbox(donor.path)
    return not (policy.is_in_inbox and is_from_library and donor.absence is State.MISSING)


def _unrendered(
    photo: Photo, result: JobResult, has_changed: bool, policy: PhotoPolicy, now: Now
) -> tuple[Photo, JobEnding]:
    reason = result.reason and result.reason._replace(detail=_storable(result.reason.detail))
    photo = photo._replace(reason=reason)
    judged = photo._replace(maybe_moved=False)
    is_photo = has_photo_extension(photo.path) or has_video_extension(photo.path)
    unfinished = State.INCOMPLETE if is_photo else State.IGNORED
    match result.outcome:
        case Outcome.BEING_WRITTEN | Outcome.NO_ANSWER:
            pause = max(now.monotonic - photo.since, policy.settle_seconds, _SOONEST_LOOK)
            due = now.monotonic + min(pause, _LATEST_LOOK)
            return photo._replace(state=unfinished, due=due), JobEnding.DEFERRED
        case Outcome.NEEDS_QUIET if has_changed:  # out of the backlog, so that `once` can end
            reason = Reason(ReasonCode.UNFINISHED, "it is still changing")
            due = now.monotonic + policy.settle_seconds
            return photo._replace(state=unfinished, reason=reason, due=due), JobEnding.DEFERRED
        case Outcome.NEEDS_QUIET:
            return judged._replace(due=photo.since + policy.settle_seconds), JobEnding.DEFERRED
        case Outcome.NEEDS_MEMORY:
            # It grows by a share at least, so that a dishonest worker cannot ask for ever.
            return photo._replace(cost=max(result.cost, photo.cost * 9 // 8)), JobEnding.DEFERRED
        case Outcome.HANDED_BACK:
            return photo, JobEnding.DEFERRED
        case Outcome.CUT:
            return judged._replace(state=State.INCOMPLETE), JobEnding.INCOMPLETE
        case Outcome.NOT_A_PHOTO:
            return judged._replace(state=State.IGNORED, digest=None), JobEnding.IGNORED
        case Outcome.VANISHED:  # an event or a scan will tell whether it was deleted
            return photo._replace(absence=State.MISSING), JobEnding.CANCELLED
        case Outcome.UNREADABLE if is_photo:
            return judged._replace(state=State.FAILED, due=NEXT_SCAN), JobEnding.FAILED
        case Outcome.UNREADABLE:
            return judged._replace(state=State.IGNORED, due=NEXT_SCAN), JobEnding.IGNORED
        case Outcome.WORKER_LOST if photo.attempts + 1 < MAX_ATTEMPTS:
            # It goes last in its priority, by when whatever killed the worker may have passed.
            rank = _rank(photo, photo.priority, now) if photo.has_long_job else now.wall
            return photo._replace(attempts=photo.attempts + 1, rank=rank), JobEnding.RETRIED
        case Outcome.WORKER_LOST:
            detail = (
                f"{MAX_ATTEMPTS} workers were lost while rendering it; the last time, "
                f"{photo.reason_detail}"
            )
            failed = judged._replace(state=State.FAILED, attempts=MAX_ATTEMPTS)
            return failed._replace(reason=Reason(ReasonCode.WORKER_LOST, detail)), JobEnding.FAILED
        case _:
            return judged._replace(state=State.FAILED), JobEnding.FAILED


def _faulted(photo: Photo, reason: Reason) -> Decision:
    """The fault may pass, and is not the photo's, so the next full scan tries again."""
    reason = reason._replace(detail=_storable(reason.detail))
    failed = photo._replace(state=State.FAILED, reason=reason, due=NEXT_SCAN, maybe_moved=False)
    # A deleted photo becomes a missing one, or the attempt to forget it would be repeated at once.
    absence = State.MISSING if photo.id and photo.absence else None
    return Decision(
        failed._replace(absence=absence), [_end_job(photo, JobEnding.FAILED, reason.detail)]
    )


def _command(photo: Photo, given: inputs.Commanded, policy: PhotoPolicy, now: Now) -> Decision:
    command = given.command
    # Accepting damage forgets the good hash, which must not be a side effect of a folder's retry.
    if command is Command.RETRY and given.is_named and photo.is_damaged and not photo.absence:
        accepted = photo._replace(trusted=photo.content, is_damaged=False)
        if not accepted.is_verified:
            accepted = _as_pending(accepted, Priority.REQUESTED, policy, now)
        return Decision(accepted, [AcceptChange()])
    is_recall = command is Command.RETRY and photo.shown_state is State.IMPORTED
    takes_it_as_held = command is Command.RETRY and photo.is_held
    if photo.shown_state not in COMMAND_STATES[command] and not (takes_it_as_held or is_recall):
        return Decision(photo)
    if command is Command.CANCEL:
        # It has no place in the queue now, so its rank is free to hold the mark.
        cancelled = photo._replace(state=State.CANCELLED, due=None, reason=None, rank=given.mark)
        return Decision(cancelled)
    if command is Command.UNCANCEL:
        restored = _as_pending(photo._replace(since=now.monotonic), photo.priority, policy, now)
        return Decision(restored if photo.rank == given.mark else photo)
    if command is not Command.PRIORITIZE:
        afresh = photo._replace(attempts=0, since=now.monotonic, held=None)
        afresh = afresh._replace(is_recalled=photo.is_recalled or is_recall)
        photo = _as_pending(afresh, Priority.REQUESTED, policy, now)
    if photo.has_long_job:
        return Decision(_placed(photo, Priority.REQUESTED, now))
    # The latest command goes first, with its photos in the order in which it named them.
    rank = given.place * _RANK_STEP - given.time
    return Decision(photo._replace(priority=Priority.REQUESTED, rank=rank))


def _policy_changed(
    photo: Photo, change: inputs.PolicyChanged, policy: PhotoPolicy, now: Now
) -> Decision:
    if photo.state is State.IMPORTED and policy.is_copied_from:
        return Decision(photo)
    if policy.off_reason:
        return Decision(*_ignore(photo, policy.off_reason))
    if policy.is_only_checked and photo.state is State.DONE:
        return Decision(*_ignore(photo, FILED_ONLY))
    if photo.state is State.PENDING:  # one that is requested may be so by a person's wish
        has_new_priority = policy.priority is not None and photo.priority is not Priority.REQUESTED
        needs_queueing = has_new_priority or photo.is_copying  # it may now lack a poster
    elif photo.state is State.DONE:
        needs_queueing = not change.is_complete
    elif photo.reason_code in (ReasonCode.TURNED_OFF, ReasonCode.PAIRED):
        needs_queueing = photo.reason_code is ReasonCode.TURNED_OFF or not policy.skip_paired_raw
    elif photo.state is State.IMPORTED or photo.reason_code is ReasonCode.SEEN_BEFORE:
        needs_queueing = not policy.is_copied_from
    elif photo.reason_code is ReasonCode.FILED_ONLY:
        needs_queueing = not policy.is_only_checked
    else:
        was_turned_away = photo.state in (State.FAILED, State.IGNORED, State.INCOMPLETE)
        is_safe = photo.attempts < MAX_ATTEMPTS
        needs_queueing = change.has_new_abilities and was_turned_away and is_safe
    if needs_queueing:
        photo = _as_backfill(photo._replace(priority=Priority.BACKFILL), policy, now)
    return Decision(photo, [] if photo.absence else [Remove(only_unplanned=True)])


def _partners_changed(
    raw: Photo, partners: Sequence[Photo], policy: PhotoPolicy, now: Now
) -> Decision:
    if policy.off_reason or not policy.skip_paired_raw:
        return Decision(raw)
    has_stand_in = any(partner.state is State.DONE for partner in partners)
    expects_one = any(map(_is_on_its_way, partners))
    # Renditions that the RAW has are kept until those of its partner are there.
    if has_stand_in or (expects_one and not raw.digest):
        return Decision(*_ignore(raw, PAIRED))
    if raw.reason_code is ReasonCode.PAIRED:
        return Decision(_as_pending(raw._replace(since=now.monotonic), raw.priority, policy, now))
    return Decision(raw)


def _stills_changed(
    video: Photo, stills: Sequence[Photo], duration: float | None, policy: PhotoPolicy, now: Now
) -> Decision:
    """A video beside a still is taken for its Live Photo's, unless it turns out to be too long."""
    has_stand_in = any(still.state is State.DONE for still in stills)
    expects_one = any(map(_is_on_its_way, stills)) and (video.is_live_video or not video.digest)
    is_usable = video.state in (State.PENDING, State.DONE, State.CANCELLED)
    is_live = is_usable and _is_short(duration) and (has_stand_in or expects_one)
    if is_live == video.is_live_video or video.absence:
        return Decision(video)
    video = video._replace(is_live_video=is_live)
    if is_live:
        return Decision(video, [Remove(only_unplanned=True)])
    if video.state is State.DONE or video.is_ready:
        video = _as_pending(video, video.priority, policy, now)
    return Decision(video)


def _is_short(duration: float | None) -> bool:
    return duration is None or 0 < duration <= LONGEST_LIVE_VIDEO


def _is_on_its_way(photo: Photo) -> bool:
    is_being_written = photo.state is State.INCOMPLETE and photo.due is not None
    return photo.state is State.PENDING or is_being_written


def _filed(photo: Photo, filed: inputs.Filed, policy: PhotoPolicy, now: Now) -> Decision:
    photo = _as_changed(photo, filed.signature, now)._replace(content=filed.digest, due=None)
    photo = photo._replace(taken=filed.source.taken, rating=filed.source.rating)
    is_filed_only = filed.source.reason_code is ReasonCode.FILED_ONLY
    if policy.roots.is_in_inbox(filed.source.path):
        photo = photo._replace(origin=filed.source.path, is_filed_only=is_filed_only)
        photo = photo._replace(trusted=filed.digest, is_damaged=False)
    else:
        photo, is_filed_only = _with_past_of(photo, filed.source), filed.source.is_filed_only
    is_filed_only = is_filed_only and filed.source.state is State.IGNORED
    is_ignored = filed.source.state is State.IGNORED
    if is_filed_only or (is_ignored and MediaKind.of(photo.path) >= MediaKind.VIDEO):
        reason = TURNED_OFF if is_filed_only else filed.source.reason
        ignored = photo._replace(state=State.IGNORED, reason=reason, digest=None)
        return Decision(ignored, [Remove(), CopyFacts(filed.source)])
    photo = photo._replace(is_live_video=filed.source.is_live_video)
    if not filed.digest or filed.source.digest != filed.digest or policy.off_reason:
        return Decision(_as_pending(photo, Priority.LIVE, policy, now), [CopyFacts(filed.source)])
    # Should the power fail before the sync, start-up finds the renditions unsynced and redoes them.
    done = photo._replace(state=State.DONE, reason=None, digest=filed.digest)
    return Decision(done, [Adopt(filed.source)])


def _with_past_of(photo: Photo, earlier: Photo) -> Photo:
    """For a file that has moved, from the row that it had."""
    photo = photo._replace(origin=earlier.origin, is_filed_only=earlier.is_filed_only)
    photo = photo._replace(rating=earlier.rating)
    return photo._replace(trusted=earlier.trusted or photo.trusted, is_damaged=earlier.is_damaged)


def _as_hashed(photo: Photo, content: bytes | None) -> Photo:
    if content is None:
        return photo._replace(content=None)
    trusted = photo.trusted or content
    return photo._replace(content=content, trusted=trusted, is_damaged=content != trusted)


def _end_job(photo: Photo, ending: JobEnding, reason: str | None = None) -> EndJob:
    return EndJob(JobEnded(photo.path, ending, reason))


def _ignore(photo: Photo, reason: Reason | None) -> tuple[Photo, list[Effect]]:
    ignored = photo._replace(
        state=State.IGNORED, reason=reason, due=None, maybe_moved=False, digest=None
    )
    notice = [Notify(RenditionsRemoved(photo.path))] if photo.digest else []
    return ignored, [Remove(), *notice]


def _as_changed(photo: Photo, signature: Signature, now: Now, maybe_moved: bool = False) -> Photo:
    """The row for content that nothing is known about yet."""
    size, mtime, ctime = signature
    is_edit = (size, mtime) != (photo.size, photo.mtime)
    photo = photo._replace(is_repair=False)
    if is_edit and not photo.is_damaged:
        photo = photo._replace(trusted=None)
    photo = photo._replace(size=size, mtime=mtime, ctime=ctime, maybe_moved=maybe_moved)
    photo = photo._replace(absence=None, since=now.monotonic)
    if not (photo.taken and photo.taken.source.is_recorded):  # an edit seldom changes that
        photo = photo._replace(
            taken=dates.date_of(photo.origin or photo.path, mtime, (), now.local)
        )
    return photo._replace(attempts=0, cost=0, content=None, held=None, is_copying=False)


def _as_backfill(photo: Photo, policy: PhotoPolicy, now: Now) -> Photo:
    return _as_pending(photo._replace(since=now.monotonic), Priority.BACKFILL, policy, now)


def _as_pending(photo: Photo, priority: Priority, policy: PhotoPolicy, now: Now) -> Photo:
    """The row for a photo that needs a job. One that is waiting already loses no urgency."""
    if policy.is_in_inbox:  # its filing waits for its job
        priority = min(priority, Priority.LIVE)
    priority = policy.priority or priority
    if photo.state is State.PENDING:
        priority = min(priority, photo.priority)
    photo = photo._replace(state=State.PENDING, due=None, reason=None, revision=photo.revision + 1)
    return _placed(photo._replace(is_copying=False, is_repair=False), priority, now)


def _placed(photo: Photo, priority: Priority, now: Now) -> Photo:
    if photo.has_long_job:  # it may not hold up a new photo
        priority = max(priority, Priority.LIVE)
    return photo._replace(priority=priority, rank=_rank(photo, priority, now))


def _rank(photo: Photo, priority: Priority, now: Now) -> float:
    if photo.has_long_job and not photo.maybe_moved:  # in turn, so that none suspends the next
        return (COPIES if photo.is_copying else LONG_READS) + now.wall
    # A possible move is quick to check, and holds up deletions until it has been.
    if priority is Priority.LIVE or photo.maybe_moved:
        return -now.wall  # the latest first, so that one photo does not wait behind a memory card
    if priority is Priority.BACKFILL and MediaKind.of(photo.path) is MediaKind.SIDECAR:
        return _SIDECARS  # first, or their photos might have to be rendered twice
    if priority is Priority.BACKFILL:
        return -photo.mtime / 1e9  # last summer comes before 2009
    return now.wall


def _storable(text: str) -> str:
    """A reason can quote a file name, which need not be valid text."""
    return text.encode(errors="backslashreplace").decode()
