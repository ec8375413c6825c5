"""Each test is a story of several steps, as Dask takes seconds to start."""

import re
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from tests.cluster.dask import Dask
from tests.drawings import photo
from tests.needs import need_tool
from tests.rig import all_sizes, wait_for


@pytest.fixture
def dask(rig, isolated):
    with closing(Dask(rig.home)) as dask:
        yield dask


def altered(rig, name, code):
    """The environment of a helper in which this code has run."""
    (folder := rig.home / name).mkdir()
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(folder)}


def remote(daemon):
    return [each for each in daemon.api("status")["workers"] if each["helper"]]


def test_a_helper_does_its_share_of_a_run_with_the_same_bytes(rig, dask):
    dask.scheduler()
    helper = dask.helper()
    for seed in range(80):
        rig.add(f"{seed}.jpg", photo(seed, (1200, 900)))
    rig.add("notes.txt", b"no photo")
    rig.add("cut.jpg", photo(0)[:9000])
    dask.wait_for(helper)
    ran = rig.command("once", rig.drop, rig.out, "--workers", 1, "--cluster", dask.address)
    assert ran.returncode == 1, ran.stderr
    assert "80 done, 0 unchanged, 0 failed, 1 incomplete, 1 ignored" in ran.stdout
    assert 10 <= int(re.search(r"(\d+) remote", ran.stdout)[1]) <= 75
    assert rig.renditions() == rig.fresh_renditions()


def test_helpers_and_the_scheduler_come_and_go_and_no_photo_is_lost_or_blamed(rig, dask):
    rig.settings |= {"workers__min": 1, "workers__max": 1}
    daemon = rig.start(cluster__address=dask.address)
    daemon.wait_for_metrics({"trouble:cluster_unreachable": 1})
    (worker,) = daemon.freeze_workers(1)

    # With the one local worker stuck, a helper that joins takes the rest.
    scheduler, helper = dask.scheduler(), dask.helper(threads=2)
    for seed in range(6):
        rig.add(f"a/{seed}.jpg", seed=seed)
    daemon.wait_for_metrics({"photos:done": 5, "remote_slots:idle": 2, "workers_max": 3})
    assert "Remote   2 slots" in rig.command("status", "--output", rig.out).stdout

    # A slot holds one photo. A deleted photo leaves the backlog at once.
    helper.send_signal(signal.SIGSTOP)
    for seed in range(4):
        rig.add(f"b/{seed}.jpg", seed=seed)
    daemon.wait_for_metrics({"backlog": 5, "remote_slots:busy": 2, "workers:busy": 3})
    wait_for(lambda: [slot["stage"] for slot in remote(daemon)] == ["render"] * 2)
    (rig.drop / (deleted := remote(daemon)[0]["photo"])).unlink()
    daemon.wait_for_log("cancelled", photo=deleted)
    daemon.wait_for_metrics({"backlog": 4})

    helper.kill()
    daemon.wait_for_metrics({"remote_jobs_total:handed_back": 1, "remote_slots:busy": 0})
    worker.resume()
    daemon.wait_until_done(9)

    helper = dask.helper()
    daemon.wait_for_metrics({"remote_slots:idle": 1, "workers:idle": 2})
    worker.suspend()
    helper.send_signal(signal.SIGSTOP)
    for seed in range(3):
        rig.add(f"c/{seed}.jpg", seed=seed)
    daemon.wait_for_metrics({"backlog": 3, "remote_slots:busy": 1})
    scheduler.kill()
    daemon.wait_for_metrics({"remote_slots:busy": 0, "trouble:cluster_unreachable": 1})
    worker.resume()
    daemon.wait_until_done(12)
    dask.scheduler()
    daemon.wait_for_metrics({"trouble:cluster_unreachable": 0})

    metrics = daemon.metrics()
    assert metrics["jobs_total:failed"] == metrics["jobs_total:retried"] == 0
    assert len(daemon.logged("cluster unreachable")) == 2
    daemon.stop()
    assert rig.renditions() == rig.fresh_renditions()


def test_unfit_helpers_are_passed_over_and_a_deadly_photo_costs_one(rig, dask):
    deadly = "import os, photodrop.jobs.photo_job as job; job.render = lambda *_: os._exit(1)"
    codes = {
        "older": "import photodrop; photodrop.__version__ = '0.0.1'",
        "lacking": "import sys; sys.modules['rawpy'] = None",
        "bare": "import sys; sys.modules['photodrop'] = None",
        "deadly": deadly,
    }
    dask.scheduler()
    for name, code in codes.items():
        dask.helper(**altered(rig, name, code))
    daemon = rig.start(cluster__address=dask.address, workers__max=1)
    daemon.wait_for_log("helper passed over", count=3)
    reasons = "\n".join(line["reason"] for line in daemon.logged("helper passed over"))
    for words in ("and has 0.0.1", "install 'rawpy>=", "installed, and says"):
        assert words in reasons
    daemon.wait_for_metrics({"remote_slots:idle": 1})

    rig.add("a.jpg")
    daemon.wait_until_done(1)
    assert [line["photo"] for line in daemon.logged("handed back")] == ["a.jpg"]
    assert set(rig.renditions()) == all_sizes("a.jpg")


