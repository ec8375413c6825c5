"""Finds what a command acts on: the running daemon or, while that is stopped, its catalog."""

import asyncio
import json
import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from photodrop.cli.wiring import make_config, make_hooks, state_folder, token_of, with_engine
from photodrop.engine import (
    PAUSE_REASON,
    Config,
    Engine,
    Status,
    describe_filing,
    describe_kept_calls,
    describe_listed,
    describe_refiling,
    describe_status,
    describe_verification,
)
from photodrop.hooks.subscriber import Hooks
from photodrop.model.export import ExportQuery
from photodrop.model.health import Trouble
from photodrop.model.inputs import Command
from photodrop.model.roots import INBOX, Root, Roots, joined
from photodrop.model.template import Naming
from photodrop.settings import Settings
from photodrop.settings.values import Address, parse_address
from photodrop.store.catalog import CATALOG_NAME, Note
from photodrop.store.errors import InUse, Refused, Unavailable
from photodrop.store.listing import Listing, Selection
from photodrop.store.marker import drop_folder_of

Value = TypeVar("Value")
Json = dict[str, Any]
Receive = Callable[[bytes, int], None]  # takes the next part of a zip, and the count of its files

_ADDRESS_FILE = "listen"  # in the state folder
_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_ANSWER_SECONDS = 10
_PATHS_AT_A_TIME = 100
_PAGE = 1000
_CHUNK_BYTES = 1 << 18


class NoDaemon(Unavailable):
    pass


class DaemonTarget:
    def __init__(self, address: Address, token: str | None) -> None:
        self._address = address._replace(host=_ANY_ADDRESS.get(address.host, address.host))
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def status(self) -> Json:
        return self._ask("GET", "status", timeout=_ANSWER_SECONDS)

    def config(self) -> Json:
        return self._ask("GET", "config", timeout=_ANSWER_SECONDS)

    def photos(self, selection: Selection) -> Iterator[Json]:
        query = f"state={','.join(selection.states)}&held={selection.only_held:d}"
        return self._pages("photos", query)

    def history(self, path: str) -> Iterator[Json]:
        return self._pages("history", f"path={quote(os.fsencode(path))}")

    def apply(self, name: str, command: Command, paths: Sequence[str]) -> tuple[int, list[str]]:
        answers = [
            self._ask("POST", name, {"paths": paths[start : start + _PATHS_AT_A_TIME]})
            for start in range(0, len(paths) or 1, _PATHS_AT_A_TIME)
        ]
        unknown = [path for answer in answers for path in answer["unknown"]]
        return sum(answer[command.past_tense] for answer in answers), unknown

    def pause(self, is_paused: bool) -> None:
        self._ask("POST", "pause" if is_paused else "resume")

    def prune(self) -> int:
        return int(self._ask("POST", "prune")["pruned"])

    def refile(self, paths: Sequence[str], *, is_dry_run: bool) -> Json:
        return self._ask("POST", "refile", {"paths": paths, "dry_run": is_dry_run})

    def verify(self, paths: Sequence[str]) -> Json:
        return self._ask("POST", "verify", {"paths": paths})

    def kept_calls(self) -> Iterator[Json]:
        return self._pages("hooks", "")

    def replay(self) -> int:
        return int(self._ask("POST", "hooks/replay")["replayed"])

    def export(self, query: ExportQuery, receive: Receive) -> None:
        given = {key: value for key, value in query._asdict().items() if value not in (None, "")}
        pairs = [*(("folder", os.fsencode(path)) for path in given.pop("paths")), *given.items()]
        with self._request("GET", f"export?{urlencode(pairs)}") as response:
            count = int(response.headers["X-Photodrop-Files"])
            try:
                while chunk := response.read(_CHUNK_BYTES):
                    receive(chunk, count)
            except (ConnectionError, HTTPException):
                raise Unavailable(f"the daemon at {self._address} has broken off") from None

    def _pages(self, route: str, query: str) -> Iterator[Json]:
        cursor: str | None = ""
        while cursor is not None:
            page = self._ask("GET", f"{route}?{query}&limit={_PAGE}&cursor={cursor}")
            yield from page[route]
            cursor = page["next"]

    def _ask(
        self, method: str, route: str, body: Json | None = None, timeout: float | None = None
    ) -> Json:
        with self._request(method, route, body, timeout) as response, self._reaching():
            answer = dict(json.load(response))
        if "error" in answer:  # an older daemon lacks the route
            raise Unavailable(f"the daemon at {self._address} says: {answer['error']}")
        return answer

    @contextmanager
    def _request(
        self, method: str, route: str, body: Json | None = None, timeout: float | None = None
    ) -> Iterator[HTTPResponse]:
        """Gives the response, unless that tells of an error."""
        with closing(HTTPConnection(*self._address, timeout=timeout)) as connection:
            with self._reaching():
                connection.request(
                    method, f"/api/{route}", json.dumps(body) if body else None, self._headers
                )
                response = connection.getresponse()
                is_full = response.status == 503 and response.length == 0
                # A command that has found none of its paths is answered in full, with a 404.
                is_command = method == "POST" and response.status == 404
                is_refused = response.status != 200 and not (is_full or is_command)
                error = (
                    "too many connections"
                    if is_full
                    else is_refused and json.load(response)["error"]
                )
            if error:
                fix = (
                    "; give it with --config or PHOTODROP_HTTP__TOKEN"
                    if response.status == 401
                    else ""
                )
                raise Unavailable(f"the daemon at {self._address} says: {error}{fix}")
            yield response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise Unavailable(f"the daemon at {self._address} is not answering") from None
        except (OSError, HTTPException, ValueError, TypeError, KeyError):
            raise NoDaemon(
                f"no daemon answers at {self._address}; name it with --listen, or its folders "
                "with --config or --output"
            ) from None


