"""One row and one input at a time."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from photodrop.model import effects, inputs
from photodrop.model.events import JobEnded, JobEnding
from photodrop.model.inputs import Command, Commanded, Signal
from photodrop.model.photo import Photo, Priority, Reason, ReasonCode, State
from photodrop.model.policy import TURNED_OFF, FolderRule
from photodrop.model.results import JobResult, Outcome
from photodrop.model.transitions import NEXT_SCAN, PAIRED, Now, step
from photodrop.render.result import Rendered
from photodrop.render.video.plan import CopySpec, VideoPlan
from tests.model.rows import policy_with, rows
from tests.properties import repeatable

NOW, SAME, OTHER = Now(100, 5000), (1, 1, 1), (2, 2, 2)
POLICY = policy_with(
    rules=(FolderRule("off/", render=False),),
    skip_paired_raw=True,
    video=VideoPlan((CopySpec("video", (8, 8)),)),
)
WHY, RENDERED = Reason(ReasonCode.DAMAGED, "why"), Rendered((), (1, 1), "JPEG", {})
REPORT = JobEnded("a.jpg", JobEnding.RENDERED)

PENDING = Photo("a.jpg", *SAME, id=1)
WRITTEN = PENDING._replace(digest=b"old")
DONE = WRITTEN._replace(state=State.DONE)
GONE = DONE._replace(absence=State.GONE)
FAILED = PENDING._replace(state=State.FAILED, reason=WHY)
CANCELLED = PENDING._replace(state=State.CANCELLED)
INCOMPLETE = PENDING._replace(state=State.INCOMPLETE)
IGNORED = PENDING._replace(state=State.IGNORED)
NEW, RAW = Photo.unknown("a.jpg"), PENDING._replace(path="a.dng")
VIDEO = DONE._replace(path="a.mov")
COPYING = VIDEO._replace(state=State.PENDING, is_copying=True)


def seen(signature=SAME, **details):
    return inputs.Seen(signature, Priority.LIVE, **details)


def job(outcome=Outcome.WHOLE, *, digest=None, rendered=None, **details):
    result = JobResult(outcome, SAME, WHY, digest, rendered)
    return inputs.JobFinished(result, PENDING, POLICY, **details)


def decide(photo, change, policy=POLICY):
    return step(photo, change, policy.for_path(photo.path), NOW)


# The row, the input, the state after it (None if it is forgotten), and the effects.
TRANSITIONS = {
    "new": (NEW, seen(), "pending", "Enqueue"),
    "new where a rule says no": (Photo.unknown("off/a.jpg"), seen(), "ignored", "Remove"),
    "renamed after a cancel": (NEW, seen(was_cancelled=True), "cancelled", ""),
    "seen again": (DONE, seen(), "done", ""),
    "edited": (DONE, seen(OTHER), "pending", "Enqueue"),
    "failed, seen again": (FAILED, seen(), "failed", ""),
    "failed, edited": (FAILED, seen(OTHER), "pending", "Enqueue"),
    "cancelled, seen again": (CANCELLED, seen(), "cancelled", ""),
    "cancelled, edited": (CANCELLED, seen(OTHER), "pending", "Enqueue"),
    "closed by its writer": (INCOMPLETE, seen(), "pending", "Enqueue"),
    "back": (GONE, seen(), "done", ""),
    "back without renditions": (GONE, seen(is_complete=False), "pending", "Enqueue"),
    "deleted while waiting": (PENDING, inputs.Absent(), "gone", "Withdraw"),
    "deleted": (DONE, inputs.Absent(), "gone", ""),
    "unmounted": (DONE, Signal.VOLUME_OFFLINE, "missing", ""),
    "still unmounted": (
        DONE._replace(absence=State.MISSING),
        inputs.Absent(is_witnessed=False, is_offline=True),
        "missing",
        "",
    ),
    "gone with its folder": (GONE, Signal.SOURCE_REPLACED, "missing", ""),
    "swept": (GONE, Signal.DELETION_CONFIRMED, None, "Remove Notify"),
    "rendition damaged": (DONE, Signal.RENDITION_DAMAGED, "pending", "Enqueue"),
    "rendered": (PENDING, job(digest=b"new", rendered=RENDERED), "pending", "Publish"),
    "rendered too late": (CANCELLED, job(digest=b"new", rendered=RENDERED), "cancelled", "EndJob"),
    "only touched": (WRITTEN, job(digest=b"old"), "pending", "Reuse"),
    "moved": (PENDING, job(digest=b"old", moved_from=GONE), "pending", "Adopt"),
    "not a move after all": (PENDING, job(digest=b"new"), "pending", "EndJob Enqueue"),
    "synced": (WRITTEN, inputs.Synced(SAME, b"old", True, REPORT), "done", "EndJob"),
    "synced in part": (
        WRITTEN,
        inputs.Synced(SAME, b"old", False, REPORT),
        "pending",
        "EndJob Enqueue",
    ),
    "cut": (PENDING, job(Outcome.CUT), "incomplete", "Remove EndJob"),
    "refused": (PENDING, job(Outcome.REFUSED), "failed", "Remove EndJob"),
    "refused by old settings": (
        PENDING,
        job(Outcome.REFUSED, is_outdated=True),
        "pending",
        "EndJob Enqueue",
    ),
    "no photo": (WRITTEN, job(Outcome.NOT_A_PHOTO), "ignored", "Remove EndJob"),
    "vanished": (PENDING, job(Outcome.VANISHED), "missing", "EndJob"),
    "handed back": (PENDING, job(Outcome.HANDED_BACK), "pending", "EndJob Enqueue"),
    "one worker lost": (PENDING, job(Outcome.WORKER_LOST), "pending", "EndJob Enqueue"),
    "three lost": (
        PENDING._replace(attempts=2),
        job(Outcome.WORKER_LOST),
        "failed",
        "Remove EndJob",
    ),
    "fault": (PENDING, inputs.Faulted(WHY), "failed", "Withdraw EndJob"),
    "fault in its sweep": (GONE, inputs.Faulted(WHY), "missing", "EndJob"),
    "due": (INCOMPLETE._replace(due=100), Signal.TIMER_DUE, "pending", "Enqueue"),
    "not yet due": (INCOMPLETE._replace(due=101), Signal.TIMER_DUE, "incomplete", ""),
    "unreadable, scanned": (
        FAILED._replace(due=NEXT_SCAN),
        Signal.FULL_SCAN_ENDED,
        "pending",
        "Enqueue",
    ),
    "damaged, scanned": (FAILED, Signal.FULL_SCAN_ENDED, "failed", ""),
    "cancel": (PENDING, Commanded(Command.CANCEL), "cancelled", "Withdraw"),
    "cancel too late": (DONE, Commanded(Command.CANCEL), "done", ""),
    "retry": (CANCELLED, Commanded(Command.RETRY), "pending", "Enqueue"),
    "retry all, failed": (FAILED, Commanded(Command.RETRY_FAILED), "pending", "Enqueue"),
    "retry all, cancelled": (CANCELLED, Commanded(Command.RETRY_FAILED), "cancelled", ""),
    "new rendition": (DONE, inputs.PolicyChanged(False, True), "pending", "Remove Enqueue"),
    "new rule for others": (FAILED, inputs.PolicyChanged(False, False), "failed", "Remove"),
    "new limit": (FAILED, inputs.PolicyChanged(False, True), "pending", "Remove Enqueue"),
    "new limit, kills workers": (
        FAILED._replace(attempts=3),
        inputs.PolicyChanged(False, True),
        "failed",
        "Remove",
    ),
    "turned off": (
        DONE._replace(path="off/a.jpg"),
        inputs.PolicyChanged(True, False),
        "ignored",
        "Remove Notify",
    ),
    "turned on": (
        IGNORED._replace(reason=TURNED_OFF),
        inputs.PolicyChanged(False, False),
        "pending",
        "Remove Enqueue",
    ),
    "paired": (RAW, inputs.PartnersChanged((DONE,)), "ignored", "Withdraw Remove"),
    "partner not yet rendered": (
        DONE._replace(path="a.dng"),
        inputs.PartnersChanged((PENDING,)),
        "done",
        "",
    ),
    "partner failed": (
        IGNORED._replace(path="a.dng", reason=PAIRED),
        inputs.PartnersChanged((FAILED,)),
        "pending",
        "Enqueue",
    ),
    "copy asked for": (VIDEO, inputs.Requested("video"), "pending", "Reserve Enqueue"),
    "copy of a photo asked for": (DONE, inputs.Requested("video"), "done", ""),
    "copy of a failed video asked for": (
        FAILED._replace(path="a.mov"),
        inputs.Requested("video"),
        "failed",
        "",
    ),
    "seen again during its copy": (COPYING, seen(), "pending", "Enqueue"),
    "edited during its copy": (COPYING, seen(OTHER), "pending", "Withdraw Enqueue"),
    "deleted during its copy": (COPYING, inputs.Absent(), "gone", "Withdraw"),
    "short video beside a still": (VIDEO, inputs.PartnersChanged((DONE,), 3), "done", "Remove"),
    "long video beside a still": (VIDEO, inputs.PartnersChanged((DONE,), 7), "done", ""),
    "its still has gone": (
        VIDEO._replace(is_live_video=True),
        inputs.PartnersChanged((), 3),
        "pending",
        "Enqueue",
    ),
    "filed": (NEW, inputs.Filed(SAME, b"old", DONE), "done", "Adopt"),
    "filed with other content": (
        NEW,
        inputs.Filed(SAME, b"new", DONE),
        "pending",
        "CopyFacts Enqueue",
    ),
    "held": (DONE, inputs.NotFiled(SAME, "why"), "done", "Notify"),
    "held again": (DONE._replace(held="why"), inputs.NotFiled(SAME, "why"), "done", ""),
    "stuck in the inbox": (DONE, Signal.STUCK_IN_INBOX, "ignored", "Remove"),
}


@pytest.mark.parametrize("name", TRANSITIONS)
def test_a_transition(name):
    photo, change, state, effect_names = TRANSITIONS[name]
    after, wanted = decide(photo, change)
    assert (after and after.shown_state) == state
    assert [type(effect).__name__ for effect in wanted] == effect_names.split()


def test_renditions_that_are_to_be_kept_outlast_their_photo():
    assert decide(GONE, Signal.DELETION_CONFIRMED, policy_with(keep_on_delete=True)) == (None, [])


def test_the_latest_command_goes_first_with_its_photos_in_turn():
    def rank(photo, command, time, place):
        return decide(photo, Commanded(command, time, place)).photo.rank

    requested = PENDING._replace(priority=Priority.REQUESTED)
    ranks = [rank(requested, Command.PRIORITIZE, 1.9e9 + 1, place) for place in (0, 1, 100_000)]
    ranks.append(rank(CANCELLED, Command.RETRY, 1.9e9, 0))
    assert ranks == sorted(set(ranks))


def test_only_the_cancellation_with_the_same_mark_is_taken_back():
    live = PENDING._replace(priority=Priority.LIVE)
    cancelled = decide(live, Commanded(Command.CANCEL, mark=7)).photo
    assert decide(cancelled, Commanded(Command.UNCANCEL, mark=8)).photo == cancelled
    restored = decide(cancelled, Commanded(Command.UNCANCEL, mark=7)).photo
    assert (restored.state, restored.priority) == (State.PENDING, Priority.LIVE)


def test_a_retry_of_one_state_does_not_accept_a_damaged_original():
    damaged = DONE._replace(is_damaged=True)
    for command in (Command.RETRY_FAILED, Command.RETRY_CANCELLED):
        assert decide(damaged, Commanded(command, is_named=True)).photo == damaged


def test_a_photo_in_the_inbox_is_never_backfill():
    found = inputs.Seen(SAME, Priority.BACKFILL)
    assert decide(Photo.unknown("_inbox/a.jpg"), found).photo.priority is Priority.LIVE


def test_the_twin_of_a_photo_in_an_offline_library_does_not_take_its_renditions():
    twin = job(digest=b"old", moved_from=DONE._replace(absence=State.MISSING))
    assert decide(PENDING._replace(path="_inbox/a.jpg"), twin).photo.digest is None


def test_a_reason_that_quotes_an_undecodable_name_can_be_stored():
    fault = inputs.Faulted(Reason(ReasonCode.UNEXPECTED, "caf\udce9"))
    assert decide(PENDING, fault).photo.reason_detail == "caf\\udce9"


any_row = rows(["a.jpg", "a.dng", "a.mov", "a.txt", "off/a.jpg", "_inbox/a.jpg"], id=st.just(1))
JOBS = [*map(job, Outcome), job(digest=b"new", rendered=RENDERED)]
INPUTS = [
    *Signal,
    *map(Commanded, Command),
    *JOBS,
    *(change for _, change, _, _ in TRANSITIONS.values()),
]


@repeatable(200)
@given(any_row)
def test_a_photo_that_is_ready_is_queued_unless_its_job_goes_on(photo):
    for change in INPUTS:
        after, wanted = decide(photo, change)
        goes_on = {effects.Publish, effects.Adopt, effects.Reuse} & set(map(type, wanted))
        assert (effects.Enqueue() in wanted) == bool(after and after.is_ready and not goes_on)


@repeatable(200)
@given(any_row)
def test_a_job_either_ends_or_waits_for_one_sync(photo):
    ways_on = effects.EndJob | effects.Publish | effects.Adopt | effects.Reuse
    for change in JOBS:
        assert sum(isinstance(each, ways_on) for each in decide(photo, change).effects) == 1


@repeatable(200)
@given(any_row)
def test_only_a_sync_or_a_filing_finishes_a_photo_and_only_a_sweep_forgets_one(photo):
    for change in INPUTS:
        after = decide(photo, change).photo
        assert (after is None) == (change is Signal.DELETION_CONFIRMED)
        if after and after.state is State.DONE and photo.state is not State.DONE:
            assert isinstance(change, inputs.Synced | inputs.Filed)
