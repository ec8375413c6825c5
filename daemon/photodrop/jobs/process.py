"""Prepares a worker's process, and runs what it is given."""

import gc
import os
from collections.abc import Callable, Sequence
from io import FileIO

from photodrop.jobs.sandbox import Sandbox
from photodrop.pool.resources import yield_to_others


def prepare_worker(sandbox: Sandbox, keep_bytes: int | None) -> None:
    """`keep_bytes` is None for a worker that is not to render, and so needs no Pillow."""
    gc.disable()  # as in the supervisor
    yield_to_others()
    if keep_bytes is not None:
        from photodrop.render import complaints
        from photodrop.render.pipeline import prepare_process

        prepare_process(keep_bytes=keep_bytes)
        complaints.drop_from_now_on()
    sandbox.enter()
    # Decoders are imported as they are needed. Better no worker than one that blames the photos.
    for module in (__file__, os.__file__):
        if not os.path.exists(module):
            raise RuntimeError(
                f"a confined worker cannot reach {module}; install photodrop and Python outside "
                "private folders"
            )
    gc.freeze()
    gc.enable()


def run_task(task: Callable[..., object], files: Sequence[FileIO]) -> object:
    return task(*files)


def self_test(name: str, *arguments: object) -> object:
    from photodrop.render import selftest

    return getattr(selftest, name)(*arguments)
