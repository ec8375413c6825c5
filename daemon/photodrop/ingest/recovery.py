"""What start-up does about the run before it, about new rules and about a rebuilt catalog."""

import itertools
import os
import re
from collections.abc import Iterator

from photodrop import __version__
from photodrop.formats.sniff import has_raw_extension
from photodrop.ingest import pairs, renditions
from photodrop.ingest.config import Config
from photodrop.ingest.events import CatalogBehind, CatalogRebuilding, RenditionsRemoved, StrayFound
from photodrop.ingest.ledger import BATCH, Desk, Ledger
from photodrop.ingest.opening import REBUILD_NOTE
from photodrop.ingest.outcomes import MAX_ATTEMPTS
from photodrop.ingest.reconcile import as_pending
from photodrop.ingest.rules import TURNED_OFF, turned_off
from photodrop.render.plan import installed_extras
from photodrop.store.output import TEMPORARY_NAME
from photodrop.store.records import Priority, State
from photodrop.watch.ignore import is_litter

ABILITIES_NOTE = "abilities"
_RULES_NOTE = "rules"


def recover(ledger: Ledger) -> None:
    catalog, config = ledger.catalog, ledger.config
    ledger.recount()
    ledger.commit()  # so that the totals are known even if the output is full
    ledger.output.probe()
    if reason := catalog.note(REBUILD_NOTE):
        ledger.emit(CatalogRebuilding(reason))
    else:
        _notice_restore(ledger)
    renditions.discard_unsynced(ledger)
    catalog.restart_clock(ledger.now())

    # A photo that was turned away gets another try when anything changes that could let it in.
    if catalog.note(ABILITIES_NOTE) != (abilities := abilities_of(config)):
        catalog.wake_refused(ledger.now(), MAX_ATTEMPTS)
        catalog.put_note(ABILITIES_NOTE, abilities)


def _notice_restore(ledger: Ledger) -> None:
    """Each publication touches the marker, so a later touch than the catalog knows shows a gap."""
    catalog, (inode, touched) = ledger.catalog, ledger.store.marker.last_touch()
    if not catalog.note(renditions.BEHIND_NOTE):
        noted = re.fullmatch(rf"{inode} (\d+)", catalog.note(renditions.TOUCH_NOTE))
        if noted and touched > int(noted[1]):
            catalog.put_note(renditions.BEHIND_NOTE, noted[1])
            ledger.emit(CatalogBehind())
        elif not catalog.note(renditions.TOUCH_NOTE) and catalog.photos_after(0, 1):
            catalog.put_note(renditions.BEHIND_NOTE, "0")  # format 1 cannot tell, so check anyway
    catalog.put_note(renditions.TOUCH_NOTE, f"{inode} {touched}")


def abilities_of(config: Config) -> str:
    limits = config.max_file_size, config.plan.max_megapixels
    return repr((__version__, sorted(installed_extras()), limits, config.plan.recipes()))


async def apply_new_rules(desk: Desk) -> None:
    """Put every known photo through the folder rules and the pairing, if those have changed."""
    config = desk.ledger.config
    rules = (repr(config.rules) if config.rules else "") + "pairs" * config.skip_paired_raw
    if await desk.run(lambda ledger: ledger.catalog.note(_RULES_NOTE)) != rules:
        await desk.run(lambda ledger: ledger.catalog.put_note(_RULES_NOTE, "changing"))
        last_id = 0
        while last_id := await desk.run(_apply_rules_after, last_id):
            pass
        await desk.run(lambda ledger: ledger.catalog.put_note(_RULES_NOTE, rules))


def _apply_rules_after(ledger: Ledger, photo_id: int) -> int:
    photos = ledger.catalog.photos_after(photo_id, BATCH)
    off = [photo for photo in photos if ledger.rules.is_off(photo.path)]
    renditions.remove(ledger, [claim for photo in off for claim in ledger.catalog.claims(photo)])
    for photo in photos:
        if photo in off:
            ledger.save(photo, turned_off(photo))
            if photo.digest:
                ledger.emit(RenditionsRemoved(photo.path))
        elif photo.reason == TURNED_OFF or (
            photo.state is State.PENDING
            and photo.priority is not Priority.REQUESTED  # a person may have asked for it
            and ledger.rules.priority(photo.path)
        ):
            afresh = photo._replace(priority=Priority.BACKFILL, since=ledger.now())
            ledger.save(photo, as_pending(ledger, afresh, Priority.BACKFILL))
    for photo in photos:
        if has_raw_extension(photo.path):
            pairs.review(ledger, photo.path)
    return photos[-1].id if photos else 0


async def list_strays(desk: Desk) -> None:
    """End a rebuild or a restore by going through the files that no photo has claimed."""
    notes = REBUILD_NOTE, renditions.BEHIND_NOTE
    if await desk.run(lambda ledger: any(map(ledger.catalog.note, notes))):
        files = _walk_output(desk.ledger)
        while await desk.run(_check_some, files):
            pass


def _walk_output(ledger: Ledger) -> Iterator[str]:
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(ledger.output.path / folder) as entries:
                for entry in entries:
                    path = os.path.join(folder, entry.name)
                    if entry.name == TEMPORARY_NAME:
                        ledger.output.remove(path)
                    elif is_litter(entry.name) or entry.path == str(ledger.config.state):
                        continue
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(path)
                    else:
                        yield path
        except FileNotFoundError:
            continue
        except OSError:  # what cannot be listed is itself unknown
            yield folder


def _check_some(ledger: Ledger, files: Iterator[str]) -> bool:
    batch = list(itertools.islice(files, BATCH))
    for file in batch:
        if not ledger.catalog.claim_on(file):
            if is_orphan := _is_orphan(ledger, file):
                ledger.output.remove(file)
            if is_orphan or ledger.catalog.note(REBUILD_NOTE):
                ledger.emit(StrayFound(str(ledger.output.path / file), is_orphan))
    if not batch:
        ledger.catalog.put_note(REBUILD_NOTE, "")
        ledger.catalog.put_note(renditions.BEHIND_NOTE, "")
    return bool(batch)


def _is_orphan(ledger: Ledger, file: str) -> bool:
    """Whether we wrote this file after the restored catalog was saved, for a photo now deleted."""
    saved = ledger.catalog.note(renditions.BEHIND_NOTE)
    if not saved or ledger.config.keep_on_delete or file.partition("/")[0] not in ledger.recipes:
        return False
    mark = ledger.output.occupant(file).mark
    return mark is not None and (ledger.output.path / file).lstat().st_ctime_ns > int(saved)
