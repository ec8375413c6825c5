"""Has the kernel fetch the next photos from a slow disk while the workers are still busy."""

import os
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from photodrop.engine.concurrency import SerialThread
from photodrop.formats.sniff import has_photo_extension
from photodrop.model.photo import Photo
from photodrop.model.roots import Roots
from photodrop.watch.reader import NotAFile, StillBeingWritten, open_photo

_MOST_BYTES = 64 << 20
_STEP = 128 << 10  # on some disks, the kernel cuts each hint down to this much


class ReadAhead:
    """It is a hint only: no byte is held here, and no job is given to anyone."""

    def __init__(self, roots: Roots, thread: SerialThread) -> None:
        self._roots = roots
        self._thread = thread
        self._hinted: Sequence[Photo] = ()
        self._hinting: Future[None] | None = None

    def expect(self, photos: Sequence[Photo]) -> None:
        if self._hinting and not self._hinting.done():
            return  # the disk has enough to do, or has hung
        new = [p for p in photos if p not in self._hinted and has_photo_extension(p.path)]
        self._hinted = photos
        if new:
            self._hinting = self._thread.submit(self._hint, new)

    def _hint(self, photos: Sequence[Photo]) -> None:
        for photo in photos:
            name, path = self._roots.split(photo.path)
            with (
                suppress(OSError, NotAFile, StillBeingWritten),
                open_photo(str(self._roots.by_name[name]), path, trust_lease=False) as file,
            ):
                for start in range(0, min(len(file), _MOST_BYTES), _STEP):
                    os.posix_fadvise(file.fileno(), start, _STEP, os.POSIX_FADV_WILLNEED)
