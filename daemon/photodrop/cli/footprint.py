"""Keeps the supervisor small. It has to run before the rest is imported."""

import ctypes
import sys
from importlib import import_module

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def keep_small() -> None:
    # structlog loads Rich if it can, for tracebacks that we do not ask of it: 5 MB.
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        try:
            import_module("structlog")
        finally:
            del sys.modules["rich"]
    # Or glibc keeps the memory that renditions passed through, in a heap for each thread.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 128 * 1024)
        mallopt(_M_ARENA_MAX, 1)
