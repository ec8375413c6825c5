"""Watermarks and gain maps through a daemon, whose workers are confined."""

import pytest
from PIL import Image

from tests.e2e.test_reload import reload
from tests.hdr_photos import STOPS, boosts, ultra_hdr
from tests.pictures import opened, saved
from tests.rig import identities, wait_for


def test_a_changed_logo_redoes_its_rendition_and_a_missing_one_is_refused(rig):
    def draw_logo(colour):
        logo.write_bytes(saved(Image.new("RGB", (40, 40), colour), "PNG"))

    def shows(colour):
        image = opened((rig.out / "high/a.jpg").read_bytes())
        middle = image.getpixel((image.width // 2, image.height // 2))
        return middle == pytest.approx(colour, abs=9)

    logo, file = rig.home / "logo.png", rig.home / "photodrop.toml"
    text = f'[renditions.high.watermark]\nimage = "{logo}"\ncorner = "center"\nopacity = 1'
    file.write_text(text)
    draw_logo("red")
    rig.add("a.jpg", ultra_hdr())
    daemon = rig.start(config=file)
    daemon.wait_until_done(1)
    assert shows((255, 0, 0))

    before = identities(rig.out / "low")
    draw_logo("blue")
    reload(daemon, file, text)
    wait_for(lambda: shows((0, 0, 255)))
    assert identities(rig.out / "low") == before

    logo.unlink()
    refused = reload(daemon, file, text, "settings refused; the old ones stay")
    assert "renditions.high.watermark.image" in refused["reason"]
    checked = rig.command("config", "--check", "--config", file, drop=rig.drop, output=rig.out)
    assert (checked.returncode, "watermark.image" in checked.stderr) == (2, True)


def test_a_confined_worker_draws_a_text_in_the_font_that_is_installed(rig):
    rig.add("a.jpg", saved(Image.new("RGB", (800, 600))))
    rig.once(renditions__high__watermark__text="© Zoë")
    brightest = {n: opened(d).convert("L").getextrema()[1] for n, d in rig.renditions().items()}
    assert brightest["high/a.jpg"] > 140
    assert brightest["low/a.jpg"] == brightest["thumb/a.jpg"] == 0


def test_high_keeps_a_gain_map_until_that_is_turned_off(rig):
    rig.add("a.jpg", ultra_hdr())
    rig.once()
    made = rig.renditions()
    assert [name for name, data in made.items() if b"hdrgm" in data] == ["high/a.jpg"]
    assert boosts(made["high/a.jpg"]) == pytest.approx(STOPS, abs=0.06)
    rig.once(renditions__high__hdr=False)
    assert b"hdrgm" not in rig.renditions()["high/a.jpg"]
