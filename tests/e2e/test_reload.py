"""SIGHUP, folder rules, and what systemd is told."""

import io
import json
import os
import signal
import socket
import subprocess

import pytest
from PIL import Image

from tests.needs import need_tool
from tests.rig import INSTALLED, PATIENCE, all_sizes, identities, wait_for

ONE_WORKER = "[workers]\nmax = 1\n"


@pytest.fixture
def file(rig):
    rig.settings["config"] = rig.home / "photodrop.toml"
    rig.settings["config"].write_text("")
    return rig.settings["config"]


def reload(daemon, file, text, event="settings reloaded"):
    count = len(daemon.logged(event))
    file.write_text(text)
    daemon.process.send_signal(signal.SIGHUP)
    return daemon.wait_for_log(event, count + 1)


def width(file):
    with Image.open(file) as image:
        return image.width


def test_new_settings_wait_for_the_running_job_and_lose_none_of_the_others(rig, file):
    daemon = rig.start(workers__min=1, workers__max=1)
    (worker,) = daemon.freeze_workers(1)
    rig.add("running.jpg")
    daemon.wait_for_metrics({"workers:busy": 1})
    rig.add("queued.jpg")
    daemon.wait_for_metrics({"backlog": 2})
    line = reload(daemon, file, "[queue]\ncapacity = 9\n[renditions.thumb]\nsize = 100")
    assert line["changed"] == ["queue.capacity", "renditions.thumb.size"]
    rig.add("meanwhile.jpg")
    worker.resume()

    daemon.wait_for_metrics({"jobs_total:done": 4, "backlog": 0, "queue_capacity": 9})
    assert [line["photo"] for line in daemon.logged("partly rendered")] == ["running.jpg"]
    assert daemon.rendered().count("running.jpg") == 1  # its thumb, at the new size
    assert rig.renditions() == rig.fresh_renditions()
    assert width(rig.out / "thumb/running.jpg") == 100
    assert not any(n for name, n in daemon.metrics().items() if name.startswith("worker_restarts"))
    daemon.stop()


def test_bad_settings_are_refused_and_the_old_ones_stay(rig, file):
    file.write_text("[renditions.thumb]\nsize = 100")
    daemon = rig.start()
    for text in ("[renditions.thumb]\nsize = 50\nqualty = 1", "watch.ignore = ['[2024-01] trip']"):
        line = reload(daemon, file, text, "settings refused; the old ones stay")
        assert str(file) in line["reason"]
    daemon.wait_for_metrics({"settings_refused": 1, "reloads_total:refused": 2})
    rig.add("a.jpg")
    daemon.wait_until_done(1)
    assert width(rig.out / "thumb/a.jpg") == 100
    assert reload(daemon, file, "[renditions.thumb]\nsize = 100")["changed"] == []
    daemon.wait_for_metrics({"settings_refused": 0, "reloads_total:applied": 1})


def test_a_setting_that_needs_a_restart_says_so_and_the_rest_apply(rig, file):
    daemon = rig.start()
    daemon.api("pause", {})
    text = "state = 'elsewhere'\n[workers]\nmax = 1\n[http]\ntoken = 'first'"
    assert reload(daemon, file, text)["changed"] == ["workers.max", "http.token"]
    assert daemon.wait_for_log("these settings need a restart to take effect")["settings"] == [
        "state"
    ]
    assert reload(daemon, file, text.replace("first", "second"))["changed"] == ["http.token"]

    daemon.api("status", status=401, headers={"Authorization": "Bearer first"})
    token = {"Authorization": "Bearer second"}
    assert daemon.api("status", headers=token)["paused"]
    assert daemon.api("config", headers=token)["state"]["value"] == str(rig.out / ".photodrop")
    daemon.api("resume", {}, headers=token)
    rig.add("a.jpg")
    daemon.wait_until_done(1)
    assert not (rig.home / "elsewhere").exists()


def test_rules_give_priorities_and_the_last_that_matches_wins(rig, file):
    file.write_text(
        "[[rules]]\npattern = '/wedding'\npriority = 'requested'\n"
        "[[rules]]\npattern = 'rejects/'\npriority = 'backfill'\n"
    )
    for day, path in enumerate(["wedding/rejects/a.jpg", "wedding/a.jpg", "b/wedding/a.jpg"], 1):
        rig.add(path, mtime=day * 86400)
    order = [line["photo"] for line in rig.once(workers__max=1)["log"]]
    assert order == ["wedding/a.jpg", "b/wedding/a.jpg", "wedding/rejects/a.jpg"]


