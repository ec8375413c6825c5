"""Which photos are on someone's screen. This is held in memory only."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from photodrop.ingest.board import Board
from photodrop.ingest.events import ViewingChanged


class Viewing:
    """Counts the claims on each path, so that one viewer's leaving does not undo another's."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._claims: Counter[str] = Counter()
        self._places: dict[str, int] = {}
        self._turns = itertools.count()

    @property
    def places(self) -> Mapping[str, int]:
        """First come, first served, and in that order."""
        return self._places

    def exchange(self, released: Iterable[str], claimed: Iterable[str]) -> None:
        raised, dropped = [], []
        for path in claimed:
            self._claims[path] += 1
            if path not in self._places:
                self._places[path] = next(self._turns)
                raised.append(path)
        for path in released:
            self._claims[path] -= 1
            if not self._claims[path]:
                del self._claims[path], self._places[path]
                dropped.append(path)
        if raised or dropped:
            self._board.emit(ViewingChanged(raised, dropped))

    @contextmanager
    def claim(self, path: str) -> Iterator[None]:
        self.exchange([], [path])
        try:
            yield
        finally:
            self.exchange([path], [])