class CatalogTarget:
    """Does in this process what a daemon would be asked to."""

    def __init__(self, settings: Settings, output: Path) -> None:
        state = state_folder(settings, output)
        self._file = state / CATALOG_NAME
        try:
            marked = "" if settings.drop or settings.sources else drop_folder_of(output)
        except OSError as error:
            message = f"cannot open {output} as an output folder of photodrop: {error.strerror}"
            raise Refused(message) from None
        self._settings = settings
        try:
            self._file.stat()
        except OSError as error:
            raise Unavailable(
                f"no daemon answers, and there is no catalog to read in {state} "
                f"({error.strerror}); start photodrop run, or give its settings with --config"
            ) from None
        with self._listing() as listing:
            listing.check()
            library, noted = settings.library.path or listing.library(), listing.sources()
        drop = settings.drop or (Path(marked) if marked else None)
        given: dict[str, object] = {
            "drop": drop or (None if settings.sources else output)
        }  # any folder will do
        given |= {"library": settings.library.model_copy(update={"path": library})}
        config = make_config(settings.model_copy(update=given))
        roots = replace(config.roots, drop=drop)
        if not (settings.drop or settings.sources):  # so they are as the daemon last had them
            inbox = noted.get(INBOX) if drop else None
            named = tuple(root for root in noted.values() if root != inbox and not root.is_removed)
            roots = replace(roots, named=named, drop_mode=inbox.mode if inbox else roots.drop_mode)
        self._config = config.with_roots(roots)
        self._removed = [root for root in noted.values() if root.prefix not in roots.by_prefix]

    def status(self) -> Json:
        with self._listing() as listing:
            troubles = {Trouble.PAUSED: PAUSE_REASON} if listing.note(Note.PAUSED) else {}
            totals = listing.totals()
            hooks = [listing.calls.counts(each.key) for each in listing.calls.subscriptions()]
        counts = sum(totals.values(), Counter[str]())
        status = Status(
            self._config,
            counts,
            troubles,
            totals,
            hooks=hooks,
            removed=self._removed,
            is_running=False,
        )
        return describe_status(status)

    def photos(self, selection: Selection) -> Iterator[Json]:
        with self._listing() as listing:
            after = ""
            while page := listing.page(selection, after, _PAGE):
                yield from (describe_listed(listing, photo, self._config.roots) for photo in page)
                after = page[-1].path

    def history(self, path: str) -> Iterator[Json]:
        with self._listing() as listing:
            after = 0
            while page := listing.history.about(path, after, _PAGE):
                yield from map(describe_filing, page)
                after = page[-1].id

    def apply(self, name: str, command: Command, paths: Sequence[str]) -> tuple[int, list[str]]:
        return self._do(lambda engine: engine.command(command, paths or [""]))

    def pause(self, is_paused: bool) -> None:
        self._do(lambda engine: engine.pause(is_paused))

    def prune(self) -> int:
        return self._do(Engine.prune)

    def refile(self, paths: Sequence[str], *, is_dry_run: bool) -> Json:
        if not (self._settings.drop or self._settings.sources):
            self._config = self._config_of_last_run()
        report = self._do(lambda engine: engine.refile(paths, is_dry_run=is_dry_run))
        return describe_refiling(report, is_dry_run=is_dry_run)

    def verify(self, paths: Sequence[str]) -> Json:
        return describe_verification(self._do(lambda engine: engine.verify(paths)))

    def kept_calls(self) -> Iterator[Json]:
        with self._listing() as listing:
            after = 0
            while page := describe_kept_calls(listing, after, _PAGE):
                yield from page
                after = page[-1]["number"]

    def replay(self) -> int:
        """With the hooks' settings at hand, it makes the calls too."""

        async def replay(engine: Engine) -> int:
            async def call_all() -> None:
                await Hooks(engine, make_hooks(self._settings)).finish()

            return await engine.replay(call_all)

        return self._do(replay)

    def export(self, query: ExportQuery, receive: Receive) -> None:
        async def export(engine: Engine) -> None:
            async with engine.export(query, can_render=self._has_its_renditions()) as found:
                if not found.count:
                    raise Unavailable(f"no photo with the rendition {found.rendition} matches")
                async for chunk in found.chunks():
                    await asyncio.to_thread(receive, chunk, found.count)

        self._do(export, log_level="warning")

    def _has_its_renditions(self) -> bool:
        """Whether these are settings to render by. The defaults could undo a user's own."""
        with self._listing() as listing:
            is_as_last_run = listing.note(Note.RECIPES) == self._config.policy.fingerprint
        return bool(self._settings.drop or self._settings.sources) or is_as_last_run

    def _config_of_last_run(self) -> Config:
        """The defaults would undo its templates, and leave renditions of its own behind."""
        config, given = self._config, self._settings.library
        with self._listing() as listing:
            naming = listing.note(Note.NAMING)
        if not (naming and self._has_its_renditions()):
            raise Refused("refile needs the settings that photodrop runs with: give --config")
        templates = json.loads(naming)
        templates |= {key: getattr(given, key) for key in templates.keys() & given.model_fields_set}
        return replace(config, source=replace(config.source, naming=Naming(**templates)))

    @contextmanager
    def _listing(self) -> Iterator[Listing]:
        try:
            with closing(Listing(self._file)) as listing:
                yield listing
        except sqlite3.Error as error:
            raise Unavailable(f"cannot read the catalog {self._file}: {error}") from None

    def _do(self, command: Callable[[Engine], Awaitable[Value]], log_level: str = "") -> Value:
        try:
            return with_engine(self._config, log_level or self._settings.log.level, command)
        except InUse as error:
            raise Unavailable(f"{error}, and takes no commands at a known address") from None


