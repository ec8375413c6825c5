"""Prepares a worker's process."""

import gc
import os

from photodrop.pool.resources import yield_to_others


def prepare_worker(keep_bytes: int) -> None:
    gc.disable()  # as in the supervisor
    from photodrop.render.pipeline import prepare_process

    yield_to_others()
    _unblock_standard_error()
    prepare_process(keep_bytes=keep_bytes)
    gc.freeze()
    gc.enable()


def _unblock_standard_error() -> None:
    """libtiff and others complain there by themselves, and would wait for ever on a full pipe."""
    if not os.path.isfile("/proc/self/fd/2"):
        try:  # opened anew, as the flag would otherwise hold for all who share the pipe
            own = os.open("/proc/self/fd/2", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:  # a socket, such as the journal's, or another user's pipe
            own = os.open(os.devnull, os.O_WRONLY)
        os.dup2(own, 2)


def self_test(name: str, *arguments: object) -> object:
    from photodrop.render import selftest

    return getattr(selftest, name)(*arguments)
