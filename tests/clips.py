"""Draws the videos that tests render, and reads back what came out."""

import io
import math
import struct
from fractions import Fraction
from functools import cache

import av
from PIL import Image, ImageStat

from tests.pictures import COLOURS, card

BT709, BT601, BT2020, PQ, HLG = 1, 6, 9, 16, 18
RATE = 25
# A usual pair of codecs for each container, by extension.
KINDS = {
    "mov": {"container": "mov", "codec": "libx265"},
    "mp4": {"container": "mp4", "options": {"movflags": "faststart"}},
    "m4v": {"container": "ipod"},
    "3gp": {"container": "3gp", "codec": "mpeg4"},
    "avi": {"container": "avi", "codec": "mpeg4", "sound": "pcm_s16le"},
    "mts": {"container": "mpegts", "sound": "ac3"},
    "m2ts": {"container": "mpegts", "sound": "ac3", "options": {"mpegts_m2ts_mode": "1"}},
    "mkv": {"container": "matroska"},
    "webm": {"container": "webm", "codec": "libvpx-vp9", "sound": "libopus"},
    "mpg": {"container": "mpeg", "codec": "mpeg2video", "sound": "mp2"},
    "wmv": {"container": "asf", "codec": "wmv2", "sound": "wmav2"},
}
_QUICK = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"deadline": "realtime"},
}


def clip(
    pictures=None,
    *,
    container="mp4",
    codec="libx264",
    sound="aac",
    layout="stereo",
    seconds=1,
    rate=RATE,
    pixels="yuv420p",
    matrix=BT601,
    transfer=None,
    tags=(),
    options=(),
    codec_options=(),
    adjust=lambda stream: None,
):
    """`pictures` is one picture, or a function from the time to one. The default is the card."""
    picture_at = pictures if callable(pictures) else lambda _: pictures or card()
    file = io.BytesIO()

    def read_back(*_):
        return io.BytesIO(file.getvalue())

    with av.open(file, "w", container, container_options=dict(options), io_open=read_back) as out:
        out.metadata.update(tags)
        if codec:
            video = out.add_stream(codec, rate, _QUICK.get(codec, {}) | dict(codec_options))
            (video.width, video.height), video.pix_fmt = picture_at(0).size, pixels
            video.bit_rate = 0 if codec.startswith("libx") else 2_000_000
            video.colorspace = matrix
            if transfer:
                video.color_trc, video.color_primaries = transfer, BT2020
            adjust(video)
        audio = sound and out.add_stream(sound, 48_000, layout=layout, bit_rate=128_000)
        for number in range(round(seconds * rate)):
            if codec:
                frame = av.VideoFrame.from_image(picture_at(number / rate))
                frame = frame.reformat(format=pixels, dst_colorspace=matrix, dst_color_range=1)
                frame.pts, frame.time_base = number, Fraction(1, rate)
                out.mux(video.encode(frame))
            if audio:
                out.mux(audio.encode(_tone(48_000 // rate, number)))
        for stream in out.streams:
            out.mux(stream.encode(None))
    return file.getvalue()


def _tone(samples, number):
    frame = av.AudioFrame("s16", "mono", samples)
    start = number * samples
    levels = (round(8000 * math.sin(n / 20)) for n in range(start, start + samples))
    frame.planes[0].update(struct.pack(f"{samples}h", *levels))
    frame.rate, frame.pts, frame.time_base = 48_000, start, Fraction(1, 48_000)
    return frame


@cache
def usual(extension="mp4", seconds=1):
    return clip(seconds=seconds, **KINDS[extension])


@cache
def slow_clip(minutes=30):
    """Small, and yet it takes minutes to encode: one second, over and over."""
    second, file = clip(card((1280, 720)), pixels="yuv444p", sound=None), io.BytesIO()
    with av.open(io.BytesIO(second)) as source, av.open(file, "w", "mp4") as out:
        stream, unit = out.add_stream_from_template(source.streams[0]), source.streams[0].time_base
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in source.demux() if p.size]
        for start in (int(n / unit) for n in range(60 * minutes)):
            for data, pts, dts, is_keyframe in packets:
                packet = av.Packet(data)
                packet.pts, packet.dts, packet.is_keyframe = start + pts, start + dts, is_keyframe
                packet.stream, packet.time_base = stream, unit
                out.mux(packet)
    return file.getvalue()


def frames_of(data):
    with av.open(io.BytesIO(data)) as container:
        return [*container.decode(video=0)]


def quarters(picture):
    """The colour in the middle of each quarter, of a frame or of a picture's bytes."""
    if isinstance(picture, av.VideoFrame):
        image = picture.to_image().rotate(picture.rotation, expand=True)
    else:
        image = Image.open(io.BytesIO(picture)).convert("RGB")
    small = image.resize((8, 8), Image.Resampling.BOX)
    return [ImageStat.Stat(small.crop((x, y, x + 2, y + 2))).mean for y in (1, 5) for x in (1, 5)]


def assert_card(picture, colours=COLOURS, tolerance=8):
    got = quarters(picture)
    pairs = zip(got, colours, strict=True)
    error = max(abs(a - b) for one, other in pairs for a, b in zip(one, other, strict=True))
    assert error <= tolerance, got


def assert_playable(data, *, seconds=1, channels=2):
    assert 0 < data.find(b"moov") < data.find(b"mdat")
    with av.open(io.BytesIO(data)) as container:
        names = [stream.codec_context.name for stream in container.streams]
        assert names == (["h264", "aac"] if channels else ["h264"])
        assert abs(container.duration / av.time_base - seconds) < 0.15
        assert container.streams.video[0].pix_fmt in ("yuv420p", "yuvj420p")
        if channels:
            sound = [*container.decode(audio=0)]
            assert {frame.layout.nb_channels for frame in sound} == {channels}
            assert abs(sum(frame.samples / frame.rate for frame in sound) - seconds) < 0.15
            levels = memoryview(sound[len(sound) // 2].planes[0]).cast("f")[:512]
            assert 0.02 < max(levels) <= 1
