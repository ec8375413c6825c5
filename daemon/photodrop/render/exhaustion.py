"""Tells a lack of memory from a fault in the file, which most decoders report in the same words."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager

from photodrop.render import threads
from photodrop.render.errors import (
    BadPicture,
    CutPicture,
    Declined,
    NeedsMemory,
    NoRoomForCopy,
    OutOfMemory,
    TooLarge,
)

# Address space that a limit counts, though little of it is ever resident.
_LIBRARIES, _THREAD_STACK = 96 << 20, 8 << 20
_NOT_FOR_LACK_OF_MEMORY = CutPicture, TooLarge, Declined, NeedsMemory, NoRoomForCopy


def require_memory(cost: int) -> None:
    """Raise `OutOfMemory` unless a decoder could be loaded, and could then have this much."""
    require_address_space(cost + _LIBRARIES + _THREAD_STACK * threads.allowed())


def require_address_space(size: int) -> None:
    """Raise `OutOfMemory` if the kernel refuses this much more. No page of it is touched."""
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except (OSError, OverflowError, MemoryError) as error:
        raise OutOfMemory from error


@contextmanager
def memory_errors(cost: int) -> Iterator[None]:
    """Put a library's failure down to memory, if the `cost` of the work cannot be had."""
    try:
        yield
    except (*_NOT_FOR_LACK_OF_MEMORY, OutOfMemory, KeyboardInterrupt):
        raise
    except MemoryError as error:
        raise OutOfMemory from error
    except BaseException as error:  # a panic in Rust is no Exception
        if error.__cause__ or not isinstance(error, BadPicture):  # else our own parser refused it
            require_memory(cost)
        raise
