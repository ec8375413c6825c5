"""Runs `once` so that the file named `<n>.jpg` meets a mishap at step n of its first move.

A step is a system call that changes something, or a transaction.
"""

import errno
import itertools
import json
import os
import signal
import threading
import time
from functools import partial, partialmethod
from pathlib import Path

from photodrop.engine.writer_thread import WriterThread
from photodrop.inbox import filer, files
from photodrop.inbox.copier import Copier
from photodrop.inbox.mover import Mover
from tests.forks import run_forked
from tests.inbox.shelf import shot

STEPS = 28  # more than any move has
LATE_BYTES = b"late bytes of %d"
_CALLS = ("mkdir", "rename", "link", "unlink", "fsync", "fchown", "fchmod", "utime")


def kill(_):
    os.kill(os.getpid(), signal.SIGKILL)


def fail(_):
    raise OSError(errno.EIO, os.strerror(errno.EIO))


def write_by_name(file):
    _append(file, int(file.stem))


def write_wherever_it_is(file):
    _append(next(file.parent.glob(f".*-{file.name}"), file), int(file.stem))


def _append(file, number):
    """Returns once the writer has written, or is held up by a lease."""
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT

    def write(descriptor):
        with open(descriptor, "wb") as stream:
            stream.write(LATE_BYTES % number)

    try:
        write(os.open(file, flags | os.O_NONBLOCK))
    except BlockingIOError:
        pin = f"/proc/self/fd/{os.open(file, os.O_PATH)}"  # its name has been looked up by now
        threading.Thread(target=lambda: write(os.open(pin, flags))).start()
        while not _has_waiting_writer(pin):
            time.sleep(0.001)


def _has_waiting_writer(file):
    lines = Path("/proc/locks").read_text().splitlines()
    lease = f":{os.stat(file).st_ino} "
    return any(lease in line and "BREAKER" in after for line, after in itertools.pairwise(lines))


def _install(mishap, drop, struck, copies_at_once):
    filer.COPIES_AT_ONCE = copies_at_once
    current = threading.local()

    def stepping(call, *, can_fail=True):
        def step(*arguments, **keywords):
            if file := getattr(current, "file", None):
                current.steps += 1
                if current.steps == int(file.stem):
                    (struck / file.name).write_text(call.__name__)
                    if can_fail or mishap is not fail:
                        mishap(file)
            return call(*arguments, **keywords)

        return step

    def move(mover, library, row, filing, *, real):
        file = drop / os.path.basename(row.path)
        if file.stem.isdecimal() and not (struck / file.name).exists():
            current.file, current.steps = file, 0
        try:
            return real(mover, library, row, filing)
        finally:
            current.file = None

    for name in _CALLS:
        setattr(os, name, stepping(getattr(os, name)))
    files.rename_new = stepping(files.rename_new)
    WriterThread.call_blocking = stepping(WriterThread.call_blocking, can_fail=False)
    for kind in (Mover, Copier):
        kind.move = partialmethod(move, real=kind.move)


def once(rig, mishap=None, copies_at_once=1):
    """Gives the summary, whatever the exit status, or None if it was killed.

    With several copies at once, one file's kill can spare another its own mishap.
    """
    (struck := rig.home / "struck").mkdir(exist_ok=True)
    prepare = mishap and partial(_install, mishap, rig.drop, struck, copies_at_once)
    ran = run_forked(["once", "drop", "out", "--json"], rig.environment({}), rig.home, prepare)
    assert "Traceback" not in ran.stderr, ran.stderr
    return None if ran.returncode == -signal.SIGKILL else json.loads(ran.stdout)


def struck(rig):
    """The call that each mishap came before, by its step."""
    return {int(file.stem): file.read_text() for file in (rig.home / "struck").iterdir()}


def fill(shelf, *, known=False):
    """Each photo is of its own year, so that making folders is among its steps."""
    wanted = {}
    for step in range(1, STEPS + 1):
        year = 1990 + step
        wanted[f"{year}/{year}-05-17/{step}.jpg"] = data = shot(step, f"{year}:05:17 12:00:00")
        shelf.rig.add(f"{step}.jpg", data)
    if known:
        for path, data in wanted.items():
            shelf.put(path, data)
    return wanted


def require_every_step_was_struck(rig, last_call):
    calls = struck(rig)
    assert sorted(calls) == list(range(1, len(calls) + 1))
    assert len(calls) < STEPS
    assert last_call in calls.values()
