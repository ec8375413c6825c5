"""Races and timers, played step by step on a real catalog and output, with a clock set by hand."""

from dataclasses import replace

import pytest

from photodrop.ingest import outcomes, sweep
from photodrop.ingest.events import Ready
from photodrop.ingest.ledger import Ledger
from photodrop.ingest.opening import open_store
from photodrop.ingest.orders import Finding, Outcome
from photodrop.ingest.reconcile import rank, reconcile, wake_due
from photodrop.render.result import Rendered, Rendition
from photodrop.store.records import Photo, Priority, State
from tests.rig import RENDITIONS, all_sizes

FIRST, SECOND = (10, 1, 1), (10, 2, 2)


class Play:
    def __init__(self, config):
        self.now = 100.0
        self.events = []
        self.ledger = Ledger(config, open_store(config), self.events.extend, lambda: self.now)

    def see(self, signature, path="a.jpg", priority=Priority.LIVE):
        self.ledger.transact(reconcile, {path: signature}, priority, True)

    def dispatch(self, path="a.jpg"):
        return self.ledger.handle(self.photo(path))

    def answer(self, handle, outcome):
        self.events.clear()
        self.ledger.transact(outcomes.record, handle, outcome, self.now)

    def sync(self):
        self.ledger.transact(outcomes.finish, self.ledger.unsynced.copy())

    def photo(self, path="a.jpg"):
        return self.ledger.catalog.photo(path)

    @property
    def is_offered_again(self):
        return isinstance(self.events[-1], Ready)


@pytest.fixture
def play(config):
    play = Play(config)
    yield play
    play.ledger.store.close()


def whole(signature, content=b"picture"):
    renditions = tuple(Rendition(name, content, (1, 1), False) for name in RENDITIONS)
    rendered = Rendered(renditions, (1, 1), "JPEG", {})
    return Outcome(Finding.WHOLE, signature, digest=content, rendered=rendered)


def test_a_result_that_arrives_after_the_deletion_is_not_published(play, rig):
    play.see(FIRST)
    handle = play.dispatch()
    play.see(None)
    play.answer(handle, whole(FIRST))
    assert rig.renditions() == {}


def test_a_photo_that_changes_while_it_runs_is_run_once_more(play, rig):
    play.see(FIRST)
    handle = play.dispatch()
    play.see(SECOND)
    play.answer(handle, whole(FIRST))
    assert play.is_offered_again
    assert rig.renditions() == {}


def test_a_photo_that_changes_before_its_sync_is_not_done(play):
    play.see(FIRST)
    play.answer(play.dispatch(), whole(FIRST))
    play.see(SECOND)
    play.sync()
    assert play.photo().state is State.PENDING
    assert play.is_offered_again


def test_a_worker_that_read_a_later_version_is_believed(play):
    play.see(FIRST)
    play.answer(play.dispatch(), whole(SECOND))
    play.sync()
    play.see(SECOND)
    assert play.photo().state is State.DONE


def test_a_close_that_overtakes_the_answer_still_open_is_not_lost(play):
    play.see(FIRST)
    handle = play.dispatch()
    play.see(FIRST)
    play.answer(handle, Outcome(Finding.WRITING, reason="open"))
    assert play.is_offered_again


def test_the_quiet_period_counts_from_when_the_file_was_first_seen_so(play):
    play.see(FIRST)
    play.now = 103
    play.answer(play.dispatch(), Outcome(Finding.UNPROVEN, FIRST))
    play.now = 104.9
    assert play.ledger.transact(wake_due) == 105
    assert not play.photo().is_ready
    play.now = 105
    assert play.ledger.transact(wake_due) is None
    assert play.photo().is_ready


def test_a_file_that_keeps_changing_leaves_the_backlog(play):
    play.see(FIRST)
    play.answer(play.dispatch(), Outcome(Finding.UNPROVEN, SECOND))
    assert (play.photo().state, play.photo().due) == (State.INCOMPLETE, 105)


def test_a_file_that_stays_open_is_looked_at_less_and_less(play):
    play.see(FIRST)
    pauses = []
    for _ in range(10):
        play.answer(play.dispatch(), Outcome(Finding.WRITING, reason="open"))
        pauses.append(play.photo().due - play.now)
        play.now = play.photo().due
        play.ledger.transact(wake_due)
    assert pauses == [5, 5, 10, 20, 40, 80, 160, 320, 600, 600]


def test_a_sweep_waits_a_second_and_for_the_hash_of_a_possible_move(play, rig):
    play.see(FIRST)
    play.answer(play.dispatch(), whole(FIRST))
    play.sync()
    play.see(None)
    assert play.ledger.transact(sweep.seconds_to_sweep) == 1
    play.see(SECOND, "b.jpg")
    play.now += 60
    assert play.ledger.transact(sweep.seconds_to_sweep) > 0
    play.answer(play.dispatch("b.jpg"), replace(whole(SECOND, b"another"), rendered=None))
    assert play.is_offered_again
    assert set(rig.renditions()) == all_sizes("a.jpg")
    assert play.ledger.transact(sweep.seconds_to_sweep) == 0
    play.ledger.transact(sweep.sweep)
    assert rig.renditions() == {}


def test_a_scan_never_lowers_a_waiting_photos_priority(play):
    play.see(FIRST)
    play.see(SECOND, priority=Priority.BACKFILL)
    assert play.photo().priority is Priority.LIVE


def test_the_four_priorities_and_the_order_within_each():
    arrivals = [(priority, time) for time in (1, 2) for priority in Priority]

    def urgency(arrival):
        priority, time = arrival
        return priority, rank(Photo("a.jpg", 1, mtime=-time, ctime=0), priority, time)

    assert [(p.name, time) for p, time in sorted(arrivals, key=urgency)] == [
        *[("VIEWING", 1), ("VIEWING", 2), ("REQUESTED", 1), ("REQUESTED", 2)],
        *[("LIVE", 2), ("LIVE", 1)],
        *[("BACKFILL", 1), ("BACKFILL", 2)],  # the first has the later mtime
    ]
