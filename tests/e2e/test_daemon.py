"""`photodrop run`, as installed."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from PIL import Image

from tests.drawings import photo, shows
from tests.needs import need_tool
from tests.rig import INSTALLED, all_sizes, identities, is_running, wait_for

PRIORITIES = ("viewing", "requested", "live", "backfill")
PROMISED_SERIES = {
    "queue_depth": PRIORITIES,
    "queue_wait_seconds_count": PRIORITIES,
    "workers": ("idle", "busy"),
    "worker_restarts_total": ("crash", "timeout", "cancel", "memory", "recycle"),
    "jobs_total": ("done", "failed", "cancelled", "retried"),
    "stage_duration_seconds_count": ("read", "decode", "resize", "encode", "publish"),
    "photos": (
        "pending",
        "done",
        "incomplete",
        "failed",
        "cancelled",
        "ignored",
        "missing",
        "gone",
    ),
}


def test_photos_are_dropped_edited_and_deleted_in_view_of_the_metrics(rig):
    daemon = rig.start(program=INSTALLED)
    rig.add("trip/a.jpg", photo(1, (3000, 2000)))
    rig.add("b.JPG", seed=2)
    rig.add("broken.jpg", b"<html>Not found</html>")
    daemon.wait_until_done(2)
    assert set(rig.renditions()) == all_sizes("trip/a.jpg", "b.JPG")
    for rendition, size in {"high": (2048, 1365), "low": (960, 640), "thumb": (320, 213)}.items():
        with Image.open(rig.out / rendition / "trip/a.jpg") as image:
            assert (image.format, image.size) == ("JPEG", size)

    rig.add("b.JPG", seed=3)
    daemon.wait_for_metrics({"jobs_total:done": 3, "jobs_total:failed": 1})
    assert all(shows(rig.out / file, 3) for file in all_sizes("b.JPG"))

    (rig.drop / "trip/a.jpg").unlink()
    daemon.wait_until_done(1)
    assert set(rig.renditions()) == all_sizes("b.JPG")

    metrics = daemon.metrics()
    assert metrics["job_duration_seconds_count"] == metrics["ingest_latency_seconds_count"] == 3
    assert metrics["stage_duration_seconds_sum:decode"] > 0
    assert metrics["queue_wait_seconds_count:live"] >= 1
    assert len(daemon.logged("rendered")) == 3
    assert "no known picture format" in daemon.logged("failed", photo="broken.jpg")[0]["reason"]
    assert daemon.logged("removed", photo="trip/a.jpg")
    daemon.stop()


def test_every_series_is_there_from_the_start(rig):
    daemon = rig.start(queue__capacity=7)
    metrics = daemon.metrics()
    zeros = [f"{name}:{value}" for name, values in PROMISED_SERIES.items() for value in values]
    zeros += ["backlog", "paused", "watch_events_lost_total"]
    zeros += ["job_duration_seconds_count", "ingest_latency_seconds_count"]
    assert {name: metrics.get(name) for name in zeros} == dict.fromkeys(zeros, 0)
    assert (metrics["queue_capacity"], metrics["drop_folder_up"]) == (7, 1)
    assert [value for name, value in metrics.items() if name.startswith("build_info:")] == [1]
    assert json.loads(daemon.get("/healthz")) == {"status": "ok", "troubles": []}


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_waits_for_no_job_and_the_next_start_does_only_the_rest(rig, stop_signal):
    rig.add("finished.jpg")
    daemon = rig.start(workers__min=1, workers__max=1)
    daemon.wait_until_done(1)
    finished = identities(rig.out)
    (worker,) = daemon.freeze_workers(1)
    for number in range(3):
        rig.add(f"{number}.jpg", seed=number)
    daemon.wait_for_metrics({"backlog": 3, "workers:busy": 1})
    daemon.process.send_signal(stop_signal)
    assert daemon.process.wait(60) == 0
    assert not is_running(worker)

    daemon = rig.start()
    daemon.wait_until_done(4)
    assert daemon.metrics()["jobs_total:done"] == 3
    assert finished.items() <= identities(rig.out).items()


def test_the_supervisor_never_loads_a_decoder_and_workers_come_last(rig):
    daemon = rig.start()
    rig.add("a.jpg")
    daemon.wait_until_done(1)
    supervisor, worker = psutil.Process(daemon.process.pid), daemon.workers()[0]

    def has_pillow(process):
        return any("_imaging" in mapped.path for mapped in process.memory_maps())

    def oom_score(process):
        return int(Path(f"/proc/{process.pid}/oom_score_adj").read_text())

    assert has_pillow(worker)
    assert not has_pillow(supervisor)
    assert worker.nice() >= 10
    assert worker.ionice().value == 7
    assert oom_score(worker) > oom_score(supervisor)


def test_an_idle_daemon_has_no_workers_and_a_scrape_touches_no_disk(rig):
    rig.add("a.jpg")
    daemon = rig.start(workers__idle_seconds=0.1)
    daemon.wait_until_done(1)
    wait_for(lambda: not daemon.workers())
    trace = rig.home / "trace"
    calls = "read,pread64,write,pwrite64,getdents64,fsync,fdatasync,fstatfs,sendto,sendmsg"
    command = [need_tool("strace"), "-fy", "-e", calls, "-o", trace, "-p", str(daemon.process.pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        try:
            if "attached" not in strace.stderr.readline():
                pytest.skip("may not trace processes")

            def has_scraped_over_three_heartbeats():
                daemon.metrics()
                return trace.read_text().count("fstatfs(") >= 3

            wait_for(has_scraped_over_three_heartbeats)
        finally:
            strace.terminate()
    lines = trace.read_text().splitlines()
    assert any("HTTP/1.1 200" in line for line in lines)
    assert [line for line in lines if str(rig.home) in line and "fstatfs(" not in line] == []


def test_renditions_follow_the_umask_setgid_and_default_acl(rig):
    rig.out.mkdir()
    group = 4242 if os.geteuid() == 0 else os.getegid()
    os.chown(rig.out, -1, group)
    rig.out.chmod(0o2775)
    rig.add("trip/a.jpg").chmod(0o600)
    rig.prefix = ["sh", "-c", 'umask 027; exec "$@"', "-"]
    rig.once()
    file = rig.out / "low/trip/a.jpg"
    assert (file.stat().st_mode & 0o7777, file.stat().st_gid) == (0o640, group)
    assert file.parent.stat().st_mode & 0o7777 == 0o2750

    shutil.rmtree(rig.out / "low")
    subprocess.run([need_tool("setfacl"), "-dm", "u:4243:rx", rig.out], check=True)
    rig.once()
    acl = subprocess.run(["getfacl", "-ne", file], capture_output=True, text=True).stdout
    assert "user:4243:r-x\t#effective:r--" in acl
