import ctypes.util
import shutil

import pytest

from photodrop.render.fast_paths import FastPath, module_of, pillows_libjpeg
from tests.needs import need
from tests.pictures import assert_shows, card, saved
from tests.rig import INSTALLED

ALL = {*FastPath, "reuse_buffers"}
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
    need(pillows_libjpeg(), "needs Pillow from its wheel")
    rig.add("a.jpg", saved(card((3000, 2000))))
    rig.add("b.heic", saved(card((640, 480)), "HEIF"))
    daemon = rig.start(fast_paths__ffmpeg=True, fast_paths__read_ahead=True)  # a released setting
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
    assert doctors_words(rig, program=INSTALLED).count(fault) == 3  # the third is videos


def test_a_jpeg_is_rendered_with_another_allocator_preloaded(rig):
    need(jemalloc := ctypes.util.find_library("jemalloc"), "needs the package libjemalloc2")
    rig.variables = {**rig.variables, "LD_PRELOAD": jemalloc}
    rig.add("a.jpg", saved(card((1200, 800))))
    ran = rig.command("once", rig.drop, rig.out, program=INSTALLED)
    assert (ran.returncode, len(rig.renditions())) == (0, 3), ran.stderr
