"""Reads originals again and compares them with their hashes: on request, and in the background."""

import asyncio
import math
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from photodrop.engine.concurrency import Trigger, first_finished, next_beat
from photodrop.engine.context import Context
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.formats.sniff import has_photo_extension
from photodrop.model.events import OriginalChecked
from photodrop.model.health import Stops
from photodrop.model.inputs import Checked
from photodrop.model.photo import MediaKind, Photo, Signature
from photodrop.model.verification import Condition, Verified, judge
from photodrop.store.catalog import Note
from photodrop.watch.reader import NotAFile, StillBeingWritten, digest_of, open_photo, signature_of

_DAY_SECONDS = 86_400
_SAVE_SECONDS = 10  # between two notes of how far a pass has come


class VerifyReport(NamedTuple):
    counts: Counter[Condition]
    notable: list[Verified]  # all but the sound and the new
    unknown: list[str]  # the paths where the catalog has no original


class _Offline(Exception):
    pass


class Verifier:
    def __init__(self, context: Context, writer: WriterThread) -> None:
        self.settings_changed = Trigger()
        self._context = context
        self._monitor = context.monitor
        self._call, self._writer = writer.call, writer.writer
        self._catalog = writer.writer.catalog

    async def verify(self, paths: Sequence[str]) -> VerifyReport:
        report = VerifyReport(Counter(), [], [])
        for top in paths or [""]:
            after, count_before = "", report.counts.total()
            while batch := await self._call(self._catalog.paths_at, top, after, BATCH):
                after = batch[-1]
                for found in filter(None, [await self._check(path) for path in batch]):
                    report.counts[found.condition] += 1
                    if found.condition not in (Condition.SOUND, Condition.NEW):
                        report.notable.append(found)
            if top and report.counts.total() == count_before:
                report.unknown.append(top)
        return report

    async def run(self) -> None:
        """A pass begins every `verify_days`, and goes on from where a stop has left it."""
        while True:
            days, now = self._context.config.verify_days, time.time()
            began, _, after = (await self._call(self._catalog.note, Note.VERIFYING)).partition(" ")
            wait = float(began or -math.inf) + days * _DAY_SECONDS - now
            if days and after:
                await self._go_on(began, os.fsdecode(bytes.fromhex(after)))
            elif days and not 0 < wait <= days * _DAY_SECONDS:  # any longer, and a clock is wrong
                await self._go_on(str(now), "")
            else:
                until = asyncio.get_running_loop().time() + wait if days else math.inf
                await self.settings_changed.wait(until)

    async def _go_on(self, began: str, after: str) -> None:
        saved = time.monotonic()
        await self._wait_for_turn()
        while batch := await self._call(self._catalog.paths_at, "", after, BATCH):
            for after in batch:
                await self._wait_for_turn()
                if not self._context.config.verify_days:
                    return
                started = time.monotonic()
                if await self._check(after):
                    await asyncio.sleep(time.monotonic() - started)  # the disk is half free
                if started > saved + _SAVE_SECONDS:
                    saved, place = started, os.fsencode(after).hex()
                    await self._call(self._catalog.put_note, Note.VERIFYING, f"{began} {place}")
        await self._call(self._catalog.put_note, Note.VERIFYING, began)

    async def _wait_for_turn(self) -> None:
        while True:
            config = self._context.config
            is_its_hour = not config.backfill_hours or config.backfill_hours.holds(
                datetime.now().time()
            )
            if is_its_hour and not (self._monitor.backlog or Stops.BACKFILL in self._monitor.stops):
                return
            await next_beat(config.heartbeat_seconds)

    async def _check(self, path: str) -> Verified | None:
        """None for a file that is no original."""
        photo = await self._call(self._catalog.photo, path)
        is_media = has_photo_extension(path) or MediaKind.of(path) is MediaKind.VIDEO
        is_kept = not photo.absence and not self._context.config.roots.is_in_inbox(path)
        filing = await self._call(self._catalog.history.last_to, path)
        if not (is_kept and (is_media or photo.trusted or filing)):
            return None
        try:
            found = await self._compare(photo, *await self._read(path))
        except (FileNotFoundError, NotAFile):
            found = Verified(path, Condition.MISSING)
        except (StillBeingWritten, _Offline) as error:
            found = Verified(path, Condition.SKIPPED, str(error))
        except OSError as error:
            copies = await self._good_copies(photo, photo.trusted)
            found = Verified(path, Condition.UNREADABLE, error.strerror, copies)
        self._monitor.emit(OriginalChecked(found))
        return found

    async def _compare(self, photo: Photo, signature: Signature, digest: bytes) -> Verified:
        def record() -> tuple[Condition, bytes]:
            now, filing = self._catalog.photo(photo.path), self._catalog.history.last_to(photo.path)
            condition, wanted = judge(now, filing, signature, digest)
            self._writer.apply_each([photo.path], Checked(signature, digest, wanted))
            return condition, wanted

        condition, wanted = await self._call(record)
        copies = await self._good_copies(photo, wanted) if condition is Condition.DAMAGED else ()
        return Verified(photo.path, condition, None, copies)

    async def _good_copies(self, photo: Photo, wanted: bytes | None) -> tuple[str, ...]:
        good = []
        for other in await self._call(self._catalog.with_content, photo.size, wanted):
            with suppress(OSError, NotAFile, StillBeingWritten, _Offline):
                if wanted and other.id != photo.id and (await self._read(other.path))[1] == wanted:
                    good.append(other.path)
        return tuple(good)

    async def _read(self, path: str) -> tuple[Signature, bytes]:
        roots = self._context.config.roots
        if not (root := roots.root_of(path)):
            raise FileNotFoundError

        def is_unreachable() -> bool:
            return self._monitor.is_unreachable(root.prefix)

        async def read() -> tuple[Signature, bytes] | None:
            threads = self._context.threads.of(root.prefix)
            return await threads.verify.run(_hash_from_disk, root.path, roots.split(path)[1])

        found = (
            None
            if is_unreachable()
            else await first_finished(read(), self._monitor.until(is_unreachable))
        )
        if found is None:
            raise _Offline(f"{roots.title(root)} is offline")
        return found


def _hash_from_disk(root: Path, path: str) -> tuple[Signature, bytes]:
    """Not from the cache, which could hide the damage, and which has better things to hold."""
    with open_photo(str(root), path, trust_lease=False) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        digest = digest_of(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return signature_of(file.stat), digest
