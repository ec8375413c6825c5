"""Which photos get a slot. Nothing here is run on one."""

from types import SimpleNamespace

import pytest

from photodrop.cluster.slots import ClusterExecutor
from photodrop.engine import Monitor
from photodrop.model.events import JobEnded, JobEnding
from photodrop.model.photo import Photo


@pytest.fixture
def slots():
    helpers = {name: SimpleNamespace(address=name, threads=2) for name in ("one", "two")}
    engine = SimpleNamespace(monitor=Monitor())
    return ClusterExecutor(SimpleNamespace(helpers=helpers), engine, most_bytes=100)


def lend(slots, size, path="a.jpg", is_viewed=False):
    loan = slots.take_slot([(Photo(path, size, 0, 0), is_viewed)])
    return loan and loan[1]


def test_the_work_is_spread_and_no_thread_gets_two_photos(slots):
    lent = [lend(slots, 1) for _ in range(4)]
    assert [slot.helper.address for slot in lent] == ["one", "two", "one", "two"]
    assert lend(slots, 1) is None
    lent[1].release()
    assert lend(slots, 1).helper.address == "two"


def test_the_bytes_in_flight_are_bounded_and_a_video_stays(slots):
    first = lend(slots, 60)
    assert lend(slots, 41) is None
    assert lend(slots, 1, "film.mp4") is None
    assert lend(slots, 10**9, "archive.zip").size == 0
    first.release()
    assert lend(slots, 100).size == 100


def test_photos_that_have_to_stay_do_not_hold_up_the_others(slots):
    slots.kept_here.add("tried.jpg")
    waiting = [("viewed.jpg", 1, True), ("tried.jpg", 1, False), ("huge.jpg", 101, False)]
    waiting += [("next.jpg", 1, False), ("later.jpg", 1, False)]
    path, _ = slots.take_slot((Photo(path, size, 0, 0), viewed) for path, size, viewed in waiting)
    assert path == "next.jpg"


@pytest.mark.parametrize(("remote_seconds", "is_lent"), [(None, False), (2, False), (0.5, True)])
def test_a_viewed_photo_leaves_only_if_that_has_been_quicker(slots, remote_seconds, is_lent):
    slots.monitor.emit(JobEnded("x.jpg", JobEnding.RENDERED, seconds=1))
    if remote_seconds:
        slots.monitor.emit(
            JobEnded("y.jpg", JobEnding.RENDERED, seconds=remote_seconds, helper="one")
        )
    assert bool(lend(slots, 1, is_viewed=True)) == is_lent
