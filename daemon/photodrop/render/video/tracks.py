"""The tracks of a playable copy. Each takes the original's packets, and gives the copy's."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Protocol

import av
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.video.frame import PictureType

from photodrop.formats import h264
from photodrop.render import threads
from photodrop.render.errors import BadPicture
from photodrop.render.photo import turned
from photodrop.render.plan import Size
from photodrop.render.video.clip import Clip, Packet, decoded, display_matrix, orientation_of
from photodrop.render.video.filters import LIMITED_RANGE, Colours, FrameFilter

MOST_FRAMES_A_SECOND = 60
PRESET = "veryfast"
LOOKAHEAD = "rc-lookahead=5"  # x264 holds 7 MB for each 1080p frame ahead
SOUND_BITS_A_CHANNEL = 64_000

# Slices and parameter sets. Camcorders and drones put their position into units of other types.
_PICTURE_UNITS = "1|5|7|8"
_KEYFRAME_SECONDS = 3  # a player seeks by decoding from the keyframe before
_USUAL_SAMPLE_RATES = 44_100, 48_000
_AAC_FRAME = 1024  # samples

Packets = Iterator[Packet]


class Track(Protocol):
    def convert(self, packet: Packet) -> Packets:
        """An empty packet ends the track."""


class CopiedTrack:
    def __init__(
        self,
        source: av.VideoStream | av.AudioStream,
        output: OutputContainer,
        filters: str = "null",
    ) -> None:
        self._stream = output.add_stream_from_template(source, opaque=True)
        self._filter = BitStreamFilterContext(filters, source, self._stream)
        self._stream.codec_context.codec_tag = "avc1" if source.type == "video" else "mp4a"
        self._time_base = source.time_base

    def convert(self, packet: Packet) -> Packets:
        for each in self._filter.filter(packet if packet.size else None):
            each.stream, each.time_base = self._stream, self._time_base  # type: ignore[assignment]
            yield each


class CopiedPicture(CopiedTrack):
    """Raises `BadPicture` where it meets what a browser could not play."""

    def __init__(self, clip: Clip, first: av.VideoFrame, output: OutputContainer) -> None:
        super().__init__(clip.picture, output, f"filter_units=pass_types={_PICTURE_UNITS}")
        self._setup = clip.picture.codec_context.extradata or b""
        self._has_started = False
        assert isinstance(self._stream, av.VideoStream)
        # The turn may have been given in one of the units that are left out.
        if orientation_of(first) != 1:
            self._stream.set_display_matrix(display_matrix(first))

    def convert(self, packet: Packet) -> Packets:
        is_entry_point = packet.size and (packet.is_keyframe or not self._has_started)
        if is_entry_point and not h264.is_idr(bytes(packet), self._setup):
            raise BadPicture("its keyframes need the frames before them, so a browser cannot seek")
        self._has_started = True
        return super().convert(packet)


class EncodedPicture:
    def __init__(
        self, clip: Clip, first: av.VideoFrame, size: Size, crf: int, output: OutputContainer
    ) -> None:
        self._orientation = orientation_of(first)
        self._stored_size = turned(size, self._orientation)
        self._time_base = clip.picture.time_base or Fraction(1, 90_000)
        rate = clip.picture.guessed_rate or clip.picture.average_rate or Fraction(30)
        self._usual_gap = max(1, round(1 / (rate * self._time_base)))
        self._shortest_gap = max(1, int(_shortest_gap(rate) / self._time_base))
        self._last_time: int | None = None
        self._filter: FrameFilter | None = None
        self._has_times = clip.has_frame_times
        clip.picture.codec_context.thread_type = "AUTO"

        rate = min(rate, Fraction(MOST_FRAMES_A_SECOND))
        options = {"preset": PRESET, "crf": str(crf), "a53cc": "0", "x264-params": LOOKAHEAD}
        self._stream = output.add_stream("libx264", rate, options)
        assert isinstance(self._stream, av.VideoStream)
        encoder = self._stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
        encoder.time_base = self._stream.time_base = self._time_base
        encoder.gop_size = max(1, round(_KEYFRAME_SECONDS * rate))
        encoder.thread_type, encoder.thread_count = "FRAME", _encoder_threads()
        colours, encoder.color_range = Colours.of(first).once_filtered, LIMITED_RANGE
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = colours

    def convert(self, packet: Packet) -> Packets:
        for frame in filter(self._set_time, decoded(packet)):
            if self._filter is None or not self._filter.takes(frame):
                yield from self._encode(None)
                self._filter = FrameFilter(frame, self._stored_size, "yuv420p", self._orientation)
            yield from self._encode(frame)
        if not packet.size:
            yield from self._encode(None)
            yield from self._stream.encode(None)

    def _set_time(self, frame: av.VideoFrame) -> bool:
        """False for a frame to drop: one from before the start, or too soon after the last."""
        time = frame.pts if self._has_times else frame.dts
        if time is None:
            time = 0 if self._last_time is None else self._last_time + self._usual_gap
        if time < (0 if self._last_time is None else self._last_time + self._shortest_gap):
            return False
        frame.pts, frame.time_base, self._last_time = time, self._time_base, time
        return True

    def _encode(self, frame: av.VideoFrame | None) -> Packets:
        for filtered in self._filter.apply(frame) if self._filter else ():
            filtered.pict_type = PictureType.NONE  # or x264 would follow the original's choice
            yield from self._stream.encode(filtered)


class EncodedSound:
    def __init__(self, source: av.AudioStream, output: OutputContainer) -> None:
        self._layout = "mono" if source.channels == 1 else "stereo"
        is_usual = source.sample_rate in _USUAL_SAMPLE_RATES
        self._rate = source.sample_rate if is_usual else _USUAL_SAMPLE_RATES[-1]
        self._stream = output.add_stream("aac", self._rate, layout=self._layout)
        self._stream.bit_rate = SOUND_BITS_A_CHANNEL * self._stream.channels
        self._resampler: av.AudioResampler | None = None
        self._shape: tuple[object, ...] = ()
        self._samples = 0

    def convert(self, packet: Packet) -> Packets:
        for frame in decoded(packet):
            if (shape := (frame.format.name, frame.layout.name, frame.rate)) != self._shape:
                yield from self._encode(None)
                self._shape, self._resampler = shape, self._new_resampler(frame)
            yield from self._encode(frame)
        if not packet.size:
            yield from self._encode(None)
            yield from self._stream.encode(None)

    def _new_resampler(self, frame: av.AudioFrame) -> av.AudioResampler:
        """It fills gaps with silence to keep step with the picture, and mixes with no clipping."""
        start = self._samples * frame.rate // self._rate
        options = {"async": "1", "first_pts": str(start), "rematrix_maxval": "1"}
        # Without a frame size, PyAV would pass on sound that has the right format untouched.
        return av.AudioResampler("fltp", self._layout, self._rate, _AAC_FRAME, options=options)

    def _encode(self, frame: av.AudioFrame | None) -> Packets:
        for each in self._resampler.resample(frame) if self._resampler else ():
            each.pts, each.time_base = self._samples, Fraction(1, self._rate)
            self._samples += each.samples
            yield from self._stream.encode(each)


def is_too_fast(rate: Fraction) -> bool:
    """A phone's 60 frames a second can come to a little more."""
    return rate > MOST_FRAMES_A_SECOND * 1.05


def _shortest_gap(rate: Fraction) -> float:
    """In seconds. A video that is to keep every frame gets room for a phone's uneven timing."""
    return (0.95 if is_too_fast(rate) else 0.8) / MOST_FRAMES_A_SECOND


def _encoder_threads() -> int:
    """x264's threads wait for each other, so by its own rule it takes three for two cores."""
    return threads.allowed() * 3 // 2
