"""The entry point. It stays light, because every spawned worker imports it again."""

import gc
import os
import signal

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_INTERRUPTED = 128 + signal.SIGINT  # the exit status


def main() -> None:
    # Ctrl-C ends the process on the spot, as a KeyboardInterrupt in the middle of an import can
    # come out as any error. Code that has something to clean up sets a handler of its own.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    try:
        _run_command()
    except KeyboardInterrupt:
        os._exit(_INTERRUPTED)


def _run_command() -> None:
    # What is imported lives to the end. Searching it for garbage is a fifth of a short run.
    gc.disable()
    _keep_small()
    from photodrop.cli.app import app
    from photodrop.telemetry.logs import queued_standard_error

    gc.freeze()
    gc.enable()
    with queued_standard_error():
        app(prog_name="photodrop")


def _keep_small() -> None:
    """Keeps the supervisor small. It has to run before the rest is imported."""
    import ctypes

    # Or glibc keeps the memory that renditions passed through, in a heap for each thread.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 128 * 1024)
        mallopt(_M_ARENA_MAX, 1)


if __name__ == "__main__":
    main()
