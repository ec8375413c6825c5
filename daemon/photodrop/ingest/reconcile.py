"""Compares paths with their rows and decides. Events, scans and start-up all come here."""

import math
import time
from collections.abc import Mapping

from photodrop.ingest import volumes
from photodrop.ingest.ledger import BATCH, Ledger
from photodrop.store.records import Photo, Priority, State
from photodrop.watch.signature import Signature

NEXT_SCAN = math.inf  # as a due time: only a full scan brings the photo back


def reconcile(
    ledger: Ledger, seen: Mapping[str, Signature | None], priority: Priority, witnessed: bool
) -> None:
    """`seen` has None for an absent file. `witnessed` says that events named these very paths."""
    # Absences go first, so that the other end of a move finds its photo gone.
    for path, signature in sorted(seen.items(), key=lambda item: item[1] is not None):
        if path in ledger.moving:
            continue
        photo = ledger.catalog.photo(path)
        if signature:
            ledger.save(photo, _present(ledger, photo, path, signature, priority))
            # Cameras reuse names, so a name alone does not show that the disk is back.
            if photo and photo.size == signature[0]:
                volumes.note_return(ledger, photo)
        elif photo and photo.absence is not State.GONE:
            is_only_offline = photo.absence and volumes.is_offline_at(ledger, path)
            if witnessed or not is_only_offline:
                ledger.save(photo, photo._replace(absence=State.GONE, since=ledger.now()))


def possible_old_names(ledger: Ledger, seen: Mapping[str, Signature | None]) -> list[str]:
    """The known files that have the size and mtime of one that is new."""
    new = {found[:2] for path, found in seen.items() if found and not ledger.catalog.photo(path)}
    rows = (row for size, mtime in new for row in ledger.catalog.lookalikes(size, mtime, BATCH))
    return [row.path for row in rows if row.path not in seen]


def notice(ledger: Ledger, path: str, signature: Signature) -> None:
    """For a file that someone has named, perhaps before its event or its scan."""
    photo = ledger.catalog.photo(path)
    if photo is None or photo.signature != signature:
        reconcile(ledger, {path: signature}, Priority.LIVE, witnessed=False)


def as_changed(ledger: Ledger, photo: Photo, signature: Signature) -> Photo:
    """The row for content that nothing is known about yet."""
    size, mtime, ctime = signature
    moved = ledger.catalog.has_absent_size(size)
    photo = photo._replace(size=size, mtime=mtime, ctime=ctime, maybe_moved=moved)
    return photo._replace(since=ledger.now(), attempts=0, cost=0, content=None, held=None)


def as_pending(ledger: Ledger, photo: Photo, priority: Priority) -> Photo:
    """The row for a photo that needs a job. One that is waiting already loses no urgency."""
    if ledger.config.roots.is_in_inbox(photo.path):  # its filing waits for its job
        priority = min(priority, Priority.LIVE)
    priority = ledger.rules.priority(photo.path) or priority
    if photo.state is State.PENDING:
        priority = min(priority, photo.priority)
    return photo._replace(
        state=State.PENDING,
        priority=priority,
        rank=rank(photo, priority, time.time()),
        due=None,
        reason=None,
        revision=ledger.next_revision(),
    )


def rank(photo: Photo, priority: Priority, now: float) -> float:
    """A photo's place within its priority. `now` is the wall clock, which outlasts a restart."""
    # A possible move is quick to check, and holds up deletions until it has been.
    if priority is Priority.LIVE or photo.maybe_moved:
        return -now  # one photo does not wait behind a whole memory card
    if priority is Priority.BACKFILL:
        return -photo.mtime / 1e9  # last summer comes before 2009
    return now


def wake_due(ledger: Ledger) -> float | None:
    """Return the photos whose wait is over to the backlog. Gives the next due time."""
    for photo in ledger.catalog.due_by(ledger.now(), BATCH):
        ledger.save(photo, photo._replace(state=State.PENDING, due=None))
    upcoming = ledger.catalog.due_by(NEXT_SCAN, 1)
    return upcoming[0].due if upcoming and upcoming[0].due != NEXT_SCAN else None


def wake_unreadable(ledger: Ledger) -> None:
    """A photo can become readable with no change to itself, say through a new group."""
    for photo in ledger.catalog.due_at(NEXT_SCAN):
        ledger.save(photo, as_pending(ledger, photo, Priority.BACKFILL))


def _present(
    ledger: Ledger, photo: Photo | None, path: str, signature: Signature, priority: Priority
) -> Photo:
    if photo is None and ledger.catalog.has_gone_cancelled(*signature[:2]):  # only renamed
        return Photo(path, *signature, State.CANCELLED)
    if photo is None or photo.signature != signature:
        photo = (photo or Photo(path, *signature))._replace(absence=None)
        return as_pending(ledger, as_changed(ledger, photo, signature), priority)
    returned = photo.absence is not None
    photo = photo._replace(absence=None)
    # A writer that closes the file changes nothing, and yet the next job may end differently.
    is_open_question = photo.state in (State.PENDING, State.INCOMPLETE) or photo.due is not None
    if is_open_question or (returned and photo.state is State.DONE and ledger.stale(photo)):
        return as_pending(ledger, photo, priority)
    return photo
