"""A real scheduler and real helpers. Start them only where there is nothing but loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from tests.network import is_listening
from tests.rig import wait_for

PORT = 8786
_DASK = str(Path(sys.executable).with_name("dask"))


class Dask:
    def __init__(self, home):
        assert socket.if_nameindex() == [(1, "lo")], "Dask would probe a public address"
        self.address = f"tcp://127.0.0.1:{PORT}"
        self.environment = {}
        self._home = home
        self._processes = []

    def scheduler(self):
        process = self._start(
            "scheduler", "--host", self.address, "--dashboard-address", "127.0.0.1:0"
        )
        wait_for(lambda: is_listening(PORT), process.log.read_text, 0.1)
        return process

    def helper(self, threads=1, **environment):
        options = ["--no-nanny", "--nthreads", str(threads), "--host", "127.0.0.1"]
        options += ["--dashboard-address", "127.0.0.1:0", "--local-directory", self._home]
        return self._start("worker", self.address, *options, **environment)

    def wait_for(self, helper):
        wait_for(lambda: "Registered to" in helper.log.read_text(), helper.log.read_text, 0.05)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, *arguments, **environment):
        log = self._home / f"dask-{len(self._processes)}.log"
        with log.open("w") as stream:
            process = subprocess.Popen(
                [_DASK, *arguments, "--no-dashboard"],
                env=os.environ | self.environment | environment,
                stderr=stream,
            )
        process.log = log
        self._processes.append(process)
        return process
