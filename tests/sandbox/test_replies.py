"""A reply that is malformed, too large or dishonest costs its worker and its job, and no more."""

import shutil

from PIL import Image

from tests.pictures import card, saved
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


def test_oddly_written_capture_times_are_no_false_reply(rig):
    times = "2024:06:30 14.05", "2024:06:30 140509.5", "20240630 140509.123", "2024:06:30 14:05,5"
    for number, time in enumerate(times):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = time
        rig.add(f"{number}.jpg", saved(card((64, 48)), exif=exif))
    assert rig.once()["done"] == len(times)
