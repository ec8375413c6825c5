"""Sources that are copied from: each file is imported once, and the source is never written to."""

import json
import shutil
import subprocess

import pytest

from photodrop.inbox.temporaries import COPIES_AT_ONCE
from tests.inbox import sabotage
from tests.inbox.shelf import DAY, shot, sidecar, video
from tests.needs import need_tool
from tests.rig import all_sizes, wait_for
from tests.sources.family import put, snapshot

FILES = {
    "a.jpg": shot(1),
    "a.xmp": sidecar({"xmp:Rating": 1}),
    "b.jpg": shot(2),
    "c.mov": video(1, "2020-05-17T12:00:00"),
}
FILED = {f"{DAY}/{name}": data for name, data in FILES.items()}


@pytest.fixture
def mum(family):
    put(folder := family.source("mum", "copy"), FILES | {"notes.txt": b"text"})
    return folder


def counts(summary):
    return tuple(summary[key] for key in ("done", "filed", "duplicates", "deleted_before", "held"))


def test_files_are_copied_once_and_the_source_is_left_as_it_is(rig, family, mum):
    before = snapshot(mum)
    plan = family.run("once", "--dry-run")
    assert set(plan["to_file"].values()) == set(FILED)
    assert (plan["sources"]["mum"]["filed"], family.filed()) == (4, {})
    assert counts(rig.once()) == (3, 4, 0, 0, 0)
    assert (family.filed(), snapshot(mum)) == (FILED, before)
    assert (family.library / DAY / "a.jpg").stat().st_mtime_ns == (mum / "a.jpg").stat().st_mtime_ns
    assert set(rig.renditions()) == all_sizes(
        *(f"{DAY}/{n}" for n in ("a.jpg", "b.jpg", "c.mov.jpg"))
    )
    assert counts(rig.once()) == (0, 0, 0, 0, 0)
    assert family.run("status")["sources"][0]["photos"]["imported"] == 4


def test_a_scan_opens_no_file_that_was_imported(rig, family, mum):
    rig.once()
    rig.prefix = [need_tool("strace"), "-f", "-o", rig.home / "calls", "-e", "trace=open,openat"]
    rig.once()
    calls = (rig.home / "calls").read_text()
    assert str(mum) in calls
    assert [name for name in FILES if name in calls] == []


@pytest.mark.parametrize("since", ["nothing", "a rename", "a lost catalog", "a lost output"])
def test_what_was_deleted_from_the_library_stays_deleted_until_it_is_retried(
    rig, family, mum, since
):
    rig.once()
    for name in ("a.jpg", "a.xmp"):
        (family.library / DAY / name).unlink()
    stem = "a"
    if since == "a rename":
        for ending in ("jpg", "xmp"):
            (mum / f"a.{ending}").rename(mum / f"{(stem := 'renamed')}.{ending}")
    elif since != "nothing":
        shutil.rmtree(rig.out / ".photodrop" if since == "a lost catalog" else rig.out)
    assert rig.once()["held"] == 0
    assert set(family.filed()) == {f"{DAY}/b.jpg", f"{DAY}/c.mov"}
    assert not [file for file in rig.renditions() if "_mum" in file]
    if since != "a lost catalog":  # which alone knew whose renditions those were
        assert not [file for file in rig.renditions() if f"/{stem}." in file]
    assert [line["outcome"] for line in family.run("history")["history"]][:4] == ["filed"] * 4

    assert family.run("retry", mum)["retried"] == 2
    rig.once()
    assert {f"{DAY}/{stem}.jpg", f"{DAY}/{stem}.xmp"} < set(family.filed())


def test_a_renamed_file_is_hashed_and_not_rendered_and_a_deleted_one_is_retried_by_its_place(
    rig, family, mum
):
    daemon = rig.start()
    daemon.wait_for_metrics({"source_files:mum:imported": 4, "backlog": 0})
    decodes = daemon.decodes()
    (mum / "b.jpg").rename(mum / "z.jpg")
    daemon.wait_for_log("duplicate", photo="_mum/z.jpg")
    assert (daemon.decodes(), family.filed()) == (decodes, FILED)

    (family.library / DAY / "b.jpg").unlink()
    daemon.wait_for_log("removed")
    assert family.run("retry", family.library / DAY / "b.jpg")["retried"] == 1
    daemon.wait_for_log("filed", library=f"{DAY}/z.jpg")


def test_the_memory_is_restored_or_replaced_with_the_library(rig, family, mum):
    rig.once()
    shutil.copytree(family.library, backup := rig.home / "backup")
    put(mum, {"later.jpg": shot(3)})
    rig.once()
    shutil.rmtree(family.library)
    shutil.copytree(backup, family.library)
    assert rig.once()["filed"] == 1
    assert set(family.filed()) == {*FILED, f"{DAY}/later.jpg"}

    shutil.rmtree(family.library)
    family.library.mkdir()
    assert rig.command("relink").returncode == 0
    family.run("prune")
    assert rig.once()["filed"] == 5
    assert len(family.run("history")["history"]) == 5


