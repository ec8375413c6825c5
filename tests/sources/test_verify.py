"""Reading originals again, to tell an edit from silent damage."""

import os
import shutil
from datetime import datetime, timedelta

import pytest

from tests.inbox.shelf import DAY, shot
from tests.rig import wait_for
from tests.sources.family import put, snapshot


def damage(file, place=-50):
    stat, data = file.stat(), bytearray(file.read_bytes())
    data[place] ^= 1
    file.write_bytes(data)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def conditions(report):
    return {os.path.basename(each["path"]): each["condition"] for each in report["files"]}


@pytest.fixture
def mum(rig, family):
    put(folder := family.source("mum", "copy"), {f"{n}.jpg": shot(ord(n)) for n in "abcd"})
    put(family.source("archive", "watch"), {"x.jpg": shot(9), "notes.txt": b"text"})
    rig.once()
    return folder


def test_damage_is_told_from_an_edit_and_a_good_copy_is_named(rig, family, mum):
    assert family.run("verify")["counts"]["sound"] == 5
    day = family.library / DAY
    for file in (day / "a.jpg", day / "b.jpg", mum / "b.jpg", rig.home / "archive/x.jpg"):
        damage(file)
    put(day, {"c.jpg": shot(1)})
    (day / "d.jpg").unlink()
    before = snapshot(day)
    report = family.run("verify", status=1)
    damaged = dict.fromkeys(["a.jpg", "b.jpg", "x.jpg"], "damaged")
    assert conditions(report) == damaged | {"c.jpg": "edited", "d.jpg": "missing"}
    assert [copy for each in report["files"] for copy in each["good_copies"]] == [
        str(mum / "a.jpg")
    ]
    assert snapshot(day) == before
    assert conditions(family.run("verify", day / "c.jpg")) == {"c.jpg": "edited"}
    assert f"a good copy is at {mum / 'a.jpg'}" in rig.command("verify").stdout


@pytest.mark.parametrize("place", [-50, 0], ids=["it still renders", "it does not"])
@pytest.mark.parametrize("where", [f"library/{DAY}/a.jpg", "archive/x.jpg"])
def test_damage_is_reported_until_it_is_repaired_or_accepted(rig, family, mum, where, place):
    good = (file := rig.home / where).read_bytes()
    damage(file, place)
    for _ in range(2):
        rig.command("once")
        assert conditions(family.run("verify", status=1)) == {file.name: "damaged"}
        os.utime(file)
    file.write_bytes(good)
    rig.once()
    assert family.run("verify")["files"] == []

    damage(file, place)
    family.run("verify", status=1)
    family.run("retry", file.parent)
    rig.command("once")
    assert conditions(family.run("verify", status=1)) == {file.name: "damaged"}
    assert family.run("retry", file)["retried"] == 1
    rig.command("once")
    assert (family.run("verify")["files"], family.run("status")["damaged"]) == ([], 0)


def test_the_hash_that_a_file_was_filed_with_outlives_the_catalog(rig, family, mum):
    damage(file := family.library / DAY / "a.jpg")
    for status in (1, 0):
        shutil.rmtree(rig.out / ".photodrop")
        rig.once()
        family.run("verify", status=status)
        family.run("retry", file)
        rig.once()


def test_the_daemon_verifies_in_the_background_but_only_in_the_hours_for_backfill(rig, family, mum):
    start, end = (datetime.now() + timedelta(hours=hours) for hours in (2, 3))
    rig.settings["library__verify_days"] = 7
    daemon = rig.start(queue__backfill_hours=f"{start:%H:%M}-{end:%H:%M}", watch__scan_seconds=0.1)
    wait_for(lambda: daemon.metrics()["scan_duration_seconds_count"] >= 4)
    assert daemon.metrics()["verified_files_total:sound"] == 0
    daemon.stop()

    damage(family.library / DAY / "a.jpg")
    daemon = rig.start()
    wanted = {
        "verified_files_total:sound": 4,
        "verified_files_total:damaged": 1,
        "damaged_files": 1,
    }
    daemon.wait_for_metrics(wanted)
    assert "damaged originals: 1" in rig.command("status").stdout


def test_a_sidecar_is_verified_after_a_lost_catalog_too(rig, family):
    put(family.source("camera", "move"), {"a.jpg": shot(1), "a.xmp": b"<x/>"})
    rig.once()
    shutil.rmtree(rig.out)
    rig.once()
    assert family.run("verify")["counts"]["sound"] == 2
