"""Posters and playable copies, made in this process."""

import io
import subprocess
import tempfile
from fractions import Fraction
from math import log

import av
import pytest
from av.bitstream import BitStreamFilterContext
from PIL import Image, ImageChops, ImageStat

from photodrop.formats.endings.video import zeros_start
from photodrop.formats.sniff import sniff_video
from photodrop.render.errors import BadPicture, NeedsMemory, NoRoomForCopy, SoundOnly, TooLarge
from photodrop.render.video.pipeline import VideoRenderer
from photodrop.render.video.plan import CopySpec, VideoPlan
from photodrop.render.video.playable import CopyOutput
from tests import clips
from tests.clips import assert_card, assert_playable, clip, frames_of, quarters, usual
from tests.needs import need_tool
from tests.pictures import COLOURS, DEFAULT_PLAN, card, stored

COPY = CopySpec("video", (1920, 1920))
BLACK = Image.new("RGB", card().size)
PLACE = "+48.8577+002.2950/"


def renderer(data, limits=None, granted=10**10):
    return VideoRenderer(io.BytesIO(data), sniff_video(data[:256]), limits or VideoPlan(), granted)


def posters(data):
    return renderer(data).posters(DEFAULT_PLAN, zeros_start(data))


def poster(data):
    return posters(data).renditions[0].data


def copy(data, spec=COPY, most_bytes=10**9):
    """Its bytes, and whether the picture was copied."""
    with tempfile.TemporaryFile() as file:
        output = CopyOutput(file.fileno(), most_bytes)
        rendered = renderer(data).playable_copy(spec, output, lambda share: None)
        return file.read(), rendered.renditions[0].skipped


