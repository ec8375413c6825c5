"""Keeps the answer to whether a memory card can be formatted, for as long as it is mounted."""

import asyncio
import os
from collections import defaultdict

from photodrop.engine.concurrency import Trigger
from photodrop.engine.context import Context
from photodrop.engine.discovery import Discovery
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.model.cards import MOST_LISTED, CardReport
from photodrop.model.events import CardChecked, Event, PhotoChanged, Recounted, TroubleChanged
from photodrop.model.health import Stops
from photodrop.model.names import is_housekeeping
from photodrop.model.photo import PRESENT_STATES, Photo, State
from photodrop.model.roots import Extent, joined


class CardCheck:
    def __init__(
        self,
        context: Context,
        writer: WriterThread,
        discovery: Discovery,
        work_idle: list[asyncio.Event],
    ) -> None:
        self.report = CardReport()
        self._wanted = Trigger()
        self.idle = self._wanted.idle
        self._context = context
        self._writer = writer
        self._discovery = discovery
        self._root = discovery.root
        self._work_idle = work_idle

    async def run(self) -> None:
        monitor, announced = self._context.monitor, CardReport(is_final=True)
        self._wanted.set()
        with monitor.subscribed(self._on_event):
            while await self._wanted.wait():
                while busy := [each for each in self._work_idle if not each.is_set()]:
                    await busy[0].wait()
                has_work = monitor.totals[self._root.prefix][State.PENDING]
                if has_work or Stops.ACCESS in monitor.stops_at("") or self._wanted.is_set():
                    continue
                report = await self._check()
                if not self._wanted.is_set():
                    self.report = report
                    if report != announced:
                        event = CardChecked(self._root.name, announced := report)
                        await self._writer.call(self._writer.writer.transaction.send, event)

    def _on_event(self, event: Event) -> None:
        """The answer is withdrawn at once, as people format a card on its word."""
        match event:
            case PhotoChanged(before, after):
                photo = after or before
                is_own = photo and self._context.config.roots.is_in(self._root, photo.path)
                if not is_own and _content(before) == _content(after):
                    return
            case TroubleChanged() | Recounted():
                pass
            case _:
                return
        self.report = CardReport()
        self._wanted.set()

    async def _check(self) -> CardReport:
        """By a walk of its own, which also meets the files that a scan gives no row."""
        walking = self._context.threads.of(self._root.prefix).scan.run(self._walk)
        (on_card, left_out), lacking = await walking, defaultdict(list)
        lacking["ignored"], in_library, after = left_out, 0, ""
        while batch := await self._writer.call(self._judge_some, after):
            for path, lack in batch:
                on_card.discard(after := path)
                if lack:
                    lacking[lack].append(path)
                else:
                    in_library += 1
        lacking["held"] += sorted(on_card)
        lists = (tuple(lacking[kind][:MOST_LISTED]) for kind in ("deleted", "held", "ignored"))
        deleted, held, ignored = lists
        count = sum(map(len, lacking.values()))
        return CardReport(in_library, count, deleted, held, ignored, is_final=True)

    def _walk(self) -> tuple[set[str], list[str]]:
        prefix, left_out = self._root.prefix, []

        def leave_out(path: str, _: object) -> None:
            if not is_housekeeping(os.path.basename(path)):
                left_out.append(joined(prefix, path))

        files = self._discovery.tree.folders[prefix].walk("", leave_out, leave_out)
        return {joined(prefix, path) for path, _ in files}, left_out

    def _judge_some(self, after: str) -> list[tuple[str, str | None]]:
        catalog, extent = self._writer.writer.catalog, Extent(self._root.prefix)
        rows = catalog.photos_in(extent, after, BATCH, PRESENT_STATES)
        return [(row.path, self._lack_of(row)) for row in rows]

    def _lack_of(self, row: Photo) -> str | None:
        if row.state is State.IMPORTED:
            return None if self._writer.writer.is_in_library(row) else "deleted"
        return "ignored" if row.state is State.IGNORED and not row.is_held else "held"


def _content(photo: Photo | None) -> bytes | None:
    return photo.content if photo and not photo.absence else None
