"""Several files of a source are copied at once, with the result that one at a time would give."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from photodrop.inbox import claims
from photodrop.inbox.batch import TaskBatch
from photodrop.inbox.errors import Busy
from photodrop.inbox.library import Library
from photodrop.inbox.temporaries import COPIES_AT_ONCE, FolderMaker, TemporaryFiles
from tests.inbox.shelf import DAY, Shelf, box, video
from tests.rig import PATIENCE

# With no job to wait for, all the files of a run are due together.
AT_ONCE = {"library__mode": "copy", "watch__videos": False}


def clip(number, padding=0):
    return video(0, "2020-05-17T12:00:00") + box(b"free", b"%06d" % number, bytes(padding))


@pytest.fixture
def shelf(rig):
    rig.settings |= AT_ONCE
    return Shelf(rig, rig.home / "library")


def let_no_copy_end_alone():
    together, write = threading.Barrier(COPIES_AT_ONCE), Library._write_and_read_back

    def write_together(*arguments):
        write(*arguments)
        together.wait(PATIENCE)

    Library._write_and_read_back = write_together


def test_copies_into_one_new_folder_overlap(shelf):
    files = {f"{number}.mov": clip(number) for number in range(2 * COPIES_AT_ONCE)}
    shelf.add(files)
    assert shelf.held(shelf.once_after(let_no_copy_end_alone)) == {}
    assert shelf.filed() == {f"{DAY}/{name}": data for name, data in files.items()}


def test_one_content_is_filed_once_and_one_name_is_given_once(rig, shelf):
    shelf.add({f"twins/{number:02}.mov": clip(number // 6) for number in range(24)})
    shelf.add({f"{number}/same.mov": clip(number) for number in range(10, 18)})
    summary = rig.once()
    assert (summary["filed"], summary["duplicates"], summary["held"]) == (12, 20, 0)
    assert sorted(shelf.filed().values()) == [*map(clip, [*range(4), *range(10, 18)])]


def test_a_burst_keeps_its_order(rig, shelf):
    shelf.add({f"MVI_{number:02}.mov": clip(number) for number in range(12)})
    rig.once(library__name="{year}{month}{day}_{hour}{minute}{second}")
    assert [data for _, data in sorted(shelf.filed().items())] == [*map(clip, range(12))]


def test_as_many_are_copied_as_there_is_room_for(rig, mounts):
    mounts.tmpfs(rig.home / "library", "20M")
    shelf = Shelf(rig, rig.home / "library")
    shelf.add({f"{number}.mov": clip(number, 8_000_000) for number in range(4)})
    held = shelf.held(rig.once(**AT_ONCE))
    assert [*held.values()] == ["the library's disk has no room for it"] * 2
    assert len(shelf.filed()) == 2


def test_a_batch_that_fails_waits_for_what_has_begun_and_keeps_the_rest():
    batch, begun, ended = TaskBatch(["fails", "slow", "next"]), threading.Barrier(2), []

    def do(task):
        begun.wait(PATIENCE)
        if task == "fails":
            raise LookupError
        assert batch._stopped.wait(PATIENCE)
        ended.append(task)

    with pytest.raises(LookupError):
        batch.run(do, threads=2)
    assert (ended, [*batch.undone]) == (["slow"], ["fails", "next"])


def test_a_batch_that_is_stopped_begins_no_other_task():
    batch = TaskBatch("abc")
    batch.run(lambda _: batch.stop(), threads=1)
    assert [*batch.undone] == ["b", "c"]


def test_a_claim_gives_up_on_another_source_but_not_on_its_own(monkeypatch):
    monkeypatch.setattr(claims, "_PATIENCE_SECONDS", 0.001)
    shared = claims.Claims()

    def claim(keys, source):
        with shared.holding(keys, source):
            return True

    with ThreadPoolExecutor() as threads:
        with shared.holding(["a", "b"], "mum"):
            own = threads.submit(claim, ["c", "b"], "mum")
            for _ in range(20):
                with pytest.raises(Busy):
                    claim(["a"], "dad")
            assert claim(["c"], "dad")  # a thread that waits holds nothing
            assert not own.done()
        assert own.result(PATIENCE)


def test_copies_that_might_not_fit_together_take_turns():
    files, has_asked = TemporaryFiles("test"), threading.Event()

    def free_space():
        has_asked.set()
        return 10

    def copy(size):
        with files.reserving(size, free_space) as name:
            return name

    with ThreadPoolExecutor() as threads:
        with files.reserving(6, free_space) as first:
            large = threads.submit(copy, 5)
            assert has_asked.wait(PATIENCE)
            assert copy(4) != first
            assert not large.done()
        assert large.result(PATIENCE) == first


def test_a_folder_made_in_vain_stays_while_another_copy_may_need_it(tmp_path):
    maker = FolderMaker("test")
    with ExitStack() as other:
        with pytest.raises(LookupError), maker.opening(tmp_path, "2020/05"):  # noqa: PT012
            other.enter_context(maker.opening(tmp_path, "2020/05"))
            raise LookupError
        assert (tmp_path / "2020/05").is_dir()
    assert os.listdir(tmp_path) == []
