"""What events do not report, scans find."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.drawings import photo
from tests.needs import need, need_tool
from tests.rig import all_sizes, files_in, identities, wait_for


def warnings(daemon):
    return daemon.log_text().count('"level": "warning"')


def test_an_overflowing_event_queue_gives_one_warning_and_a_scan(rig):
    rig.add("before.jpg")
    daemon = rig.start()
    daemon.wait_until_done(1)
    daemon.process.send_signal(signal.SIGSTOP)
    litter = [rig.add(name, b"") for name in (".a", ".b")]  # in turn, or the kernel merges them
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 5000):
        os.utime(litter[number % 2])
    rig.add("unseen/a.jpg", seed=1)
    daemon.process.send_signal(signal.SIGCONT)
    daemon.wait_until_done(2)
    assert "max_queued_events" in daemon.log_text()
    assert (warnings(daemon), daemon.metrics()["watch_events_lost_total"]) == (1, 1)
    rig.add("unseen/b.jpg", seed=2)
    daemon.wait_until_done(3)


@pytest.mark.parametrize(("limit", "at_start"), [("watches", 0), ("watches", 8), ("instances", 0)])
def test_at_a_limit_of_the_kernel_scans_take_over(rig, limit, at_start):
    # A user namespace has limits of its own.
    script = f'echo {3 * (limit == "watches")} > /proc/sys/user/max_inotify_{limit} && exec "$@"'
    rig.prefix = [need_tool("unshare"), "--map-root-user", "sh", "-c", script, "-"]
    need(subprocess.run([*rig.prefix, "true"]).returncode == 0, "needs user namespaces")
    for number in range(at_start):
        (rig.drop / str(number)).mkdir()
    rig.add("first.jpg")
    daemon = rig.start(watch__blind_scan_seconds=0.2)
    daemon.wait_until_done(1)
    for number in range(8):
        (rig.drop / str(number)).mkdir(exist_ok=True)
    assert f"fs.inotify.max_user_{limit}" in daemon.wait_for_log("watch limit reached")["reason"]
    for number in range(8):
        rig.add(f"{number}/a.jpg")
    daemon.wait_until_done(9)
    assert (warnings(daemon), daemon.metrics()["trouble:watch_refused"]) == (1, 1)


def test_a_fuse_mount_that_is_written_from_beneath_is_scanned(rig, mounts):
    (beneath := rig.home / "beneath").mkdir()
    (beneath / "stays.jpg").write_bytes(photo(1))
    mounts.fuse(beneath, rig.drop / "pool")
    daemon = rig.start(watch__blind_scan_seconds=0.2, watch__settle_seconds=0.1)
    daemon.wait_until_done(1)
    (beneath / "new.jpg").write_bytes(photo(2))
    rig.wait_for_files(all_sizes("pool/stays.jpg", "pool/new.jpg"))
    (beneath / "new.jpg").unlink()
    rig.wait_for_files(all_sizes("pool/stays.jpg"))
    assert str(rig.drop / "pool") in daemon.logged("network or FUSE mount")[0]["reason"]
    assert (warnings(daemon), daemon.metrics()["trouble:blind_mount"]) == (1, 1)


def test_litter_and_our_own_output_cause_no_job_and_use_no_watches(rig):
    rig.out = rig.drop / "renditions"
    for folder in ("@eaDir", "#recycle", "#snapshot", ".stversions", "private"):
        for depth in ("", "trip/day/"):
            rig.add(f"{depth}{folder}/a.jpg/SYNOPHOTO_THUMB_XL.jpg")
    rig.add("trip/a.jpg")
    daemon = rig.start(watch__ignore='["private/", "*.bak.jpg"]')
    daemon.wait_until_done(1)
    rig.add("trip/@eaDir/b.jpg/thumb.jpg")
    rig.add("trip/b.bak.jpg")
    before = files_in(rig.drop)
    rig.add("trip/b.jpg")
    daemon.wait_until_done(2)

    assert set(rig.renditions()) == all_sizes("trip/a.jpg", "trip/b.jpg")
    assert sum(n for name, n in daemon.metrics().items() if name.startswith("photos:")) == 2
    assert before.items() <= files_in(rig.drop).items()
    descriptors = Path(f"/proc/{daemon.process.pid}/fdinfo").iterdir()
    watches = sum(file.read_text().count("inotify wd:") for file in descriptors if file.exists())
    assert watches == len(["drop", "trip", "trip/day"])


def test_an_output_that_shows_inside_the_drop_folder_by_another_path_is_left_out(rig, mounts):
    rig.add("a.jpg")
    (rig.drop / "renditions").mkdir()
    mounts.bind(rig.drop / "renditions", rig.out)
    rig.once()
    assert rig.once()["done"] == 0


@pytest.mark.usefixtures("unprivileged")
def test_an_unreadable_folder_is_reported_and_nothing_in_it_counts_as_deleted(rig):
    rig.add("b-locked/old.jpg")
    rig.add("stays.jpg", seed=4)
    rig.once()
    before = identities(rig.out)
    rig.add("b-locked/new.jpg", seed=1)
    (rig.drop / "b-locked").chmod(0)
    (rig.drop / "c-dangling").symlink_to("nowhere")
    rig.add("a/1.jpg", seed=2)
    rig.add("d/2.jpg", seed=3)
    summary = rig.once(status=1)
    assert (summary["done"], summary["removed"]) == (2, 0)
    assert f"{rig.drop}/b-locked (Permission denied)" in summary["troubles"][0]

    daemon = rig.start()
    daemon.wait_for_log("unreadable folder")
    assert before.items() <= identities(rig.out).items()
    (rig.drop / "b-locked").chmod(0o755)
    daemon.wait_until_done(5)
    rig.add("b-locked/watched.jpg", seed=5)
    daemon.wait_until_done(6)


@pytest.mark.usefixtures("unprivileged")
def test_an_unreadable_photo_fails_until_it_can_be_read(rig):
    rig.add("a.jpg").chmod(0)
    assert "Permission denied" in rig.once(status=1)["unrendered"][0]["reason"]
    if os.geteuid() == 0:
        rig.prefix = []  # nothing about the file changes
    else:
        (rig.drop / "a.jpg").chmod(0o644)
    assert rig.once()["done"] == 1


def test_scheduled_scans_rebuild_renditions_that_are_missing_or_damaged(rig):
    rig.add("a.jpg", photo(1, (1200, 900)))
    rig.add("b.jpg", seed=2)
    daemon = rig.start(watch__scan_seconds=0.2)
    daemon.wait_until_done(2)
    good, before = rig.renditions(), identities(rig.out)
    (rig.out / "low/a.jpg").unlink()
    os.truncate(rig.out / "thumb/a.jpg", 0)
    (rig.out / "high/b.jpg").write_bytes(bytes(len(good["high/b.jpg"])))
    wait_for(lambda: good.items() <= rig.renditions().items())
    (set_aside,) = rig.renditions().keys() - good.keys()
    assert set_aside.startswith(".photodrop-set-aside/high/b~")
    untouched = {file for file, _ in before.items() & identities(rig.out).items()}
    assert untouched == {"high/a.jpg", "low/b.jpg", "thumb/b.jpg"}


def test_with_scans_turned_off_only_the_start_up_scan_runs(rig, mounts):
    (beneath := rig.home / "beneath").mkdir()
    mounts.fuse(beneath, rig.drop)
    rig.settings = {"watch__scan_seconds": 0, "watch__blind_scan_seconds": 0}
    daemon = rig.start(watch__settle_seconds=1)
    rig.add("a.jpg")  # it waits out its quiet period, which is several heartbeats
    daemon.wait_until_done(1)
    assert daemon.metrics()["scan_duration_seconds_count"] == 1
    assert "scans are turned off" in daemon.log_text()
