"""Finds out which fast paths load on this machine, each in a process that can afford to die."""

import asyncio
import signal
import subprocess
import sys
from functools import partial

from photodrop.formats.sniff import HEIF_EXTENSIONS, extension_of
from photodrop.ingest.board import Board
from photodrop.ingest.events import FastPathLost
from photodrop.ingest.lanes import Lane
from photodrop.pool.process import describe_exit
from photodrop.render.fast_paths import LOADED, FastPath, module_of, not_installed
from photodrop.render.plan import Plan

_TRIAL = "import sys; sys.path[:] = sys.argv[2:]; "
_TRIAL += "from photodrop.render.fast_paths import try_out; try_out(sys.argv[1])"
_SECONDS = 60
# An end that comes from outside says nothing about the path.
_NO_FAULT = (0, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT)


class Trials:
    """Each path is tried once, when it is first wanted."""

    def __init__(self, board: Board) -> None:
        self.unusable = not_installed()
        self._board = board
        self._tried: dict[FastPath, asyncio.Future[str | None]] = {}

    def begin(self, unwanted: frozenset[FastPath]) -> None:
        for path in set(LOADED) - unwanted - self.unusable - self._tried.keys():
            with Lane("trial") as lane:
                self._tried[path] = lane.run(fault_of, path)
            self._tried[path].add_done_callback(partial(self._on_verdict, path))

    async def to_avoid(self, unwanted: frozenset[FastPath]) -> frozenset[FastPath]:
        self.begin(unwanted)
        wanted = [(path, trial) for path, trial in self._tried.items() if path not in unwanted]
        lost = [path for path, trial in wanted if await asyncio.shield(trial)]
        return unwanted.union(self.unusable, lost)

    def _on_verdict(self, path: FastPath, trial: asyncio.Future[str | None]) -> None:
        if fault := trial.result():
            self.unusable |= {path}
            self._board.emit(FastPathLost(path, fault))


def unwanted_for(photo: str, plan: Plan) -> frozenset[FastPath]:
    """FFmpeg is slow to load, so only a photo that is named like a HEIC waits for its trial."""
    is_heic = extension_of(photo) in HEIF_EXTENSIONS
    return plan.without if is_heic else plan.without | {FastPath.FFMPEG}


def fault_of(path: FastPath) -> str | None:
    """Why an installed path cannot be used, if it cannot. Blocks."""
    module = str(module_of(path))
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