def test_a_new_rule_reaches_the_photos_that_are_waiting(rig, file, paused):
    daemon = paused("first/a.jpg", "other/a.jpg")
    reload(daemon, file, "[[rules]]\npattern = 'first'\npriority = 'requested'")
    wait_for(lambda: daemon.api("photos/first/a.jpg")["priority"] == "requested")
    assert daemon.api("photos/other/a.jpg")["priority"] != "requested"


def test_rendering_is_turned_off_and_on_again_by_a_rule(rig, file):
    for seed, path in enumerate(["a.jpg", "private/b.jpg", "private/shown/c.jpg"]):
        rig.add(path, seed=seed)
    daemon = rig.start()
    daemon.wait_until_done(3)
    before = identities(rig.out)
    off = "[[rules]]\npattern = 'private'\nrender = false\n"
    reload(daemon, file, off + "[[rules]]\npattern = 'shown'\nrender = true\n")
    rig.wait_for_files(all_sizes("a.jpg", "private/shown/c.jpg"))
    assert identities(rig.out).items() <= before.items()

    rig.add("private/new.jpg", seed=4)
    (rig.drop / "a.jpg").rename(rig.drop / "private/a.jpg")
    daemon.wait_for_metrics({"photos:ignored": 3, "photos:done": 1, "photos:gone": 0})
    assert rig.renditions() == rig.fresh_renditions()
    assert "a rule" in daemon.api("photos/private/b.jpg")["reason"]

    reload(daemon, file, "")
    daemon.wait_until_done(4)
    assert rig.renditions() == rig.fresh_renditions()


