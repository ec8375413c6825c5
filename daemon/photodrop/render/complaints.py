"""Keeps LibRaw's and libtiff's complaints out of the log.

Both print a line about a damaged file, which names no photo and says what the photo's own reason
says. Neither's Python binding can turn that off. Other output, such as a crash's, is still logged.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from photodrop.formats.sniff import Format

_PRINTING = Format.RAW, Format.TIFF
_STANDARD_ERROR = 2

_descriptors: tuple[int, int] | None = None  # of nowhere, and of the real standard error


def drop_from_now_on() -> None:
    """For a worker, before it is confined. In any other process, standard error is not ours."""
    global _descriptors
    _descriptors = os.open(os.devnull, os.O_WRONLY), os.dup(_STANDARD_ERROR)


@contextmanager
def dropped(kind: Format) -> Iterator[None]:
    if _descriptors is None or kind not in _PRINTING:
        yield
        return
    nowhere, real = _descriptors
    _send_errors_to(nowhere)
    try:
        yield
    finally:
        _send_errors_to(real)


def _send_errors_to(descriptor: int) -> None:
    # A confined worker may not call dup2. dup takes the lowest free number, which is this one.
    os.close(_STANDARD_ERROR)
    os.dup(descriptor)
