"""Keeps the files in the output and the catalog's claims on them in step.

A claim is committed before its file appears, and dropped only after its file has gone. So after a
crash at any point, every file of ours is still known.
"""

import os
from collections.abc import Iterable, Sequence

from photodrop.ingest import volumes
from photodrop.ingest.events import ForeignFileFound, PhotoChanged, RenditionsRemoved
from photodrop.ingest.ledger import Ledger
from photodrop.ingest.opening import REBUILD_NOTE
from photodrop.ingest.reconcile import as_pending
from photodrop.render.result import Rendition
from photodrop.store.mark import Mark, with_mark
from photodrop.store.names import output_path
from photodrop.store.output import TEMPORARY_NAME
from photodrop.store.records import Claim, Photo, Priority, Stamp, State

TOUCH_NOTE = "last publication"  # the marker's inode and mtime after it
BEHIND_NOTE = "behind"  # since when the output has files that the catalog does not know


def publish(ledger: Ledger, photo: Photo, renditions: Sequence[Rendition]) -> list[str]:
    assert photo.digest
    claims, contents = [], []
    for each in renditions:
        contents.append(with_mark(each.data, Mark.of(ledger.recipes[each.name], photo.digest)))
        stamp = len(contents[-1]), photo.mtime
        claims.append(_claim(ledger, photo, each.name, each.skipped, stamp, picture=each.data))
    note_touch(ledger)
    ledger.commit()
    for claim, content in zip(claims, contents, strict=True):
        _confirm(ledger, claim, ledger.output.write(claim.file, content, photo.mtime))
    return [claim.file for claim in claims]


def adopt(ledger: Ledger, photo: Photo, donor: Photo) -> list[str]:
    """Rename the renditions of a moved photo. Its old row is left for the sweep."""
    verify(ledger, donor)
    stale = ledger.stale(donor)
    sources = [claim for claim in ledger.catalog.claims(donor) if claim.name not in stale]
    ledger.save(donor, donor._replace(digest=None, absence=State.GONE))
    volumes.note_return(ledger, donor)
    claims = [
        _claim(ledger, photo, each.name, each.skipped, each.stamp, source=each.file)
        for each in sources
    ]
    note_touch(ledger)
    ledger.commit()
    for source, claim in zip(sources, claims, strict=True):
        _confirm(ledger, claim, ledger.output.move(source.file, claim.file, photo.mtime))
        if ledger.output.stamp(source.file):  # an output that ignores case has one file for both
            ledger.catalog.delete_claim(source)
    return [claim.file for claim in claims]


def note_touch(ledger: Ledger) -> None:
    ledger.store.marker.touch()
    ledger.catalog.put_note(TOUCH_NOTE, "{} {}".format(*ledger.store.marker.last_touch()))


def verify(ledger: Ledger, photo: Photo) -> None:
    """Stop believing in renditions that are not on the disk as they were written."""
    claims = ledger.catalog.claims(photo)
    disbelieve(ledger, [c for c in claims if c.is_valid and c.stamp != ledger.output.stamp(c.file)])
    remove_unplanned(ledger, photo)


def disbelieve(ledger: Ledger, claims: Iterable[Claim]) -> None:
    for claim in claims:
        ledger.catalog.put_claim(claim._replace(recipe=""))


def redate(ledger: Ledger, photo: Photo) -> None:
    """Give the photo's mtime to the renditions that it keeps."""
    for claim in ledger.catalog.claims(photo):
        if claim.is_valid and claim.stamp and claim.stamp[1] != photo.mtime:
            is_intact = claim.stamp == ledger.output.stamp(claim.file)
            stamp = ledger.output.move(claim.file, claim.file, photo.mtime) if is_intact else None
            ledger.catalog.put_claim(claim._replace(stamp=stamp))


def remove_unplanned(ledger: Ledger, photo: Photo) -> None:
    claims = ledger.catalog.claims(photo)
    remove(ledger, [claim for claim in claims if claim.name not in ledger.recipes])


def remove(ledger: Ledger, claims: Sequence[Claim]) -> None:
    for claim in claims:
        if ledger.output.is_ours(claim):
            ledger.output.remove(claim.file, keep_top=claim.name in ledger.recipes)
        else:
            ledger.emit(ForeignFileFound(str(ledger.output.path / claim.file)))
        ledger.catalog.delete_claim(claim)
    ledger.output.sync(claim.file for claim in claims)


