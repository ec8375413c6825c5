"""The engine as others see it. It opens the output, works, and waits out what interrupts that."""

import asyncio
import itertools
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

from photodrop.engine import layout, opening
from photodrop.engine.concurrency import (
    Value,
    cancel_and_wait,
    first_finished,
    next_beat,
    warn_if_slow,
)
from photodrop.engine.config import Config
from photodrop.engine.context import Context, Executor, LibraryKeeper
from photodrop.engine.export import Export
from photodrop.engine.fetch import OpenRendition, fetch
from photodrop.engine.monitor import Monitor
from photodrop.engine.outbox import NextCall
from photodrop.engine.pace import Pace
from photodrop.engine.preview import Preview, Previewer
from photodrop.engine.status import Status
from photodrop.engine.supervisor import Supervisor, report_output_hung
from photodrop.engine.transaction import Store
from photodrop.engine.verifier import VerifyReport
from photodrop.engine.workers import PhotoAssignment, Workers, check_sandbox
from photodrop.engine.writer import STORE_FAULTS, CatalogWriter
from photodrop.jobs import JobResult
from photodrop.model.calls import Call, CallCounts
from photodrop.model.export import ExportQuery
from photodrop.model.health import Stops, Trouble
from photodrop.model.inputs import Command
from photodrop.model.limits import Space
from photodrop.model.refiling import RefileReport
from photodrop.store.catalog import CATALOG_NAME
from photodrop.store.errors import InUse, OutputOffline, Refused, Unavailable
from photodrop.store.integrity import is_damage
from photodrop.store.listing import Listing

_CLOSING_SECONDS = 2  # that a stop waits for the disk; what is left is redone at the next start
_QUERY_SECONDS = 30
_NO_OUTPUT = {Trouble.OUTPUT_OFFLINE, Trouble.OUTPUT_UNWRITABLE}


