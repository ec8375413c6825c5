"""Streams the chosen renditions as a zip, and has those that are missing made on the way."""

import asyncio
import os
import stat
import time
import zipfile
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from io import BufferedReader
from typing import NamedTuple

from photodrop.engine.context import Context
from photodrop.engine.fetch import NoRendition, NotYetMade, OpenRendition
from photodrop.engine.supervisor import Supervisor
from photodrop.engine.writer import BATCH
from photodrop.model.events import Event, PhotoChanged, TroubleChanged
from photodrop.model.export import LEFT_OUT, ExportQuery, PortableNames
from photodrop.model.health import Stops
from photodrop.model.inputs import Signal
from photodrop.model.photo import Photo, RenditionFile, State
from photodrop.store.errors import Refused, Unavailable
from photodrop.store.listing import Listing, Selection

_CHUNK_BYTES = 1 << 18
_PHOTOS = State.DONE, State.PENDING, State.CANCELLED, State.FAILED, State.INCOMPLETE, State.MISSING
_MOST_TO_READ = 200  # before an export begins; with more it would seem to hang
_ZIP_YEARS = 1980, 2107


class _Chosen(NamedTuple):
    photo: Photo
    record: RenditionFile | None  # if it has the rendition, as the settings would make it


class _Outflow:
    """What `zipfile` writes to. It cannot seek, so every entry's sizes follow its data."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def take(self) -> bytes:
        data, self._parts = b"".join(self._parts), []
        return data


@dataclass
class Export:
    """Call `prepare`, and then go through `chunks`."""

    _context: Context
    _supervisor: Supervisor
    _ask: Callable[..., Awaitable[list[_Chosen]]]  # as `Engine.query`
    _fetch: Callable[[str, str], Awaitable[OpenRendition]]
    _change_view: Callable[[list[str], list[str]], None]
    _query: ExportQuery
    _can_render: bool  # or else the settings at hand are not those of the renditions
    count: int = 0
    _left_out: list[tuple[str, str]] = field(default_factory=list)  # what, and why

    @property
    def rendition(self) -> str:
        policy = self._context.config.policy
        everyones = [s for s in policy.plan.renditions if s.name not in policy.selections]
        largest = max(everyones or policy.plan.renditions, key=lambda spec: spec.box)
        return self._query.rendition or ("high" if "high" in policy.recipes else largest.name)

    async def prepare(self) -> None:
        """Raises `Refused`."""
        recipes = self._context.config.policy.recipes
        if self._can_render and self.rendition not in recipes:
            raise Refused(
                f"there is no rendition {self.rendition}; choose one of {', '.join(recipes)}"
            )
        for path in self._query.paths:
            if not await self._ask(partial(self._page, Selection(path, _PHOTOS), "")):
                self._left_out.append((path, "no photo is known there"))
        await self._read_what_decides()
        async for _ in self._chosen(self._query):
            self.count += 1

    async def chunks(self, *, gives_reasons: bool = True) -> AsyncGenerator[bytes, None]:
        """The zip lists what it lacks. The reasons for that can name folders of the server."""
        outflow, names, left_out = _Outflow(), PortableNames(), self._left_out
        thread, top = self._context.threads.export, await self._top_folder()
        with zipfile.ZipFile(outflow, "w") as archive:
            async for chosen in self._chosen(self._query):
                if isinstance(found := await self._open(chosen), str):
                    left_out.append((chosen.photo.path, found))
                    continue
                with found.file as file:
                    folder = os.path.dirname(chosen.photo.path).removeprefix(top).lstrip("/")
                    name = names.give(os.path.join(folder, os.path.basename(found.path)))
                    with archive.open(await thread.run(_entry_for, name, file), "w") as entry:
                        while chunk := await thread.run(file.read, _CHUNK_BYTES):
                            entry.write(chunk)
                            yield outflow.take()
            if left_out:
                lines = (f"{what}: {why}" if gives_reasons else what for what, why in left_out)
                archive.writestr(LEFT_OUT, "\n".join([*lines, ""]).encode(errors="replace"))
        yield outflow.take()

    async def _top_folder(self) -> str:
        """Names in the zip are relative to the deepest folder that holds all that was named."""
        writer, folders = self._supervisor.writer, []
        for path in self._query.paths:
            is_file = (await writer.call(writer.writer.catalog.photo, path)).id
            folders.append(os.path.dirname(path) if is_file else path)
        return os.path.commonpath(folders) if folders else ""

    async def _chosen(self, query: ExportQuery) -> AsyncIterator[_Chosen]:
        async for chosen in self._listed(query, _PHOTOS):
            if self._can_have_it(chosen):
                yield chosen

    async def _listed(
        self, query: ExportQuery, states: tuple[State, ...]
    ) -> AsyncIterator[_Chosen]:
        paths = sorted(set(query.paths or [""]))
        for top in paths:
            if any(
                top != other and f"{top}/".startswith(f"{other}/" if other else "")
                for other in paths
            ):
                continue
            selection = Selection(
                top, states, since=query.since, until=query.until, min_rating=query.min_rating
            )
            after = ""
            while page := await self._ask(partial(self._page, selection, after)):
                after = page[-1].photo.path
                for chosen in page:
                    yield chosen

    def _page(self, selection: Selection, after: str, listing: Listing) -> list[_Chosen]:
        recipe, found = self._context.config.policy.recipes.get(self.rendition), []
        for photo in listing.file_or_page(selection, after, BATCH):
            own = (each for each in listing.renditions(photo) if each.name == self.rendition)
            made = (r for r in own if r.is_valid and (r.recipe == recipe or not self._can_render))
            found.append(_Chosen(photo, next(made, None)))
        return found

    def _can_have_it(self, chosen: _Chosen) -> bool:
        policy, photo = self._context.config.policy, chosen.photo
        if not self._can_render:
            return chosen.record is not None
        is_planned = self.rendition in policy.for_photo(photo).allowed(photo)
        return is_planned and not photo.is_live_video

    async def _open(self, chosen: _Chosen) -> OpenRendition | str:
        """Or else why it cannot be had."""
        output, record = self._supervisor.writer.writer.transaction.store.output, chosen.record
        is_settled = chosen.photo.state is State.DONE or not self._can_render
        if (
            record
            and is_settled
            and (file := await self._context.threads.export.run(output.open, record))
        ):
            return OpenRendition(record.file, file)
        while self._can_render:
            try:
                found = await self._fetch(self.rendition, chosen.photo.path)
            except NotYetMade:  # a long video
                continue
            except NoRendition as refusal:
                is_other_kind = refusal.has_none_of_its_kind
                state = f"it is {refusal.photo.shown_state}"
                return (
                    "it has no such rendition"
                    if is_other_kind
                    else refusal.photo.reason_detail or state
                )
            except Unavailable as error:
                return str(error)
            if not found.is_outdated:
                return found
            found.file.close()  # it may lack a watermark, or have a location
            why = (
                "; ".join(self._context.monitor.troubles.values())
                or f"it is {chosen.photo.shown_state}"
            )
            return (
                f"its rendition was made with earlier settings, and cannot be made again now: {why}"
            )
        return (
            "its rendition has to be made again, and for that photodrop needs its settings file; "
            "give --config"
        )

    async def _read_what_decides(self) -> None:
        """A photo's date and its rating are known only once it has been read."""
        query, policy = self._query, self._context.config.policy
        goes_by_rating = (
            query.min_rating is not None or self.rendition in policy.for_path("").least_ratings
        )
        if not (goes_by_rating or query.since or query.until):
            return
        if query.min_rating is not None and self._can_render:
            await self._read_legacy_ratings()
        unread = []
        async for photo, _ in self._listed(ExportQuery(query.paths), (State.PENDING,)):
            if photo.is_ready and not photo.digest:
                unread.append(photo.path)
            if len(unread) > _MOST_TO_READ:
                break
        try:
            if len(unread) > _MOST_TO_READ or (unread and not self._can_render):
                raise Unavailable(
                    "export again once photodrop has rendered the photos that are waiting"
                )
            await self._read(unread)
        except Unavailable as error:
            self._left_out.append(("any of the photos that have yet to be read", str(error)))

    async def _read_legacy_ratings(self) -> None:
        """Release 0.1.0 did not read them, so its photos are looked at now."""
        writer = self._supervisor.writer
        async for photo, _ in self._chosen(self._query._replace(min_rating=None)):
            if (await writer.call(writer.writer.catalog.facts, photo)).is_legacy:
                await writer.call(writer.writer.apply_each, [photo.path], Signal.FACTS_WANTED)
                await self._read([photo.path])

    async def _read(self, paths: list[str]) -> None:
        """One at a time, which leaves a worker for new photos. Raises `Unavailable`."""
        writer, monitor, has_news = self._supervisor.writer, self._context.monitor, asyncio.Event()

        def on_event(event: Event) -> None:
            if isinstance(event, PhotoChanged | TroubleChanged):
                has_news.set()

        with monitor.subscribed(on_event):
            for path in paths:
                prefix = self._context.config.roots.split(path)[0]
                self._change_view([], [path])
                try:
                    while (await writer.call(writer.writer.catalog.photo, path)).is_ready:
                        if Stops.NEW_JOBS in monitor.stops_at(prefix):
                            raise Unavailable("; ".join(monitor.troubles.values()))
                        await has_news.wait()
                        has_news.clear()
                finally:
                    self._change_view([path], [])


def _entry_for(name: str, file: BufferedReader) -> zipfile.ZipInfo:
    found = os.fstat(file.fileno())
    year, *rest = time.localtime(min(max(found.st_mtime, 0), 1 << 33))[:6]
    year = min(max(year, _ZIP_YEARS[0]), _ZIP_YEARS[1])
    entry = zipfile.ZipInfo(name, (year, *rest))  # type: ignore[arg-type]
    entry.file_size = found.st_size  # by which it is given ZIP64's fields
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    return entry
