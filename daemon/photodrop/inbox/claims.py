"""Keeps two threads from filing one content, or under one name, at the same time."""

import threading
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager

from photodrop.inbox.errors import Busy

_PATIENCE_SECONDS = 10  # the other source may have hung


class Claims:
    def __init__(self) -> None:
        self._sources: dict[Hashable, str] = {}  # of the holders
        self._freed = threading.Condition()

    @contextmanager
    def holding(self, keys: Collection[Hashable], source: str) -> Iterator[None]:
        """All at once, so that two threads never wait for each other.

        It waits for its own source for as long as that takes. For another, it raises `Busy`.
        """
        claimed = dict.fromkeys(keys, source)
        with self._freed:
            while not self._freed.wait_for(
                lambda: self._sources.keys().isdisjoint(claimed), _PATIENCE_SECONDS
            ):
                if any(self._sources.get(key, source) != source for key in claimed):
                    raise Busy(
                        "a file with the same name or content is being filed from another source"
                    )
            self._sources |= claimed
        try:
            yield
        finally:
            with self._freed:
                for key in claimed:
                    del self._sources[key]
                self._freed.notify_all()