class Engine:
    """Create it inside the running loop, subscribe, and call `run`, `once` or `preview`.

    The commands, such as `prune`, work with or without `run`. They raise `Unavailable`.
    """

    def __init__(self, config: Config, filing: LibraryKeeper | None = None) -> None:
        self.monitor = Monitor()
        self.subscribe = self.monitor.subscribe
        self._workers = Workers(self.monitor, config.roots)
        self._context = Context(config, self.monitor, self._workers, filing)
        self._open_store: Callable[[Config, str, bool], Store] = opening.open_store
        self._pace = Pace(self.monitor, asyncio.get_running_loop().time)
        self._supervisor: Supervisor | None = None
        self._is_open = asyncio.Event()
        self._has_begun = asyncio.Event()
        self.is_watching = False  # as a daemon does, and a single run does not
        self._known_id = ""
        self._is_damaged = False

    @property
    def config(self) -> Config:
        return self._context.config

    def use_executor(self, executor: Executor) -> None:
        """Call it before the work begins."""
        self._context.executor = executor

    def reconfigure(self, config: Config) -> None:
        """Running jobs end under the old settings. Of the folders, only named sources change."""
        if config != self.config:
            self._context.config = config
            if self._supervisor:
                self._supervisor.apply_settings()

    async def aclose(self) -> None:
        await self._workers.stop_inspecting()
        self._workers.files.close()
        self._context.threads.close()

    # The three ways to work

    async def run(self, alongside: Callable[[], Awaitable[None]]) -> None:
        """Work until cancelled. Raises `Refused` at the start, or else runs `alongside` too."""
        self._has_begun.set()
        self.is_watching = True
        self._workers.probe.begin(None, self.config.policy.plan)  # so that the status is right

        async def work() -> None:
            for attempt in itertools.count():
                try:
                    await self._work(watch=True)
                except Refused as error:
                    # `relink` locks the output for a moment, while a daemon may be waiting for it.
                    may_be_relink = attempt > 0 and isinstance(error, InUse)
                    if not (self._known_id or may_be_relink):
                        raise
                    self.monitor.report(Trouble.OUTPUT_OFFLINE, str(error))
                await next_beat(self.config.heartbeat_seconds)

        async def announce() -> None:
            await self._until_open_or(lambda: Stops.NEW_JOBS in self.monitor.stops)
            await alongside()
            await asyncio.Future()

        await first_finished(work(), announce())

    async def once(self, at_end: Callable[[], Awaitable[None]] | None = None) -> bool:
        """Do all that can be done now. False if a trouble, which stays reported, cut that short.

        `at_end` is awaited while the catalog is still open.
        """
        return await self._once(at_end and (lambda _: at_end()))

    async def preview(self) -> Preview:
        """Run as `once` does, on a copy of the catalog, and only note what would be written."""
        previewer = Previewer(self._context)
        self._open_store = previewer.open_store
        if not await self._once(previewer.collect):
            raise Unavailable("; ".join(self.monitor.troubles.values()))
        return await previewer.finish()

    # Questions

    async def confirm_cards(self) -> None:
        """Look at each card that is called safe again, before a person or a hook is told so."""
        if self._supervisor:
            await self._supervisor.sources.confirm_cards()

    def status(self) -> Status:
        """From memory alone."""
        supervisor, executor = self._supervisor, self._context.executor
        scheduler = supervisor and supervisor.scheduler
        queued = scheduler.backlog.queued.values() if scheduler else ()
        is_offline = Trouble.OUTPUT_OFFLINE in self.monitor.troubles
        return Status(
            self.config,
            self.monitor.counts,
            self.monitor.troubles,
            totals=self.monitor.totals,
            hooks=[
                self.monitor.hooks.counts.get(each.key, CallCounts()) for each in self.config.hooks
            ],
            source_troubles=self.monitor.by_source,
            removed=supervisor.writer.writer.volumes.removed if supervisor else (),
            cards={p: card.report for p, card in supervisor.sources.cards.items()}
            if supervisor
            else {},
            queue_depths=Counter(entry.priority for entry in queued),
            workers=scheduler.pool.load().workers if scheduler and scheduler.pool else (),
            remote=executor.load() if executor else (),
            jobs=scheduler.progress() if scheduler else {},
            sandbox_mode=scheduler.sandbox_mode if scheduler else None,
            unusable=self._workers.probe.unusable,
            rate=self._pace.rate,
            space=Space() if is_offline else self._context.space,
        )

    async def query(self, question: Callable[[Listing], Value]) -> Value:
        """Look into the catalog, which works even while the output cannot be written."""

        def ask() -> Value:
            with closing(Listing(self.config.state / CATALOG_NAME)) as listing:
                return question(listing)

        try:
            async with asyncio.timeout(_QUERY_SECONDS):
                return await self._context.threads.query.run(ask)
        except (sqlite3.Error, TimeoutError) as error:
            why = str(error) or "it is not answering"
            raise Unavailable(f"cannot read the catalog in {self.config.state}: {why}") from error

    async def fetch(self, rendition: str, path: str) -> OpenRendition:
        """Waits for it, as its viewer, if it has yet to be made. Raises `NoRendition`."""
        return await fetch(self._context, self._supervised, self.change_view, rendition, path)

    async def read_for_helper(
        self, assignment: PhotoAssignment, most_bytes: int
    ) -> tuple[JobResult, bytes | None]:
        """For an executor: what the photo is, with its bytes if they are to be rendered."""
        return await self._workers.read_for_helper(self.config.pool, assignment, most_bytes)

    # Commands

    def change_view(self, left: Iterable[str], entered: Iterable[str]) -> None:
        """Say which photos have left a viewer's screen, and which have come onto it."""
        changed = self._context.viewers.exchange(left, entered)
        if changed and self._supervisor:
            self._supervisor.scheduler.on_view_changed(changed)

    async def command(
        self, command: Command, paths: Sequence[str], mark: int = 0
    ) -> tuple[int, list[str]]:
        """Gives the number of photos changed, and the paths where no photo is known.

        `UNCANCEL` takes back the `CANCEL` that had the same `mark`.
        """
        async with self._supervised() as supervisor:
            return await supervisor.command(command, paths, mark)

    async def pause(self, is_paused: bool) -> None:
        async with self._supervised() as supervisor:
            await supervisor.pause(is_paused)

    async def prune(self) -> int:
        """Confirm that all absent photos were deleted."""
        async with self._supervised() as supervisor:
            return await supervisor.prune()

    async def refile(self, paths: Sequence[str], *, is_dry_run: bool) -> RefileReport:
        async with self._supervised() as supervisor:
            return await supervisor.refile(paths, is_dry_run)

    async def verify(self, paths: Sequence[str]) -> VerifyReport:
        async with self._supervised() as supervisor:
            return await supervisor.verifier.verify(paths)

    @asynccontextmanager
    async def export(self, query: ExportQuery, *, can_render: bool = True) -> AsyncIterator[Export]:
        """Raises `Refused` for a rendition that there is not."""
        async with self._supervised() as supervisor, AsyncExitStack() as stack:
            if can_render and not self._has_begun.is_set():
                is_ready = asyncio.Event()
                serving = asyncio.create_task(supervisor.serve_requests(is_ready))
                stack.push_async_callback(cancel_and_wait, [serving])
                await first_finished(is_ready.wait(), asyncio.wait([serving]))
                if serving.done():
                    serving.result()
            ways = self.query, self.fetch, self.change_view
            export = Export(self._context, supervisor, *ways, query, can_render)
            await export.prepare()
            yield export

    # The hooks' calls

    async def next_call(self, hook: str) -> NextCall | None:
        if not self._supervisor:  # or this would open the catalog for itself, in the run's way
            await self._has_begun.wait()
        return await self._on_writer(lambda w: w.outbox.next_call(hook, w.is_being_filed))

    async def end_call(self, call: Call, fault: str | None) -> None:
        """With a `fault`, it is given up and kept."""
        await self._on_writer(lambda writer: writer.outbox.end_call(call, fault))

    async def end_batch(self, hook: str) -> None:
        await self._on_writer(lambda writer: writer.outbox.end_batch(hook))

    async def replay(self, then: Callable[[], Awaitable[None]] | None = None) -> int:
        """Have the calls that were given up wait again. `then` runs while the catalog is open."""
        async with self._supervised():
            count = await self._on_writer(lambda writer: writer.outbox.replay())
            if then:
                await then()
        return count

    async def _on_writer(self, work: Callable[[CatalogWriter], Value]) -> Value:
        async with self._supervised() as supervisor:
            return await supervisor.writer.call(work, supervisor.writer.writer)

    async def _once(self, on_done: Callable[[Supervisor], Awaitable[None]] | None) -> bool:
        self._has_begun.set()
        halted = self.monitor.until(lambda: Stops.RUNNING_JOBS in self.monitor.stops)
        await first_finished(self._work(watch=False, on_done=on_done), halted)
        return Stops.RUNNING_JOBS not in self.monitor.stops

    async def _work(
        self, *, watch: bool, on_done: Callable[[Supervisor], Awaitable[None]] | None = None
    ) -> None:
        """Returns when the work is done, or a trouble has been reported that says why it is not."""
        check_sandbox(self.config.pool)
        while True:
            try:
                async with self._open() as supervisor:
                    if await supervisor.run(watch=watch):
                        return await on_done(supervisor) if on_done else None
            except STORE_FAULTS as error:
                self._is_damaged = self._is_damaged or is_damage(error)
                if not is_damage(error):
                    is_offline = isinstance(error, OutputOffline)
                    trouble = Trouble.OUTPUT_OFFLINE if is_offline else Trouble.OUTPUT_UNWRITABLE
                    return self.monitor.report(trouble, opening.describe_fault(self.config, error))

    @asynccontextmanager
    async def _supervised(self) -> AsyncIterator[Supervisor]:
        """The running supervisor or, if the engine is not running, one for this command alone."""
        troubles = self.monitor.troubles
        try:
            if not (self._has_begun.is_set() or self._supervisor):
                async with self._open() as supervisor:
                    yield supervisor
                return
            await self._until_open_or(lambda: _NO_OUTPUT & troubles.keys())
            if self._supervisor is None or Trouble.OUTPUT_OFFLINE in troubles:
                raise Unavailable(
                    "; ".join(troubles.values())
                    or "the output folder is being opened again; try again in a moment"
                )
            yield self._supervisor
        except STORE_FAULTS as error:
            raise Unavailable(opening.describe_fault(self.config, error)) from error

    async def _until_open_or(self, condition: Callable[[], object]) -> None:
        if self._supervisor is None:
            await first_finished(self._is_open.wait(), self.monitor.until(condition))

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[Supervisor]:
        context, config, threads = self._context, self.config, self._context.threads
        checking = threads.heartbeat.run(layout.check_layout, config)
        await warn_if_slow(checking, config.patience_seconds, lambda: report_output_hung(context))
        if config.library and not self._known_id:  # later, filing guards a library that turns up
            await threads.whole_tree.run(layout.check_inboxes, config)
        store = await threads.writer.run(self._open_store, config, self._known_id, self._is_damaged)
        self._known_id, self._is_damaged = store.marker.id, False
        supervisor = self._supervisor = Supervisor(context, store)
        self._is_open.set()
        try:
            yield supervisor
        finally:
            self._supervisor = None
            self._is_open.clear()
            with suppress(TimeoutError, *STORE_FAULTS):
                await asyncio.wait_for(supervisor.sync(), _CLOSING_SECONDS)
            # Shielded, as the lock must be given up whenever the disk does answer.
            closed = asyncio.shield(threads.writer.run(store.close))
            with suppress(TimeoutError, *STORE_FAULTS):
                await asyncio.wait_for(closed, _CLOSING_SECONDS)
