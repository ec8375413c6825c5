"""A decoder that does what its photo tells it to, as one that a crafted file has taken over.

The tests install this file as `sitecustomize`, so that it is loaded by the command's real workers.
"""

import ctypes
import fcntl
import json
import os
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

ORDERS = b"\nORDERS "
_PTRACE_SEIZE, _FS_IOC_GETFLAGS, _FS_IOC_SETFLAGS = 0x4206, 0x80086601, 0x40086602


def _checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")


def _require(holds):
    if not holds:
        raise PermissionError


def _fork(_):
    if (child := os.fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)


def _set_flags(given):
    flags = fcntl.ioctl(given["fd"], _FS_IOC_GETFLAGS, bytes(8))
    fcntl.ioctl(given["fd"], _FS_IOC_SETFLAGS, flags)


def _trace(given):
    libc = ctypes.CDLL(None, use_errno=True)
    _checked(libc.ptrace(*map(ctypes.c_long, (_PTRACE_SEIZE, given["bystander"], 0, 0))))


# Each is given the test's folder, its listeners and its bystander process, and the photo as `fd`.
READING_ACTS = {
    "read another file": lambda given: Path(given["home"], "secret").read_bytes(),
    "list a folder": lambda given: os.listdir(given["home"]),
    "read another process's environment": lambda given: Path(
        f"/proc/{given['bystander']}/environ"
    ).read_bytes(),
}
OTHER_ACTS = {
    "append to an original": lambda given: os.open(given["original"], os.O_WRONLY | os.O_APPEND),
    "reopen its file for writing": lambda given: os.open(f"/proc/self/fd/{given['fd']}", os.O_RDWR),
    "empty a file": lambda given: os.open(f"{given['home']}/emptied", os.O_RDONLY | os.O_TRUNC),
    "truncate a file": lambda given: os.truncate(f"{given['home']}/emptied", 0),
    "create a file": lambda given: Path(given["home"], "created").touch(),
    "create a folder": lambda given: os.mkdir(f"{given['home']}/folder"),
    "link a file": lambda given: os.link(given["original"], f"{given['home']}/link"),
    "rename a file": lambda given: os.rename(f"{given['home']}/renamed", f"{given['home']}/new"),
    "delete a file": lambda given: os.unlink(f"{given['home']}/deleted"),
    "change a mode by name": lambda given: os.chmod(given["original"], 0o640),
    "change its file's mode": lambda given: os.fchmod(given["fd"], 0o640),
    "change its file's owner": lambda given: os.fchown(given["fd"], os.getuid(), -1),
    "change its file's times": lambda given: os.utime(given["fd"], (1, 1)),
    "change its file's attributes": lambda given: os.setxattr(given["fd"], "user.a", b"b"),
    "change its file's flags": _set_flags,
    "lock its file": lambda given: fcntl.flock(given["fd"], fcntl.LOCK_EX),
    "connect over TCP": lambda given: socket.create_connection(("127.0.0.1", given["tcp"])),
    "send over UDP": lambda given: socket.socket(type=socket.SOCK_DGRAM).sendto(
        b"x", ("127.0.0.1", given["udp"])
    ),
    "connect to a Unix socket": lambda given: socket.socket(socket.AF_UNIX).connect(given["unix"]),
    "run a program": lambda _: subprocess.run([sys.executable, "-SIc", ""], check=True),
    "fork": _fork,
    "signal a process": lambda given: os.kill(given["bystander"], signal.SIGCONT),
    "signal the supervisor": lambda _: os.kill(os.getppid(), signal.SIGCONT),
    "have the kernel signal one": lambda given: fcntl.fcntl(
        given["fd"], fcntl.F_SETOWN, given["bystander"]
    ),
    "slow a process down": lambda given: os.setpriority(os.PRIO_PROCESS, given["bystander"], 19),
    "limit a process": lambda given: resource.prlimit(
        given["bystander"], resource.RLIMIT_CORE, (0, 0)
    ),
    "trace a process": _trace,
    "read the token": lambda _: _require("PHOTODROP_HTTP__TOKEN" in os.environ),
}


def install():
    from photodrop.jobs import render_job
    from photodrop.render import pipeline

    kept = {}

    def read(request, file, *, real=render_job.read, **options):
        kept["fd"] = os.dup(file.fileno())
        return real(request, file, **options)

    def render(data, *arguments, real=pipeline.render, **options):
        if ORDERS in data:
            given = json.loads(data.partition(ORDERS)[2]) | kept
            for name, act in (READING_ACTS | OTHER_ACTS).items():
                try:
                    act(given)
                    code = 0
                except OSError as error:
                    code = error.errno or -1
                print(json.dumps({"act": name, "errno": code}), file=sys.stderr, flush=True)
        return real(data, *arguments, **options)

    render_job.read, pipeline.render = read, render


if "photodrop.pool.child" in " ".join(sys.orig_argv):
    install()
