"""Keeps the filers of two sources from filing one content, or under one name, at the same time."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from photodrop.inbox.errors import Busy

_PATIENCE_SECONDS = 10  # the other source may have hung


class Claims:
    def __init__(self) -> None:
        self._holders: dict[Hashable, int] = {}  # threads
        self._freed = threading.Condition()

    @contextmanager
    def holding(self, key: Hashable) -> Iterator[None]:
        """A thread can claim what it holds already. Raises `Busy`."""
        me = threading.get_ident()
        with self._freed:
            if not self._freed.wait_for(
                lambda: self._holders.get(key, me) == me, _PATIENCE_SECONDS
            ):
                raise Busy(
                    "a file with the same name or content is being filed from another source"
                )
            is_first, self._holders[key] = key not in self._holders, me
        try:
            yield
        finally:
            with self._freed:
                if is_first:
                    del self._holders[key]
                self._freed.notify_all()
