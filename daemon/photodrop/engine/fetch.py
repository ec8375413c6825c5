"""Gets a rendition for someone who is waiting for it, by way of the queue if need be."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, ExitStack, suppress
from io import BufferedReader
from typing import NamedTuple

from photodrop.engine.context import Context
from photodrop.engine.supervisor import Supervisor
from photodrop.engine.writer import CatalogWriter
from photodrop.model.events import Event, JobEnded, PhotoChanged, Recounted, TroubleChanged
from photodrop.model.health import Stops
from photodrop.model.inputs import Requested
from photodrop.model.photo import Photo, State
from photodrop.store.errors import Unavailable

# Of a photo in any other state, an earlier rendition would hide that something is wrong.
_SERVED = (State.DONE, State.PENDING, State.CANCELLED, State.MISSING)


class OpenRendition(NamedTuple):
    path: str  # in the output
    file: BufferedReader  # for the caller to close
    is_outdated: bool = False  # it is by earlier settings, and cannot be made again now


class NoRendition(Exception):
    def __init__(self, photo: Photo, *, has_none_of_its_kind: bool = False) -> None:
        self.photo = photo  # its state says why, unless a photo was asked for a playable copy
        self.has_none_of_its_kind = has_none_of_its_kind


class NotYetMade(Unavailable):
    pass


async def fetch(
    context: Context,
    supervised: Callable[[], AbstractAsyncContextManager[Supervisor]],
    change_view: Callable[[list[str], list[str]], None],
    name: str,
    path: str,
) -> OpenRendition:
    monitor, has_news = context.monitor, asyncio.Event()
    prefix = context.config.roots.split(path)[0]

    def on_event(event: Event) -> None:
        match event:
            case PhotoChanged(_, Photo(changed)) | JobEnded(changed) if changed == path:
                has_news.set()
            case TroubleChanged() | Recounted():
                has_news.set()

    async def attempt() -> OpenRendition | None:
        is_halted = Stops.NEW_JOBS in monitor.stops_at(prefix)
        async with supervised() as supervisor:
            writer = supervisor.writer
            found = await writer.call(_open, writer.writer, name, path, is_halted)
        if isinstance(found, OpenRendition):
            return found
        if found.shown_state is not State.PENDING:
            raise NoRendition(found)
        if Stops.NEW_JOBS in monitor.stops_at(prefix):
            reasons = (
                why for each, why in monitor.troubles.items() if Stops.NEW_JOBS in each.stops
            )
            raise Unavailable("; ".join(reasons))
        return None

    patience = context.config.pool.timeout_seconds
    with monitor.subscribed(on_event), suppress(TimeoutError), ExitStack() as viewing:
        async with asyncio.timeout(patience):
            async with supervised() as supervisor:
                await supervisor.sources.notice(path)
                path = await supervisor.writer.call(_holder, supervisor.writer.writer, name, path)
            if not (found := await attempt()):
                change_view([], [path])
                viewing.callback(change_view, [path], [])
            while not found:
                await has_news.wait()
                has_news.clear()
                found = await attempt()
            return found
    raise NotYetMade(f"it has not been rendered within {patience:g} seconds; ask again")


def _holder(writer: CatalogWriter, name: str, path: str) -> str:
    """The halves of a Live Photo share their renditions: the still's pictures, the video's copy."""
    photo = writer.catalog.photo(path)
    has_its_own = name in writer.policy.for_path(path).allowed(photo)
    partner = None if has_its_own else writer.catalog.live_partner(photo)
    return partner.path if partner else path


def _open(writer: CatalogWriter, name: str, path: str, is_halted: bool) -> OpenRendition | Photo:
    """On the writer's thread, so that the file that is opened is the one that is recorded."""
    photo, policy = writer.catalog.photo(path), writer.policy.for_path(path)
    # The rating of a photo that has not been read may yet qualify it.
    is_unrated = photo.is_ready and not photo.digest and name in policy.least_ratings
    is_allowed = is_unrated or name in writer.publisher.allowed(photo, policy)
    if photo.shown_state in _SERVED and not is_allowed:
        raise NoRendition(photo, has_none_of_its_kind=True)
    record = next((each for each in writer.catalog.renditions(photo) if each.name == name), None)
    if record is None and name in policy.on_view:
        writer.apply_each([path], Requested(name))
        return writer.catalog.photo(path)
    is_current = record is not None and record.recipe == policy.recipes.get(name)
    if photo.shown_state is State.DONE or (photo.is_copying and not photo.absence):
        can_serve = is_current  # a video keeps its posters even if its copy has failed
    elif photo.shown_state is State.PENDING and not is_halted:
        # Unless its content is known, what a waiting photo has may be about to be replaced.
        can_serve = is_current and photo.is_verified and not writer.publisher.is_unsynced(photo)
    else:
        can_serve = photo.shown_state in _SERVED
    if record and can_serve and (file := writer.transaction.store.output.open(record)):
        return OpenRendition(record.file, file, is_outdated=not is_current)
    writer.for_each([path], writer.check_renditions)
    return writer.catalog.photo(path)
