"""From a rendition's settings to its spec: watermarks and HDR."""

import os
import subprocess
import sys
from importlib.resources import files

import pytest
from PIL import Image

from photodrop.cli.layers import LayeredSettings
from photodrop.cli.wiring import make_config
from photodrop.render.plan import Watermark
from photodrop.settings.values import SettingsError
from tests.pictures import card, saved
from tests.render.test_memory import claiming

FONT = (files("photodrop.render") / "fonts/DejaVuSans.ttf").read_bytes()


@pytest.fixture
def plan(tmp_path):
    def plan(text="", name="high"):
        (file := tmp_path / "photodrop.toml").write_text(f"[renditions.{name}]\n{text}")
        flags = {"drop": str(tmp_path / "drop"), "output": str(tmp_path / "out")}
        return make_config(LayeredSettings(file, flags).settings).policy.plan

    return plan


def test_a_watermark_reaches_the_spec_with_its_files_bytes(plan, tmp_path):
    (file := tmp_path / "font.ttf").write_bytes(FONT)
    given = f'text = "Zoe\\u0308\\nΨ Я", font = "{file}", corner = "top-left", width = "30%"'
    mark = plan(f"watermark = {{ {given}, opacity = 0.5 }}").spec("high").watermark
    assert mark == Watermark(text="Zoë\nΨ Я", font=FONT, corner="top-left", width=0.3, opacity=0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("watermark = {}", "either a text or an image"),
        ('watermark = { text = "a", image = "b" }', "either a text or an image"),
        ('watermark = { image = "a", font = "b" }', "a font is for a text"),
        ('watermark = { text = "a", width = 20 }', "watermark.width is wrong"),
        ('watermark = { text = "a", opacity = 0 }', "watermark.opacity is wrong"),
        ('watermark = { text = "a", corner = "left" }', "watermark.corner is wrong"),
        ('watermark = { text = " " }', "watermark.text is wrong: nothing of it would show"),
        ('watermark = { text = "© 写" }', r"the font lacks 写 \(U\+5199\); set watermark.font"),
        ('watermark = { text = "a" }\nformat = "mp4"', "watermark is for pictures"),
        ('metadata = "credits"\nformat = "mp4"', "keeps no credits"),
        ('hdr = true\nformat = "webp"', 'hdr needs the format "jpeg"'),
        ('hdr = true\nformat = "mp4"', 'hdr needs the format "jpeg"'),
        ("min_rating = 6", "min_rating is wrong"),
    ],
)
def test_a_mistake_is_named(plan, text, message):
    with pytest.raises(SettingsError, match=message):
        plan(f"size = 99\n{text}", "proof")


BAD_FILES = {
    "no logo": ("image", None, "cannot be read: No such file"),
    "no font": ("font", None, "cannot be read: No such file"),
    "a pipe": ("image", os.mkfifo, "it should be a file"),
    "empty": ("font", b"", "it should be a file, not empty"),
    "a JPEG": ("image", saved(card()), "it is not a PNG"),
    "cut": ("image", saved(card(), "PNG")[:-99], "ends before its picture does"),
    "huge": ("image", claiming("PNG", 9000), "more than 25 megapixels"),
    "clear": ("image", saved(Image.new("RGBA", (9, 9)), "PNG"), "nothing of it would show"),
    "no font at all": ("font", b"words", "it is not a TrueType or OpenType font"),
}


@pytest.mark.parametrize(("key", "content", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_file_that_cannot_be_used_is_named(plan, tmp_path, key, content, message):
    file = tmp_path / "file"
    if content is not None:
        content(file) if callable(content) else file.write_bytes(content)
    text = 'text = "a", ' if key == "font" else ""
    with pytest.raises(SettingsError, match=f"high.watermark.{key} is wrong: .*{message}.*{file}"):
        plan(f'watermark = {{ {text}{key} = "{file}" }}')


def test_checking_a_watermark_loads_no_pillow_into_the_supervisor():
    script = (
        "import sys; from photodrop.cli.watermarks import WatermarkSection, load_watermark; "
        "load_watermark('a', WatermarkSection(text='a')); assert 'PIL' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_only_high_keeps_hdr_by_default_and_only_as_a_jpeg(plan):
    assert [spec.name for spec in plan().renditions if spec.hdr] == ["high"]
    assert not plan('format = "webp"').spec("high").hdr


@pytest.mark.parametrize(
    ("name", "before", "hdr", "is_redone"),
    [
        ("high", "", True, True),
        ("high", "", False, True),
        ("high", 'format = "webp"', False, False),
        ("low", "", True, True),
        ("low", "", False, False),
    ],
)
def test_writing_hdr_redoes_a_rendition_if_its_files_could_differ(
    plan, name, before, hdr, is_redone
):
    old, new = plan(before, name), plan(f"{before}\nhdr = {str(hdr).lower()}", name)
    changed = [each for each, recipe in new.recipes().items() if recipe != old.recipe(each)]
    assert (new.spec(name).hdr, changed) == (hdr, [name] if is_redone else [])


def test_the_choice_of_photos_is_not_in_its_renditions_recipe(plan):
    """The smaller renditions are no longer made through it, so theirs do not depend on which."""
    some, others = plan('only = ["/a"]\nmin_rating = 3'), plan('only = ["/b"]')
    assert some.recipe("high") == plan().recipe("high")
    assert some.recipes() == others.recipes()
