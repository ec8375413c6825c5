"""What `workers.sandbox` does, and how `doctor`, `status` and the metrics show it."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from photodrop.jobs import seccomp
from tests.needs import need, need_shared
from tests.rig import answer_on
from tests.sandbox.kernels import need_full_sandbox, without_landlock

HEADERS = ["/usr/include/x86_64-linux-gnu/asm/unistd_64.h", "/usr/include/asm-generic/unistd.h"]


@pytest.mark.parametrize(("mode", "shown"), [("auto", "Landlock and seccomp"), ("off", "none")])
def test_status_and_the_metrics_say_what_is_in_force(rig, mode, shown):
    need_full_sandbox()
    daemon, is_on = rig.start(workers__sandbox=mode), mode == "auto"
    assert daemon.api("status")["sandbox"] == {"mode": mode, "landlock": is_on, "seccomp": is_on}
    daemon.wait_for_metrics({"sandbox:landlock": is_on, "sandbox:seccomp": is_on})
    assert f"Sandbox  {shown}\n" in rig.command("status", "--output", rig.out).stdout


def test_a_reload_is_said_to_confine_the_workers_only_once_it_has(rig):
    need_full_sandbox()
    (settings := rig.home / "settings.toml").write_text('[workers]\nsandbox = "off"')
    rig.variables = {"PHOTODROP_CONFIG": str(settings)}
    daemon = rig.start(workers__min=2, workers__max=2)
    frozen = daemon.freeze_workers(2)
    rig.add("before.jpg")
    daemon.wait_for_metrics({"workers:busy": 1})
    settings.write_text('[workers]\nsandbox = "required"')
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_metrics({"reloads_total:applied": 1})
    rig.add("after.jpg", seed=1)
    request = daemon.send("/renditions/thumb/after.jpg")
    daemon.wait_for_metrics({"backlog": 2, "workers:busy": 1, "sandbox:seccomp": 0})
    for worker in frozen:
        worker.resume()
    assert answer_on(request).status == 200
    assert daemon.metrics()["sandbox:seccomp"] == 1


def confined_python(code, **options):
    start = "from photodrop.jobs import sandbox_for; sandbox_for('auto').enter(); "
    command = [sys.executable, "-c", start + code]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_root_still_loads_the_modules_in_another_users_private_home():
    need(os.geteuid() == 0, "needs root")
    with tempfile.TemporaryDirectory() as home:
        Path(home, "decoder.py").write_text("print('loaded')")
        os.chown(home, 1000, 1000)
        ran = confined_python("import decoder", env={"PYTHONPATH": home})
    assert (ran.stdout, ran.stderr) == ("loaded\n", "")


def test_a_stray_colon_in_the_module_path_does_not_open_up_the_current_folder(tmp_path):
    need_full_sandbox()
    (tmp_path / "token").write_text("secret")
    ran = confined_python("open('token')", env={"PYTHONPATH": "/nowhere:"}, cwd=tmp_path)
    assert "PermissionError" in ran.stderr


@pytest.mark.parametrize(
    ("mode", "kernel", "verdict"),
    [
        ("required", None, "ok"),
        ("off", None, "warning"),
        ("auto", without_landlock, "warning"),
        ("required", without_landlock, "fault"),
    ],
)
def test_doctor_says_what_is_in_force(rig, mode, kernel, verdict):
    need_full_sandbox()
    ran = rig.command("doctor", "drop", "out", "--json", prepare=kernel, workers__sandbox=mode)
    verdicts = {each["check"]: each["verdict"] for each in json.loads(ran.stdout)["checks"]}
    assert (verdicts["sandbox"], verdicts["test picture"]) == (verdict, "ok")


@pytest.mark.parametrize("command", [["once"], ["run"], ["once", "--dry-run"]])
def test_required_refuses_to_run_with_less(rig, command):
    need_full_sandbox()
    rig.add("a.jpg")
    ran = rig.command(
        *command, "drop", "out", prepare=without_landlock, workers__sandbox="required"
    )
    assert (ran.returncode, "Landlock is not available" in ran.stderr) == (2, True)
    assert not rig.out.exists()


@pytest.mark.parametrize("samples", ["photos", "cases"])
def test_every_sample_picture_comes_out_right_without_landlock(rig, samples):
    need_full_sandbox()
    folder = need_shared(samples)
    settings = {"watch__settle_seconds": 0, "fast_paths__ffmpeg": True}
    rig.command("once", folder, rig.out, prepare=without_landlock, **settings)
    check = [sys.executable, need_shared("check_pictures.py"), folder / "expected.tsv", rig.out]
    checked = subprocess.run(check, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("column", range(2), ids=["x86-64", "ARM64"])
def test_the_numbers_of_the_system_calls_are_the_kernels(column):
    need(Path(HEADERS[column]).exists(), "needs the kernel's headers (linux-libc-dev on x86-64)")
    defined = re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", Path(HEADERS[column]).read_text())
    numbers = {name: int(number) for name, number in defined}
    numbers.setdefault("newfstatat", numbers.get("fstatat"))
    ours = {name: both[column] for name, both in (seccomp.ALLOWED | seccomp.RESTRICTED).items()}
    assert ours == {name: numbers.get(name) for name in ours}
