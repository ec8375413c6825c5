import json
import signal
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.inbox.shelf import DAY, Shelf, shot
from tests.needs import need_tool
from tests.rig import INSTALLED, is_running, wait_for

EVERYTHING = ["done", "failed", "removed", "filed", "drained"]
NOTE = """
import json, sys
with open(sys.argv[1], "a") as notes:
    print(json.dumps([sys.argv[2:], json.load(sys.stdin)]), file=notes)
"""


class Listener(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn, and then with 200."""

    def __init__(self):
        self.statuses, self.heard = [], []
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/secret-topic"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append(notice | {"key": self.headers["X-Key"]})
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def listener():
    with serving(Listener()) as server:
        yield server


def hooks(*tables):
    return json.dumps([{"on": EVERYTHING, "retry_seconds": 0} | each for each in tables])


def test_a_command_gets_names_as_they_are_and_no_shell_sees_them(rig):
    name, notes = "-$(touch hacked); {event} `x` 'caf\udce9\n.jpg", rig.home / "notes"
    rig.add(name)
    arguments = ["{event}", "{original}", "at={renditions.thumb}", '{"kept": {done}}']
    rig.once(hooks=hooks({"command": [sys.executable, "-c", NOTE, str(notes), *arguments]}))
    (first, done), (last, drained) = map(json.loads, notes.read_text().splitlines())
    thumb = str(rig.out / "thumb" / name)
    assert first == ["done", str(rig.drop / name), f"at={thumb}", '{"kept": }']
    assert (done["path"], done["renditions"]["thumb"]) == (name, thumb)
    assert last == ["drained", "", "at=", '{"kept": 1}']
    assert drained.pop("id") != done["id"]
    assert drained == {"event": "drained", "done": 1, "failed": 0, "removed": 0, "filed": 0}
    assert not list(rig.home.rglob("hacked"))


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_daemon_posts_by_https_only_to_a_server_that_it_trusts(rig, is_trusted):
    make = [need_tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes"]
    make += ["-subj", "/CN=hook", "-addext", "subjectAltName=IP:127.0.0.1"]
    cert, key = rig.home / "cert.pem", rig.home / "key.pem"
    subprocess.run([*make, "-out", cert, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    rig.variables |= {"SSL_CERT_FILE": str(cert)} if is_trusted else {}
    rig.add("a.jpg")
    server = Listener()
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    with serving(server):
        table = {"url": server.url.replace("http", "https"), "on": ["done"]}
        daemon = rig.start(hooks=hooks(table), program=INSTALLED)
        daemon.wait_for_metrics({f"hook_calls_total:{'done' if is_trusted else 'failed'}": 1})
    assert len(server.heard) == int(is_trusted)
    assert ("CERTIFICATE_VERIFY_FAILED" in daemon.log_text()) != is_trusted


def test_each_event_is_posted_and_a_batch_drains_once(rig, listener):
    rig.add("a.jpg")
    rig.add("bad.jpg", b"no picture")
    table = {"url": listener.url, "headers": {"X-Key": "secret-key"}, "drained_seconds": 0}
    daemon = rig.start(hooks=hooks(table), log__level="debug")
    daemon.wait_for_metrics({"hook_calls_total:done": 3})
    assert sorted(notice["event"] for notice in listener.heard[:2]) == ["done", "failed"]
    assert (listener.heard[2]["done"], listener.heard[2]["failed"]) == (1, 1)
    (rig.drop / "a.jpg").rename(rig.drop / "b.jpg")
    daemon.wait_for_metrics({"hook_calls_total:done": 5})
    (rig.drop / "b.jpg").unlink()
    daemon.wait_for_metrics({"hook_calls_total:done": 7})
    moved, _, removed, _ = listener.heard[3:]
    assert (moved["moved_from"], removed["event"], removed["path"]) == ("a.jpg", "removed", "b.jpg")
    assert {notice["key"] for notice in listener.heard} == {"secret-key"}
    assert "secret" not in daemon.get("/api/config") + daemon.log_text()


def test_a_filed_photo_is_announced_at_its_new_place(rig, listener):
    Shelf(rig, rig.home / "library").add({"a.jpg": shot()})
    rig.once(hooks=hooks({"on": ["filed"], "url": listener.url}))
    assert [each["original"] for each in listener.heard] == [f"{rig.home}/library/{DAY}/a.jpg"]


def test_retries_are_bounded_and_a_failing_hook_fails_no_run(rig, listener):
    rig.add("a.jpg")
    listener.statuses = [500, 307, 500]
    tables = [{"url": listener.url}, {"command": ["false"]}, {"command": ["/no/such/program"]}]
    tables.append({"url": listener.url.replace("//", "//a:b@"), "headers": {"Authorization": "c"}})
    log = rig.once(hooks=hooks(*({"on": ["done"]} | each for each in tables)))["log"]
    assert len(listener.heard) == 3
    for number, words in enumerate(
        ["answered 500", "exited with status 1", "No such file", "ValueError"]
    ):
        lines = [line for line in log if line.get("hook") == f"hooks.{number}"]
        assert [line["event"].split()[-1] for line in lines] == ["retried", "retried", "failed"]
        assert words in lines[-1]["reason"]


def test_a_rendition_that_a_command_names_has_to_exist(rig):
    ran = rig.command("once", "drop", "out", hooks=hooks({"command": ["cp", "{renditions.lwo}"]}))
    assert (ran.returncode, "no rendition lwo" in ran.stderr) == (2, True)


def test_a_stuck_hook_holds_nothing_up_and_what_it_misses_is_counted(rig):
    config = rig.home / "settings.toml"
    stuck = '[[hooks]]\non = ["done"]\ncommand = ["sh", "-c", "sleep 999; :"]\nmax_waiting = 3\n'
    config.write_text(stuck + "timeout_seconds = 999")
    daemon = rig.start(config=config)
    rig.add("first.jpg")

    def sleepers():
        children = psutil.Process(daemon.process.pid).children(recursive=True)
        return [child for child in children if is_running(child) and child.name() == "sleep"]

    (sleeper,) = wait_for(lambda: daemon.rendered() and sleepers())
    for seed in range(9):
        rig.add(f"{seed}.jpg", seed=seed)
    daemon.wait_until_done(10)
    daemon.wait_for_metrics({"hook_calls_total:dropped": 6})
    assert len(daemon.logged("hook call dropped", reason="its queue is full")) == 6

    config.write_text(stuck + "timeout_seconds = 0.05\nretries = 0")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("settings reloaded")
    wait_for(lambda: not is_running(sleeper))
    assert "more than 0.05 s" in daemon.wait_for_log("hook call failed", 4)["reason"]
    assert daemon.metrics()["hook_calls_total:dropped"] == 6
    daemon.stop()
