"""The commands that report and steer, with the daemon running and stopped."""

import json
import signal
import socket
import subprocess
from contextlib import ExitStack

import pytest

from photodrop.web.server import MAX_CONNECTIONS
from tests.drawings import photo
from tests.rig import INSTALLED, Rig, all_sizes, identities, wait_for


def test_a_prioritized_folder_goes_first_through_a_small_queue(rig, paused):
    wanted = [f"trip/day/{number}.jpg" for number in range(10, 22)]
    others = ["trip.jpg", "trip 2/a.jpg", *(f"z/{number}.jpg" for number in range(20))]
    daemon = paused(*wanted, *others, queue__capacity=4)
    assert rig.tell("prioritize", "drop/trip/") == {"prioritized": 12, "unknown": []}
    assert rig.tell("resume") == {"paused": False}
    daemon.wait_until_done(34)
    assert daemon.rendered()[:12] == wanted
    assert daemon.metrics()["queue_wait_seconds_count:requested"] == 12


def test_the_latest_request_goes_first_whatever_was_asked_before(rig, paused):
    folders = {name: [f"{name}/{number}.jpg" for number in range(6)] for name in "abc"}
    daemon = paused(*folders["a"], *folders["b"], *folders["c"], queue__capacity=4)
    for command, path in [("cancel", ""), ("retry", ""), ("prioritize", "c"), ("prioritize", "b")]:
        rig.tell(command, f"drop/{path}")
    rig.tell("resume")
    daemon.wait_until_done(18)
    assert daemon.rendered() == folders["b"] + folders["c"] + folders["a"]


def test_prioritizing_moves_a_photo_into_a_queue_that_is_full(rig):
    for number in range(150):
        rig.add(f"{number}.jpg", mtime=number + 1)
    daemon = rig.start(queue__capacity=4, workers__min=1, workers__max=1)
    daemon.wait_for_log("rendered")
    (worker,) = daemon.workers()
    worker.suspend()
    daemon.api("prioritize", {"paths": ["0.jpg"]})
    daemon.wait_for_metrics({"queue_depth:requested": 1})
    started = int(daemon.metrics()["queue_wait_seconds_count:backfill"])
    worker.resume()
    daemon.wait_until_done(150)
    assert daemon.rendered()[started] == "0.jpg"


def test_paths_are_taken_as_a_person_types_them(rig, paused):
    names = ["a.jpg", "b c.jpg", "caf\udce9.jpg", "d.jpg"]
    paused(*(f"trip/{name}" for name in names))
    (rig.home / "link").symlink_to(rig.drop / "trip")
    typed = [rig.drop / "trip/a.jpg", "link/b c.jpg", "./drop/trip/../trip/caf\udce9.jpg"]
    assert rig.tell("cancel", *typed, "drop/typo") == {
        "cancelled": 3,
        "unknown": [str(rig.drop / "typo")],
    }
    for path, message in [
        ("trip", "is not in the drop folder"),
        ("drop/typo", "no photo is known"),
    ]:
        ran = rig.command("cancel", path, "--output", rig.out)
        assert (ran.returncode, message in ran.stderr) == (2, True), ran.stderr
    assert rig.tell("cancel", "drop")["cancelled"] == 1


def test_a_cancelled_photo_stays_so_until_it_changes_or_is_retried(rig):
    daemon = rig.start(workers__min=1, workers__max=1, queue__capacity=3)
    daemon.freeze_workers(1)
    for number in range(250):  # more than one batch
        rig.add(f"card/{number}.jpg")
    daemon.wait_for_metrics({"backlog": 250, "workers:busy": 1})
    assert daemon.api("cancel", {"paths": ["card"]})["cancelled"] == 250
    daemon.wait_for_metrics({"backlog": 0, "worker_restarts_total:cancel": 1})
    assert daemon.api("retry", {})["retried"] == 0
    daemon.stop()

    summary = rig.once(renditions__low__size=100)
    assert (summary["done"], summary["cancelled"], rig.renditions()) == (0, 250, {})
    rig.add("card/1.jpg", seed=1)
    assert rig.tell("retry", "drop/card/2.jpg")["retried"] == 1
    assert rig.once()["done"] == 2
    assert set(rig.renditions()) == all_sizes("card/1.jpg", "card/2.jpg")


def test_retry_gives_a_photo_that_lost_its_workers_another_chance(rig):
    rig.add("slow.jpg", photo(1, (4000, 3000)))
    rig.once(status=1, workers__timeout_seconds=0.001)
    daemon = rig.start()
    (listed,) = rig.tell("failed")["photos"]
    assert "workers.timeout_seconds" in listed["advice"]
    assert rig.tell("retry")["retried"] == 1
    daemon.wait_until_done(1)


def test_a_pause_lets_the_running_job_end_and_survives_a_restart(rig):
    daemon = rig.start(workers__min=1, workers__max=1)
    (worker,) = daemon.freeze_workers(1)
    rig.add("running.jpg")
    daemon.wait_for_metrics({"workers:busy": 1})
    assert rig.tell("pause") == {"paused": True}
    rig.add("waiting.jpg")
    worker.resume()
    daemon.wait_for_metrics({"photos:done": 1, "backlog": 1, "paused": 1, "queue_depth:live": 0})
    daemon.kill()

    assert "photodrop resume" in rig.once(status=1)["troubles"][0]
    daemon = rig.start()
    daemon.wait_for_metrics({"backlog": 1, "paused": 1})
    (rig.drop / "running.jpg").unlink()
    rig.wait_for_files(set())
    rig.tell("resume")
    rig.wait_for_files(all_sizes("waiting.jpg"))


