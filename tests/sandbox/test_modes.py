"""What `workers.sandbox` does, and how `doctor`, `status` and the metrics show it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from photodrop.jobs import seccomp
from tests.needs import need, need_shared
from tests.sandbox.kernels import need_full_sandbox, without_landlock

HEADERS = ["/usr/include/x86_64-linux-gnu/asm/unistd_64.h", "/usr/include/asm-generic/unistd.h"]


@pytest.mark.parametrize(("mode", "shown"), [("auto", "Landlock and seccomp"), ("off", "none")])
def test_status_and_the_metrics_say_what_is_in_force(rig, mode, shown):
    need_full_sandbox()
    daemon, is_on = rig.start(workers__sandbox=mode), mode == "auto"
    assert daemon.api("status")["sandbox"] == {"mode": mode, "landlock": is_on, "seccomp": is_on}
    daemon.wait_for_metrics({"sandbox:landlock": is_on, "sandbox:seccomp": is_on})
    assert f"Sandbox  {shown}\n" in rig.command("status", "--output", rig.out).stdout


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
