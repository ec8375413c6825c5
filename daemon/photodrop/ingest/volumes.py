"""Tells a deletion from an unmounted disk.

A volume is the drop folder or a mount inside it. One that holds none of its photos is offline:
they are kept as missing until one of them turns up, or `prune` confirms that they were deleted.
"""

from collections.abc import Collection

from photodrop.ingest.events import VolumeReturned
from photodrop.ingest.ledger import Ledger
from photodrop.store.records import Photo, State


def holds(folder: str, path: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def remember(ledger: Ledger, mounted: Collection[str]) -> list[str]:
    """List the volumes. A mount stays one after its unmount, until a scan finds it online."""
    known = ledger.catalog.volumes()
    for mount in mounted:
        if mount not in known:
            ledger.catalog.put_volume(mount, offline=0)
    return [*known.keys() | set(mounted)]


def forget_unmounted(ledger: Ledger, mounted: Collection[str]) -> None:
    for volume, is_offline in ledger.catalog.volumes().items():
        if volume and not is_offline and volume not in mounted:
            ledger.catalog.delete_volume(volume)


def take_offline(ledger: Ledger, empty: Collection[str], last_id: int) -> None:
    known = ledger.catalog.volumes()
    for volume in empty:
        ledger.catalog.put_volume(volume, offline=known.get(volume) or last_id)
        ledger.catalog.mark_missing_below(volume, last_id)
    ledger.recount()


def doubt_deletions(ledger: Ledger) -> None:
    """The drop folder itself has changed, so what went just before may have gone with it."""
    ledger.catalog.mark_gone_as_missing()
    ledger.recount()


def note_return(ledger: Ledger, photo: Photo) -> None:
    """Neither a stray video nor a photo that came during the outage shows that it is over."""
    if photo.absence is State.MISSING and photo.counts_as_photo:
        for volume, last_id in ledger.catalog.volumes().items():
            if photo.id <= last_id and _is_on(ledger, volume, photo.path):
                ledger.catalog.put_volume(volume, offline=0)
                ledger.emit(VolumeReturned())


def is_offline_at(ledger: Ledger, path: str) -> bool:
    return any(_is_on(ledger, volume, path) for volume in _offline(ledger))


def list_offline(ledger: Ledger) -> list[str]:
    """A volume with no missing photo left has nothing to be offline for, and is cleared here."""
    offline = []
    for volume in _offline(ledger):
        if ledger.catalog.has_missing_below(volume):
            offline.append(volume)
        else:
            ledger.catalog.put_volume(volume, offline=0)
    return offline


def _is_on(ledger: Ledger, volume: str, path: str) -> bool:
    return holds(volume, path) and not ledger.config.roots.is_in_inbox(path)


def _offline(ledger: Ledger) -> list[str]:
    return [volume for volume, is_offline in ledger.catalog.volumes().items() if is_offline]
