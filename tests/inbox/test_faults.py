"""Whatever goes wrong with one file, the others are filed."""

import json
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from tests.inbox import steps
from tests.inbox.shelf import DAY, Shelf, large_video, shot, video
from tests.pictures import segment, with_segments, xmp_of


def dated_by_xmp(seed, date):
    xmp = xmp_of(f'photoshop:DateCreated="{date}"')
    return with_segments(shot(seed, None), segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + xmp))


def change_catalog(rig, statement, value):
    with closing(sqlite3.connect(rig.out / ".photodrop/catalog.db")) as catalog, catalog:
        assert catalog.execute(statement, (value,)).rowcount


def test_an_xmp_date_counts_by_the_cameras_clock_in_each_of_its_forms(rig, shelf):
    times = ["", "T23:30", "T23:30Z", "T00:30+12:00", "T23:30-09:30", "T23:30:15.5+02:00"]
    files = {f"{n}.jpg": dated_by_xmp(n, f"2020-05-17{time}") for n, time in enumerate(times)}
    shelf.add(files)
    rig.once()
    assert shelf.filed() == {f"{DAY}/{name}": data for name, data in files.items()}
    assert rig.start().api(f"photos/{DAY}/3.jpg")["facts"]["taken"] == "2020-05-17T00:30:00"


@pytest.mark.parametrize("taken", ["2020-05-17T12:00:00+02:00", "nonsense"])
def test_an_odd_time_in_the_catalog_stops_no_filing(rig, shelf, taken):
    shelf.add({"a.jpg": shot(1), "b.jpg": shot(2)})
    rig.once()
    rig.add("IMG_20200517.jpg", shot(3))
    daemon = rig.start(library__quiet_seconds=3600)
    daemon.wait_until_done(3)
    daemon.stop()
    change_catalog(rig, "UPDATE facts SET facts = ?", json.dumps({"taken": taken}))
    change_catalog(rig, "UPDATE filings SET taken = ?", taken)
    noon = "2020-05-17T12:00:00"
    shelf.add({"a.mov": video(1, noon), "elsewhere/b.mov": video(2, noon)})
    rig.once()
    names = ["a.jpg", "a.mov", "b.jpg", "b.mov", "IMG_20200517.jpg"]
    assert shelf.filed().keys() == {f"{DAY}/{name}" for name in names}


def fail():
    raise ZeroDivisionError("injected")


@pytest.mark.parametrize("step", steps.STEPS)
def test_an_unexpected_error_in_any_step_stops_only_its_own_file(rig, far_shelf, step):
    """A new photo and a duplicate between them take every step."""
    shelf = far_shelf
    shelf.put("old/faulty.jpg", shot(1))
    faulty = {"dad/faulty/faulty.jpg": shot(0), "mum/faulty.jpg": shot(1)}
    shelf.add({"a.jpg": shot(2)} | faulty | {"z.jpg": shot(3)})
    inject = partial(steps.before, step, "faulty", fail)
    summary = shelf.once_after(inject)
    assert {f"{DAY}/a.jpg", f"{DAY}/z.jpg"} <= shelf.filed().keys()
    named = [line["photo"] for line in summary["log"] if "injected" in line.get("reason", "")]
    assert {"faulty" in path for path in named} == {True}
    assert shelf.inbox().items() <= faulty.items()
    assert shelf.inbox().keys() == shelf.held(summary).keys()
    assert {*faulty.values()} <= {*shelf.inbox().values(), *shelf.filed().values()}

    assert shelf.once_after(inject)["troubles"] == []  # the next start meets it again
    rig.once()
    assert (shelf.inbox(), sorted(shelf.filed().values())) == ({}, sorted(map(shot, range(4))))


def test_a_video_that_does_not_fit_is_held_alone_until_there_is_room(rig, mounts):
    mounts.tmpfs(rig.home / "library", "1M")
    shelf = Shelf(rig, rig.home / "library")
    filler = shelf.put(".filler", bytes(600_000))
    rig.add("a.mov", large_video(600_000))
    daemon = rig.start()
    assert "no room" in daemon.wait_for_log("held", photo="_inbox/a.mov")["reason"]
    rig.add("b.jpg", shot())
    daemon.wait_for_log("filed", photo="_inbox/b.jpg")
    assert [each["path"] for each in rig.tell("failed")["held"]] == ["_inbox/a.mov"]
    filler.unlink()
    daemon.wait_for_log("filed", photo="_inbox/a.mov")
    daemon.stop()


def test_a_video_that_fills_its_disk_in_a_pool_with_more_room_is_held_alone(rig, mounts):
    for disk in ("one", "two"):
        mounts.tmpfs(rig.home / disk, "2M")
    mounts.mergerfs(f"{rig.home}/one:{rig.home}/two", rig.home / "library", "moveonenospc=false")
    shelf = Shelf(rig, rig.home / "library")
    shelf.add({"a.mov": large_video(3_000_000), "b.jpg": shot()})
    summary = rig.once(watch__settle_seconds=0)
    assert "no room" in shelf.held(summary)["a.mov"]
    assert [*shelf.filed()] == [f"{DAY}/b.jpg"]
