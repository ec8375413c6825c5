"""min_free and the hours for backfill."""

import signal
from datetime import datetime, timedelta

from PIL import Image

from tests.drawings import photo
from tests.e2e.test_faults import fill
from tests.inbox.shelf import Shelf
from tests.rig import all_sizes


def hours(start, end):
    """Counted from now."""
    return "-".join(f"{datetime.now() + timedelta(hours=n):%H:%M}" for n in (start, end))


def test_with_min_free_above_the_disks_size_the_photos_stay_in_the_backlog(rig):
    for seed in range(20):
        rig.add(f"{seed}.jpg", seed=seed)
    summary = rig.once(status=1, min_free="1000TB")
    assert (summary["waiting"], summary["done"], summary["failed"]) == (20, 0, 0)
    assert "min_free" in summary["troubles"][0]
    daemon = rig.start(min_free="1000TB")
    wanted = {"backlog": 20, "paused": 1, "trouble:low_space": 1, "output_min_free_bytes": 1e15}
    daemon.wait_for_metrics(wanted)
    assert "min_free" in rig.command("status", "--output", rig.out).stdout
    assert daemon.ask("/renditions/low/1.jpg").status == 503
    assert rig.renditions() == {}


def test_rendering_pauses_as_space_runs_low_and_resumes_by_itself(rig, mounts):
    mounts.tmpfs(rig.out, "8M")
    rig.add("old.jpg")
    rig.add("other.jpg", seed=1)
    daemon = rig.start(min_free="50%", state=rig.home / "state")
    daemon.wait_until_done(2)
    fill(rig.out / ".filler")
    daemon.wait_for_metrics({"trouble:low_space": 1, "output_min_free_bytes": 4 << 20})
    rig.add("new.jpg", seed=2)
    (rig.drop / "old.jpg").unlink()
    rig.wait_for_files(all_sizes("other.jpg") | {".filler"})
    daemon.wait_for_metrics({"backlog": 1})
    (rig.out / ".filler").unlink()
    daemon.wait_until_done(2)
    assert len(daemon.logged("paused for lack of space")) == 1


def test_a_rename_that_waits_for_its_hash_keeps_no_deletion_from_making_room(rig):
    for seed in range(3):
        rig.add(f"{seed}.jpg", seed=seed)
    rig.once()
    (rig.drop / "0.jpg").rename(rig.drop / "moved.jpg")
    (rig.drop / "1.jpg").unlink()
    assert rig.once(status=1, min_free="100%")["removed"] == 1
    assert set(rig.renditions()) == all_sizes("0.jpg", "2.jpg")
    assert rig.once()["moved"] == 1


def test_outside_its_hours_backfill_waits_and_nothing_else_does(rig):
    for seed, name in enumerate(["viewed", "asked", "waiting", "too", "also"]):
        rig.add(f"{name}.jpg", seed=seed)
    (config := rig.home / "settings.toml").write_text(f"[queue]\nbackfill_hours = '{hours(2, 3)}'")
    rig.settings = {"config": config, "queue__capacity": 2}
    summary = rig.once(status=1)
    assert (summary["waiting"], "backfill_hours" in summary["troubles"][0]) == (5, True)

    daemon = rig.start()
    daemon.wait_for_metrics({"trouble:quiet_hours": 1, "paused": 0})
    assert '"ok"' in daemon.get("/healthz")
    rig.add("new.jpg")
    assert daemon.ask("/renditions/low/viewed.jpg").status == 200
    daemon.api("prioritize", {"paths": ["asked.jpg"]})
    daemon.wait_for_metrics({"photos:done": 3, "backlog": 3})
    daemon.stop()

    # A move that only a scan finds is not held, as deletions wait for it.
    (rig.drop / "new.jpg").rename(rig.drop / "renamed.jpg")
    (rig.drop / "asked.jpg").unlink()
    daemon = rig.start()
    rig.wait_for_files(all_sizes("viewed.jpg", "renamed.jpg"))

    config.write_text(f"[queue]\nbackfill_hours = '{hours(-1, 1)}'")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_until_done(5)
    daemon.wait_for_metrics({"trouble:quiet_hours": 0})
    daemon.stop()
    assert rig.once(queue__backfill_hours=hours(2, 3))["troubles"] == []


def test_a_drop_that_only_a_scan_can_find_is_no_backfill(rig, mounts):
    (beneath := rig.home / "beneath").mkdir()
    mounts.fuse(beneath, rig.drop)
    rig.add("old.jpg")
    rig.settings = {"watch__blind_scan_seconds": 0.1, "watch__settle_seconds": 0}
    daemon = rig.start(queue__backfill_hours=hours(2, 3), log__level="debug")
    daemon.wait_for_log("scanned", count=2)
    (beneath / "new.jpg").write_bytes((beneath / "old.jpg").read_bytes() + b"\n")
    daemon.wait_for_metrics({"photos:done": 1, "backlog": 1})
    assert daemon.rendered() == ["new.jpg"]


def test_once_ends_when_filing_waits_for_a_renamed_photos_hash_that_is_not_coming(rig):
    shelf = Shelf(rig, rig.home / "library")
    shelf.put("stays.jpg", photo(1))
    renamed = shelf.put("a.jpg", photo(2))
    rig.once()
    renamed.rename(shelf.library / "b.jpg")
    shelf.add({"twin.jpg": photo(2)})
    summary = rig.once(status=1, min_free="100%")
    assert (summary["waiting"], summary["filed"]) == (2, 0)
    summary = rig.once()
    assert (summary["duplicates"], summary["filed"]) == (1, 0)


def test_outside_the_hours_for_backfill_once_waits_for_an_inbox_photo_to_settle(rig):
    shelf = Shelf(rig, rig.home / "library")
    shelf.put("old.jpg", photo(1))
    Image.new("RGB", (64, 48)).save(rig.drop / "scan.tif")  # no TIFF shows where it ends
    summary = rig.once(status=1, queue__backfill_hours=hours(2, 3), watch__settle_seconds=1)
    assert (summary["waiting"], summary["filed"]) == (1, 1)
