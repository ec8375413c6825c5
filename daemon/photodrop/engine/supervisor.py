"""All the work that goes on while one output folder and its catalog are open."""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import NoReturn

from photodrop.engine.concurrency import Trigger, first_finished, next_multiple
from photodrop.engine.context import Context
from photodrop.engine.discovery import prune
from photodrop.engine.layout import tree_of
from photodrop.engine.recovery import Recovery
from photodrop.engine.scheduler import Scheduler
from photodrop.engine.source import Source
from photodrop.engine.sources import Sources
from photodrop.engine.transaction import Message, Store, SyncWanted, Transaction
from photodrop.engine.unfinished import report_unfinished
from photodrop.engine.verifier import Verifier
from photodrop.engine.writer import BATCH, CatalogWriter
from photodrop.engine.writer_thread import WriterThread
from photodrop.model.events import Event, JobEnded
from photodrop.model.health import Stops, Trouble
from photodrop.model.inputs import Command, Commanded
from photodrop.model.limits import Space
from photodrop.model.refiling import RefileReport
from photodrop.store.catalog import Note
from photodrop.store.errors import OutputUnwritable, Unavailable

PAUSE_REASON = "rendering was paused by hand; run photodrop resume to carry on"

# While there is more to come, a sync waits this long to take several photos along.
_SYNC_LINGER_SECONDS = 0.25
_SETTLING_POLL_SECONDS = 0.1


