"""Drives Debian's Firefox and WebKit by WebDriver, as Playwright drives only builds of its own."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

from tests.needs import need_tool
from tests.rig import PATIENCE, answer_on, wait_for

ENTER, ESCAPE, RIGHT = "\ue007", "\ue00c", "\ue014"


class DriverError(Exception):
    pass


class Session:
    def __init__(self, port):
        self._port = port
        self._prefix = ""

    def begin(self, capabilities):
        wait_for(self._is_listening)
        begun = self._call("/session", {"capabilities": {"alwaysMatch": capabilities}})
        self._prefix = f"/session/{begun['sessionId']}"
        self._call("/window/rect", {"width": 1280, "height": 900})

    def end(self):
        with suppress(DriverError, OSError):
            self._call("", method="DELETE")

    def visit(self, url):
        self._call("/url", {"url": url})

    def back(self):
        self._call("/back", {})

    def value_of(self, expression):
        script = f"const $ = (selector) => document.querySelector(selector); return {expression}"
        return self._call("/execute/sync", {"script": script, "args": []})

    def wait_until(self, expression):
        def is_true():
            with suppress(DriverError):  # as while one page gives way to the next
                return self.value_of(f"Boolean({expression})")

        wait_for(is_true, lambda: f"{expression}\n{self.value_of('document.body.innerText')}", 0.05)

    def click(self, selector):
        self._call(f"/element/{self._find(selector)}/click", {})

    def type(self, selector, text):
        self._call(f"/element/{self._find(selector)}/value", {"text": text})

    def press(self, key):
        keys = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self._call("/actions", {"actions": [{"type": "key", "id": "keys", "actions": keys}]})

    def _find(self, selector):
        found = f"$({json.dumps(selector)})"
        self.wait_until(f"({found}.closest('select') ?? {found}).getClientRects().length")
        (element,) = self._call("/element", {"using": "css selector", "value": selector}).values()
        return element

    def _is_listening(self):
        with suppress(OSError):
            return self._call("/status", method="GET")

    def _call(self, route, body=None, method="POST"):
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE)
        content = None if body is None else json.dumps(body)
        connection.request(method, self._prefix + route, content)
        response = answer_on(connection)
        if response.status != 200:
            raise DriverError(response.body.decode())
        return json.loads(response.body)["value"]


@contextmanager
def firefox(home):
    binary = shutil.which(need_tool("firefox-esr"))
    options = {"binary": binary, "args": ["-headless"], "prefs": {"media.autoplay.default": 0}}
    with _driven([need_tool("geckodriver")], {"moz:firefoxOptions": options}, home) as session:
        yield session


@contextmanager
def webkit(home):
    """It cannot run without a screen, so it gets a virtual one."""
    command = [need_tool("xvfb-run"), "--auto-servernum", need_tool("WebKitWebDriver")]
    with _driven(command, {}, home) as session:
        yield session


@contextmanager
def _driven(command, capabilities, home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ExitStack() as stack:
        log = stack.enter_context((home / "driver.log").open("w"))
        driver = subprocess.Popen(
            [*command, "--host=127.0.0.1", f"--port={port}"],
            env=os.environ | {"HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"},
            stdout=log,
            stderr=log,
            start_new_session=True,  # so that the browser and its screen end with it
        )
        stack.callback(driver.wait)
        stack.callback(os.killpg, driver.pid, signal.SIGTERM)
        session = Session(port)
        session.begin(capabilities)
        stack.callback(session.end)
        yield session