def test_status_and_failed_say_the_same_once_the_daemon_has_stopped(rig, unprivileged):
    rig.add("good.jpg")
    rig.add("cut.jpg", photo()[:3000])
    rig.add("bad\x1b[2J.jpg", b"no picture")
    rig.add("large.jpg", photo(0, (2000, 1000)))
    daemon = rig.start(limits__max_megapixels=1)
    daemon.wait_for_metrics({"photos:done": 1, "photos:failed": 2, "photos:incomplete": 1})
    running, failed = rig.tell("status"), rig.tell("failed")
    advice = [each["advice"] for each in failed["photos"]]
    assert ["watch.ignore" in advice[0], "copy" in advice[1], "reason" in advice[2]] == [True] * 3
    daemon.stop()

    (rig.out / ".photodrop").chmod(0o555)
    before = identities(rig.out / ".photodrop")
    stopped = rig.tell("status")
    assert (running["running"], stopped["running"]) == (True, False)
    assert (stopped["photos"], stopped["drop"]) == (running["photos"], str(rig.drop))
    assert rig.tell("failed") == failed
    text = rig.command("failed", "--output", rig.out).stdout
    assert f"{rig.drop}/bad\\x1b[2J.jpg\n  failed: it is named like a photo" in text
    assert text.endswith("2 failed, 1 incomplete\n")
    assert identities(rig.out / ".photodrop") == before


def test_watch_shows_the_rate_and_the_time_left(rig):
    for number in range(200):
        rig.add(f"{number}.jpg")
    daemon = rig.start(workers__max=1)
    wait_for(lambda: daemon.api("status")["rate"])
    daemon.workers()[0].suspend()
    command = [*INSTALLED, "status", "--watch", "--listen", daemon.url.removeprefix("http://")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            backlogs = (line for line in watch.stdout if line.startswith("Backlog"))
            first, second = next(backlogs), next(backlogs)
        finally:
            watch.send_signal(signal.SIGINT)
            watch.communicate()  # it may be in the middle of a report
    assert watch.returncode == 0
    assert " photos/s, " in first
    assert second.endswith(" left\n")
    status = daemon.api("status")
    assert status["seconds_left"] == pytest.approx(status["backlog"] / status["rate"], 0.05, 1)


def test_a_command_does_not_mistake_another_daemon_for_its_own(rig):
    rig.add("a.jpg")
    rig.once()
    (rig.home / "other").mkdir()
    other = Rig(rig.home / "other")
    try:
        daemon = other.start()
        rig.tell("pause", http__listen=daemon.url.removeprefix("http://"))
        assert not daemon.api("status")["paused"]
    finally:
        other.close()
    assert rig.tell("status")["paused"]


def test_with_no_daemon_and_no_folders_a_command_says_how_to_name_them(rig):
    ran = rig.command("status")
    assert (ran.returncode, "its output folder with --output" in ran.stderr) == (1, True)


def test_config_shows_where_each_value_came_from_and_masks_the_token(rig):
    file = rig.home / "photodrop.toml"
    file.write_text("[workers]\nmin = 1\n[http]\ntoken = 'hunter2'\n")
    daemon = rig.start(config=file, queue__capacity=7)
    refused = rig.command("status", "--output", rig.out)
    assert (refused.returncode, "needs the token" in refused.stderr) == (1, True)

    shown = rig.tell("config", http__token="hunter2")
    assert shown["drop"] == {"value": str(rig.drop), "source": "command line"}
    assert shown["queue.capacity"] == {"value": 7, "source": "PHOTODROP_QUEUE__CAPACITY"}
    assert shown["workers.min"] == {"value": 1, "source": f"{file}, line 2"}
    assert shown["renditions.low.size"] == {"value": [960, 960], "source": "default"}
    assert shown["workers.max"]["value"] == daemon.metrics()["workers_max"]
    text = rig.command("config", "--config", file, drop="drop").stdout
    assert 'http.token = "*' in text
    assert "hunter2" not in json.dumps(shown) + text + daemon.log_text()


def test_config_check_is_silent_unless_something_is_wrong(rig):
    ran = rig.command("config", "--check", drop="drop", output="out")
    assert (ran.returncode, ran.stdout + ran.stderr) == (0, "")
    ran = rig.command("config", "--check", drop="drop")
    assert (ran.returncode, "output is required" in ran.stderr) == (2, True)


def test_the_shell_can_complete_commands(rig):
    rig.prefix = [
        "env",
        "_PHOTODROP_COMPLETE=complete_bash",
        "COMP_WORDS=photodrop pr",
        "COMP_CWORD=1",
    ]
    assert sorted(rig.command().stdout.split()) == ["prioritize", "prune"]


def test_renaming_a_cancelled_folder_leaves_it_cancelled(rig, paused):
    daemon = paused("card/a.jpg", "card/b.jpg")
    daemon.api("cancel", {"paths": ["card"]})
    (rig.drop / "card").rename(rig.drop / "later")
    wait_for(lambda: len(daemon.api("photos?folder=later")["photos"]) == 2)
    daemon.wait_for_metrics({"photos:cancelled": 2, "backlog": 0})


def test_a_daemon_that_is_too_busy_to_answer_is_not_called_stopped(rig):
    daemon = rig.start()
    host, port = daemon.url.removeprefix("http://").split(":")
    with ExitStack() as stack:
        for _ in range(MAX_CONNECTIONS):
            stack.enter_context(socket.create_connection((host, port)))
        ran = rig.command("status", "--output", rig.out)
    assert (ran.returncode, ran.stdout) == (1, "")
