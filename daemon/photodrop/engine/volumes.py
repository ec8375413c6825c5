"""Tells a deletion from an unmounted disk. It runs on the writer's thread.

A volume is a watched folder or a mount inside it. One that holds none of its photos is offline:
they are kept as missing until one of them turns up, or `prune` confirms that they were deleted.
The photos of a source that has been taken out of the settings are kept in the same way.
"""

from collections import defaultdict
from collections.abc import Callable, Collection

from photodrop.engine.transaction import Transaction
from photodrop.model.events import Recounted, VolumeReturned
from photodrop.model.photo import Photo, State
from photodrop.model.roots import Extent, Root, Roots

_EVERY_ID = 1 << 62


class Volumes:
    def __init__(self, transaction: Transaction, roots: Callable[[], Roots]) -> None:
        self._send = transaction.send
        self._catalog = transaction.store.catalog
        self._roots = roots
        self._noted: dict[str, Root] = {}  # replaced, and never changed: the loop reads it too

    @property
    def removed(self) -> list[Root]:
        return [root for root in self._noted.values() if root.prefix not in self._roots().by_prefix]

    def extent(self, folder: str) -> Extent:
        """The root that has no prefix is what all the others leave."""
        others = () if folder else filter(None, self._roots().by_prefix | self._noted)
        return Extent(folder, tuple(others))

    def note_roots(self) -> None:
        """Record the present ones, and keep the photos of those that have been removed."""
        self._noted, kept = self._catalog.sources(), []
        for root in self.removed:
            self._catalog.apply_source_replaced(Extent(root.prefix))
            self._catalog.apply_volume_offline(Extent(root.prefix), _EVERY_ID)
            if self._catalog.has_missing_in(Extent(root.prefix)):
                kept.append(root._replace(is_removed=True))
        has_removed = bool(self.removed)
        self._catalog.put_sources(
            [*kept, *(r for r in self._roots().by_prefix.values() if r.prefix)]
        )
        self._noted = self._catalog.sources()
        if has_removed:
            self.recount()

    def remember(self, prefix: str, mounted: Collection[str]) -> list[str]:
        """List a root's volumes. A mount stays one after its unmount, until it is found online."""
        known = self._of(prefix)
        for mount in set(mounted) - known.keys():
            self._catalog.put_volume(mount, offline=0)
        return [*{prefix, *known, *mounted}]

    def forget_unmounted(self, prefix: str, mounted: Collection[str]) -> None:
        for volume, is_offline in self._of(prefix).items():
            if volume and not is_offline and volume not in mounted:
                self._catalog.delete_volume(volume)

    def take_offline(self, empty: Collection[str], last_id: int) -> None:
        known = self._catalog.volumes()
        for volume in empty:
            self._catalog.put_volume(volume, offline=known.get(volume) or last_id)
            self._catalog.apply_volume_offline(self.extent(volume), last_id)
        self.recount()

    def doubt_deletions(self, prefix: str) -> None:
        self._catalog.apply_source_replaced(self.extent(prefix))
        self.recount()

    def recount(self) -> None:
        self._send(Recounted(self._catalog.totals()))

    def note_return(self, photo: Photo) -> None:
        """Neither a stray video nor a photo that came during the outage shows that it is over."""
        if photo.absence is State.MISSING and photo.counts_as_photo:
            for volume, last_id in self._catalog.volumes().items():
                if photo.id <= last_id and self.extent(volume).holds(photo.path):
                    self._catalog.put_volume(volume, offline=0)
                    self._send(VolumeReturned(volume))

    def is_offline_at(self, path: str) -> bool:
        return any(self.extent(volume).holds(path) for volume in self._offline())

    def describe_offline(self) -> dict[str, str]:
        """By prefix. A volume with no missing photo left is not offline, and is cleared."""
        roots, folders = self._roots(), defaultdict(list)
        for volume in self._offline():
            root = roots.root_of(volume)
            is_watched = root and not root.is_inbox and self.extent(root.prefix).holds(volume)
            if not self._catalog.has_missing_in(self.extent(volume)):
                self._catalog.put_volume(volume, offline=0)
            elif root and is_watched and not root.is_removable:
                folders[root.prefix].append(str(roots.absolute(volume)))
        return {
            prefix: f"none of the photos known in {', '.join(paths)} is there any more, so their "
            "renditions are kept; if the disk is unmounted, mount it again. If the photos "
            "really were deleted, run photodrop prune"
            for prefix, paths in folders.items()
        }

    def _of(self, prefix: str) -> dict[str, int]:
        extent = self.extent(prefix)
        return {
            path: last_id for path, last_id in self._catalog.volumes().items() if extent.holds(path)
        }

    def _offline(self) -> list[str]:
        return [volume for volume, is_offline in self._catalog.volumes().items() if is_offline]
