"""Decoders that print by themselves, from C."""

from tests.pictures import card, dng, noise, saved


def test_a_decoders_own_complaint_is_kept_out_of_the_log(rig):
    tiff = saved(noise((64, 64)), "TIFF", compression="tiff_adobe_deflate")
    rig.add("cut.dng", dng(card())[:-3000])
    rig.add("damaged.tif", tiff[:8] + b"\xff" * 50 + tiff[58:])
    events = {line["event"] for line in rig.once(status=1)["log"]}
    assert events >= {"incomplete", "failed"}
    assert "a worker printed" not in events
