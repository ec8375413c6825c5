"""Lets a command clean up after Ctrl-C, which otherwise ends the process on the spot."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interruptible(*also_by: signal.Signals) -> Iterator[None]:
    """In here, SIGINT and these signals raise `KeyboardInterrupt`, unless they were ignored."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, *also_by)}
    for number, handler in before.items():
        if handler is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
