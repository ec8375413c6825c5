"""Finds the zeros that stand where a copy has not yet written."""

import re
from collections.abc import Iterator

# No copy skips less than a 512-byte sector. Half of that still shows where a hole straddles two
# parts of a file.
HOLE = 256
_PAGE = 4096
_ZEROS = re.compile(rb"\0*")


def written_length(data: bytes) -> int:
    """Where the zeros at the end begin."""
    return len(data.rstrip(b"\0"))


def zero_runs(data: bytes, start: int, end: int, least: int = HOLE) -> Iterator[range]:
    """Yield the runs of at least `least` zeros between two offsets."""
    needle = bytes(least)
    while (start := data.find(needle, start, end)) >= 0 and (run := _ZEROS.match(data, start, end)):
        yield range(start, run.end())
        start = run.end()


def has_zero_run(data: bytes, start: int, end: int) -> bool:
    return data.find(bytes(HOLE), max(start, 0), end) >= 0


def has_blank_pages(data: bytes, start: int, end: int) -> bool:
    """Whether a run of zeros starts and ends on page boundaries, as a skipped write does.

    This is the test for data whose own zeros are legitimate. With two bytes of slack for zeros
    that border the hole, one such run in two million falls that way by chance.
    """
    return any(
        -run.start % _PAGE <= 2 and run.stop % _PAGE <= 2
        for run in zero_runs(data, start, end, _PAGE)
    )
