"""A recipe's digest that changes has every library rendered again. These are from 0.1.0."""

import pytest

from photodrop.cli.layers import LayeredSettings
from photodrop.cli.wiring import make_config

RELEASED = {
    "defaults": (
        "",
        {"high": "19b8ff9114927cdf", "low": "2f96d54559d08260", "thumb": "c635033a5a2e3c21"},
    ),
    "quality": (
        "[renditions.high]\nquality = 70\nprogressive = true",
        {"high": "b716f8a406554986", "low": "2f96d54559d08260", "thumb": "c635033a5a2e3c21"},
    ),
    "a size that others are made through": (
        "[renditions.high]\nsize = 3000",
        {"high": "4b50e86ee4480f9e", "low": "42bdd9436d5b710b", "thumb": "5f9e7e5d7905cd9a"},
    ),
    "formats": (
        '[renditions.low]\nformat = "webp"\nprogressive = true\n'
        '[renditions.thumb]\nformat = "avif"',
        {"high": "19b8ff9114927cdf", "low": "302d040038eca63a", "thumb": "b624311ff1141032"},
    ),
    "shape and colour": (
        '[renditions.thumb]\nsquare = true\nsrgb = true\nmetadata = "none"',
        {"high": "19b8ff9114927cdf", "low": "2f96d54559d08260", "thumb": "245102d7bb45d367"},
    ),
    "undershoot": (
        '[renditions.high]\nundershoot = "2.5%"\nmetadata = "location"',
        {"high": "e3d5eb0c79f39a4d", "low": "473759a4ed73533c", "thumb": "a8d9b72d56d61a42"},
    ),
    "added and removed": (
        "[renditions.low]\nenabled = false\n"
        "[renditions.tv]\nsize = [1920, 1080]\npanorama_scale = 2",
        {"high": "19b8ff9114927cdf", "thumb": "7f349ed3c3ffd6c3", "tv": "db4a81a7683d4a08"},
    ),
}


@pytest.mark.parametrize(("settings", "digests"), RELEASED.values(), ids=RELEASED)
def test_a_recipe_keeps_its_digest(tmp_path, settings, digests):
    (file := tmp_path / "photodrop.toml").write_text(settings)
    sources = LayeredSettings(
        file, {"drop": str(tmp_path / "drop"), "output": str(tmp_path / "out")}
    )
    recipes = make_config(sources.settings).policy.plan.recipes()
    assert {name: recipes[name] for name in digests} == digests
