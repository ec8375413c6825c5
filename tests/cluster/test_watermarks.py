from contextlib import closing

import pytest

from tests.cluster.dask import Dask
from tests.hdr_photos import ultra_hdr
from tests.pictures import card, saved


@pytest.mark.usefixtures("isolated")
def test_a_helper_needs_no_file_to_draw_a_watermark_and_keeps_the_gain_map(rig):
    (logo := rig.home / "logo.png").write_bytes(drawn := saved(card(), "PNG"))
    rig.settings |= {"workers__min": 1, "workers__max": 1}
    rig.settings["renditions__high__watermark__image"] = logo
    rig.settings["renditions__low__watermark__text"] = "© Zoë"
    with closing(Dask(rig.home)) as dask:
        dask.scheduler()
        daemon = rig.start(cluster__address=dask.address)
        (worker,) = daemon.freeze_workers(1)
        dask.helper()
        daemon.wait_for_metrics({"remote_slots:idle": 1})
        logo.unlink()
        for name in "abc":
            rig.add(f"{name}.jpg", ultra_hdr(comment=name))
        daemon.wait_for_metrics({"photos:done": 2})  # which only the helper can have made
        worker.resume()
        daemon.wait_until_done(3)
    logo.write_bytes(drawn)
    assert rig.renditions() == rig.fresh_renditions()
