import pickle
import random
import subprocess
import sys
from dataclasses import replace

import pytest

from photodrop import fit_within
from photodrop.render import errors
from photodrop.render.pipeline import render
from photodrop.render.plan import Plan, RenditionSpec, installed_extras
from tests.pictures import DEFAULT_PLAN, noise, saved, xmp_of


@pytest.mark.parametrize(
    ("size", "box", "fitted"),
    [
        ((4032, 3024), (2048, 2048), (2048, 1536)),
        ((3024, 4032), 2048, (1536, 2048)),
        ((4000, 3000), (1920, 1080), (1440, 1080)),
        ((300, 200), (2048, 2048), (300, 200)),
        ((30000, 2), (320, 320), (320, 1)),
    ],
)
def test_fit_within_keeps_the_shape_and_never_enlarges(size, box, fitted):
    assert fit_within(size, box) == fitted


def test_fit_within_refuses_an_empty_box():
    with pytest.raises(ValueError, match="at least 1"):
        fit_within((10, 10), (0, 5))


def changed_recipes(name, **change):
    specs = [replace(s, **change) if s.name == name else s for s in DEFAULT_PLAN.renditions]
    return {
        s.name for s in specs if Plan(tuple(specs)).recipe(s.name) != DEFAULT_PLAN.recipe(s.name)
    }


@pytest.mark.parametrize(
    ("name", "change", "redone"),
    [
        ("high", {"box": (2000, 2000)}, {"high", "low", "thumb"}),
        ("high", {"undershoot": 0.025}, {"high", "low", "thumb"}),
        ("low", {"box": (800, 800)}, {"low", "thumb"}),
        ("low", {"undershoot": 0.025}, set()),
        ("thumb", {"square": True}, {"thumb"}),
        ("high", {"quality": 70}, {"high"}),
        ("high", {"format": "webp"}, {"high"}),
        ("high", {"metadata": "none"}, {"high"}),
        ("high", {"srgb": True}, {"high"}),
        ("high", {"progressive": True}, {"high"}),
    ],
)
def test_a_setting_changes_only_the_recipes_that_it_reaches(name, change, redone):
    assert changed_recipes(name, **change) == redone


def test_a_recipe_ignores_names_order_and_limits():
    renamed = [replace(spec, name=spec.name * 2) for spec in reversed(DEFAULT_PLAN.renditions)]
    assert Plan(tuple(renamed), 20).recipe("lowlow") == DEFAULT_PLAN.recipe("low")


def test_equal_recipes_give_equal_bytes_whatever_else_is_rendered():
    chance = random.Random(1)
    options = [
        RenditionSpec("", (124, 124)),
        RenditionSpec("", (124, 124), undershoot=0.05),
        RenditionSpec("", (122, 122), undershoot=0.05, quality=60),
        RenditionSpec("", (200, 30), panorama_scale=3),
        RenditionSpec("", (100, 100), square=True),
        RenditionSpec("", (60, 60), format="webp", panorama_scale=3),
        RenditionSpec("", (31, 31), undershoot=0.05),
    ]
    picture = noise((240, 160))
    photos = [saved(picture), saved(picture, xmp=xmp_of('GPano:ProjectionType="equirectangular"'))]
    seen, repeats = {}, 0
    for _ in range(80):
        chosen = chance.sample(options, chance.randint(1, 4))
        plan = Plan(tuple(replace(spec, name=str(n)) for n, spec in enumerate(chosen)))
        only = chance.choice([None, {"0"}])
        for photo in photos:
            for made in render(photo, plan, only=only).renditions:
                key = photo, plan.recipe(made.name)
                repeats += key in seen
                assert seen.setdefault(key, made.data) == made.data
    assert repeats > 100


@pytest.mark.parametrize(
    "bad",
    [{"box": (0, 5)}, {"format": "png"}, {"quality": 0}, {"metadata": "all"}, {"undershoot": 1}],
)
def test_a_bad_option_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        RenditionSpec(**{"name": "x", "box": (5, 5), **bad})


@pytest.mark.parametrize(
    "error",
    [
        errors.CutPicture("cut"),
        errors.MissingExtra("raw", "a camera RAW"),
        errors.NeedsMemory(10**9),
    ],
)
def test_errors_survive_the_trip_from_a_worker(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_an_extra_is_noticed_when_it_appears(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "rawpy", None)
        assert installed_extras() == {"jxl"}
    assert installed_extras() == {"raw", "jxl"}


def modules_after(code, data=b""):
    code += "\nimport sys; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True, check=True)
    return set(done.stdout.decode().split())


def test_the_supervisors_part_imports_no_decoder():
    code = "from photodrop.render import errors, plan, result; plan.installed_extras()"
    assert not modules_after(code) & {"PIL", "rawpy", "pillow_jxl"}


def test_a_jpeg_loads_no_other_formats_code():
    code = "import sys, photodrop; photodrop.resize(sys.stdin.buffer.read(), 50)"
    loaded = modules_after(code, saved(noise((99, 99))))
    assert "PIL.Image" in loaded
    assert not loaded & {"numpy", "pillow_heif", "rawpy", "pillow_jxl", "PIL.ImageCms"}
