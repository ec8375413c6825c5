"""The window on the backlog, with a dictionary for the catalog and another for the pool."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from photodrop.model.backlog import (
    QUEUE_ALL,
    QUEUE_NO_BACKFILL,
    QUEUE_NOTHING,
    QUEUE_ONLY_VIEWED,
    Backlog,
    PhotoHandle,
    Viewers,
)
from photodrop.model.photo import Photo, Priority
from tests.properties import repeatable


def handle(path, priority=Priority.BACKFILL, rank=0, **fields):
    return PhotoHandle(Photo(path, 1, 1, 1, priority=priority, rank=rank, **fields), ())


class Window:
    """Calls the backlog as the scheduler does, and is its queue."""

    def __init__(self, capacity, limit=QUEUE_ALL):
        self.waiting, self.jobs, self.submissions = {}, {}, 0
        self.viewers = Viewers()
        self.backlog = Backlog(self, self.viewers, capacity)
        self.backlog.restrict(limit, capacity)
        self.refill()

    def submit(self, entry):
        assert entry.handle.photo.path not in self.jobs
        self.jobs[entry.handle.photo.path] = entry
        self.submissions += 1

    def cancel(self, path):
        return self.jobs.pop(path, None) is not None

    def add(self, *handles, now=0):
        for each in handles:
            self.waiting[each.photo.path] = each
            self.backlog.offer(each, now)

    def view(self, left=(), entered=()):
        for path in self.viewers.exchange(left, entered):
            if path in self.waiting:
                self.backlog.offer(self.waiting[path], 0)

    def refill(self):
        if self.backlog.wants_refill:
            count = self.backlog.refill_size
            viewed = [self.waiting[path] for path in self.viewers.places if path in self.waiting]
            urgent = sorted(self.waiting.values(), key=lambda h: (h.photo.priority, h.photo.rank))
            self.backlog.refill(viewed + urgent[:count], 0, has_more=len(urgent) >= count)

    def in_order(self):
        return sorted(self.backlog.queued, key=lambda path: self.backlog.queued[path].urgency)

    def finish(self, path):
        del self.jobs[path], self.waiting[path]
        self.backlog.finish(path)

    def drain(self):
        order = []
        self.refill()
        while self.backlog.queued:
            order.append(path := self.in_order()[0])
            self.backlog.start(path)
            self.finish(path)
            self.refill()
        return order


def test_a_backlog_far_larger_than_the_window_comes_out_whole_and_in_order():
    window = Window(3)
    window.add(*(handle(str(number * 7 % 50), rank=number * 7 % 50) for number in range(50)))
    assert window.in_order() == ["0", "1", "2"]
    assert window.drain() == [str(rank) for rank in range(50)]


def test_a_new_drop_takes_the_place_of_the_least_urgent_photo():
    window = Window(2)
    window.add(handle("a", rank=1), handle("b", rank=2), handle("new", Priority.LIVE))
    assert window.jobs.keys() == {"new", "a"}
    assert window.drain() == ["new", "a", "b"]


def test_a_free_place_does_not_let_a_photo_overtake_one_in_the_catalog():
    window = Window(1)
    window.add(handle("a", rank=1), handle("b", rank=2))
    window.backlog.start("a")
    window.add(handle("c", rank=3))
    assert (window.in_order(), window.backlog.wants_refill) == ([], True)


def test_a_repeated_offer_keeps_its_job_and_a_changed_one_its_waiting_time():
    window = Window(2)
    window.add(handle("a"), now=5)
    window.add(handle("a"), now=6)
    assert window.submissions == 1
    window.add(handle("a", Priority.REQUESTED), now=7)
    assert (window.jobs["a"].priority, window.jobs["a"].since) == (Priority.REQUESTED, 5)


def test_a_photo_stays_viewed_until_its_last_viewer_leaves():
    window = Window(1)
    window.add(handle("live", Priority.LIVE), handle("old"))
    window.view(entered=["old", "old"])
    window.view(left=["old"])
    assert window.in_order() == ["old"]
    window.view(left=["old"])
    assert window.drain() == ["live", "old"]


def test_backfill_waits_for_its_hours_but_a_possible_move_does_not():
    window = Window(4, QUEUE_NO_BACKFILL)
    window.add(handle("old"), handle("moved", maybe_moved=True))
    assert (window.drain(), window.backlog.has_only_backfill_left) == (["moved"], True)
    window.backlog.restrict(QUEUE_ALL, 4)
    assert window.drain() == ["old"]


def test_a_job_whose_result_is_on_the_way_cannot_be_withdrawn():
    window = Window(2)
    window.add(handle("running"), handle("ended"))
    for path in ("running", "ended"):
        window.backlog.start(path)
    del window.jobs["ended"]
    assert [window.backlog.withdraw(path) for path in ("running", "ended")] == [True, False]
    assert [*window.backlog.started] == ["ended"]


paths = st.sampled_from("abcdefgh")
limits = st.sampled_from([QUEUE_ALL, QUEUE_NO_BACKFILL, QUEUE_ONLY_VIEWED, QUEUE_NOTHING])


class AnyUseOfTheWindow(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.capacity, self.limit, self.viewed = 3, QUEUE_ALL, []
        self.window = Window(self.capacity)
        self.backlog = self.window.backlog

    def urgency(self, path):
        if path in self.window.viewers.places:
            return Priority.VIEWING, self.window.viewers.places[path]
        photo = self.window.waiting[path].photo
        return photo.priority, photo.rank

    def left_in_catalog(self):
        return self.window.waiting.keys() - self.window.jobs.keys()

    @rule(offers=st.dictionaries(paths, st.tuples(st.integers(1, 3), st.integers(0, 3))))
    def offer(self, offers):
        for path, (priority, rank) in offers.items():
            if path not in self.backlog.started:
                self.window.add(handle(path, Priority(priority), rank))

    @rule(path=paths)
    def withdraw(self, path):
        self.window.waiting.pop(path, None)
        has_job = path in self.window.jobs
        assert self.backlog.withdraw(path) == has_job

    @rule()
    def stop_all_jobs(self):
        self.restrict(QUEUE_NOTHING, self.capacity)
        for path in [*self.backlog.started]:
            self.backlog.put_back(path)

    @rule(path=paths)
    def enter_view(self, path):
        self.viewed.append(path)
        self.window.view(entered=[path])

    @precondition(lambda self: self.viewed)
    @rule()
    def leave_view(self):
        self.window.view(left=[self.viewed.pop(0)])

    @rule(limit=limits, capacity=st.integers(1, 4))
    def restrict(self, limit, capacity):
        self.limit, self.capacity = limit, capacity
        self.backlog.restrict(limit, capacity)

    @rule()
    def refill(self):
        self.window.refill()
        if not self.backlog.queued and not self.backlog.wants_refill:
            assert all(self.urgency(path) >= self.limit for path in self.left_in_catalog())

    @precondition(lambda self: self.backlog.queued)
    @rule()
    def start(self):
        self.backlog.start(self.window.in_order()[0])

    @precondition(lambda self: self.backlog.started)
    @rule()
    def finish(self):
        self.window.finish(next(iter(self.backlog.started)))

    @invariant()
    def the_queue_is_within_its_bounds_and_the_pool_has_just_its_jobs(self):
        assert len(self.backlog.queued) <= self.capacity
        assert all(self.urgency(path) < self.limit for path in self.backlog.queued)
        assert sorted(self.window.jobs) == sorted([*self.backlog.queued, *self.backlog.started])

    @invariant()
    def no_photo_in_the_catalog_is_more_urgent_than_a_queued_one(self):
        for left in self.left_in_catalog():
            assert all(self.urgency(path) <= self.urgency(left) for path in self.backlog.queued)

    def teardown(self):
        for path in [*self.backlog.started]:
            self.window.finish(path)
        self.backlog.restrict(QUEUE_ALL, self.capacity)
        self.window.drain()
        assert (self.window.waiting, self.backlog.wants_refill) == ({}, False)


TestTheMostUrgentAreQueuedAndNoneIsLost = AnyUseOfTheWindow.TestCase
TestTheMostUrgentAreQueuedAndNoneIsLost.settings = repeatable(100, stateful_step_count=40)
