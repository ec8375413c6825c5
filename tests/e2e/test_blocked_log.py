"""A log that nobody reads, that is read slowly, or that cannot be written."""

import fcntl
import io
import json
import os
import resource
import select
import time
from contextlib import suppress

import pytest

from tests.drawings import drawing
from tests.forks import Fork
from tests.rig import PATIENCE, Daemon, parse_log, wait_for

# JSON takes six bytes for each of these, so a hundred lines are more than photodrop holds back.
DEEP = "/".join(["\x01" * 250] * 10)
MANY = 100


class Pipe:
    """A command whose log is a small pipe that is read only on request."""

    def __init__(self, rig, *arguments, prepare=None):
        os.mkfifo(name := rig.home / "pipe")
        self._name, self.text, self.output = name, "", rig.home / "output"
        self.descriptor = os.open(name, os.O_RDONLY | os.O_NONBLOCK)
        fcntl.fcntl(self.descriptor, fcntl.F_SETPIPE_SZ, 4096)
        self.process = Fork(arguments, rig.environment({}), rig.home, (self.output, name), prepare)

    def read_text(self):
        with suppress(BlockingIOError):
            while select.select([self.descriptor], [], [], 0.01)[0] and self.read(4096):
                pass
        return self.text

    def read(self, size):
        self.text += (chunk := os.read(self.descriptor, size).decode())
        return chunk

    def fill(self):
        writer = os.open(self._name, os.O_WRONLY | os.O_NONBLOCK)
        with suppress(BlockingIOError), open(writer, "wb", buffering=0):
            while os.write(writer, b"\n"):
                pass


@pytest.fixture
def piped(rig):
    pipes = []

    def start(*arguments, **keywords):
        pipes.append(Pipe(rig, *arguments, **keywords))
        return pipes[-1]

    yield start
    for pipe in pipes:
        pipe.process.kill()
        rig.check_log(pipe.text)
        os.close(pipe.descriptor)


@pytest.fixture
def unread(rig, piped):
    """A daemon whose log has been read up to its first line, and the pipe."""
    rig.settings["watch__settle_seconds"] = 0.05
    pipe = piped("run", "drop", "out")
    daemon = Daemon(pipe.process, pipe)
    daemon.wait_for_log("started")
    assert daemon.url
    return daemon, pipe


def add_bad_photos(rig):
    for number in range(MANY):
        rig.add(f"{DEEP}/{number}.jpg", b"not a picture")


def test_an_unread_log_stops_nothing_and_later_says_how_many_lines_it_lacks(rig, unread):
    daemon, _ = unread
    add_bad_photos(rig)
    rig.add("a.jpg")
    wait_for(lambda: daemon.metrics()["jobs_total:failed"] == MANY)
    wait_for(lambda: daemon.metrics()["jobs_total:done"] == 1)
    assert json.loads(daemon.get("/healthz"))["status"] == "ok"

    def lines_accounted_for():
        dropped = sum(line["lines"] for line in daemon.logged("log lines dropped"))
        return dropped and dropped + len(daemon.logged("failed") + daemon.logged("rendered"))

    wait_for(lambda: lines_accounted_for() == MANY + 1)
    rig.add("b.jpg")
    daemon.wait_for_log("rendered", photo="b.jpg")


def test_a_full_pipe_holds_up_neither_a_decoder_that_complains_nor_a_stop(rig, unread):
    daemon, pipe = unread
    pipe.fill()
    drawing(1, (400, 300)).save(tiff := io.BytesIO(), "TIFF", compression="tiff_lzw")
    rig.add("a.tif", tiff.getvalue()[:100] + b"\xff" * 5000 + tiff.getvalue()[5100:])
    wait_for(lambda: daemon.metrics()["jobs_total:failed"] == 1)
    daemon.process.terminate()
    assert daemon.process.wait(PATIENCE) == 0


def shorten_the_wait_for_a_reader():
    from photodrop.telemetry import log_stream

    log_stream.READER_SECONDS = 0.1


def test_once_ends_with_its_own_status_though_nobody_reads_its_log(rig, piped):
    add_bad_photos(rig)
    pipe = piped("once", "drop", "out", "--json", prepare=shorten_the_wait_for_a_reader)
    assert pipe.process.wait(PATIENCE) == 1
    assert json.loads(pipe.output.read_text())["failed"] == MANY


def read_slowly(pipe, pause):
    while select.select([pipe.descriptor], [], [], PATIENCE)[0] and pipe.read(4096):
        yield
        time.sleep(pause)  # the slowness that is under test


def test_a_slow_reader_gets_every_line_of_once(rig, piped):
    add_bad_photos(rig)
    pipe = piped("once", "drop", "out")
    list(read_slowly(pipe, 0.006))
    assert [line["event"] for line in parse_log(pipe.text)] == ["failed"] * MANY
    assert pipe.process.wait(PATIENCE) == 1


def test_a_signal_ends_once_without_waiting_for_a_slow_reader(rig, piped):
    add_bad_photos(rig)
    pipe = piped("once", "drop", "out")
    for number, _ in enumerate(read_slowly(pipe, 0.1)):
        if number == 5:
            pipe.process.terminate()
    assert pipe.process.wait(PATIENCE) == 143
    assert pipe.text.count("\n") < MANY / 2


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_a_log_that_cannot_be_written_changes_no_exit_status(rig, redirection):
    rig.add("a.jpg")
    rig.prefix = ["sh", "-c", f'exec "$@" {redirection}', "-"]
    assert rig.once()["done"] == 1
    assert rig.command("once", "nowhere", "elsewhere").returncode == 2


def test_a_log_file_that_can_grow_again_says_how_many_lines_it_lacks(rig):
    daemon = rig.start()
    log, limit = rig.home / "daemon-0.log", resource.RLIMIT_FSIZE
    with log.open("a") as file:  # so that the limit is one that the catalog stays below
        file.write(json.dumps({"event": "padding", "text": " " * 4_000_000}) + "\n")
    _, hard = before = resource.prlimit(daemon.process.pid, limit)
    resource.prlimit(daemon.process.pid, limit, (log.stat().st_size + 10, hard))
    rig.add("a.jpg")
    rig.add("b.jpg")
    wait_for(lambda: daemon.metrics()["jobs_total:done"] == 2)
    resource.prlimit(daemon.process.pid, limit, before)
    daemon.stop()
    cut, *later = daemon.log_text().split("\n", 3)[2:]
    assert len(cut) == 10
    dropped, stopped = parse_log(*later)
    assert (dropped["event"], dropped["lines"]) == ("log lines dropped", 2)
    assert stopped["event"] == "stopped"
