"""Tells a deletion from an unmounted disk. It runs on the writer's thread.

A volume is the drop folder or a mount inside it. One that holds none of its photos is offline:
they are kept as missing until one of them turns up, or `prune` confirms that they were deleted.
"""

from collections.abc import Collection

from photodrop.engine.transaction import Transaction
from photodrop.model.events import Recounted, VolumeReturned
from photodrop.model.photo import Photo, State
from photodrop.model.roots import Roots, is_within


class Volumes:
    def __init__(self, transaction: Transaction, roots: Roots) -> None:
        self._send = transaction.send
        self._catalog = transaction.store.catalog
        self._roots = roots

    def remember(self, mounted: Collection[str]) -> list[str]:
        """List the volumes. A mount stays one after its unmount, until a scan finds it online."""
        known = self._catalog.volumes()
        for mount in set(mounted) - known.keys():
            self._catalog.put_volume(mount, offline=0)
        return [*known.keys() | set(mounted)]

    def forget_unmounted(self, mounted: Collection[str]) -> None:
        for volume, is_offline in self._catalog.volumes().items():
            if volume and not is_offline and volume not in mounted:
                self._catalog.delete_volume(volume)

    def take_offline(self, empty: Collection[str], last_id: int) -> None:
        known = self._catalog.volumes()
        for volume in empty:
            self._catalog.put_volume(volume, offline=known.get(volume) or last_id)
            self._catalog.apply_volume_offline(volume, last_id)
        self.recount()

    def doubt_deletions(self) -> None:
        self._catalog.apply_source_replaced()
        self.recount()

    def recount(self) -> None:
        self._send(Recounted(self._catalog.counts(), self._catalog.count_held()))

    def note_return(self, photo: Photo) -> None:
        """Neither a stray video nor a photo that came during the outage shows that it is over."""
        if photo.absence is State.MISSING and photo.counts_as_photo:
            for volume, last_id in self._catalog.volumes().items():
                if photo.id <= last_id and self._holds(volume, photo.path):
                    self._catalog.put_volume(volume, offline=0)
                    self._send(VolumeReturned())

    def is_offline_at(self, path: str) -> bool:
        return any(self._holds(volume, path) for volume in self._offline())

    def describe_offline(self) -> str | None:
        """A volume with no missing photo left has nothing to be offline for, and is cleared."""
        for volume in self._offline():
            if not self._catalog.has_missing_below(volume):
                self._catalog.put_volume(volume, offline=0)
        if folders := ", ".join(str(self._roots.absolute(volume)) for volume in self._offline()):
            return (
                f"none of the photos known in {folders} is there, so their renditions are kept; "
                "mount it again or, if they really were deleted, run photodrop prune"
            )
        return None

    def _holds(self, volume: str, path: str) -> bool:
        return is_within(path, volume) and not self._roots.is_in_inbox(path)

    def _offline(self) -> list[str]:
        return [volume for volume, is_offline in self._catalog.volumes().items() if is_offline]