@pytest.mark.parametrize("is_abstract", [False, True])
def test_systemd_hears_of_readiness_the_backlog_the_heartbeat_and_the_stop(rig, is_abstract):
    name = f"@{rig.home}" if is_abstract else str(rig.home / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0", 1))
        systemd.settimeout(PATIENCE)

        def hear(start):
            return next(
                m for m in iter(lambda: systemd.recv(9999).decode(), "") if m.startswith(start)
            )

        rig.prefix = ["env", f"NOTIFY_SOCKET={name}", "WATCHDOG_USEC=400000"]
        daemon = rig.start(program=INSTALLED, wait=False)
        hear("READY=1\n")
        daemon.api("pause", {})
        rig.add("a.jpg")
        assert "photodrop resume" in hear("STATUS=Backlog 1,")
        hear("WATCHDOG=1")
        hear("WATCHDOG=1")
        daemon.process.terminate()
        hear("STOPPING=1")


def test_lines_carry_their_level_only_when_they_go_to_the_journal(rig):
    rig.add("good.jpg")
    rig.add("bad.jpg", b"no picture")
    (journal := rig.home / "journal").touch()
    stream = f"JOURNAL_STREAM={os.stat(journal).st_dev}:{os.stat(journal).st_ino}"
    rig.prefix = ["env", stream, "sh", "-c", 'exec "$@" 2>>journal', "-"]
    rig.command("once", "drop", "out")
    lines = {line[:3]: json.loads(line[3:])["event"] for line in journal.read_text().splitlines()}
    assert lines == {"<3>": "failed", "<6>": "rendered"}

    rig.prefix = ["env", stream]
    rig.add("other.jpg")
    assert [line["event"] for line in rig.once(status=1)["log"]] == ["rendered"]


def test_closing_its_terminal_still_ends_the_daemon(rig):
    ours, its = os.openpty()
    command = [need_tool("setsid"), "--ctty", *INSTALLED, "run", rig.drop, rig.out]
    with subprocess.Popen(command, env=rig.environment({}), stdin=its, stderr=its) as daemon:
        try:
            os.close(its)
            with open(ours, "rb") as terminal:
                next(line for line in terminal if b"started" in line)
            assert daemon.wait(PATIENCE) == 0
        finally:
            daemon.kill()


def test_a_viewer_does_not_wait_for_the_job_that_holds_up_a_reload(rig, file):
    daemon = rig.start(workers__min=1, workers__max=2)
    (worker,) = daemon.freeze_workers(1)
    rig.add("slow.jpg")
    daemon.wait_for_metrics({"workers:busy": 1})
    reload(daemon, file, "workers.timeout_seconds = 99")
    rig.add("wanted.jpg")
    assert daemon.ask("/renditions/thumb/wanted.jpg").status == 200
    worker.resume()
    daemon.wait_until_done(2)


def test_a_new_rule_does_not_undo_a_prioritize(rig, file, paused):
    daemon = paused("old/a.jpg", "old/b.jpg")
    daemon.api("prioritize", {"paths": ["old/a.jpg"]})
    reload(daemon, file, "[[rules]]\npattern = 'old'\npriority = 'backfill'")
    wait_for(lambda: daemon.api("photos/old/b.jpg")["priority"] == "backfill")
    assert daemon.api("photos/old/a.jpg")["priority"] == "requested"


def start_with_a_photo(rig):
    """Gives the daemon, and its one worker."""
    rig.add("a.jpg")
    daemon = rig.start(workers__min=1)
    daemon.wait_for_metrics({"photos:done": 1, "scan_duration_seconds_count": 1})
    (worker,) = daemon.workers()
    return daemon, worker


def scans_by_the_time_of_a_new_photo(rig, daemon):
    """A scan that a reload had started would be over before the deletion could be swept."""
    rig.add("later.jpg", seed=7)
    daemon.wait_for_log("rendered", photo="later.jpg")
    (rig.drop / "later.jpg").unlink()
    wait_for(lambda: daemon.ask("/api/photos/later.jpg").status == 404)
    return daemon.metrics()["scan_duration_seconds_count"]


def test_a_new_rendition_or_rule_keeps_the_workers_and_causes_no_scan(rig, file):
    file.write_text(ONE_WORKER)
    daemon, worker = start_with_a_photo(rig)
    reload(daemon, file, ONE_WORKER + "[renditions.thumb]\nsize = 100")
    wait_for(lambda: width(rig.out / "thumb/a.jpg") == 100)
    reload(daemon, file, ONE_WORKER + "[[rules]]\npattern = 'a.jpg'\nrender = false")
    rig.wait_for_files(set())
    assert scans_by_the_time_of_a_new_photo(rig, daemon) == 1
    assert daemon.workers() == [worker]


def test_new_worker_limits_replace_the_workers_and_cause_no_scan(rig, file):
    file.write_text(ONE_WORKER)
    daemon, worker = start_with_a_photo(rig)
    reload(daemon, file, ONE_WORKER + "timeout_seconds = 99")
    wait_for(lambda: daemon.workers() and worker not in daemon.workers())
    assert scans_by_the_time_of_a_new_photo(rig, daemon) == 1
    assert daemon.rendered() == ["a.jpg", "later.jpg"]


def test_new_ignore_patterns_cause_a_scan_and_keep_the_workers(rig, file):
    file.write_text(ONE_WORKER + "[watch]\nignore = ['hidden']")
    rig.add("hidden/b.jpg", seed=1)
    daemon, worker = start_with_a_photo(rig)
    reload(daemon, file, ONE_WORKER)
    daemon.wait_for_metrics({"photos:done": 2, "scan_duration_seconds_count": 2})
    assert daemon.workers() == [worker]


def test_a_new_rendition_is_served_while_the_reload_still_waits_for_a_job(rig, file):
    rig.add("a.jpg")
    rig.once()
    daemon = rig.start(workers__min=1, workers__max=2)
    (worker,) = daemon.freeze_workers(1)
    rig.add("slow.jpg", seed=1)
    daemon.wait_for_metrics({"workers:busy": 1})
    # The new limit makes the reload last for as long as the frozen job does.
    text = "[workers]\ntimeout_seconds = 99\n"
    for name, size in {"one": 70, "two": 80, "three": 90}.items():
        reload(daemon, file, text := f"{text}[renditions.{name}]\nsize = {size}\n")
        response = daemon.ask(f"/renditions/{name}/a.jpg")
        assert response.status == 200, response.body
        assert width(io.BytesIO(response.body)) == size
    worker.resume()
    daemon.wait_until_done(2)
