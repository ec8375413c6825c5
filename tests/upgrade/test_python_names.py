"""The Python names that the docs of 0.1.0 offer, as that version had them."""

import dataclasses
import inspect
from pkgutil import resolve_name

import pytest

import photodrop
import photodrop.pool

SIGNATURES = {
    "photodrop:resize": (
        "(source, box, quality=85, *, format='jpeg', progressive=False, srgb=False, "
        "square=False, metadata='private', undershoot=0.0, panorama_scale=1, "
        "max_megapixels=500, on_progress=None, hdr=False)"
    ),
    "photodrop:fit_within": "(size, box)",
    "photodrop.pool:WorkerPool": (
        "(function, *, transform=None, initializer=None, min_workers=0, max_workers=None, "
        "capacity=1000, idle_seconds=60, timeout_seconds=None, grace_seconds=0.25, "
        "boot_seconds=60, memory_budget=None, recycle_after_jobs=None, "
        "recycle_above_bytes=None, borrow=None, on_dispatch=None, on_worker_exit=None, "
        "clock=None, isolation=None)"
    ),
    "photodrop.pool:WorkerPool.submit": (
        "(self, handle, *, id=None, priority=0, cost=0, is_long=False, on_progress=None)"
    ),
    "photodrop.pool:WorkerPool.wait_for_room": "(self)",
    "photodrop.pool:WorkerPool.reprioritize": "(self, id, priority)",
    "photodrop.pool:WorkerPool.cancel": "(self, id)",
    "photodrop.pool:WorkerPool.load": "(self)",
    "photodrop.pool:WorkerPool.close": "(self)",
    "photodrop.pool:WorkerPool.try_borrowing": "(self)",
    "photodrop.pool:Job.cancel": "(self, msg=None)",
    "photodrop.pool:report_progress": "(done, total)",
    "photodrop.pool.resources:usable_cores": "(proc='/proc')",
    "photodrop.pool.resources:usable_memory": "(proc='/proc')",
    "photodrop.pool.resources:yield_to_others": "()",
    "photodrop.render.pipeline:prepare_process": "(*, keep_bytes=201326592)",
}
COROUTINES = {"photodrop.pool:WorkerPool.wait_for_room", "photodrop.pool:WorkerPool.close"}
BASES = {
    "photodrop.pool:Displaced": "PoolError",
    "photodrop.pool:JobTimeout": "WorkerDied",
    "photodrop.pool:PoolClosed": "PoolError",
    "photodrop.pool:PoolError": "Exception",
    "photodrop.pool:QueueFull": "PoolError",
    "photodrop.pool:RemoteTraceback": "Exception",
    "photodrop.pool:UnraisableError": "PoolError",
    "photodrop.pool:WorkerBootError": "PoolError",
    "photodrop.pool:WorkerCrashed": "WorkerDied",
    "photodrop.pool:WorkerDied": "PoolError",
    "photodrop.pool:WorkerOutOfMemory": "WorkerDied",
    "photodrop.render.errors:BadPicture": "Exception",
    "photodrop.render.errors:NotAPicture": "BadPicture",
    "photodrop.render.errors:CutPicture": "BadPicture",
    "photodrop.render.errors:TooLarge": "BadPicture",
    "photodrop.render.errors:MissingExtra": "BadPicture",
}
FIELDS = {
    "photodrop.pool:Load": ["queued", "workers"],
    "photodrop.pool:WorkerLoad": ["pid", "state", "job", "generation"],
    "photodrop.pool:WorkerExit": ["reason", "pid", "job", "exitcode"],
    "photodrop.render.result:Resized": ["data", "original_size", "size", "seconds", "skipped"],
}
VALUES = {
    "photodrop.pool:WorkerState": ["booting", "idle", "busy", "stopping"],
    "photodrop.pool:ExitReason": ["crash", "timeout", "cancel", "memory", "recycle"],
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_function_keeps_its_signature(name):
    function = resolve_name(name)
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    assert str(bare) == SIGNATURES[name]
    assert inspect.iscoroutinefunction(function) == (name in COROUTINES)


@pytest.mark.parametrize("name", BASES)
def test_an_error_keeps_its_base(name):
    assert BASES[name] in [base.__name__ for base in resolve_name(name).__mro__]


@pytest.mark.parametrize("name", FIELDS)
def test_a_record_keeps_its_fields(name):
    fields = [field.name for field in dataclasses.fields(resolve_name(name))]
    assert fields[: len(FIELDS[name])] == FIELDS[name]


@pytest.mark.parametrize("name", VALUES)
def test_an_enumeration_keeps_its_values(name):
    assert set(VALUES[name]) <= set(resolve_name(name))


def test_the_pool_is_offered_at_the_top_too():
    assert photodrop.WorkerPool is photodrop.pool.WorkerPool
