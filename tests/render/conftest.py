import pytest

from photodrop.render import fast_paths, pipeline, resample
from photodrop.render.fast_paths import FastPath
from tests.needs import need


@pytest.fixture
def turbojpeg():
    need(fast_paths.pillows_libjpeg(), "needs Pillow from its wheel")


@pytest.fixture(params=["x86-64", "x86-64 in planes", "ARM64", "ARM64 in planes", "Pillow alone"])
def each_way(request, monkeypatch):
    """Renders with the resampler of each processor, and with the optional libraries and without."""
    lacking = {FastPath.TURBOJPEG, FastPath.FFMPEG}
    if request.param.endswith("planes"):
        request.getfixturevalue("turbojpeg")
        lacking = set()
    if request.param.startswith("x86-64"):
        pytest.importorskip("cykooz_resizer", reason="it has no wheel for this processor")
    elif request.param.startswith("ARM64"):
        monkeypatch.setattr(resample, "with_simd", resample.PicScale)
    else:
        lacking.add(FastPath.SIMD)
    monkeypatch.setattr(pipeline, "not_installed", lambda: lacking)
