import json
import pickle
import subprocess
import sys

import pytest
from PIL import Image

from photodrop import resize
from photodrop.render.errors import NeedsMemory, TooLarge
from photodrop.render.pipeline import render
from photodrop.render.plan import Watermark
from tests.hdr_photos import hdrgm, heif_with_map, iso, map_jpeg, with_pictures
from tests.pictures import DEFAULT_PLAN, card, chunk, dng, saved, scene
from tests.raw_files import jpeg_xl_dng
from tests.render.test_dng import in_tiles

MB = 1 << 20
# Renders standard input in a fresh worker, and reports memory beyond what it had when idle.
MEASURE = r"""
import json, pickle, re, sys
from photodrop.render import errors, pipeline, plan

def status(name):
    return 1024 * int(re.search(name + r":\s*(\d+)", open("/proc/self/status").read())[1])

pipeline.prepare_process()
idle, (data, watermark), cost = status("VmRSS"), pickle.load(sys.stdin.buffer), None
large = plan.RenditionSpec("a", (2048, 2048), hdr=True, watermark=watermark)
wanted = plan.Plan((large, plan.RenditionSpec("b", (320, 320))))
for granted in (0, None):
    try:
        pipeline.render(data, wanted, granted_bytes=granted)
    except errors.NeedsMemory as error:
        cost = error.cost
    except errors.BadPicture as error:
        kept = error
del data
print(json.dumps([cost, status("VmHWM") - idle, status("VmRSS") - idle]))
"""


def measured(photo, watermark=None):
    given = pickle.dumps((photo, watermark))
    done = subprocess.run(
        [sys.executable, "-c", MEASURE], input=given, capture_output=True, check=True
    )
    return json.loads(done.stdout)


def claiming(kind, edge):
    """A tiny file whose header says that it is `edge` pixels square."""
    photo = saved(card((16, 16)), kind, disposal=2)
    if kind == "JPEG":
        return photo.replace(b"\x08\0\x10\0\x10", b"\x08" + edge.to_bytes(2) * 2)
    if kind == "PNG":
        return photo[:8] + chunk(b"IHDR", edge.to_bytes(4) * 2 + photo[24:29]) + photo[33:]
    width = 2 if kind == "GIF" else 4
    return photo.replace((16).to_bytes(width, "little"), edge.to_bytes(width, "little"))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "BMP", "TIFF"])
def test_too_many_pixels_are_refused_from_the_header(kind):
    with pytest.raises(TooLarge, match=r"529 megapixels.* 500;.* limits\.max_megapixels"):
        render(claiming(kind, 23000), DEFAULT_PLAN, granted_bytes=0)


@pytest.mark.parametrize("kind", ["PNG", "GIF"])
def test_a_refusal_takes_no_memory(kind):
    assert measured(claiming(kind, 23000))[1] < 20 * MB


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "WEBP", "JXL"])
def test_the_limit_is_a_setting(kind):
    photo = saved(card((200, 100)), kind)
    assert resize(photo, 50, max_megapixels=0.02).size == (50, 25)
    with pytest.raises(TooLarge):
        resize(photo, 50, max_megapixels=0.019)


def test_a_job_runs_once_it_is_granted_the_cost_that_it_named():
    photo = saved(card())
    with pytest.raises(NeedsMemory) as raised:
        render(photo, DEFAULT_PLAN, granted_bytes=1)
    assert len(render(photo, DEFAULT_PLAN, granted_bytes=raised.value.cost).renditions) == 3


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {}),
        ("JPEG", "RGB", {"subsampling": 0}),
        ("JPEG", "RGB", {"keep_rgb": True}),  # never in planes
        ("JPEG", "CMYK", {"progressive": True}),
        ("PNG", "RGBA", {"compress_level": 1}),
        ("TIFF", "RGBA", {"compression": "packbits", "strip_size": 1 << 30}),
        ("WEBP", "RGB", {"method": 0}),
        ("HEIF", "RGB", {"tile_size": 512}),  # through FFmpeg
        ("HEIF", "RGB", {"tile_size": 512, "full_range_flag": 0, "transfer_characteristics": 18}),
    ],
)
def test_the_cost_bounds_the_real_peak_and_is_not_far_above(kind, mode, options):
    cost, peak, _ = measured(saved(card((4000, 3000)).convert(mode), kind, **options))
    assert peak < cost < max(2.5 * peak, 180e6)  # which any job is granted


def test_the_cost_bounds_a_gain_map_that_takes_more_than_its_photo():
    large = card((4000, 3000))
    for photo in (
        with_pictures(saved(large), map_jpeg(large, xmp=hdrgm(), progressive=True, subsampling=0)),
        heif_with_map(size=(2048, 1536), gain_map=card((3000, 2250)), tmap=iso()),
    ):
        cost, peak, _ = measured(photo)
        assert 50 * MB < peak < cost


def test_the_cost_bounds_the_largest_watermarks():
    logo = saved(card((5000, 5000)).convert("RGBA"), "PNG", compress_level=1)
    for mark in (Watermark(image=logo, width=1), Watermark(text="O", width=1)):
        cost, peak, _ = measured(saved(card((2048, 2048))), mark)
        assert peak < cost


@pytest.mark.parametrize("damaged", [False, True])
def test_a_worker_is_small_again_after_a_huge_photo(damaged):
    photo = saved(Image.new("RGB", (9000, 8000)), "PNG", compress_level=1)
    _, peak, after = measured(photo[:-999] + bytes(987) + photo[-12:] if damaged else photo)
    assert peak > 250 * MB
    assert after < 30 * MB


def test_the_cost_bounds_a_raw_that_is_developed_and_one_that_cannot_be():
    sensor = scene((1200, 800))
    for photo in (
        dng(sensor, saved(sensor.reduce(2))),
        jpeg_xl_dng((6000, 4000), in_tiles((3000, 2000), "JXL")),
    ):
        cost, peak, _ = measured(photo)
        assert peak < cost
