"""Runs the command in a fork of a process that has imported it already.

Importing takes most of a short test's time. The rest is real: its own process, signals and workers.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile

_PRELOADED = ["__main__", __name__, "photodrop.inbox.scheduler"]
_PRELOADED += [f"photodrop.cli.{name}" for name in ("app", "run", "once", "reports", "steering")]


def forking_context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    return context


def _run(arguments, environment, folder, streams, prepare):
    from photodrop.__main__ import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for number, file in enumerate(streams, 1):
        with open(file, "ab") as stream:
            os.dup2(stream.fileno(), number)
    sys.argv = ["photodrop", *map(str, arguments)]
    if prepare:
        prepare()
    main()


class Fork:
    """Has as much of `subprocess.Popen` as the tests use. `streams` are two files' names."""

    def __init__(self, arguments, environment, folder, streams, prepare=None):
        given = arguments, environment, folder, streams, prepare
        self._process = forking_context().Process(target=_run, args=given)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("photodrop", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self._process.kill()


def run_forked(arguments, environment, folder, prepare=None):
    """As `subprocess.run` with its output captured."""
    with tempfile.NamedTemporaryFile("r") as output, tempfile.NamedTemporaryFile("r") as errors:
        fork = Fork(arguments, environment, folder, (output.name, errors.name), prepare)
        try:
            return subprocess.CompletedProcess(arguments, fork.wait(), output.read(), errors.read())
        finally:
            fork.kill()
