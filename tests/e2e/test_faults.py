"""Full disks, lost catalogs and crashes."""

import itertools
import os
import shutil
import signal
import sqlite3
from contextlib import closing, suppress
from functools import partial

import pytest

from tests.drawings import photo
from tests.forks import run_forked
from tests.hasty import die_before_step
from tests.rig import all_sizes, files_in, wait_for

RESUMED = {"paused": 0, "jobs_total:failed": 0}


def catalog(rig):
    return rig.out / ".photodrop/catalog.db"


def fill(file):
    with suppress(OSError), file.open("wb", buffering=0) as stream:
        while True:
            stream.write(bytes(4096))


@pytest.mark.parametrize("state", ["out/.photodrop", "state"])
@pytest.mark.parametrize("restart", [False, True])
def test_a_full_disk_pauses_work_until_there_is_room(rig, mounts, state, restart):
    rig.settings = {"state": rig.home / state, "min_free": 0}
    mounts.tmpfs(rig.out, "8M")
    rig.add("first.jpg")
    daemon = rig.start()
    daemon.wait_until_done(1)
    fill(rig.out / ".filler")
    for seed in (1, 2):
        rig.add(f"{seed}.jpg", seed=seed)
    daemon.wait_for_metrics({"paused": 1})
    if restart:
        daemon.stop()
        summary = rig.once(status=1)
        assert (summary["failed"], len(summary["troubles"])) == (0, 1)
        daemon = rig.start()
        daemon.wait_for_metrics({"paused": 1})
    assert set(rig.renditions()) == all_sizes("first.jpg") | {".filler"}

    (rig.out / ".filler").unlink()
    daemon.wait_for_metrics(RESUMED | {"photos:done": 3})
    assert rig.renditions() == rig.fresh_renditions()


def test_deleting_photos_makes_room_on_a_full_disk(rig, mounts):
    mounts.tmpfs(rig.out, "8M")
    rig.add("large.jpg", photo(1, (2400, 1600)))
    daemon = rig.start(state=rig.home / "state", min_free=0)
    daemon.wait_until_done(1)
    fill(rig.out / ".filler")
    rig.add("small.jpg")
    daemon.wait_for_metrics({"paused": 1, "backlog": 1})
    (rig.drop / "large.jpg").unlink()
    rig.wait_for_files(all_sizes("small.jpg") | {".filler"})


@pytest.mark.usefixtures("unprivileged")
def test_a_read_only_output_pauses_publishing_and_deleting(rig):
    rig.add("old.jpg")
    daemon = rig.start()
    daemon.wait_until_done(1)
    (rig.out / "low").chmod(0o555)
    rig.add("new.jpg", seed=1)
    (rig.drop / "old.jpg").unlink()
    daemon.wait_for_metrics({"paused": 1, "backlog": 1})
    paused = daemon.wait_for_log("paused until the output can be written")
    assert paused["reason"] == f"cannot write to {rig.out}/low: Permission denied"
    (rig.out / "low").chmod(0o755)
    rig.wait_for_files(all_sizes("new.jpg"))
    daemon.wait_for_metrics(RESUMED)


def overwrite_header(rig):
    catalog(rig).write_bytes(b"not a database" * 1000)


def overwrite_pages(rig):
    data = catalog(rig).read_bytes()
    catalog(rig).write_bytes(data[:4096].ljust(len(data), b"\xaa"))


def empty(rig):
    catalog(rig).write_bytes(b"")


def delete(rig):
    shutil.rmtree(catalog(rig).parent)