class Supervisor:
    def __init__(self, context: Context, store: Store) -> None:
        loop = asyncio.get_running_loop()
        transaction = Transaction(store, lambda sent: loop.call_soon_threadsafe(self._route, sent))
        self._context = context
        self._monitor = context.monitor
        self._store = store
        self._writer = CatalogWriter(transaction, context.config.policy)
        self.writer = WriterThread(self._writer, context.threads.writer, context.monitor)
        self.sources = Sources(context, self.writer)
        self.scheduler = Scheduler(context, self.writer, self.sources.can_trust_lease)
        self.verifier = Verifier(context, self.writer)
        self._recovery = Recovery(self.writer, context.config.state)
        self._unsynced_jobs: list[str] = []
        self._is_syncing = False
        self._sync_wanted, self._sync_urgent = Trigger(), Trigger()
        self._beat_wanted, self._policy_changed, self._hooks_changed = (
            Trigger(),
            Trigger(),
            Trigger(),
        )

    async def run(self, *, watch: bool) -> bool:
        """True once all is done, which with `watch` is never. False if the catalog was replaced."""
        if not await self._check_folders():
            return False
        self._is_syncing = True
        await self._set_hooks()
        await self._recovery.start()
        self._report_pause(bool(await self.writer.call(self._store.catalog.note, Note.PAUSED)))
        for trouble in (Trouble.OUTPUT_OFFLINE, Trouble.OUTPUT_UNWRITABLE):
            self._monitor.report(trouble, None)
        await self.sources.report_offline()
        lasting = [self.sources.run(watch=watch), self.scheduler.run(), self._sync()]
        lasting += [self._follow_policy(), self._follow_hooks()]
        if watch:
            lasting += [self._verify(), report_unfinished(self._context, self.writer)]
        return bool(await first_finished(*lasting, self._beat(), self._finish(watch)))

    async def serve_requests(self, is_ready: asyncio.Event) -> None:
        """Instead of `run`, for a command that needs a few renditions made."""
        self._context.is_on_request = self._is_syncing = True
        await self._recovery.start(with_policy=False)
        is_ready.set()
        await first_finished(self.scheduler.run(), self._sync())

    def apply_settings(self) -> None:
        """The policy goes to the writer at once, ahead of any request that counts on it."""
        self._context.threads.writer.submit(self._recovery.swap_policy, self._context.config.policy)
        self._policy_changed.set()
        self._hooks_changed.set()
        self._beat_wanted.set()
        self.scheduler.apply_limits()
        self.sources.apply_settings()
        self.verifier.settings_changed.set()

    async def command(
        self, command: Command, paths: Sequence[str], mark: int
    ) -> tuple[int, list[str]]:
        """Gives the number of photos changed, and the paths where no photo is known."""
        changed, unknown = 0, []
        given = Commanded(command, self._writer.clock().wall, mark=mark)
        if command is Command.RETRY:
            paths = await self.writer.call(self._writer.with_sources_of_deleted, paths)
        for path in paths:
            after = ""
            while batch := await self.writer.call(self._store.catalog.paths_at, path, after, BATCH):
                given = given._replace(is_named=batch == [path])
                changed += await self.writer.call(self._writer.obey, batch, given)
                given = given._replace(place=given.place + len(batch))
                after = batch[-1]
            if path and not after:
                unknown.append(path)
        return changed, unknown

    async def pause(self, is_paused: bool) -> None:
        await self.writer.call(
            self._store.catalog.put_note, Note.PAUSED, "yes" if is_paused else ""
        )
        self._report_pause(is_paused)

    async def prune(self) -> int:
        hanging = [prefix for prefix, each in self.sources.by_prefix.items() if each.is_hanging]
        await self.writer.call(self._writer.volumes.note_roots)
        pruned = await prune(self._context, self.writer, hanging)
        await self.sources.report_offline()
        return pruned

    async def refile(self, paths: Sequence[str], is_dry_run: bool) -> RefileReport:
        context, keeper = self._context, self._context.filing
        if not (keeper and context.config.library):
            raise Unavailable("there is no library to refile")
        if Stops.ACCESS in self._monitor.stops_at(""):
            raise Unavailable("; ".join(self._monitor.troubles.values()))
        await self.writer.call(self._writer.volumes.note_roots)
        root, thread = context.config.roots.by_prefix[""], context.threads.of("").filing
        tree = await thread.run(tree_of, context.config, [root])
        filing = self.sources.filing_context(root, tree, await thread.run(tree.view))

        async def refile() -> RefileReport:
            return await thread.run(keeper.refile, filing._replace(is_preview=is_dry_run), paths)

        # Renditions that have moved and are not synced would be made again after a crash.
        report = await (refile() if self._is_syncing else first_finished(refile(), self._sync()))
        await self.sync()
        return report

    async def sync(self) -> None:
        """Make all that has been published durable, and only then record it as done."""
        self._unsynced_jobs = []
        publisher = self._writer.publisher
        batch = await self.writer.call(lambda: publisher.unsynced.copy())

        def sync() -> Space:
            publisher.sync(batch)
            return self._store.output.space()

        self._note_space(await self._context.threads.sync.run(sync))
        await self.writer.call(self._writer.record_sync, batch)

    def _route(self, messages: list[Message]) -> None:
        for message in messages:
            if isinstance(message, SyncWanted):
                self._unsynced_jobs += [message.job] if message.job else []
                self._sync_wanted.set()
            elif isinstance(message, Event) and not isinstance(message, JobEnded):
                self._monitor.emit(message)
            else:
                self.scheduler.on_message(message)
        if self._is_sync_urgent():
            self._sync_urgent.set()

    def _is_sync_urgent(self) -> bool:
        jobs, viewed = self._unsynced_jobs, self._context.viewers.places
        return bool(jobs) and (self._monitor.backlog <= len(jobs) or any(p in viewed for p in jobs))

    async def _sync(self) -> NoReturn:
        while True:
            await self._sync_wanted.wait()
            deadline = time.monotonic() + _SYNC_LINGER_SECONDS
            while not self._is_sync_urgent() and await self._sync_urgent.wait(until=deadline):
                pass
            await self.sync()

    async def _verify(self) -> None:
        await self.sources.surveyed.wait()  # or it would take an edit for a missing file
        await self.verifier.run()

    async def _follow_hooks(self) -> None:
        while await self._hooks_changed.wait():
            await self._set_hooks()

    async def _set_hooks(self) -> None:
        await self.writer.call(self._writer.outbox.set_hooks, self._context.config.hooks)

    async def _follow_policy(self) -> None:
        while True:
            naming = json.dumps(asdict(self._context.config.source.naming))
            await self.writer.call(self._store.catalog.put_note, Note.NAMING, naming)
            await self._policy_changed.wait()
            await self._recovery.apply_policy()

    async def _beat(self) -> bool:
        """Returns only when the catalog's file has been deleted or replaced."""
        while True:
            await self._beat_wanted.wait(next_multiple(self._context.config.heartbeat_seconds))
            if not await self._check_folders():
                return False
            self._monitor.report(Trouble.OUTPUT_OFFLINE, None)
            self._monitor.report(Trouble.NO_WORKERS, None)  # the next job shows whether it lasts
            self.scheduler.apply_limits()
            fault = self.writer.write_fault
            if fault and Trouble.OUTPUT_UNWRITABLE in self._monitor.troubles:
                with suppress(OutputUnwritable):
                    await self.writer.call(self._store.output.probe, fault.folder, fault.size)
                    self._monitor.report(Trouble.OUTPUT_UNWRITABLE, None)

    async def _check_folders(self) -> bool:
        """Whether the catalog is in place. It is one call, as each one wakes an idle daemon."""
        sources, patience = (
            [*self.sources.by_prefix.values()],
            self._context.config.patience_seconds,
        )
        found: tuple[Space, bool] | None = None
        in_hand: Source | None = None

        def check() -> None:
            nonlocal found, in_hand
            self._store.require_in_place()
            found = self._store.output.space(), self._store.catalog.is_in_place()
            for in_hand in sources:
                in_hand.check()

        checking, slow = self._context.threads.heartbeat.run(check), None
        while not (await asyncio.wait([checking], timeout=patience / 2))[0]:
            is_stuck, slow = slow == [in_hand], [in_hand]
            if is_stuck and in_hand:
                in_hand.on_hang()
                checking.cancel()  # its thread is left to it, and the next beat takes another
                break
            if is_stuck:
                report_output_hung(self._context)
        else:
            checking.result()
        assert found
        self._note_space(found[0])
        for source in sources:
            source.on_heartbeat()
        return found[1]

    async def _finish(self, watch: bool) -> bool:
        def is_drained() -> bool:
            return not self._monitor.backlog or (
                not watch and Stops.BACKFILL in self._monitor.stops
            )

        def is_at_rest() -> bool:
            return is_drained() and self.scheduler.idle.is_set() and not self.sources.busy_with()

        while True:
            while not is_at_rest():
                await self.scheduler.idle.wait()
                while endings := self.sources.busy_with():
                    await first_finished(*(each.wait() for each in endings))
                await self._monitor.until(is_drained)
            # While backfill is held back, an inbox photo may still be waiting to settle.
            if self._monitor.backlog and await self.writer.call(self._store.catalog.has_settling):
                await asyncio.sleep(_SETTLING_POLL_SECONDS)
            elif is_at_rest():
                break
        self.scheduler.apply_limits()
        # A file in the output may belong to a photo that is waiting, or that cannot be seen.
        is_blind = {
            Trouble.DROP_UNREACHABLE,
            Trouble.DROP_EMPTIED,
            Trouble.UNREADABLE_FOLDERS,
        } & self._monitor.troubles.keys()
        if not (self._monitor.backlog or is_blind):
            with suppress(OutputUnwritable):
                await self._recovery.check_strays()
        if watch:
            await asyncio.Future()
        return True

    def _note_space(self, space: Space) -> None:
        config = self._context.config
        self._context.space, least = space, config.min_free.of(space)
        reason = (
            f"{config.output} has less than {least / 1e6:,.0f} MB free (the setting min_free), so "
            "rendering is paused until it has more"
        )
        self._monitor.report(Trouble.LOW_SPACE, reason if space.free < least else None)

    def _report_pause(self, is_paused: bool) -> None:
        self._monitor.report(Trouble.PAUSED, PAUSE_REASON if is_paused else None)


def report_output_hung(context: Context) -> None:
    reason = f"the output folder {context.config.output} is not answering"
    context.monitor.report(Trouble.OUTPUT_OFFLINE, reason)
