"""Keeps the supervisor small. It has to run before the rest is imported."""

import ctypes

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def keep_small() -> None:
    # Or glibc keeps the memory that renditions passed through, in a heap for each thread.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 128 * 1024)
        mallopt(_M_ARENA_MAX, 1)