@pytest.mark.parametrize("damage", [overwrite_header, overwrite_pages, empty, delete])
def test_a_lost_or_corrupt_catalog_is_rebuilt_and_lists_what_it_cannot_claim(rig, damage):
    for seed, name in enumerate(["a.jpg", "deleted.jpg"]):
        rig.add(name, seed=seed)
    rig.once()
    (rig.out / "high/mine.txt").write_text("mine")
    before = rig.renditions()
    (rig.out / "low/.photodrop.tmp").write_bytes(b"torn")
    (rig.drop / "deleted.jpg").unlink()
    damage(rig)

    log = rig.once()["log"]
    assert log[0]["event"].startswith("rebuilding the catalog")
    listed = {os.path.relpath(line["file"], rig.out) for line in log if "file" in line}
    assert listed == all_sizes("deleted.jpg") | {"high/mine.txt"}
    assert rig.renditions() == before
    assert rig.once()["log"] == []


@pytest.mark.parametrize(
    "nonsense", ["UPDATE photos SET state = 'dond'", "PRAGMA user_version = 0"]
)
def test_a_value_that_makes_no_sense_is_damage_like_any_other(rig, nonsense):
    rig.add("a.jpg")
    rig.once()
    before = rig.renditions()
    with closing(sqlite3.connect(catalog(rig))) as connection, connection:
        connection.execute(nonsense)
    for command in (["status", "--output", rig.out], ["once", rig.drop, rig.out, "--dry-run"]):
        assert "Traceback" not in rig.command(*command).stderr

    assert rig.once()["log"][0]["event"].startswith("rebuilding the catalog")
    assert catalog(rig).with_name("catalog.db.damaged").exists()
    assert rig.renditions() == before


def test_a_catalog_that_is_deleted_under_the_daemon_is_rebuilt(rig):
    rig.add("a.jpg")
    daemon = rig.start()
    daemon.wait_until_done(1)
    daemon.process.send_signal(signal.SIGSTOP)
    delete(rig)
    daemon.process.send_signal(signal.SIGCONT)
    daemon.wait_for_log("rendered", 2)
    (rig.drop / "a.jpg").unlink()
    wait_for(lambda: not rig.renditions())


def test_a_catalog_from_a_newer_version_is_refused_untouched(rig):
    rig.add("a.jpg")
    rig.once()
    with closing(sqlite3.connect(catalog(rig))) as connection:
        connection.execute("PRAGMA user_version = 999")
    before = files_in(catalog(rig).parent), rig.renditions()
    for command in ("once", "run"):
        ran = rig.command(command, rig.drop, rig.out)
        assert ran.returncode == 2
        assert "from a newer photodrop" in ran.stderr
    assert (files_in(catalog(rig).parent), rig.renditions()) == before


@pytest.mark.parametrize("change", ["add", "move", "delete"])
def test_a_kill_at_any_step_leaves_nothing_torn_and_nothing_behind(rig, change):
    rig.settings = {f"renditions__{name}__enabled": False for name in ("high", "low")}
    rig.add("stays.jpg")
    rig.once()
    stays = rig.renditions()
    rig.add("trip/a.jpg", seed=1)
    whole = set(rig.fresh_renditions().values())
    for step in itertools.count(1):
        rig.add("trip/a.jpg", seed=1)
        if change != "add":
            rig.once()
            target = rig.drop / "moved" if change == "move" else rig.home / f"bin-{step}"
            (rig.drop / "trip").rename(target)
        mortal = partial(die_before_step, step)
        ran = run_forked(["once", "drop", "out"], rig.environment({}), rig.home, mortal)
        assert {data for file, data in rig.renditions().items() if "/." not in file} <= whole

        # Deleting the photo now is the hard case: only the catalog can know what was written.
        for folder in ("trip", "moved"):
            shutil.rmtree(rig.drop / folder, ignore_errors=True)
        rig.once()
        assert rig.renditions() == stays
        assert os.listdir(rig.out / "thumb") == ["stays.jpg"]
        if ran.returncode != -signal.SIGKILL:
            break
    assert step > 3


def test_a_log_that_cannot_be_written_stops_no_work(rig):
    for number in range(4):
        rig.add(f"{number}.jpg")
    rig.prefix = ["sh", "-c", 'exec "$@" 2>/dev/full', "-"]
    assert rig.once()["done"] == 4
