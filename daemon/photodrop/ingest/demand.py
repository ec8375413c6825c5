"""Gets a rendition for someone who is waiting for it, by way of the queue if need be."""

import asyncio
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from io import BufferedReader

from photodrop.ingest import renditions
from photodrop.ingest.events import (
    HALTING,
    Event,
    PhotoChanged,
    Recounted,
    TroubleChanged,
)
from photodrop.ingest.ledger import Ledger
from photodrop.ingest.service import Ingest, Unavailable
from photodrop.store.records import Claim, Photo, State

# Of a photo in any other state, an earlier rendition would hide that something is wrong.
_SERVED = (State.DONE, State.PENDING, State.CANCELLED, State.MISSING)


@dataclass(frozen=True)
class Found:
    photo: Photo
    claim: Claim
    file: BufferedReader  # for the caller to close


class NoRendition(Exception):
    def __init__(self, photo: Photo | None) -> None:
        self.photo = photo  # its state says why


async def fetch(ingest: Ingest, name: str, path: str) -> Found:
    """Raises `NoRendition`, or `Unavailable` if waiting would not help just now."""
    has_news = asyncio.Event()

    def on_event(event: Event) -> None:
        match event:
            case PhotoChanged(_, after) if after and after.path == path:
                has_news.set()
            case TroubleChanged() | Recounted():
                has_news.set()

    patience = ingest.config.timeout_seconds
    with ingest.board.subscribed(on_event), suppress(TimeoutError):
        async with asyncio.timeout(patience):
            async with ingest.command() as shift:
                await shift.notice(path)
            found = await _try(ingest, name, path)
            with nullcontext() if found else ingest.viewing.claim(path):
                while not found:
                    await has_news.wait()
                    has_news.clear()
                    found = await _try(ingest, name, path)
            return found
    raise Unavailable(f"it has not been rendered within {patience:g} seconds; ask again")


async def _try(ingest: Ingest, name: str, path: str) -> Found | None:
    """Gives None if it is worth waiting."""
    is_halted = ingest.board.is_halted
    async with ingest.command() as shift:
        found = await shift.desk.run(_open, name, path, is_halted)
    if isinstance(found, Found):
        return found
    if found is None or found.shown_state is not State.PENDING:
        raise NoRendition(found)
    if reasons := [why for trouble, why in ingest.board.troubles.items() if trouble in HALTING]:
        raise Unavailable("; ".join(reasons))
    return None


def _open(ledger: Ledger, name: str, path: str, is_halted: bool) -> Found | Photo | None:
    """On the ledger's thread, so that the file that is opened is the one that was claimed."""
    photo = ledger.catalog.photo(path)
    if photo is None or photo.shown_state not in _SERVED:
        return photo
    if photo.shown_state is State.PENDING and not is_halted:
        return photo  # what it has may be about to be replaced
    for claim in ledger.catalog.claims(photo):
        is_current = claim.recipe == ledger.recipes.get(name) or photo.shown_state is not State.DONE
        if claim.name == name and is_current and (file := ledger.output.open(claim)):
            return Found(photo, claim, file)
    if photo.shown_state is not State.DONE:
        return photo
    renditions.recheck(ledger, [photo.id])
    return ledger.catalog.photo(path)
