import ctypes
import mmap
import os
import shutil

import pytest

from photodrop.render.fast_paths import FastPath, module_of, turbojpeg
from tests.needs import need
from tests.pictures import assert_shows, card, noise, saved
from tests.rig import INSTALLED, wait_for

ALL = {*FastPath, "read_ahead", "reuse_buffers"}
BREAKS = {
    "killed by SIGILL": "import os, signal; os.kill(os.getpid(), signal.SIGILL)",
    "ImportError: built for AVX2": "raise ImportError('built for AVX2')",
}


def in_use(daemon):
    (name,) = [name for name in daemon.metrics() if name.startswith("build_info:")]
    return {path for path in ALL if path in name}


def doctors_words(rig, **options):
    ran = rig.command("doctor", rig.drop, rig.out, **options)
    assert ran.returncode == 0, ran.stdout
    return ran.stdout


def test_each_has_a_setting_that_shows_in_the_metrics_and_to_the_doctor(rig):
    need(turbojpeg(), "needs the library libturbojpeg")
    rig.add("a.jpg", saved(card((3000, 2000))))
    rig.add("b.heic", saved(card((640, 480)), "HEIF"))
    daemon = rig.start(fast_paths__ffmpeg=True)
    daemon.wait_until_done(2)
    assert in_use(daemon) == ALL
    daemon.stop()
    fast = rig.renditions()
    shutil.rmtree(rig.out)
    assert doctors_words(rig, fast_paths__ffmpeg=True).count(": in use") == len(FastPath)

    rig.settings = {f"fast_paths__{path}": False for path in ALL}
    daemon = rig.start()
    daemon.wait_for_log("rendered", count=2)
    assert in_use(daemon) == set()
    assert rig.renditions() != fast
    for data in rig.renditions().values():
        assert_shows(data)
    assert doctors_words(rig).count(": turned off by fast_paths.") == len(FastPath)


@pytest.mark.parametrize("fault", BREAKS)
def test_one_that_cannot_load_is_passed_over_with_one_line_and_costs_no_worker(
    rig, tmp_path, monkeypatch, fault
):
    (broken := tmp_path / "broken").mkdir()
    for module in ("av", module_of(FastPath.SIMD)):
        (broken / f"{module}.py").write_text(BREAKS[fault])
    monkeypatch.setenv("PYTHONPATH", str(broken))
    rig.settings = {"fast_paths__ffmpeg": True}
    for number in range(4):
        rig.add(f"{number}.heic", saved(card((640, 480 + 2 * number)), "HEIF"))
    daemon = rig.start(program=INSTALLED, workers__max=2)
    daemon.wait_until_done(4)
    warnings = daemon.logged("fast path passed over")
    assert sorted(line["fast_path"] for line in warnings) == ["ffmpeg", "simd"]
    assert all(fault in line["reason"] for line in warnings)
    assert in_use(daemon).isdisjoint({"ffmpeg", "simd"})
    assert daemon.metrics()["worker_restarts_total:crash"] == 0
    for data in rig.renditions().values():
        assert_shows(data)
    assert doctors_words(rig, program=INSTALLED).count(fault) == 2


def cached_pages(file):
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, mmap.MAP_PRIVATE) as mapped:
        flags = (ctypes.c_ubyte * -(-len(mapped) // mmap.PAGESIZE))()
        start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapped)))
        assert ctypes.CDLL(None).mincore(start, ctypes.c_size_t(len(mapped)), flags) == 0
    return [flag & 1 for flag in flags]


def test_the_next_photo_and_no_other_is_fetched_while_the_worker_is_busy(rig):
    files = [
        rig.add(f"{n}.jpg", saved(noise((1500, 1000), seed=n), quality=99), mtime=9 - n)
        for n in range(3)
    ]
    rig.once(status=0, rules='[{"pattern": "*", "render": false}]')
    rig.tell("pause")
    daemon = rig.start(workers__min=1, workers__max=1)
    daemon.wait_for_metrics({"backlog": 3})
    daemon.freeze_workers(1)
    for file in files:
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    is_dropped = not any(cached_pages(files[1]) + cached_pages(files[2]))
    need(is_dropped, "needs a filesystem that drops its cache when asked")
    daemon.api("resume", {})
    wait_for(lambda: all(cached_pages(files[1])))
    assert not any(cached_pages(files[2]))
    assert daemon.metrics()["workers:busy"] == 1
