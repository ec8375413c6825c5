"""A reply that is malformed, too large or dishonest costs its worker and its job, and no more."""

import shutil

from tests.rig import all_sizes
from tests.sandbox import liar


def test_each_lie_fails_its_own_photo_and_the_honest_ones_are_rendered(rig):
    (site := rig.home / "site").mkdir()
    shutil.copy(liar.__file__, site / "sitecustomize.py")
    rig.variables = {"PYTHONPATH": str(site)}
    honest = [f"{number}.jpg" for number in range(5)]
    for name in [*honest, *(f"{lie}.jpg" for lie in liar.LIES)]:
        rig.add(name)
    daemon = rig.start(fast_paths__simd=False)
    daemon.wait_for_metrics({"photos:failed": len(liar.LIES), "photos:done": len(honest)})

    failed = daemon.api("photos?state=failed")["photos"]
    assert {each["path"].removesuffix(".jpg") for each in failed} == liar.LIES.keys()
    assert all("reply was refused" in each["reason"] for each in failed)
    daemon.wait_for_metrics({"worker_restarts_total:crash": len(liar.LIES)})
    assert set(rig.renditions()) == all_sizes(*honest)
    assert not {"unpickled", "elsewhere"} & {path.name for path in rig.home.rglob("*")}
    daemon.stop()