Target = DaemonTarget | CatalogTarget


def find_daemon(settings: Settings, *, has_address: bool) -> DaemonTarget:
    """`has_address` says that the user named the daemon with --listen."""
    token = token_of(settings)
    if settings.output is None or has_address:
        return DaemonTarget(settings.http.listen, token)
    address = _recorded_address(state_folder(settings, settings.output)) or settings.http.listen
    daemon = DaemonTarget(address, token)
    if os.path.realpath(daemon.status().get("output", "/")) != os.path.realpath(settings.output):
        raise NoDaemon(f"the daemon at {address} works on other folders")
    return daemon


def find_target(settings: Settings, *, has_address: bool) -> Target:
    try:
        daemon = find_daemon(settings, has_address=has_address)
        daemon.status()
    except NoDaemon:
        if settings.output is None:
            raise
        return CatalogTarget(settings, settings.output)
    return daemon


def record_address(state: Path, address: Address) -> None:
    """Lets a command that knows only the folders find the daemon that is working on them.

    It is best effort and in the background, as the folder may be offline, full or hung.
    """

    def write() -> None:
        with suppress(OSError):
            (state / _ADDRESS_FILE).write_text(f"{address}\n")

    threading.Thread(target=write, daemon=True).start()


def _recorded_address(state: Path) -> Address | None:
    with suppress(OSError, ValueError):
        return parse_address((state / _ADDRESS_FILE).read_text().strip())
    return None


def roots_in(status: Json) -> Roots:
    """With the sources that were removed, whose paths the catalog and the history still have."""
    drop, library = (status[key] and Path(status[key]) for key in ("drop", "library"))
    listed = status.get("sources", []) + status.get("removed_sources", [])  # 0.1.0 has neither
    own = Roots(drop, library).by_prefix
    named = (
        Root(s["name"], s["folder"], Path(s["path"])) for s in listed if s["folder"] not in own
    )
    return Roots(drop, library, tuple(named))


def known_as(roots: Roots, typed: Path) -> str:
    """The catalog's path for one that a person typed, through any links on the way."""
    path = Path(os.path.realpath(typed))
    # Resolving a folder that hangs would hang too, so the paths as they are given come first.
    for resolve in (os.path.abspath, os.path.realpath):
        for root in roots.by_prefix.values():
            if path.is_relative_to(top := resolve(root.path)):
                return joined(root.prefix, *path.relative_to(top).parts)
    titles = " or ".join(map(roots.title, sorted(roots.by_prefix.values(), key=roots.is_library)))
    raise Refused(f"{typed.absolute()} is not in {titles}")