def test_what_a_helper_is_slow_over_or_refuses_is_rendered_here_and_it_is_used_again(rig, dask):
    dask.scheduler()
    helper = dask.helper(**altered(rig, "blind", "import sys; sys.modules['PIL._avif'] = None"))
    (config := rig.home / "settings.toml").write_text("")
    rig.settings |= {"config": config, "workers__idle_seconds": 0, "watch__settle_seconds": 0}
    daemon = rig.start(cluster__address=dask.address)
    idle = {"remote_slots:idle": 1, "workers:idle": 1, "workers:busy": 0}  # no local worker is up
    daemon.wait_for_metrics(idle)
    rig.add("a.avif", photo(kind="AVIF"))
    daemon.wait_until_done(1)
    assert "AVIF" in daemon.logged("handed back")[0]["reason"]

    config.write_text("[workers]\ntimeout_seconds = 3")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("settings reloaded")
    daemon.wait_for_metrics(idle)
    helper.send_signal(signal.SIGSTOP)
    rig.add("b.jpg")
    daemon.wait_for_log("handed back", photo="b.jpg", reason="it took more than 3 s")
    daemon.wait_until_done(2)
    assert daemon.metrics()["remote_slots:busy"] == 1
    helper.send_signal(signal.SIGCONT)
    daemon.wait_for_metrics(idle)


def test_an_address_where_nothing_listens_gives_one_warning_and_a_local_run(rig, dask):
    rig.add("a.jpg")
    summary = rig.once(cluster__address=dask.address)
    assert (summary["done"], summary["remote"]) == (1, 0)
    assert [line["event"] for line in summary["log"]] == ["cluster unreachable", "rendered"]


def test_tls_is_set_up_by_our_settings_or_by_dasks_and_a_stranger_is_refused(rig, dask):
    for name in ("ours", "stranger"):
        make = [need_tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes"]
        make += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(make, cwd=rig.home, check=True, capture_output=True)
    cert, key = str(rig.home / "ours.pem"), str(rig.home / "ours.key")
    tls = {"CA_FILE": cert}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        tls |= {f"{role}__CERT": cert, f"{role}__KEY": key}
    dask.environment = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": file for name, file in tls.items()}
    dask.address = dask.address.replace("tcp", "tls")
    dask.scheduler()
    dask.wait_for(dask.helper())
    rig.settings |= {"cluster__address": dask.address}

    rig.add("a.jpg")
    files = {"cluster__tls_ca_file": cert, "cluster__tls_cert": cert, "cluster__tls_key": key}
    assert rig.once(**files)["remote"] == 1

    # With room for a small photo and not for a large one.
    rig.add("small.jpg")
    rig.add("large.jpg", photo(1, (2400, 1600)))
    rig.prefix = ["env", *(f"{name}={file}" for name, file in dask.environment.items())]
    log = rig.once(cluster__max_in_flight="50kB", workers__max=1)["log"]
    is_remote = {line["photo"]: "helper" in line for line in log if line["event"] == "rendered"}
    assert is_remote == {"small.jpg": True, "large.jpg": False}

    rig.add("b.jpg")
    stranger = {
        "cluster__tls_cert": rig.home / "stranger.pem",
        "cluster__tls_key": rig.home / "stranger.key",
    }
    summary = rig.once(**files | stranger)
    assert (summary["done"], summary["remote"]) == (1, 0)
    assert summary["log"][0]["event"] == "cluster unreachable"


def test_a_missing_file_for_tls_is_named(rig):
    settings = {"cluster__address": "tls://127.0.0.1:1", "cluster__tls_key": "no.key"}
    ran = rig.command("once", rig.drop, rig.out, **settings)
    assert (ran.returncode, "cluster.tls_key is wrong" in ran.stderr) == (2, True)


def test_without_the_extra_the_flag_names_it(rig):
    hidden = (
        "import sys; sys.modules['distributed'] = None; import photodrop.__main__ as m; m.main()"
    )
    arguments = ["once", rig.drop, rig.out, "--cluster", "tcp://127.0.0.1:1"]
    ran = rig.command(*arguments, program=[sys.executable, "-c", hidden])
    assert (ran.returncode, "install 'distributed>=" in ran.stderr) == (2, True)
    assert not rig.out.exists()