def middle_frame(data):
    frames = frames_of(data)
    return frames[len(frames) // 2]


@pytest.mark.parametrize("extension", clips.KINDS)
def test_each_container_gives_posters_and_a_playable_copy(extension):
    rendered = posters(usual(extension))
    assert (rendered.size, rendered.duration) == (card().size, pytest.approx(1, abs=0.15))
    assert [each.name for each in rendered.renditions] == ["high", "low", "thumb"]
    assert_card(rendered.renditions[0].data)
    data, _ = copy(usual(extension))
    assert_playable(data)
    assert len(frames_of(data)) == clips.RATE
    assert_card(middle_frame(data))


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
@pytest.mark.parametrize(
    ("orientation", "degrees", "is_mirrored"),
    [(2, 0, True), (3, 180, False), (4, 180, True), (5, 270, True), (6, 270, False),
     (7, 90, True), (8, 90, False)],
)  # fmt: skip
def test_it_comes_out_upright(codec, orientation, degrees, is_mirrored):
    def turn(stream):
        stream.set_display_rotation(degrees, hflip=is_mirrored)

    data = clip(stored(card(), orientation), codec=codec, adjust=turn, sound=None, seconds=0.2)
    assert posters(data).size == card().size
    assert_card(poster(data))
    copied, is_copied = copy(data)
    assert is_copied == (codec == "libx264")
    assert_card(poster(copied) if is_copied else frames_of(copied)[0])


@pytest.mark.parametrize("matrix", [clips.BT601, clips.BT709])
@pytest.mark.parametrize("pixels", ["yuv444p", "yuv420p10le"])
def test_the_colours_follow_the_videos_matrix(matrix, pixels):
    data = clip(matrix=matrix, pixels=pixels, seconds=0.2)
    assert_card(poster(data), tolerance=4)
    assert_card(frames_of(copy(data)[0])[0], tolerance=5)


def test_narrow_pixels_are_made_square():
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    data = clip(card((128, 128)), adjust=widen, seconds=0.2)
    assert Image.open(io.BytesIO(poster(data))).size == (192, 128)
    frame = frames_of(copy(data)[0])[0]
    assert (frame.width, frame.height) == (192, 128)


def test_interlacing_leaves_no_comb():
    fields = Image.new("L", (1, 128))
    fields.putdata([255, 0] * 64)
    moved = ImageChops.offset(card(), 48, 0)
    combed = Image.composite(card(), moved, fields.resize(card().size))

    def comb(image):
        grey = image.convert("L")
        return ImageStat.Stat(ImageChops.difference(grey, ImageChops.offset(grey, 0, 1))).mean[0]

    def moving(time):
        return ImageChops.offset(combed, 96 * round(time * clips.RATE), 0)

    data = clip(moving, codec_options={"flags": "+ildct+ilme", "crf": "10"}, seconds=0.4)
    assert comb(frames_of(data)[0].to_image()) > 15
    assert comb(Image.open(io.BytesIO(poster(data)))) < 4
    frame = middle_frame(copy(data)[0])
    assert (frame.interlaced_frame, comb(frame.to_image()) < 4) == (False, True)


def hdr_level(transfer, nits):
    """By the formulas of BT.2100, for a grey."""
    if transfer == clips.PQ:
        power = (nits / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = (nits / 1000) ** (1 / 1.2)
    if scene <= 1 / 12:
        return (3 * scene) ** 0.5
    return 0.17883277 * log(12 * scene - 0.28466892) + 0.55991073


@pytest.mark.parametrize("transfer", [clips.HLG, clips.PQ])
def test_hdr_is_tone_mapped(transfer):
    # With white at 203 cd/m², the first two are sRGB's 64 and 128. The last is the peak.
    greys = [(round(255 * hdr_level(transfer, nits)),) * 3 for nits in (10.4, 43.8, 1000)]
    red = round(255 * hdr_level(transfer, 60)), *greys[0][1:]
    picture = card(colours=[*greys, red])
    hdr = {"pixels": "yuv420p10le", "matrix": clips.BT2020, "transfer": transfer}
    data = clip(picture, codec="libx265", seconds=0.2, **hdr)
    frame = frames_of(copy(data)[0])[0]
    assert (frame.color_trc, frame.format.name) == (clips.BT709, "yuv420p")
    for shown in map(quarters, (poster(data), frame)):
        assert [each[1] for each in shown[:3]] == pytest.approx([64, 128, 255], abs=7)
        assert shown[3][0] > 150 > 70 > max(shown[3][1:])


@pytest.mark.parametrize(
    "picture_at",
    [
        lambda time: BLACK if time < 1 else card(),
        lambda time: Image.new("RGB", card().size, "white") if time < 1 else card(),
        lambda time: Image.blend(BLACK, card(), min(1, time / 1.5)),
    ],
    ids=["black", "blank", "fading in"],
)
def test_the_poster_waits_for_a_picture(picture_at):
    assert_card(poster(clip(picture_at, seconds=2.5, sound=None)))


def test_the_poster_is_from_the_start_and_a_black_video_still_has_one():
    other = card(colours=COLOURS[::-1])
    assert_card(poster(clip(lambda time: card() if time < 0.1 else other)))
    assert_card(poster(clip(BLACK)), [(0, 0, 0)] * 4)


def test_a_suitable_stream_is_copied_and_any_other_is_encoded():
    data, is_copied = copy(usual())
    assert is_copied
    shown = [[bytes(frame.to_rgb().planes[0]) for frame in frames_of(d)] for d in (usual(), data)]
    assert shown[0] == shown[1]
    smaller, is_copied = copy(usual(), CopySpec("video", (99, 99)))
    frame = frames_of(smaller)[0]
    assert (is_copied, frame.width, frame.height) == (False, 98, 66)


@pytest.mark.parametrize(("layout", "channels"), [("mono", 1), ("5.1", 2)])
def test_the_sound_has_two_channels_at_most(layout, channels):
    assert_playable(copy(clip(layout=layout))[0], channels=channels)


@pytest.mark.parametrize(("rate", "kept"), [(60, 60), (75, 38), (100, 50), (240, 60)])
def test_a_copy_has_at_most_60_frames_a_second(rate, kept):
    data, _ = copy(clip(rate=rate, codec="mpeg4", sound=None))
    assert_playable(data, channels=0)
    assert len(frames_of(data)) == kept


def remuxed(data, container, keeps=lambda packet: True, filters="null"):
    """`filters` is for the picture."""
    with av.open(io.BytesIO(data)) as source, av.open(file := io.BytesIO(), "w", container) as out:
        streams = {old: out.add_stream_from_template(old) for old in source.streams}
        picture = source.streams.video[0]
        change = BitStreamFilterContext(filters, picture, streams[picture])
        for packet in (each for each in source.demux() if each.size and keeps(each)):
            old = packet.stream
            for each in change.filter(packet) if old is picture else [packet]:
                each.stream, each.time_base = streams[old], old.time_base
                out.mux(each)
    return file.getvalue()


@pytest.mark.parametrize("sound", ["ac3", "libopus", "mp2", "pcm_s16le"])
def test_sound_that_starts_late_or_has_a_gap_stays_in_step(sound):
    def keeps(packet):
        return packet.stream.type == "video" or int(packet.pts * packet.time_base * 2) in (1, 3)

    data, _ = copy(remuxed(clip(container="matroska", sound=sound, seconds=2), "matroska", keeps))
    with av.open(io.BytesIO(data)) as container:
        frames = [*container.decode(audio=0)]

    def is_audible(time):
        frame = next(each for each in frames if each.time >= time)
        return max(memoryview(frame.planes[0]).cast("f")[:512]) > 0.02

    assert [*map(is_audible, (0.25, 0.75, 1.25, 1.75))] == [False, True, False, True]


@pytest.mark.parametrize("container", ["mpegts", "matroska", "mov"])
def test_suitable_streams_are_copied_out_of_any_container(container):
    data, is_copied = copy(clip(container=container, codec_options={"g": "10"}))
    assert is_copied
    assert_playable(data)
    assert len(frames_of(data)) == clips.RATE


@pytest.mark.parametrize("container", ["mp4", "mpegts"])
@pytest.mark.parametrize("kind", ["open-gop=1:scenecut=0:b-adapt=0", "intra-refresh=1"])
def test_h264_that_a_browser_cannot_seek_in_is_encoded(container, kind):
    original = clip(container=container, codec_options={"x264-params": f"keyint=10:{kind}"})
    data, is_copied = copy(original)
    assert (is_copied, len(frames_of(data))) == (False, clips.RATE)
    assert_playable(data)
    assert renderer(original).estimate_copy(COPY)[1] > 0


def test_a_turn_that_is_given_inside_the_stream_reaches_the_copy():
    turn = "h264_metadata=display_orientation=insert:rotate=90"
    data = remuxed(clip(stored(card(), 8), seconds=0.2), "mp4", filters=turn)
    assert_card(poster(data))
    assert_card(frames_of(copy(data)[0])[-1])


def test_recordings_that_were_joined_play_one_after_the_other():
    larger = clip(card((288, 192)), **clips.KINDS["mpg"])
    data, _ = copy(usual("mpg") + larger)
    assert_playable(data, seconds=2)
    assert_card(frames_of(data)[-1])


def with_position_in_stream(data):
    """As a camcorder has it: in a unit of its own inside the picture's first packet."""
    unit = b"\x06\x05" + bytes([16 + len(PLACE)]) + b"u" * 16 + PLACE.encode() + b"\x80"
    with av.open(io.BytesIO(data)) as source, av.open(file := io.BytesIO(), "w", "mp4") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for old in filter(lambda packet: packet.size, source.demux(video=0)):
            new = av.Packet(len(unit).to_bytes(4) + unit + bytes(old))
            new.pts, new.dts, new.time_base, new.stream = old.pts, old.dts, old.time_base, stream
            new.is_keyframe = old.is_keyframe
            out.mux(new)
    return file.getvalue()


@pytest.mark.parametrize("spec", [COPY, CopySpec("video", (100, 100))], ids=["copied", "encoded"])
def test_no_location_is_kept_wherever_it_was(spec):
    tags = {"location": PLACE, "com.apple.quicktime.location.ISO6709": PLACE, "title": PLACE}
    tagged = clip(container="mov", tags=tags, options={"movflags": "use_metadata_tags"})
    for data in (tagged, with_position_in_stream(usual())):
        assert b"48.8577" in data
        assert b"48.8577" not in copy(data, spec)[0] + poster(data)


def test_the_capture_time_is_kept_unless_the_rendition_keeps_nothing():
    tags = {"com.apple.quicktime.creationdate": "2020-05-17T23:30:00-0200", "make": "Maker"}
    data = clip(container="mov", tags=tags, options={"movflags": "use_metadata_tags"})
    assert posters(data).recorded.times[0].text == "2020-05-17T23:30:00-02:00"
    assert posters(data).camera == "Maker"
    shot = Image.open(io.BytesIO(poster(data))).getexif().get_ifd(0x8769)
    assert (shot[0x9003], shot[0x9011]) == ("2020:05:17 23:30:00", "-02:00")
    kept = av.open(io.BytesIO(copy(data)[0])).metadata
    assert kept["creation_time"].startswith("2020-05-18T01:30:00")
    assert kept["com.apple.quicktime.creationdate"] == "2020-05-17T23:30:00-0200"
    bare, _ = copy(data, CopySpec("video", COPY.box, keeps_time=False))
    assert "creation_time" not in av.open(io.BytesIO(bare)).metadata


def test_exiftool_reads_the_time_of_the_header_from_the_copy(tmp_path):
    data = clip(container="matroska", tags={"creation_time": "2021-03-04T05:06:07Z"})
    (tmp_path / "copy.mp4").write_bytes(copy(data)[0])
    command = [need_tool("exiftool"), "-s3", "-CreateDate", tmp_path / "copy.mp4"]
    assert subprocess.check_output(command, text=True) == "2021:03:04 05:06:07\n"


def test_a_damaged_frame_does_not_cost_the_copy():
    data = bytearray(clip(codec="mjpeg", pixels="yuvj420p", container="avi", sound=None))
    start = data.find(b"\xff\xd8", len(data) // 2)
    end = data.find(b"\xff\xd9", start)
    data[start:end] = b"\x55" * (end - start)
    assert len(frames_of(copy(bytes(data))[0])) == clips.RATE - 1


def test_what_cannot_be_done_is_refused_by_its_cause():
    with pytest.raises(SoundOnly):
        posters(clip(codec=None))
    with pytest.raises(BadPicture, match="MKV file is damaged"):
        posters(usual("mkv")[:30] + b"\x55" * 5000)
    with pytest.raises(TooLarge, match=r"limits\.max_video_hours"):
        renderer(usual(), VideoPlan(max_hours=0.0001)).posters(DEFAULT_PLAN, len(usual()))
    with pytest.raises(NeedsMemory):
        renderer(usual(), granted=1000).posters(DEFAULT_PLAN, len(usual()))
    with pytest.raises(NoRoomForCopy):
        copy(usual(), most_bytes=1000)


def test_the_estimate_of_a_copy_is_near_its_size():
    data = usual("mov", seconds=8)
    _, size = renderer(data).estimate_copy(COPY)
    assert size == pytest.approx(len(copy(data)[0]), rel=0.3)
