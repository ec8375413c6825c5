"""Engine with real workers, in this process, where a test can see between the steps."""

import asyncio
import os
import sqlite3
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, suppress
from dataclasses import replace

import pytest

from photodrop.engine import Engine, scheduler, workers
from photodrop.jobs import JobRequest
from photodrop.model.events import EventsLost
from photodrop.model.photo import State
from photodrop.watch.observer import Watcher
from tests.rig import all_sizes


@asynccontextmanager
async def running(config):
    async with aclosing(Engine(config)) as engine:
        task = asyncio.create_task(engine.run(lambda: asyncio.sleep(0)))
        try:
            yield engine
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


async def until_done(engine, photos):
    await engine.monitor.until(lambda: engine.monitor.counts[State.DONE] == photos)


async def test_a_photo_gets_every_core_only_if_it_is_the_only_one(rig, config, monkeypatch):
    threads = {}

    def note_threads(**fields):
        threads[fields["path"]] = fields["threads"]
        return JobRequest(**fields)

    monkeypatch.setattr(workers, "JobRequest", note_threads)
    monkeypatch.setattr(scheduler, "usable_cores", lambda: 6)
    for name in ("a.jpg", "b.jpg"):
        rig.add(name)
    two_workers = replace(config.pool, min_workers=2, max_workers=2)
    async with running(replace(config, pool=two_workers)) as engine:
        await until_done(engine, 2)
        rig.add("alone.jpg")
        await until_done(engine, 3)
    assert (min(threads["a.jpg"], threads["b.jpg"]), threads["alone.jpg"]) == (1, 6)


async def test_the_order_is_claim_rename_sync_done(rig, config, monkeypatch):
    rig.add("trip/a.jpg")
    async with aclosing(Engine(config)) as engine:
        (rig.drop / "trip").rename(rig.home / "trip")
        await engine.once()
    (rig.home / "trip").rename(rig.drop / "trip")
    steps = []

    def committed(query):
        with closing(sqlite3.connect(config.state / "catalog.db")) as connection:
            return [value for (value,) in connection.execute(query)]

    def name_of(descriptor):
        return os.path.relpath(os.readlink(f"/proc/self/fd/{descriptor}"), rig.out)

    def rename(source, name, real=os.rename, **folders):
        file = f"{name_of(folders['dst_dir_fd'])}/{name}"
        steps.append(("rename", file, file.encode() in committed("SELECT file FROM claims")))
        real(source, name, **folders)

    def fsync(descriptor, real=os.fsync):
        real(descriptor)
        steps.append(("sync", name_of(descriptor), committed("SELECT state FROM photos")))

    monkeypatch.setattr(os, "rename", rename)
    monkeypatch.setattr(os, "fsync", fsync)
    async with aclosing(Engine(config)) as engine:
        await engine.once()

    files = all_sizes("trip/a.jpg")
    folders = all_sizes("trip") | {"high", "low", "thumb", "."}
    assert sorted(steps[:3]) == [("rename", file, True) for file in sorted(files)]
    assert sorted(steps[3:]) == [("sync", path, ["pending"]) for path in sorted(files | folders)]
    assert committed("SELECT state FROM photos") == ["done"]


async def test_what_a_power_cut_tore_before_its_sync_is_redone(rig, config, monkeypatch):
    async with aclosing(Engine(config)) as engine:
        await engine.once()
    rig.add("a.jpg")

    def fail(_):
        raise OSError(5, "Input/output error")

    async with aclosing(Engine(config)) as engine, AsyncExitStack() as stack:
        patch = stack.enter_context(monkeypatch.context())
        patch.setattr(os, "fsync", fail)
        await engine.once()
        assert engine.monitor.counts[State.DONE] == 0
    good = rig.renditions()
    torn = rig.out / "low/a.jpg"
    stat = torn.stat()
    torn.write_bytes(bytes(stat.st_size))  # its size and date reached the disk, its data did not
    os.utime(torn, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    async with aclosing(Engine(config)) as engine:
        await engine.once()
    assert rig.renditions() == good


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
async def test_a_dead_observer_is_replaced_and_what_it_missed_is_found(rig, config, monkeypatch):
    def die_once(*_):
        monkeypatch.undo()
        raise RuntimeError

    rig.add("a.jpg")
    async with running(replace(config, heartbeat_seconds=0.1)) as engine:
        events = []
        engine.monitor.subscribe(events.append)
        await until_done(engine, 1)
        monkeypatch.setattr(Watcher, "dispatch", die_once)
        rig.add("missed.jpg", seed=1)
        await until_done(engine, 2)
        rig.add("seen.jpg", seed=2)
        await until_done(engine, 3)
    assert sum(isinstance(event, EventsLost) for event in events) == 1
