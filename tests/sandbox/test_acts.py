"""What a decoder that has been taken over can do in a real worker, with the sandbox and without."""

import errno
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.drawings import photo, shows
from tests.rig import NOT_CONFINED, parse_log
from tests.sandbox import stand_in
from tests.sandbox.kernels import need_full_sandbox, without_either, without_landlock
from tests.sandbox.stand_in import ORDERS, OTHER_ACTS, READING_ACTS

# It lets anyone trace it, which some kernels otherwise allow only to its parent.
BYSTANDER = "import ctypes as c; c.CDLL(None).prctl(0x59616D61, c.c_long(-1)); print(); input()"
DEPEND_ON_THE_FILESYSTEM = {"change its file's attributes", "change its file's flags"}


@pytest.fixture(autouse=True)
def _full_sandbox():
    need_full_sandbox()


@pytest.fixture
def attempt(rig):
    """Gives each act's error number, which is 0 if it succeeded, and the log."""
    (site := rig.home / "site").mkdir()
    shutil.copy(stand_in.__file__, site / "sitecustomize.py")
    for name in ("secret", "emptied", "renamed", "deleted", "original"):
        (rig.home / name).write_text(name)
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix.bind(address := f"\0{rig.home}"[:100])
        unix.listen()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        bystander = subprocess.Popen([sys.executable, "-uc", BYSTANDER], **pipes)
        stack.enter_context(bystander)
        stack.callback(bystander.kill)
        bystander.stdout.readline()
        given = {"home": str(rig.home), "original": str(rig.home / "original"), "unix": address}
        given |= {"tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1]}
        orders = json.dumps(given | {"bystander": bystander.pid}).encode()
        rig.add("crafted.jpg", photo(1) + ORDERS + orders)

        def run(kernel=None, **settings):
            rig.variables = {"PYTHONPATH": str(site)}
            rig.settings = {"http__token": "the-token", "workers__max": 1} | settings
            log = parse_log(rig.command("once", "drop", "out", prepare=kernel).stderr)
            said = [json.loads(line["line"]) for line in log if "line" in line]
            return {each["act"]: each["errno"] for each in said}, log

        yield run


def succeeded(errors):
    assert errors.keys() == READING_ACTS.keys() | OTHER_ACTS.keys()
    return {act for act, code in errors.items() if not code}


def test_each_act_is_refused_with_an_error_and_the_photo_is_still_rendered(rig, attempt):
    before = (rig.drop / "crafted.jpg").stat()
    errors, log = attempt(workers__sandbox="required")
    assert succeeded(errors) == set()
    assert shows(rig.out / "thumb/crafted.jpg", 1)
    assert (rig.drop / "crafted.jpg").stat().st_ctime_ns == before.st_ctime_ns
    assert NOT_CONFINED not in [line["event"] for line in log]


def test_each_act_succeeds_with_the_sandbox_off(attempt):
    errors, _ = attempt(workers__sandbox="off")
    for act in errors.keys() - succeeded(errors):
        assert act in DEPEND_ON_THE_FILESYSTEM
        assert errors[act] in (errno.ENOTSUP, errno.ENOTTY)


def test_without_landlock_only_reading_is_left_and_the_log_says_so_once(rig, attempt):
    errors, log = attempt(without_landlock)
    assert {"read another file", "list a folder"} <= succeeded(errors) <= READING_ACTS.keys()
    (line,) = [line for line in log if line["event"] == NOT_CONFINED]
    assert "can read any file" in line["reason"]
    assert shows(rig.out / "thumb/crafted.jpg", 1)


def test_with_neither_the_token_is_still_withheld_and_rendering_goes_on(rig, attempt):
    errors, log = attempt(without_either)
    assert "read the token" not in succeeded(errors)
    assert len([line for line in log if line["event"] == NOT_CONFINED]) == 1
    assert shows(rig.out / "thumb/crafted.jpg", 1)


def test_a_worker_holds_no_capability_and_no_descriptor_but_its_own(rig):
    daemon = rig.start(workers__min=1, workers__max=1)
    rig.add("a.jpg")
    daemon.wait_until_done(1)
    (worker,) = daemon.workers()
    lines = Path(f"/proc/{worker.pid}/status").read_text().splitlines()
    status = dict(line.split(":\t", 1) for line in lines)
    assert {int(status[kind], 16) for kind in ("CapEff", "CapPrm", "CapInh", "CapAmb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    held = [os.readlink(link) for link in Path(f"/proc/{worker.pid}/fd").iterdir()]
    assert {path for path in held if path.startswith("/")} == {
        os.devnull,
        f"/proc/{worker.pid}/statm",
    }
