"""The entry point. It stays light, because every spawned worker imports it again."""

import gc

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def main() -> None:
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
