"""Finds the zeros that stand where a copy has not yet written."""

import re
from collections.abc import Iterator

SECTOR = 512  # no copy writes in smaller pieces, so no hole is shorter
_PAGE = 4096
_ZEROS = re.compile(rb"\0*")


def written_length(data: bytes) -> int:
    """Where the zeros at the end of the file begin."""
    return len(data.rstrip(b"\0"))


def zero_runs(data: bytes, start: int, end: int, least: int = SECTOR) -> Iterator[range]:
    """Yield the runs of at least `least` zeros between two offsets."""
    needle = bytes(least)
    while (start := data.find(needle, start, end)) >= 0 and (run := _ZEROS.match(data, start, end)):
        yield range(start, run.end())
        start = run.end()


def has_zero_run(data: bytes, start: int, end: int, least: int = SECTOR) -> bool:
    return data.find(bytes(least), start, end) >= 0


def has_blank_pages(data: bytes, start: int, end: int) -> bool:
    """Whether a run of zeros starts and ends on page boundaries, as a skipped write does.

    This is the test for data whose own zeros are legitimate. With two bytes of slack for zeros
    that border the hole, one such run in two million falls that way by chance.
    """
    return any(
        -run.start % _PAGE <= 2 and run.stop % _PAGE <= 2
        for run in zero_runs(data, start, end, _PAGE)
    )
