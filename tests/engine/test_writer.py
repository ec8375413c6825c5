"""Races and timers, played step by step on a real catalog and output, with a clock set by hand."""

from contextlib import closing

import pytest

from photodrop.model.inputs import Seen
from photodrop.model.photo import Photo, Priority, Reason, ReasonCode, State
from photodrop.model.results import JobResult, Outcome
from photodrop.model.transitions import Now, step
from tests.engine.harness import Harness, hashed, whole
from tests.rig import all_sizes

FIRST, SECOND = (10, 1, 1), (10, 2, 2)
STILL_OPEN = JobResult(Outcome.BEING_WRITTEN, reason=Reason(ReasonCode.UNFINISHED, "open"))


@pytest.fixture
def play(config):
    with closing(Harness(config)) as harness:
        yield harness


def test_a_result_that_arrives_after_the_deletion_is_not_published(play, rig):
    play.see(FIRST)
    handle = play.photo()
    play.see(None)
    play.answer(handle, whole(FIRST))
    assert rig.renditions() == {}


def test_a_photo_that_changes_while_it_runs_is_run_once_more(play, rig):
    play.see(FIRST)
    handle = play.photo()
    play.see(SECOND)
    play.answer(handle, whole(FIRST))
    assert play.is_offered_again
    assert rig.renditions() == {}


def test_a_photo_that_changes_before_its_sync_is_not_done(play):
    play.see(FIRST)
    play.answer(play.photo(), whole(FIRST))
    play.see(SECOND)
    play.sync()
    assert play.photo().state is State.PENDING
    assert play.is_offered_again


def test_a_worker_that_read_a_later_version_is_believed(play):
    play.see(FIRST)
    play.answer(play.photo(), whole(SECOND))
    play.sync()
    play.see(SECOND)
    assert play.photo().state is State.DONE


def test_a_close_that_overtakes_the_answer_still_open_is_not_lost(play):
    play.see(FIRST)
    handle = play.photo()
    play.see(FIRST)
    play.answer(handle, STILL_OPEN)
    assert play.is_offered_again


def test_the_quiet_period_counts_from_when_the_file_was_first_seen_so(play):
    play.see(FIRST)
    play.now = 103
    play.answer(play.photo(), JobResult(Outcome.NEEDS_QUIET, FIRST))
    play.now = 104.9
    assert play.writer.wake_due() == 105
    assert not play.photo().is_ready
    play.now = 105
    assert play.writer.wake_due() == float("inf")
    assert play.photo().is_ready


def test_a_file_that_keeps_changing_leaves_the_backlog(play):
    play.see(FIRST)
    play.answer(play.photo(), JobResult(Outcome.NEEDS_QUIET, SECOND))
    assert (play.photo().state, play.photo().due) == (State.INCOMPLETE, 105)


def test_a_file_that_stays_open_is_looked_at_less_and_less(play):
    play.see(FIRST)
    pauses = []
    for _ in range(10):
        play.answer(play.photo(), STILL_OPEN)
        pauses.append(play.photo().due - play.now)
        play.now = play.photo().due
        play.writer.wake_due()
    assert pauses == [5, 5, 10, 20, 40, 80, 160, 320, 600, 600]


def test_a_sweep_waits_a_second_and_for_the_hash_of_a_possible_move(play, rig):
    play.see(FIRST)
    play.answer(play.photo(), whole(FIRST))
    play.sync()
    play.see(None)
    assert play.sweep() == 1
    play.see(SECOND, "b.jpg")
    play.now += 60
    assert play.sweep() > 0
    play.answer(play.photo("b.jpg"), hashed(SECOND, b"another"))
    assert play.is_offered_again
    assert set(rig.renditions()) == all_sizes("a.jpg")
    assert play.sweep() == 0
    assert rig.renditions() == {}


def test_a_scan_never_lowers_a_waiting_photos_priority(play):
    play.see(FIRST)
    play.see(SECOND, priority=Priority.BACKFILL)
    assert play.photo().priority is Priority.LIVE


def test_the_four_priorities_and_the_order_within_each(config):
    arrivals = [(priority, time) for time in (1, 2) for priority in Priority]

    def urgency(arrival):
        priority, time = arrival
        seen, policy = Seen((1, -time, 0), priority), config.policy.for_path("a.jpg")
        photo, _ = step(Photo.unknown("a.jpg"), seen, policy, Now(time, time))
        return photo.priority, photo.rank

    assert [(p.name, time) for p, time in sorted(arrivals, key=urgency)] == [
        *[("VIEWING", 1), ("VIEWING", 2), ("REQUESTED", 1), ("REQUESTED", 2)],
        *[("LIVE", 2), ("LIVE", 1)],
        *[("BACKFILL", 1), ("BACKFILL", 2)],  # the first has the later mtime
    ]
