"""Does in this process, on the catalog, what a daemon would be asked to."""

import asyncio
import json
import sqlite3
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from photodrop.cli.targets.daemon import Json, Receive
from photodrop.cli.wiring import make_config, make_hooks, state_folder, with_engine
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
from photodrop.model.roots import INBOX
from photodrop.model.template import Naming
from photodrop.settings import Settings
from photodrop.store.catalog import CATALOG_NAME, Note
from photodrop.store.errors import InUse, Refused, Unavailable
from photodrop.store.listing import Listing, Selection
from photodrop.store.marker import drop_folder_of

Value = TypeVar("Value")

_PAGE = 1000


class CatalogTarget:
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
        given = {
            "drop": drop or (None if settings.sources else output),  # any folder will do
            "library": settings.library.model_copy(update={"path": library}),
        }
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
            raise Unavailable(
                f"{error}, and no daemon answers at a known address; wait for photodrop once to "
                "end, or name the daemon with --listen"
            ) from None