def forget(ledger: Ledger, photos: Sequence[Photo]) -> None:
    """Drop deleted photos from the catalog, with their renditions unless those are to be kept."""
    ledger.store.require_in_place()
    # What a moved photo left behind goes in any case.
    unwanted = [photo for photo in photos if not (ledger.config.keep_on_delete and photo.digest)]
    remove(ledger, [claim for photo in unwanted for claim in ledger.catalog.claims(photo)])
    for photo in photos:
        ledger.catalog.delete(photo)
        ledger.emit(PhotoChanged(photo, None))
        if photo.digest and not ledger.config.keep_on_delete:
            ledger.emit(RenditionsRemoved(photo.path))
    for photo in photos:
        ledger.after_change(ledger, photo.path)


def recheck(ledger: Ledger, photo_ids: Iterable[int]) -> None:
    """Queue the finished photos whose renditions are missing, damaged or from other settings."""
    ledger.store.require_in_place()
    for photo in filter(None, map(ledger.catalog.photo_by_id, photo_ids)):
        if photo.shown_state is State.DONE:
            verify(ledger, photo)
            if ledger.stale(photo):
                waiting = as_pending(ledger, photo, Priority.BACKFILL)
                ledger.save(photo, waiting._replace(since=ledger.now()))


def discard_unsynced(ledger: Ledger) -> None:
    """At start-up: what was not synced may be torn, and may have a temporary file beside it."""
    claims = ledger.catalog.unsynced_claims()
    disbelieve(ledger, claims)
    for folder in {os.path.dirname(claim.file) for claim in claims}:
        ledger.output.remove(f"{folder}/{TEMPORARY_NAME}")


def _confirm(ledger: Ledger, claim: Claim, stamp: Stamp | None) -> None:
    ledger.catalog.put_claim(claim._replace(recipe=ledger.recipes[claim.name], stamp=stamp))


def _claim(
    ledger: Ledger,
    photo: Photo,
    name: str,
    skipped: bool,
    stamp: Stamp | None,
    *,
    picture: bytes = b"",
    source: str | None = None,
) -> Claim:
    """Claim a file for a rendition: its usual one, or failing that a free one."""
    output, extensions = ledger.output, ledger.config.plan.spec(name).extensions
    earlier = [claim for claim in ledger.catalog.claims(photo) if claim.name == name]
    if earlier and earlier[0].file.lower().endswith(extensions):
        file = earlier[0].file
        if not output.is_ours(earlier[0], picture):
            kept = output.set_aside(file)
            ledger.emit(ForeignFileFound(str(output.path / file), str(output.path / kept)))
    else:
        remove(ledger, earlier)
        file = output_path(
            name,
            photo.path,
            extensions,
            can_be_folder=lambda path: _vacate(ledger, ledger.catalog.claim_on(path)),
            can_be_file=lambda path: (
                path == source
                or (_vacate_all(ledger, path) and _may_replace(ledger, photo, path, picture))
            ),
        )
    claim = Claim(photo.id, name, file, "", skipped, stamp)
    ledger.catalog.put_claim(claim)
    return claim


def _may_replace(ledger: Ledger, photo: Photo, file: str, picture: bytes) -> bool:
    """Whether whatever has a name that nobody claims can give way to this photo's rendition."""
    is_disposable, mark = ledger.output.occupant(file, picture)
    if is_disposable or (mark and mark.is_of(photo.digest or b"")):
        return True
    # A catalog that was lost or restored does not know the renditions of a photo's earlier self.
    has_gaps = ledger.catalog.note(REBUILD_NOTE) or ledger.catalog.note(BEHIND_NOTE)
    if mark and has_gaps and not ledger.config.keep_on_delete:
        return ledger.output.has_exact_name(file)
    ledger.emit(ForeignFileFound(str(ledger.output.path / file)))
    return False


def _vacate_all(ledger: Ledger, path: str) -> bool:
    while blocker := ledger.catalog.claim_on(path) or ledger.catalog.claim_below(path):
        if not _vacate(ledger, blocker):
            return False
    return True


def _vacate(ledger: Ledger, claim: Claim | None) -> bool:
    """Whether the claim's name is free. A deleted photo gives its name up without a sweep."""
    if claim is None:
        return True
    holder = ledger.catalog.photo_by_id(claim.photo)
    if holder is None or holder.absence is not State.GONE:
        return False
    if ledger.config.keep_on_delete and holder.digest:
        return False
    remove(ledger, [claim])
    return True
