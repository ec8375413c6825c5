import os
import signal
import subprocess

import pytest

from tests.mounting import Mounts
from tests.needs import need, need_tool
from tests.network import only_loopback
from tests.rig import Rig

# A shell's background jobs ignore SIGINT, which the tests' own processes would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Users run with buffered streams, on which a failed write shows only when Python exits.
os.environ.pop("PYTHONUNBUFFERED", None)


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path, forks=True)
    yield rig
    rig.close()


@pytest.fixture
def paused(rig):
    """Starts a daemon of one worker that is paused with these photos waiting."""

    def start(*paths, **settings):
        daemon = rig.start(**{"workers__max": 1} | settings)
        daemon.api("pause", {})
        for path in paths:
            rig.add(path)
        daemon.wait_for_metrics({"backlog": len(paths)})
        return daemon

    return start


@pytest.fixture
def unprivileged(rig):
    """Makes file modes bind the rig's commands, even if the tests run as root."""
    if os.geteuid() == 0:
        dropped = "-dac_override,-dac_read_search,-fowner,-lease"
        rig.prefix = [need_tool("setpriv"), f"--bounding-set={dropped}", f"--inh-caps={dropped}"]


@pytest.fixture
def isolated(rig):
    """Puts this thread, and all that it starts, in a network that has nothing but loopback."""
    rig.forks = False  # the server that forks is outside it
    rig.settings["fast_paths__ffmpeg"] = False
    need_tool("ip")
    with only_loopback() as is_isolated:
        need(is_isolated, "needs the right to make a network namespace")
        yield


@pytest.fixture
def mounts(tmp_path):
    trial = [need_tool("unshare"), "--mount", "mount", "-t", "tmpfs", "trial", tmp_path]
    need(subprocess.run(trial, capture_output=True).returncode == 0, "needs the right to mount")
    mounts = Mounts()
    yield mounts
    mounts.close()
