"""Real phones' gain maps, each against a reading that shares no code with photodrop's."""

import re

import pillow_heif
import pytest
from PIL import Image

from photodrop import resize
from tests.hdr_photos import apple_gain, boosts, cell_boosts, libraries, light_of
from tests.needs import need_shared
from tests.pictures import opened

WITHIN_STOPS = 0.15
# The headroom, from each file's XMP or by Apple's formula from its maker note's tags 33 and 48.
APPLES = {
    "hdr/apple_gainmap.jpg": 4.532783,
    "heic/iphone12pro_portrait_gainmap.heic": 2 ** (3 - 70 * 0.006016),
    "heic/iphone13pro_depth.heic": 2**1.8,
    "heic/iphone16promax_24mp.heic": 4.86099,
    "live/IMG_7943.HEIC": 2 ** (1.8 - 20 * 0.004147),
}


def sample(path):
    return need_shared(f"photos/{path}").read_bytes()


def map_of(photo, size):
    """Upright, as an array of this size."""
    if photo.startswith(b"\xff\xd8"):
        image = opened(photo[photo.rindex(b"\xff\xd8\xff") :])
    else:
        file = pillow_heif.open_heif(photo)
        (number,) = next(ids for name, ids in file.info["aux"].items() if "hdrgainmap" in name)
        image = file.get_aux_image(number).to_pillow()
    return libraries()[0].asarray(image.resize(size, Image.Resampling.BILINEAR))


def assert_close(got, wanted):
    print(f"at most {max(abs(a - b) for a, b in zip(got, wanted, strict=True)):.3f} stops apart")
    assert got == pytest.approx(wanted, abs=WITHIN_STOPS)
    assert max(wanted) > WITHIN_STOPS


@pytest.mark.parametrize("path", ["camera/pixel6pro_park.jpg", "formats/hdr/pixel8_ultrahdr.jpg"])
def test_a_pixels_boost_is_as_libultrahdr_finds_it_in_the_original(path):
    photo = sample(path)
    assert_close(boosts(resize(photo, 2048, hdr=True).data), boosts(photo))


@pytest.mark.parametrize("path", APPLES)
def test_an_iphones_boost_is_as_apples_formula_gives_it(path):
    photo = sample(f"formats/{path}")
    made = resize(photo, 2048, hdr=True)
    hdr, sdr = light_of(made.data)
    gain = apple_gain(map_of(photo, made.size), APPLES[path])
    assert_close(cell_boosts(hdr, sdr), cell_boosts(sdr * gain[..., None], sdr))


def test_a_galaxys_boost_is_as_its_xmp_gives_it():
    photo = sample("formats/large/galaxys24_200mp.heic")
    made = resize(photo, 2048, hdr=True)
    hdr, sdr = light_of(made.data)
    levels = libraries()[0].rot90(map_of(photo, made.size[::-1]), -1)  # it has no turn of its own
    assert_close(cell_boosts(hdr, sdr), cell_boosts(sdr * 2 ** (2.3 * levels / 255), sdr))


@pytest.mark.parametrize("path", ["hdr/seine_adobe_gainmap.jpg", "avif/seine_gainmap.avif"])
def test_a_map_of_three_colours_is_as_adobes_formula_gives_it(path):
    """libvips puts such a map through sRGB's curve, so here it only reads the numbers."""
    numpy, pyvips = libraries()
    original = sample("formats/hdr/seine_adobe_gainmap.jpg")  # the AVIF was made from it
    made = resize(sample(f"formats/{path}"), 2048, hdr=True)
    read = pyvips.Image.uhdrload_buffer(made.data)
    sdr = read.sRGB2scRGB().numpy()

    def boosts_by(photo, least, most, gamma):
        share = (map_of(photo, made.size) / 255) ** (1 / numpy.array(gamma))
        return cell_boosts((sdr + 1 / 64) * 2 ** (least + (most - least) * share) - 1 / 64, sdr)

    stated = re.findall(rb"<rdf:li>([-.\d]+)<", original[original.rindex(b"\xff\xd8\xff") :])
    least, most = (numpy.log2(read.get(f"gainmap-{n}-content-boost")) for n in ("min", "max"))
    assert_close(
        boosts_by(made.data, least, most, read.get("gainmap-gamma")),
        boosts_by(original, *numpy.array([*map(float, stated)]).reshape(3, 3)),
    )