def test_a_damaged_line_of_the_record_costs_no_other(rig, family, mum):
    rig.once()
    record = family.library / ".photodrop-imports/history.jsonl"
    first, *others = record.read_text().splitlines(keepends=True)
    outside = json.dumps(json.loads(first) | {"target": "../x"})
    record.write_text(f"{outside}\n[]\n" + first + "".join(others) + '{"time": 1')
    put(mum, {"later.jpg": shot(3)})
    rig.once()
    shutil.rmtree(rig.out)
    rig.once()
    assert len(family.run("history")["history"]) == 5


def test_a_source_that_is_moved_from_files_again_what_was_deleted(rig, family, mum):
    rig.once()
    (family.library / DAY / "b.jpg").unlink()
    family.source("mum", "move")
    rig.once()
    assert (family.filed(), [*snapshot(mum)[0].keys() - {".photodrop-inbox"}]) == (
        FILED,
        ["notes.txt"],
    )


def test_the_drop_folder_can_be_copied_from_when_it_is_read_only(rig, family, mounts):
    mounts.tmpfs(rig.drop)
    put(rig.drop, FILES)
    subprocess.run(["mount", "-o", "remount,ro", rig.drop], check=True)
    assert counts(family.run("once", rig.drop, rig.out, "--copy")) == (3, 4, 0, 0, 0)
    assert family.filed() == FILED


def test_sources_that_have_the_same_photos_file_each_once(rig, family):
    rig.settings["workers__max"] = 2
    same = {f"{number}.jpg": shot(number) for number in range(20)}
    for name, mode in {"a": "copy", "b": "copy", "c": "move"}.items():
        put(family.source(name, mode), same | {"own.jpg": shot(ord(name))})
    summary = rig.once()
    assert (summary["filed"], summary["duplicates"]) == (23, 40)
    assert len(set(family.filed().values())) == len(family.filed()) == 23


@pytest.mark.parametrize("mishap", [sabotage.kill, sabotage.fail])
@pytest.mark.parametrize("at_once", [1, COPIES_AT_ONCE])
def test_nothing_is_lost_or_doubled_at_any_step_of_a_copy(rig, family, mishap, at_once):
    rig.settings["library__mode"] = "copy"
    wanted = sabotage.fill(family)
    before = snapshot(rig.drop)
    while sabotage.once(rig, mishap, at_once) is None:
        assert family.filed().items() - wanted.items() <= {
            each for each in family.filed().items() if ".photodrop-" in each[0]
        }
    sabotage.once(rig)
    if at_once == 1:
        sabotage.require_every_step_was_struck(rig, "fsync")
    assert sabotage.struck(rig)
    assert (family.filed(), snapshot(rig.drop)) == (wanted, before)
    assert set(rig.renditions()) == all_sizes(*wanted)


def test_a_source_that_counts_as_library_is_not_filed_again(rig, family):
    archive = family.source("archive", "watch", counts_as_library=True)
    put(archive, {"2009/x.jpg": shot(1), "2009/x.aae": b"same", "rotten.jpg": shot(2)})
    inbox = family.source("camera", "move")
    rig.once()
    rotten = archive / "rotten.jpg"
    put(archive, {"rotten.jpg": shot(2)[:-3] + b"\1\xff\xd9"}, mtime=rotten.stat().st_mtime)
    before = snapshot(archive)
    put(inbox, {"a.jpg": shot(1), "a.aae": b"same", "a.xmp": b"new", "b.jpg": shot(2)})
    summary = rig.once()
    assert (summary["duplicates"], family.filed()) == (2, {f"{DAY}/b.jpg": shot(2)})
    assert [each["path"] for each in summary["unrendered"]] == ["_camera/a.xmp"]
    assert snapshot(archive) == before

    archive.rename(rig.home / "away")
    put(inbox, {"again.jpg": shot(1), "new.jpg": shot(3)})
    held = {each["path"]: each["held"] for each in rig.once(status=1)["unrendered"]}
    assert "which is offline" in held["_camera/again.jpg"]
    assert f"{DAY}/new.jpg" in family.filed()


def test_one_folder_by_two_paths_does_not_make_a_file_its_own_duplicate(rig, family, mounts):
    put(inbox := family.source("camera", "move"), {"a.jpg": shot(1)})
    mounts.fuse(inbox, rig.home / "archive")
    family.source("archive", "watch", counts_as_library=True)
    daemon = rig.start(watch__settle_seconds=0, library__quiet_seconds=0.2)
    wait_for(lambda: daemon.logged("held") or daemon.logged("filed"), daemon.log_text)
    daemon.stop()
    assert shot(1) in [*snapshot(inbox)[0].values(), *family.filed().values()]
