"""Prepares a worker's process, and runs what it is given."""

import gc
from collections.abc import Callable, Sequence
from io import FileIO

from photodrop.jobs.sandbox import Sandbox
from photodrop.pool.resources import yield_to_others


def prepare_worker(sandbox: Sandbox, keep_bytes: int | None) -> None:
    """`keep_bytes` is None for a worker that is not to render, and so needs no Pillow."""
    gc.disable()  # as in the supervisor
    yield_to_others()
    if keep_bytes is not None:
        from photodrop.render.pipeline import prepare_process

        prepare_process(keep_bytes=keep_bytes)
    sandbox.enter()
    gc.freeze()
    gc.enable()


def run_task(task: Callable[..., object], files: Sequence[FileIO]) -> object:
    return task(*files)


def self_test(name: str, *arguments: object) -> object:
    from photodrop.render import selftest

    return getattr(selftest, name)(*arguments)
