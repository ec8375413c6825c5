"""Keeps a connection to a Dask scheduler, and knows which of its workers can help."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, Security

from photodrop import __version__
from photodrop.cluster import helper
from photodrop.engine import Monitor
from photodrop.installation import how_to_add
from photodrop.jobs import JobRequest, JobResult, render
from photodrop.jobs.remote import FastPath, installed_extras, prepare, summarize
from photodrop.model.events import HelperChanged, SlotFreed
from photodrop.model.health import Trouble

_LOOK_SECONDS = 1
_CONNECT_SECONDS = 3  # also the pause between two tries
_ANSWER_SECONDS = 30
_FIRST_HANDSHAKE_SECONDS = 15
_DASKS_LOGGERS = (
    "distributed",
    "distributed.client",
    "distributed.gc",
    "tornado",
    "tornado.application",
)


@dataclass(eq=False)
class Helper:
    address: str
    threads: int
    bytes_a_job: int
    unusable: frozenset[FastPath]
    client: Any
    has_left: asyncio.Future[None] = field(default_factory=asyncio.Future)

    async def render(self, request: JobRequest, whole: JobResult, data: bytes) -> JobResult:
        """Dask would keep a task for a helper that has left, in case it came back."""
        task = self.client.submit(render, request, whole, data, workers=[self.address], pure=False)
        result = asyncio.ensure_future(task.result())
        try:
            await asyncio.wait([result, self.has_left], return_when=asyncio.FIRST_COMPLETED)
            if not result.done() or result.cancelled():
                raise ConnectionError("the helper or its scheduler has gone")
            rendered: JobResult = result.result()
        finally:
            result.cancel()
            task.release()
        return rendered


class Link:
    def __init__(self, address: str, monitor: Monitor, **tls_files: Path | None) -> None:
        """`tls_files` go by Dask's names. Where one is not given, Dask's own settings apply."""
        self.helpers: dict[str, Helper] = {}
        self.has_tried = asyncio.Event()
        self._address = address
        self._tls_files = tls_files
        self._monitor = monitor
        self._handshakes: dict[str, asyncio.Task[None]] = {}  # by address, for as long as it stays
        for name in _DASKS_LOGGERS:  # each fault gets one line of ours
            logging.getLogger(name).propagate = False
            logging.getLogger(name).handlers = [logging.NullHandler()]

    async def run(self) -> None:
        while True:
            try:
                await self._stay_connected()
            except Exception as error:
                why = "no answer" if isinstance(error, TimeoutError) else _cause_of(error)
                reason = f"cannot use the cluster at {self._address}: {why}; working locally"
                if Trouble.CLUSTER_UNREACHABLE not in self._monitor.troubles:
                    self._monitor.report(Trouble.CLUSTER_UNREACHABLE, reason)
            self._follow(None, {})
            self.has_tried.set()
            await asyncio.sleep(_CONNECT_SECONDS)

    async def _stay_connected(self) -> None:
        client: Any = Client(  # type: ignore[no-untyped-call]
            self._address,
            security=self._security(),
            timeout=_CONNECT_SECONDS,
            name="photodrop",
            asynchronous=True,
            set_as_default=False,
            direct_to_workers=False,  # so the NAS needs to reach the scheduler alone
        )
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await client
                # It unpacks every task, so it needs photodrop too.
                if fault := await _fault_of(client.run_on_scheduler):
                    raise ConnectionError(f"its scheduler {fault}")
            self._monitor.report(Trouble.CLUSTER_UNREACHABLE, None)
            stream = client.scheduler_comm
            while client.scheduler_comm is stream:  # Dask reconnects to a new scheduler unasked
                async with asyncio.timeout(_ANSWER_SECONDS):
                    facts = await client.scheduler.identity()
                self._follow(client, facts["workers"])
                if self._handshakes and not self.has_tried.is_set():
                    await asyncio.wait(self._handshakes.values(), timeout=_FIRST_HANDSHAKE_SECONDS)
                self.has_tried.set()
                await asyncio.sleep(_LOOK_SECONDS)
            raise ConnectionError("the connection to its scheduler was lost")
        finally:
            with suppress(Exception):
                async with asyncio.timeout(1):
                    await client.close()

    def _security(self) -> Security:
        given: dict[str, Any] = {name: str(file) for name, file in self._tls_files.items() if file}
        return Security(require_encryption=True if given else None, **given)  # type: ignore[no-untyped-call]

    def _follow(self, client: Any, workers: Mapping[str, Mapping[str, Any]]) -> None:
        for address in self._handshakes.keys() - workers.keys():
            self._handshakes.pop(address).cancel()
            if gone := self.helpers.pop(address, None):
                gone.has_left.set_result(None)
                self._monitor.emit(HelperChanged(address, "left"))
        for address in workers.keys() - self._handshakes.keys():
            handshake = self._handshake(client, address, workers[address])
            self._handshakes[address] = asyncio.create_task(handshake)

    async def _handshake(self, client: Any, address: str, facts: Mapping[str, Any]) -> None:
        """It waits for as long as the helper is listed, as one that sleeps may wake."""

        async def ask(function: Callable[[], Any]) -> Any:
            return (await client.run(function, workers=[address]))[address]

        try:
            abilities = {} if (fault := await _fault_of(ask)) else await ask(prepare)
            if not fault and (lacking := sorted(installed_extras() - {*abilities["extras"]})):
                fix = await ask(partial(how_to_add, *lacking))
                fault = f"lacks an extra that is used here ({', '.join(lacking)}); there, {fix}"
        except OSError:  # a lack of an answer proves nothing, so it is asked again
            del self._handshakes[address]
            return
        except Exception as error:
            fault = f"cannot render: {summarize(error)}"
        if fault:
            self._monitor.emit(HelperChanged(address, "passed over", f"it {fault}"))
            return
        share = (facts["memory_limit"] or 1 << 62) // 2 // facts["nthreads"]  # Dask pauses at 80%
        unusable = frozenset(map(FastPath, abilities["unusable"]))
        self.helpers[address] = Helper(address, facts["nthreads"], share, unusable, client)
        self._monitor.emit(HelperChanged(address, "joined"))
        self._monitor.emit(SlotFreed())


async def _fault_of(ask: Callable[[Callable[[], str]], Any]) -> str | None:
    try:
        version = await ask(helper.version)
    except OSError:
        raise
    except Exception as error:
        return f"needs photodrop {__version__} installed, and says: {summarize(error)}"
    if version != __version__:
        return f"needs photodrop {__version__} installed, and has {version}"
    return None


def _cause_of(error: BaseException) -> str:
    """Dask reports a refused connection or certificate as a timeout, with the cause behind it."""
    if "ssl_context" in str(error):
        return "TLS needs the settings cluster.tls_ca_file, tls_cert and tls_key"
    return summarize(error.__cause__ or error)
