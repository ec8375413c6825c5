"""The descriptors that workers get, and the leases on them."""

import asyncio
import fcntl
import os
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from photodrop.engine import files
from photodrop.engine.files import FileOpener, NotOpened
from photodrop.jobs import prepare_worker, sandbox_for
from photodrop.model.results import Outcome
from photodrop.model.roots import Roots
from photodrop.pool import Assignment, Isolation, WorkerPool
from photodrop.pool.process import LINES_A_MINUTE
from tests.drawings import photo, shows
from tests.inbox.shelf import DAY, Shelf, video
from tests.pictures import noise, saved
from tests.rig import wait_for
from tests.sandbox import tasks


def confined_pool(on_output=print):
    initializer = partial(prepare_worker, sandbox_for("auto"), None)
    return WorkerPool(
        tasks.run, initializer=initializer, isolation=Isolation(on_output), max_workers=1
    )


async def test_a_large_output_is_written_and_read_back_through_its_descriptor(tmp_path):
    (tmp_path / "in").write_bytes(b"abc" * 100_000)
    with (tmp_path / "in").open("rb") as source, (tmp_path / "out").open("w+b") as target:
        async with confined_pool() as pool:
            answer = await pool.submit(Assignment("copy", [source, target], dict, 0))
    assert answer == {"read back": "cbacba", "could write to the source": False}
    assert (tmp_path / "out").read_bytes() == b"cba" * 100_000


async def test_a_flood_of_output_is_cut_short_and_blocks_nothing():
    lines = []
    async with confined_pool(lines.append) as pool:
        assert await pool.submit(Assignment("flood", [], int, 0)) == 5000
    assert lines[0] == "complaint 0"
    assert len(lines) <= 2 * (LINES_A_MINUTE + 1)  # a new minute may begin meanwhile


def test_a_writer_does_not_wait_for_a_worker_that_has_its_file_and_is_stuck(rig):
    daemon = rig.start(workers__min=1, workers__max=1)
    (worker,) = daemon.freeze_workers(1)
    file = rig.add("a.jpg", seed=1)
    wait_for(lambda: f":{file.stat().st_ino} " in open("/proc/locks").read())  # noqa: SIM115

    def rewrite():
        try:
            descriptor = os.open(file, os.O_WRONLY | os.O_TRUNC | os.O_NONBLOCK)
        except BlockingIOError:  # the attempt itself has told the lease's holder
            return False
        with open(descriptor, "wb") as stream:
            return stream.write(photo(2))

    wait_for(rewrite)
    worker.resume()
    daemon.wait_until_done(1)
    assert shows(rig.out / "low/a.jpg", 2)
    assert daemon.decodes() == 1


def test_the_supervisor_keeps_no_file_of_a_mount_that_can_hang(rig, mounts):
    """A worker that was started meanwhile would inherit it, and block in closing it."""
    (disk := rig.home / "disk").mkdir()
    mounts.fuse(disk, rig.drop)
    daemon = rig.start(workers__min=1, workers__max=1, watch__settle_seconds=0)
    (worker,) = daemon.freeze_workers(1)
    file = rig.add("a.jpg")
    supervisor = psutil.Process(daemon.process.pid)
    descriptors = [*Path(f"/proc/{worker.pid}/fdinfo").iterdir()]
    wait_for(lambda: any("scm_fds: 1" in each.read_text() for each in descriptors))  # it was sent
    wait_for(lambda: str(file) not in [each.path for each in supervisor.open_files()])
    worker.resume()
    daemon.wait_until_done(1)


def test_many_renditions_of_a_large_photo_that_fits_are_no_oversized_reply(rig):
    rig.add("a.jpg", saved(noise((2000, 1500)), quality=100, subsampling=0))
    many = {f"renditions__r{number}__size": 3000 + number for number in range(14)}
    assert rig.once(workers__memory_budget="256MB", **many)["done"] == 1


async def test_the_lease_ends_although_a_worker_keeps_its_copy(rig):
    rig.add("a.jpg")
    with closing(FileOpener(Roots(rig.drop), 60)) as opener:
        file = await opener.open("a.jpg", trust_lease=True)
        with open(os.dup(file.fileno())) as kept:
            assert fcntl.fcntl(kept, fcntl.F_GETLEASE) == fcntl.F_RDLCK
            file.close()
            assert fcntl.fcntl(kept, fcntl.F_GETLEASE) == fcntl.F_UNLCK


async def test_a_hung_folder_takes_few_threads_and_holds_up_no_other(rig, monkeypatch):
    (library := rig.home / "library").mkdir()
    (library / "a.jpg").write_bytes(photo(0))
    rig.add("b.jpg")
    stuck, is_back, closed = [], threading.Event(), threading.Semaphore(0)

    class Hanging:
        def __enter__(self):
            stuck.append(threading.current_thread())
            is_back.wait()

        def __exit__(self, *_):
            closed.release()

    def open_photo(root, *arguments, real=files.open_photo, **options):
        return Hanging() if root == str(rig.drop) else real(root, *arguments, **options)

    monkeypatch.setattr(files, "open_photo", open_photo)
    with closing(FileOpener(Roots(rig.drop, library), 0.5)) as opener:
        hung = [opener.open("_inbox/b.jpg", trust_lease=True) for _ in range(20)]
        errors = await asyncio.gather(*hung, return_exceptions=True)
        assert {(type(e), e.result.outcome) for e in errors} == {(NotOpened, Outcome.NO_ANSWER)}
        monkeypatch.setattr(opener, "_timeout_seconds", 60)
        assert (await opener.open("a.jpg", trust_lease=True)).is_leased
        assert 1 <= len(stuck) <= 4
        is_back.set()
        for _ in stuck:  # what opens too late is closed all the same
            closed.acquire()


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_the_supervisor_parses_no_file_even_to_file_a_video(rig, flags):
    shelf = Shelf(rig, rig.home / "library")
    shelf.add({"clip.mov": video(local="2020-05-17T12:00:00"), "cut.jpg": photo(1)[:5000]})
    ran = rig.command("once", "drop", "out", "--json", *flags, prepare=tasks.forbid_parsing)
    assert f"{DAY}/clip.mov" in ran.stdout + ran.stderr
    assert "parsed in the supervisor" not in ran.stdout + ran.stderr
