"""The history as the library keeps it, one line of JSON a file.

This is the lasting record, and the catalog's table is an index of it. So the history outlives a
lost catalog, and a library that is restored or replaced brings the history of its own photos.
"""

import fcntl
import itertools
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from blake3 import blake3

from photodrop.engine import FilingCatalog
from photodrop.formats.capture_time import CaptureTime, DateSource
from photodrop.inbox.library import Library
from photodrop.model.history import Filing, FilingOutcome, Stage

JOURNAL = ".photodrop-imports/history.jsonl"

_LINES_AT_A_TIME = 500
_TAIL_BYTES = 512  # by these, a later look knows the file for the one that was read
_LONGEST_LINE = 100_000


class Journal:
    """Its methods block, and raise `OSError`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def catch_up(self, library: Library, catalog: FilingCatalog) -> None:
        """Bring the catalog in line with the library's record."""
        with self._lock, _reading(library) as file:
            _catch_up(file, library.id, catalog)

    def save(self, library: Library, catalog: FilingCatalog) -> None:
        """Add the catalog's new lines to the library's record."""
        with self._lock:
            if not (unsaved := catalog.unsaved(_LINES_AT_A_TIME)):
                return
            with library.open_own(JOURNAL) as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # another daemon may feed this library too
                _catch_up(file, library.id, catalog)
                while unsaved := catalog.unsaved(_LINES_AT_A_TIME):
                    # A line that a crash has cut short must not swallow the next.
                    is_cut = _tail(file, file.seek(0, os.SEEK_END))[-1:] not in (b"", b"\n")
                    file.write((b"\n" if is_cut else b"") + b"".join(map(_line_of, unsaved)))
                    file.flush()
                    os.fsync(file.fileno())
                    catalog.take_in(unsaved, _place(file, library.id, file.tell()))


@contextmanager
def _reading(library: Library) -> Iterator[BinaryIO]:
    """A library with no record has an empty one."""
    path = JOURNAL if not library.is_free(JOURNAL) else None
    with library.open_own(path, to_write=False) if path else open(os.devnull, "rb") as file:
        yield file


def _catch_up(file: BinaryIO, library_id: str, catalog: FilingCatalog) -> None:
    noted, size = catalog.history_read(), file.seek(0, os.SEEK_END)
    offset = int(noted.split()[1]) if noted else 0
    is_replaced = bool(noted) and (offset > size or noted != _place(file, library_id, offset))
    if noted and offset == size and not is_replaced:
        return
    if is_replaced:
        catalog.clear_history()
        offset = 0
    file.seek(offset)
    lines = iter(lambda: file.readline(_LONGEST_LINE), b"")
    while batch := [*itertools.islice(lines, _LINES_AT_A_TIME)]:
        catalog.take_in([*filter(None, map(_filing_from, batch))], None)
    if is_replaced:
        catalog.look_again_at_forgotten()
    catalog.take_in([], _place(file, library_id, file.tell()))


def _place(file: BinaryIO, library_id: str, offset: int) -> str:
    return f"{library_id or '-'} {offset} {blake3(_tail(file, offset)).hexdigest(8)}"


def _tail(file: BinaryIO, offset: int) -> bytes:
    start = max(0, offset - _TAIL_BYTES)
    return os.pread(file.fileno(), offset - start, start)


def _line_of(filing: Filing) -> bytes:
    line = {
        "time": filing.time,
        "outcome": filing.outcome.name.lower(),
        "source": filing.source,
        "target": filing.target,
        "size": filing.size,
        "mtime_ns": filing.mtime,
        "blake3": filing.digest.hex(),
        "taken": filing.taken and filing.taken.text,
        "date_from": filing.taken and filing.taken.source.value,
    }
    return json.dumps(line).encode() + b"\n"


def _filing_from(text: bytes) -> Filing | None:
    """None for a line that is cut or damaged."""
    with suppress(ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        line = json.loads(text)
        taken = line["taken"] and CaptureTime.parse(line["taken"], DateSource(line["date_from"]))
        paths = _checked_path(line["source"]), _checked_path(line["target"])
        size, mtime, time = int(line["size"]), int(line["mtime_ns"]), float(line["time"])
        digest = bytes.fromhex(line["blake3"])
        if max(abs(size), abs(mtime)) < 1 << 63 and 0 <= time < 1e11:
            outcome = FilingOutcome[line["outcome"].upper()]
            return Filing(*paths, size, mtime, digest, taken or None, time, outcome, Stage.DONE)
    return None


def _checked_path(path: str) -> str:
    if b"\0" in os.fsencode(path) or not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise ValueError(path)
    return path
