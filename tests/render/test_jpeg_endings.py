import pytest
from PIL import Image

from photodrop import resize
from photodrop.formats import jpeg
from photodrop.render.errors import CutPicture
from tests.pictures import card, lossless_jpeg, noise, saved

PICTURE = Image.blend(card(), noise((192, 128)), 0.2)
CODINGS = {
    "baseline": saved(PICTURE),
    "optimised": saved(PICTURE, optimize=True),
    "restarts": saved(PICTURE, restart_marker_blocks=2),
    "progressive": saved(PICTURE, progressive=True),
    "progressive with restarts": saved(PICTURE, progressive=True, restart_marker_blocks=2),
    "progressive grey": saved(PICTURE.convert("L"), progressive=True),
    "lossless": lossless_jpeg(noise((80, 60), "L")),
}
every_coding = pytest.mark.parametrize("photo", CODINGS.values(), ids=CODINGS)


@every_coding
@pytest.mark.parametrize("tail", [b"", b"\xff", bytes(50_000)], ids=["none", "half", "zeros"])
def test_a_whole_picture_renders_without_its_end_marker(photo, tail):
    for box in (50, 500):
        made, wanted = resize(photo[:-2] + tail, box), resize(photo, box)
        assert made.skipped == wanted.skipped
        assert made.data in (wanted.data, wanted.data[:-2] + b"\0\xff\xd9")


@every_coding
@pytest.mark.parametrize("zero_tailed", [False, True])
def test_a_picture_cut_anywhere_is_cut(photo, zero_tailed):
    edges = [edge for each in jpeg.segments(photo) for edge in each[1:]]
    last_blocks = len(photo) - 150
    for length in {*range(3, last_blocks, 41), *(e for e in edges if 3 <= e < last_blocks)}:
        with pytest.raises(CutPicture):
            resize(photo[:length].ljust(len(photo) * zero_tailed, b"\0"), 50)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_flat_picture_is_not_taken_for_a_cut_one(progressive):
    photo = saved(Image.new("RGB", (640, 480), "white"), progressive=progressive)
    assert resize(photo[:-2], 100).data == resize(photo, 100).data
    assert resize(photo, 640).skipped


def test_a_cut_in_the_video_after_the_picture_does_not_matter():
    photo = CODINGS["baseline"]
    assert resize(photo + b"\0\0\1\0ftypmp42" + bytes(9), 50).data == resize(photo, 50).data
