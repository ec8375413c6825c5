import pytest

from photodrop.render import resample


@pytest.fixture(params=["cykooz_resizer", "pic_scale"])
def either_resampler(request, monkeypatch):
    pytest.importorskip(request.param, reason=f"{request.param} has no wheel for this processor")
    chosen = resample.Cykooz if request.param == "cykooz_resizer" else resample.PicScale
    monkeypatch.setattr(resample, "with_simd", chosen)
