"""Runs the real command on folders of its own, for tests and benchmarks."""

import functools
import http.client
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.drawings import photo
from tests.forks import Fork, run_forked
from tests.hasty import hasten

INSTALLED = [str(Path(sys.executable).with_name("photodrop"))]
HASTY = [sys.executable, "-P", str(Path(__file__).with_name("hasty.py"))]
RENDITIONS = ("high", "low", "thumb")
PATIENCE = 60
NOT_CONFINED = "workers are not fully confined"
TRACEBACK = "Traceback (most recent call last)"


def wait_for(condition, describe=str, interval=0.01, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out: {describe()}"
        time.sleep(interval)
    return value


def files_in(folder):
    """Every file's content by relative path, but for the id file and the catalog."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - {".photodrop"}
        for name in set(names) - {".photodrop-id"}:
            path = Path(parent, name)
            with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
                if path.is_file():
                    found[str(path.relative_to(folder))] = path.read_bytes()
    return found


def identities(folder):
    """Differs once any file has been written again."""
    stats = {path: (folder / path).stat() for path in files_in(folder)}
    return {path: (stat.st_ino, stat.st_ctime_ns) for path, stat in stats.items()}


def all_sizes(*names):
    return {f"{rendition}/{name}" for rendition in RENDITIONS for name in names}


def parse_log(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def tracebacks_in(text):
    """Each JSON line that holds one, and for a plain one, all the text from there on."""
    lines = text.split("\n")
    return [
        line if line.endswith("}") else "\n".join(lines[number:])
        for number, line in enumerate(lines)
        if TRACEBACK in line
    ]


def answer_on(connection):
    with closing(connection):
        response = connection.getresponse()
        response.body = response.read()
    return response


class Rig:
    """A drop folder, an output folder, and settings given as `section__key` keywords.

    One that `forks` starts a program anew only if a test names it, or puts a `prefix` before it.
    A traceback from any command or daemon fails the test, unless `expect_traceback` allows it.
    """

    def __init__(self, home, *, forks=False):
        self.forks = forks
        self.home = home
        self.drop = home / "drop"
        self.out = home / "out"
        self.drop.mkdir(exist_ok=True)
        self.folders = None  # the arguments of `once` and `run`, if not DROP and OUT
        self.settings = {}
        self.prefix = []
        self.variables = {}  # for the environment, beside the settings
        self._daemons = []
        self._expected_faults = []

    def expect_traceback(self, fault):
        """Allow the tracebacks that hold this text, such as an exception's message."""
        self._expected_faults.append(fault)

    def check_log(self, text):
        for traceback in tracebacks_in(text):
            is_expected = any(fault in traceback for fault in self._expected_faults)
            assert is_expected, f"photodrop logged a traceback:\n{traceback}"

    def add(self, path, data=None, *, seed=0, mtime=None):
        file = self.drop / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(photo(seed) if data is None else data)
        if mtime is not None:
            os.utime(file, (mtime, mtime))
        return file

    def environment(self, settings):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PHOTODROP_")}
        inherited |= self.variables
        # So that a command that finds no daemon of the rig's asks no one else's.
        given = {"http__listen": "127.0.0.1:0"}
        if self.forks:  # trying FFmpeg out at each of the tests' many starts would cost minutes
            given["fast_paths__ffmpeg"] = False
        given |= self.settings | settings
        return inherited | {f"PHOTODROP_{key.upper()}": str(value) for key, value in given.items()}

    def command(self, *arguments, program=None, prepare=None, **settings):
        """`prepare` is called in the command's process before it starts, which takes a fork."""
        if prepare or self._can_fork(program):
            ran = run_forked(arguments, self.environment(settings), self.home, prepare)
        else:
            ran = subprocess.run(
                [*self.prefix, *(program or INSTALLED), *map(str, arguments)],
                env=self.environment(settings),
                cwd=self.home,
                capture_output=True,
                text=True,
                timeout=600,
                check=False,
            )
        self.check_log(ran.stderr)
        return ran

    def tell(self, *arguments, status=0, **settings):
        """The JSON report of a command that finds the daemon, or its catalog, by the output."""
        ran = self.command(*arguments, "--output", self.out, "--json", **settings)
        assert ran.returncode == status, ran.stdout + ran.stderr
        return json.loads(ran.stdout)

    def once(self, *, status=0, **settings):
        """The summary of `photodrop once`, with its log lines under "log"."""
        ran = self.command("once", *self._folders(), "--json", **settings)
        assert (ran.returncode, bool(ran.stdout)) == (status, True), ran.stdout + ran.stderr
        # On a kernel that has no Landlock, every run has this one line more.
        log = [line for line in parse_log(ran.stderr) if line["event"] != NOT_CONFINED]
        return json.loads(ran.stdout) | {"log": log}

    def start(self, *, program=None, wait=True, listen="127.0.0.1:0", **settings):
        arguments = ["run", *self._folders(), "--listen", listen]
        environment, log = (
            self.environment(settings),
            self.home / f"daemon-{len(self._daemons)}.log",
        )
        with log.open("w") as stream:
            if self._can_fork(program):
                process = Fork(arguments, environment, self.home, (os.devnull, log), hasten)
            else:
                command = [*self.prefix, *(program or HASTY), *arguments]
                process = subprocess.Popen(command, env=environment, stderr=stream)
        self._daemons.append(daemon := Daemon(process, log))
        if wait:
            daemon.wait_for_log("started")
        return daemon

    def renditions(self):
        return files_in(self.out)

    def fresh_renditions(self, **settings):
        with tempfile.TemporaryDirectory(dir=self.home) as scratch:
            out, state = Path(scratch, "out"), Path(scratch, "state")
            ran = self.command("once", self.drop, out, **settings | {"state": state})
            assert ran.returncode in (0, 1), ran.stderr
            return files_in(out)

    def wait_for_files(self, wanted):
        wait_for(
            lambda: set(self.renditions()) == wanted,
            lambda: f"{set(self.renditions()) ^ wanted}\n{self._daemons[-1].log_text()}",
        )

    def close(self):
        for daemon in self._daemons:
            daemon.kill()
        while self._daemons:
            self.check_log(self._daemons.pop().log_text())

    def _folders(self):
        return [self.drop, self.out] if self.folders is None else self.folders

    def _can_fork(self, program):
        return self.forks and not program and not self.prefix


class Daemon:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    def log_text(self):
        return self._log.read_text()

    def logged(self, event, **fields):
        lines = [line for line in parse_log(self.log_text()) if line["event"] == event]
        return [line for line in lines if fields.items() <= line.items()]

    def wait_for_log(self, event, count=1, **fields):
        def found():
            has_ended = self.process.poll() is not None
            lines = self.logged(event, **fields)[count - 1 :]
            assert lines or not has_ended, self.log_text()
            return lines

        return wait_for(found, self.log_text)[0]

    @functools.cached_property
    def url(self):
        return self.logged("started")[0]["metrics"].removesuffix("/metrics")

    def send(self, route, body=None, headers=(), method=None):
        """Gives the connection, with the request sent. A body makes it a POST."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE)
        content = json.dumps(body) if isinstance(body, dict | list) else body
        method = method or ("GET" if body is None else "POST")
        connection.request(method, route, content, dict(headers))
        return connection

    def ask(self, *arguments, **keywords):
        return answer_on(self.send(*arguments, **keywords))

    def get(self, route):
        response = self.ask(route)
        assert response.status == 200, response.body
        return response.body.decode()

    def api(self, route, body=None, *, status=200, **keywords):
        response = self.ask(f"/api/{route}", body, **keywords)
        assert response.status == status, response.body
        return json.loads(response.body)

    def rendered(self):
        return [line["photo"] for line in self.logged("rendered")]

    def metrics(self):
        """Values by name, without the prefix and with label values after colons."""
        families = text_string_to_metric_families(self.get("/metrics"))
        return {
            ":".join(
                [sample.name.removeprefix("photodrop_"), *sample.labels.values()]
            ): sample.value
            for family in families
            for sample in family.samples
        }

    def wait_for_metrics(self, wanted):
        def current():
            metrics = self.metrics()
            return {name: metrics[name] for name in wanted}

        wait_for(lambda: current() == wanted, lambda: f"{current()}\n{self.log_text()}", 0.02)

    def wait_until_done(self, photos):
        self.wait_for_metrics({"photos:done": photos, "backlog": 0, "photos:gone": 0})

    def decodes(self):
        return self.metrics()["stage_duration_seconds_count:decode"]

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if is_worker(child)]

    def freeze_workers(self, count):
        """Stop the idle workers, so that the jobs handed to them stay running."""
        self.wait_for_metrics({"workers:idle": count})
        frozen = self.workers()
        for worker in frozen:
            worker.suspend()
        return frozen

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == 0, self.log_text()

    def kill(self):
        self.process.kill()
        self.process.wait()


def is_worker(process):
    with suppress(psutil.NoSuchProcess):
        return any("photodrop.pool.child" in part for part in process.cmdline())
    return False


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
