"""Removes the renditions of deleted photos, once it is clear that they were not moved."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from photodrop.ingest import renditions, volumes
from photodrop.ingest.lanes import Lanes
from photodrop.ingest.ledger import BATCH, Desk, Ledger
from photodrop.store.records import Photo
from photodrop.store.survey import Survey
from photodrop.watch.tree import Tree

HASH_POLL_SECONDS = 0.1


def seconds_to_sweep(ledger: Ledger, is_halted: bool = False) -> float | None:
    """How long until it is worth asking again: 0 to sweep now, None if nothing is to be done."""
    awaits_hashes = ledger.catalog.awaits_hashes()
    # While work is halted no hash comes, and it may be deletions that are to make room.
    if (is_halted or not awaits_hashes) and (oldest := ledger.catalog.gone(1)):
        return max(0, _ripe_at(ledger, oldest[0]) - ledger.now())
    return HASH_POLL_SECONDS if awaits_hashes else None


def sweep(ledger: Ledger) -> None:
    gone = ledger.catalog.gone(BATCH)
    # Most of their wait will do for the others, so that a long deletion is swept in batches.
    now = ledger.now() + ledger.config.sweep_seconds / 4
    renditions.forget(ledger, [photo for photo in gone if _ripe_at(ledger, photo) <= now])


async def prune(folder: Tree, desk: Desk, lanes: Lanes) -> int:
    """Take every photo that is not on the disk now as deleted, unless it seems to have moved."""
    moved = await lanes.scan.run(_possibly_moved, folder, desk.ledger.catalog.file)
    pruned = last_id = 0
    while photos := await desk.run(_photos_after, last_id):
        last_id = photos[-1].id
        paths = [photo.path for photo in photos if (photo.size, photo.mtime) not in moved]
        seen = await lanes.look.run(folder.look, paths, lambda *_: None)
        absent = [path for path, signature in seen.items() if signature is None]
        pruned += await desk.run(_forget, absent)
    await desk.run(volumes.list_offline)
    return pruned


def _possibly_moved(folder: Tree, catalog: Path) -> set[tuple[int, int]]:
    with closing(Survey(catalog)) as survey:
        walk = folder.walk("", lambda *_: None)
        while survey.note(walk):
            pass
        return survey.possibly_moved()


def _ripe_at(ledger: Ledger, photo: Photo) -> float:
    return photo.since + ledger.config.sweep_seconds


def _photos_after(ledger: Ledger, photo_id: int) -> list[Photo]:
    return ledger.catalog.photos_after(photo_id, BATCH)


def _forget(ledger: Ledger, paths: Sequence[str]) -> int:
    photos = list(filter(None, map(ledger.catalog.photo, paths)))
    renditions.forget(ledger, photos)
    return len(photos)
