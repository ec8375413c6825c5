"""Keeps the answer to whether a memory card can be formatted, for as long as it is mounted."""

import asyncio
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from photodrop.engine.concurrency import Trigger
from photodrop.engine.context import Context
from photodrop.engine.discovery import Discovery
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.formats.sniff import has_photo_extension
from photodrop.model.cards import MOST_LISTED, CardReport
from photodrop.model.events import CardChecked, Event, PhotoChanged, Recounted, TroubleChanged
from photodrop.model.health import Stops
from photodrop.model.names import is_housekeeping
from photodrop.model.photo import PRESENT_STATES, MediaKind, Photo, Signature, State
from photodrop.model.roots import Extent, joined


class _Contents(NamedTuple):
    files: dict[str, Signature]
    left_out: list[str]  # by the patterns, which gives them no row


class CardCheck:
    def __init__(
        self,
        context: Context,
        writer: WriterThread,
        discovery: Discovery,
        work_idle: list[asyncio.Event],
    ) -> None:
        self.report = CardReport()
        self._contents = _Contents({}, [])  # that the report is about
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
                contents = await self._list()
                report = await self._judge(contents)
                if await self._discovery.confirm() and not self._wanted.is_set():
                    self.report, self._contents = report, contents
                    if report != announced:
                        event = CardChecked(self._root.name, announced := report)
                        await self._writer.call(self._writer.writer.transaction.send, event)

    async def confirm(self) -> None:
        """Withdraws "safe" if the card has been swapped or added to, and no event has said so."""
        if not self.report.is_safe:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(self._context.config.patience_seconds):
                if await self._discovery.confirm() and await self._list() == self._contents:
                    return
        self.report = CardReport()
        self._wanted.set()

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

    async def _judge(self, contents: _Contents) -> CardReport:
        unjudged, lacking = contents.files.copy(), defaultdict(list)
        lacking["ignored"], in_library, after = [*contents.left_out], 0, ""
        roots, monitor = self._context.config.roots, self._context.monitor
        offline = {prefix for prefix in roots.by_prefix if monitor.is_unreachable(prefix)}
        while batch := await self._writer.call(self._judge_some, after, offline):
            for row, lack in batch:
                is_as_imported = unjudged.pop(after := row.path, None) == row.signature
                if lack or not is_as_imported:
                    lacking[lack or "held"].append(row.path)
                else:
                    in_library += 1
        lacking["held"] += sorted(unjudged)
        lists = (tuple(lacking[kind][:MOST_LISTED]) for kind in ("deleted", "held", "ignored"))
        deleted, held, ignored = lists
        count = sum(map(len, lacking.values()))
        return CardReport(in_library, count, deleted, held, ignored, is_final=True)

    async def _list(self) -> _Contents:
        return await self._context.threads.of(self._root.prefix).scan.run(self._walk)

    def _walk(self) -> _Contents:
        prefix, left_out = self._root.prefix, []

        def leave_out(path: str, _: object) -> None:
            if not is_housekeeping(os.path.basename(path)) or _has_media(self._root.path / path):
                left_out.append(joined(prefix, path))

        walk = self._discovery.tree.folders[prefix].walk("", leave_out, leave_out)
        files = {joined(prefix, path): signature for path, signature in walk}
        return _Contents(files, sorted(left_out))

    def _judge_some(self, after: str, offline: set[str]) -> list[tuple[Photo, str | None]]:
        catalog, extent = self._writer.writer.catalog, Extent(self._root.prefix)
        rows = catalog.photos_in(extent, after, BATCH, PRESENT_STATES)
        return [(row, self._lack_of(row, offline)) for row in rows]

    def _lack_of(self, row: Photo, offline: set[str]) -> str | None:
        if row.state is not State.IMPORTED:
            return "ignored" if row.state is State.IGNORED and not row.is_held else "held"
        if not (copies := self._writer.writer.copies_in_library(row)):
            return "deleted"
        places = {self._context.config.roots.split(path)[0] for path in copies}
        return "held" if places <= offline else None


def _has_media(folder: Path) -> bool:
    """A recycle bin may hold the only copy of a photo. Synology's folder has only thumbnails."""
    return folder.name != "@eaDir" and any(
        has_photo_extension(name) or MediaKind.of(name) is MediaKind.VIDEO
        for _, _, names in os.walk(folder)
        for name in names
        if not is_housekeeping(name)
    )


def _content(photo: Photo | None) -> bytes | None:
    return photo.content if photo and not photo.absence else None
