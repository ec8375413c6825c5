import pytest
from PIL import Image

from photodrop import resize
from photodrop.formats import jpeg
from photodrop.formats.endings import Completeness, check_ending
from photodrop.render.errors import CutPicture
from tests.pictures import card, lossless_jpeg, mp4_like, noise, samsung_trailer, saved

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


# A video's bytes, in which the first that look like a marker are of each kind.
FRAMES = {
    "no marker": b"frames",
    "an end marker": bytes(600) + b"\xff\xd9frames",
    "a table": b"\xff\xc4\0\x08frames and more",
    "a scan": b"\xff\xda\0\x08frames\xff\xd9 and more",
    "a picture": CODINGS["baseline"],
    "noise": noise((200, 200)).tobytes(),
}
every_trailer = pytest.mark.parametrize(
    "trailer_of", [mp4_like, lambda frames: samsung_trailer(mp4_like(frames))], ids=["MP4", "SEFT"]
)


@every_coding
@every_trailer
@pytest.mark.parametrize("frames", FRAMES.values(), ids=FRAMES)
def test_a_trailer_ends_a_picture_that_has_no_end_marker(photo, trailer_of, frames):
    panorama = photo[:-2] + trailer_of(frames)
    assert check_ending(panorama).verdict is Completeness.NO_END_MARKER
    for box in (50, 500):
        assert resize(panorama, box).data == resize(photo, box).data


@every_trailer
@pytest.mark.parametrize("frames", FRAMES.values(), ids=FRAMES)
def test_a_trailer_cannot_stand_in_for_missing_picture_data(trailer_of, frames):
    with pytest.raises(CutPicture):
        resize(CODINGS["baseline"][:-200] + trailer_of(frames), 50)


@every_trailer
@pytest.mark.parametrize("zero_tailed", [False, True])
def test_a_copy_that_stops_in_such_a_trailer_is_cut(trailer_of, zero_tailed):
    picture, trailer = CODINGS["baseline"][:-2], trailer_of(FRAMES["noise"])
    for length in range(20, len(trailer) - 200, 997):
        copied = picture + trailer[:length].ljust(len(trailer) * zero_tailed, b"\0")
        assert check_ending(copied).verdict is Completeness.CUT
