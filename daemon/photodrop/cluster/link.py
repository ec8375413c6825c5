"""Keeps a connection to a Dask scheduler, and knows which of its workers can help."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from distributed import Client, Security

from photodrop import __version__
from photodrop.cluster import helper
from photodrop.ingest.board import Board
from photodrop.ingest.events import HelperChanged, SlotsChanged, Trouble
from photodrop.ingest.orders import Order, Outcome
from photodrop.pool.failure import summarize
from photodrop.render.fast_paths import FastPath
from photodrop.render.plan import installed_extras

_LOOK_SECONDS = 1
_CONNECT_SECONDS = 3  # also the pause between two tries
_ANSWER_SECONDS = 30


@dataclass(frozen=True)
class Access:
    """Where these files are not given, Dask's own settings for TLS apply."""

    address: str
    tls_ca_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None


@dataclass(eq=False)
class Helper:
    address: str
    threads: int
    bytes_a_job: int
    unusable: frozenset[FastPath]
    client: Any
    has_left: asyncio.Event = field(default_factory=asyncio.Event)

    async def render(self, order: Order, whole: Outcome, data: bytes) -> Outcome:
        future = self.client.submit(
            helper.render, order, whole, data, workers=[self.address], pure=False
        )
        try:
            outcome: Outcome = await future
        finally:
            future.release()  # which also withdraws a task that has not begun
        return outcome


class Link:
    def __init__(self, access: Access, board: Board) -> None:
        self.helpers: dict[str, Helper] = {}
        self.has_tried = asyncio.Event()
        self._access = access
        self._board = board
        self._greetings: dict[str, asyncio.Task[None]] = {}  # by address, for as long as it stays
        for name in ("distributed", "tornado"):  # each of their faults gets one line of ours
            logging.getLogger(name).handlers = [logging.NullHandler()]
            logging.getLogger(name).propagate = False
        for name in ("distributed.client", "distributed.gc", "tornado.application"):
            logging.getLogger(name).handlers = [logging.NullHandler()]

    async def run(self) -> None:
        while True:
            try:
                await self._stay_connected()
            except Exception as error:
                if Trouble.CLUSTER_UNREACHABLE not in self._board.troubles:
                    why = summarize(error.__cause__ or error)
                    reason = f"cannot use the cluster at {self._access.address}: {why}"
                    self._board.report(Trouble.CLUSTER_UNREACHABLE, f"{reason}; working locally")
            self.has_tried.set()
            await asyncio.sleep(_CONNECT_SECONDS)

    async def _stay_connected(self) -> None:
        client: Any = Client(  # type: ignore[no-untyped-call]
            self._access.address,
            security=self._security(),
            timeout=_CONNECT_SECONDS,
            name="photodrop",
            asynchronous=True,
            set_as_default=False,
            direct_to_workers=False,  # so the NAS needs to reach the scheduler alone
        )
        try:
            await asyncio.wait_for(client, 3 * _CONNECT_SECONDS)
            # It unpacks every task, so it needs photodrop too.
            if fault := await _fault_of(client.run_on_scheduler):
                raise ConnectionError(f"its scheduler {fault}")
            self._board.report(Trouble.CLUSTER_UNREACHABLE, None)
            stream = client.scheduler_comm
            while client.scheduler_comm is stream:  # Dask reconnects to a new scheduler unasked
                facts = await asyncio.wait_for(client.scheduler.identity(), _ANSWER_SECONDS)
                self._follow(client, facts["workers"])
                if not self.has_tried.is_set():
                    await asyncio.gather(*self._greetings.values())
                    self.has_tried.set()
                await asyncio.sleep(_LOOK_SECONDS)
            raise ConnectionError("the connection to its scheduler was lost")
        finally:
            self._follow(client, {})
            with suppress(Exception):
                await asyncio.wait_for(client.close(), 1)

    def _security(self) -> Security:
        access = self._access
        files = {
            "tls_ca_file": access.tls_ca_file,
            "tls_client_cert": access.tls_cert,
            "tls_client_key": access.tls_key,
        }
        given: dict[str, Any] = {name: str(file) for name, file in files.items() if file}
        return Security(require_encryption=True if given else None, **given)  # type: ignore[no-untyped-call]

    def _follow(self, client: Any, workers: Mapping[str, Mapping[str, Any]]) -> None:
        for address in self._greetings.keys() - workers.keys():
            self._greetings.pop(address).cancel()
            if gone := self.helpers.pop(address, None):
                gone.has_left.set()
                self._board.emit(HelperChanged(address, "left"), SlotsChanged())
        for address in workers.keys() - self._greetings.keys():
            greeting = self._greet(client, address, workers[address])
            self._greetings[address] = asyncio.create_task(greeting)

    async def _greet(self, client: Any, address: str, facts: Mapping[str, Any]) -> None:
        async def ask(function: Callable[[], Any]) -> Any:
            return (await client.run(function, workers=[address]))[address]

        if not (fault := await _fault_of(ask)):
            try:
                abilities = await asyncio.wait_for(ask(helper.prepare), _ANSWER_SECONDS)
            except Exception as error:
                fault = f"cannot render: {summarize(error)}"
            else:
                if lacking := ",".join(sorted(installed_extras() - {*abilities["extras"]})):
                    fault = (
                        f"lacks an extra that is used here; there, run pip install '.[{lacking}]'"
                    )
        if fault:
            self._board.emit(HelperChanged(address, "passed over", f"it {fault}"))
            return
        share = (facts["memory_limit"] or 1 << 62) // 2 // facts["nthreads"]  # Dask pauses at 80%
        unusable = frozenset(map(FastPath, abilities["unusable"]))
        self.helpers[address] = Helper(address, facts["nthreads"], share, unusable, client)
        self._board.emit(HelperChanged(address, "joined"), SlotsChanged())


async def _fault_of(ask: Callable[[Callable[[], str]], Any]) -> str | None:
    try:
        version = await asyncio.wait_for(ask(helper.version), _ANSWER_SECONDS)
    except Exception as error:
        return f"needs photodrop {__version__} installed, and says {summarize(error)}"
    if version != __version__:
        return f"needs photodrop {__version__} installed, and has {version}"
    return None
