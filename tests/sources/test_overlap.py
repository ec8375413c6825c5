"""Several files of a source are copied at once, with the result that one at a time would give."""

import math
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from photodrop.inbox import claims, library
from photodrop.inbox.batch import TaskBatch
from photodrop.inbox.errors import Busy
from photodrop.inbox.library import Library
from photodrop.inbox.temporaries import COPIES_AT_ONCE, FolderMaker, TemporaryFiles
from tests.inbox.shelf import DAY, Shelf, box, video
from tests.rig import PATIENCE
from tests.sources.family import put

# With no job to wait for, all the files of a run are due together.
AT_ONCE = {"library__mode": "copy", "watch__videos": False}


def clip(number, padding=0, taken="2020-05-17T12:00:00"):
    return video(0, taken) + box(b"free", b"%06d" % number, bytes(padding))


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


def let_a_large_copy_fill_the_quota_first():
    library._free_space = lambda folder: math.inf  # a quota does not show beforehand
    is_full, small_has_failed = threading.Event(), threading.Event()
    write = Library._write_and_read_back

    def write_in_turn(self, source, *arguments):
        is_large = len(source) > 1_000_000
        assert is_large or is_full.wait(PATIENCE)
        try:
            write(self, source, *arguments)
        except OSError:
            (is_full if is_large else small_has_failed).set()
            assert small_has_failed.wait(PATIENCE)
            raise

    Library._write_and_read_back = write_in_turn


def test_a_file_that_fills_a_quota_holds_up_none_that_fits(rig, mounts):
    mounts.tmpfs(rig.home / "library", "1M")
    rig.settings |= AT_ONCE
    shelf = Shelf(rig, rig.home / "library")
    shelf.add({"a.mov": clip(0, 2_000_000), "b.mov": clip(1), "c.mov": clip(2)})
    held = shelf.held(shelf.once_after(let_a_large_copy_fill_the_quota_first))
    assert ([*held], len(shelf.filed())) == (["a.mov"], 2)
    assert "no room" in held["a.mov"]


@pytest.mark.parametrize("mode", ["copy", "move"])
@pytest.mark.parametrize("has_jobs", [False, True])
def test_a_sidecar_whose_cut_name_suits_two_shots_goes_with_one(rig, shelf, mode, has_jobs):
    files = {}
    for number in range(6):
        name = f"{number} Holiday in the mountains with the whole family - day "
        files[f"{name}1.mov"] = clip(number)
        files[f"{name}2.mov"] = clip(number, taken="2020-05-18T12:00:00")
        files[f"{name[:46]}.json"] = b'{"title": "%d"}' % number
    shelf.add(files)
    rig.once(library__mode=mode, watch__videos=has_jobs, library__quiet_seconds=0.5 * has_jobs)
    assert sorted(shelf.filed().values()) == sorted(files.values())


def let_two_videos_end_together():
    together, write = threading.Barrier(2), Library._write_and_read_back

    def write_together(self, source, *arguments):
        write(self, source, *arguments)
        if len(source) > 100:
            together.wait(PATIENCE)

    Library._write_and_read_back = write_together


def test_shots_do_not_wait_for_each_other_as_their_sidecars_are_alike(rig, family):
    for number, name in enumerate(["mum", "dad"]):
        put(family.source(name, "copy"), {f"{name}.mov": clip(number), f"{name}.xmp": b"alike"})
    ran = rig.command("once", prepare=let_two_videos_end_together, watch__videos=False)
    assert (ran.returncode, len(family.filed())) == (0, 4)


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
