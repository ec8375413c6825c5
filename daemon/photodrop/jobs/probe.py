"""Tries a fast path in a process that can afford to die."""

import signal
import subprocess
import sys

from photodrop.pool.process import describe_exit
from photodrop.render.fast_paths import FastPath, module_of

_TRIAL = "import sys; sys.path[:] = sys.argv[2:]; "
_TRIAL += "from photodrop.render.fast_paths import try_out; try_out(sys.argv[1])"
_SECONDS = 60
# An end that comes from outside says nothing about the path.
_NO_FAULT = (0, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT)


def fault_of(path: FastPath) -> str | None:
    """Why a path cannot be used, if it cannot. Blocks."""
    if (module := module_of(path)) is None:
        return "it is not installed"
    command = [sys.executable, "-c", _TRIAL, module, *sys.path]
    try:
        ran = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"{module} did not load within {_SECONDS} s"
    except OSError:  # no process can be started, which the pool reports
        return None
    if ran.returncode in _NO_FAULT:
        return None
    last_words = ran.stderr.strip().splitlines()[-1:]
    return ": ".join(
        [f"a process that loaded {module} {describe_exit(ran.returncode)}", *last_words]
    )
