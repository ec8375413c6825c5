"""Goes down to a folder by descriptors, so that no link can lead elsewhere."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

FOLDER = os.O_RDONLY | os.O_DIRECTORY

Ensure = Callable[[int, str], None]  # makes a name in a parent, unless it is there


@contextmanager
def descend(descriptor: int, folder: str, ensure: Ensure | None = None) -> Iterator[int]:
    """Takes `descriptor` over, and closes it."""
    try:
        for name in filter(None, folder.split("/")):
            if ensure:
                ensure(descriptor, name)
            inner = os.open(name, FOLDER | os.O_NOFOLLOW, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        yield descriptor
    finally:
        os.close(descriptor)
