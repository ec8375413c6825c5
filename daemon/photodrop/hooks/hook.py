"""What a hook is, and how it is called once."""

import asyncio
import json
import os
import re
import signal
import ssl
import subprocess
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from photodrop.engine import SerialThread, describe_exit
from photodrop.model.calls import COUNTED, Subscription

Notice = Mapping[str, Any]  # sent as JSON

_PLACEHOLDER = re.compile(r"\{([\w.-]+)\}")
_NAMES = ("event", "path", "moved_from", "original", "reason", "id", "safe", *COUNTED)


@dataclass(frozen=True, kw_only=True)
class Hook:
    name: str = field(compare=False)
    subscription: Subscription
    command: tuple[str, ...]
    url: str = field(repr=False)  # these two may hold secrets
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    timeout_seconds: float
    retries: int
    retry_seconds: float
    drained_seconds: float


async def call(hook: Hook, notice: Notice, thread: SerialThread) -> str | None:
    """Gives what went wrong, if anything did."""
    body = json.dumps(notice).encode()
    try:
        async with asyncio.timeout(hook.timeout_seconds):
            if hook.url:
                return await _post(hook, body)
            return await _run([_filled(each, notice) for each in hook.command], body, thread)
    except TimeoutError:
        return f"it took more than {hook.timeout_seconds:g} s"


def renditions_named_in(argument: str) -> list[str]:
    names = (name.partition(".") for name in _PLACEHOLDER.findall(argument))
    return [name for kind, _, name in names if kind == "renditions"]


def _filled(argument: str, notice: Notice) -> str:
    """In one pass, so that a photo's name is never read as a placeholder."""
    values = {name: notice.get(name) for name in _NAMES}
    values |= {f"renditions.{name}": file for name, file in notice.get("renditions", {}).items()}

    def fill(found: re.Match[str]) -> str:
        if found[1] not in values and not found[1].startswith("renditions."):
            return found[0]  # braces that mean something to the program
        value = values.get(found[1])
        if isinstance(value, bool):
            return "true" if value else "false"
        return "" if value is None else str(value)

    return _PLACEHOLDER.sub(fill, argument)


async def _run(arguments: list[str], body: bytes, thread: SerialThread) -> str | None:
    """On a thread of its own, as even starting a program waits for the disk that it is on."""
    starting = thread.submit(_start, arguments)
    try:
        process = await asyncio.wrap_future(starting)
        await thread.run(process.communicate, body)
    except OSError as error:
        return f"cannot run {arguments[0]}: {error.strerror}"
    except ValueError as error:
        return f"cannot run {arguments[0]}: {error}"
    except asyncio.CancelledError:
        starting.add_done_callback(_kill)
        raise
    return f"{arguments[0]} {describe_exit(process.returncode)}" if process.returncode else None


def _start(arguments: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )


def _kill(starting: Future[subprocess.Popen[bytes]]) -> None:
    """With whatever it has started."""
    if not starting.cancelled():
        with suppress(OSError, ValueError):
            os.killpg(starting.result().pid, signal.SIGKILL)


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()


async def _post(hook: Hook, body: bytes) -> str | None:
    import aiohttp  # which a single run is otherwise spared

    headers = {"Content-Type": "application/json", **dict(hook.headers)}
    untimed = aiohttp.ClientTimeout()
    # The daemon imports aiohttp without its certificates.
    tls = _tls_context() if hook.url.lower().startswith("https:") else True
    connector = aiohttp.TCPConnector(ssl=tls)
    try:
        async with (
            aiohttp.ClientSession(timeout=untimed, connector=connector) as session,
            session.post(hook.url, data=body, headers=headers, allow_redirects=False) as response,
        ):
            return None if 200 <= response.status < 300 else f"it answered {response.status}"
    except aiohttp.ClientConnectorError as error:
        return str(error)
    except (aiohttp.ClientError, ValueError) as error:  # the others may quote the whole URL
        return f"the request failed: {type(error).__name__}"
