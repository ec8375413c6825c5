"""What a person can ask for: prioritize, cancel and retry photos, and pause."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from photodrop.ingest.ledger import BATCH, Desk, Ledger
from photodrop.ingest.reconcile import as_pending, rank
from photodrop.store.records import Photo, Priority, State

PAUSE_NOTE = "paused"
PAUSE_REASON = "rendering was paused by hand; photodrop resume carries on"


@dataclass(frozen=True)
class Action:
    past_tense: str
    states: Collection[State]  # of the photos that it applies to
    change: Callable[[Ledger, Photo], Photo]
    takes_held: bool = False  # whatever their state

    def applies_to(self, photo: Photo) -> bool:
        return photo.shown_state in self.states or (self.takes_held and photo.is_held)


def _requested(_: Ledger, photo: Photo) -> Photo:
    if photo.priority <= Priority.REQUESTED:
        return photo
    place = rank(photo, Priority.REQUESTED, time.time())
    return photo._replace(priority=Priority.REQUESTED, rank=place)


def _cancelled(ledger: Ledger, photo: Photo) -> Photo:
    if any(published.photo_id == photo.id for published in ledger.unsynced):
        return photo  # its renditions are out already
    return photo._replace(state=State.CANCELLED, due=None, reason=None)


def _retried(ledger: Ledger, photo: Photo) -> Photo:
    afresh = photo._replace(attempts=0, since=ledger.now(), held=None)
    return _requested(ledger, as_pending(ledger, afresh, Priority.REQUESTED))


ACTIONS = {
    "prioritize": Action("prioritized", [State.PENDING], _requested),
    "cancel": Action("cancelled", [State.PENDING], _cancelled),
    "retry": Action("retried", [State.FAILED, State.CANCELLED, State.INCOMPLETE], _retried, True),
}


def action_for(name: str, paths: Sequence[str]) -> Action | None:
    """Only retry works with no path named, and then what was cancelled on purpose stays so."""
    if paths:
        return ACTIONS[name]
    return Action("retried", [State.FAILED], _retried) if name == "retry" else None


async def apply(desk: Desk, action: Action, paths: Sequence[str]) -> tuple[int, list[str]]:
    """Gives the number of photos changed, and the paths where no photo is known."""
    changed, unknown = 0, []
    for path in paths:
        if path and not await desk.run(_is_known, path):
            unknown.append(path)
            continue
        after: str | None = ""
        while after is not None:
            count, after = await desk.run(_apply_to_some, action, path, after)
            changed += count
    return changed, unknown


def note_pause(ledger: Ledger, is_paused: bool) -> None:
    ledger.catalog.put_note(PAUSE_NOTE, "yes" if is_paused else "")


def is_paused(ledger: Ledger) -> bool:
    return bool(ledger.catalog.note(PAUSE_NOTE))


def _is_known(ledger: Ledger, path: str) -> bool:
    return bool(ledger.catalog.photos_at(path, "", 1))


def _apply_to_some(ledger: Ledger, action: Action, path: str, after: str) -> tuple[int, str | None]:
    photos = ledger.catalog.photos_at(path, after, BATCH)
    wanted = [photo for photo in photos if action.applies_to(photo)]
    count = sum(ledger.save(photo, action.change(ledger, photo)) != photo for photo in wanted)
    return count, photos[-1].path if len(photos) == BATCH else None
