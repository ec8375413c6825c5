"""Writes a playable copy: choose each track's way, convert the packets, put the index first."""

import os
from collections.abc import Callable
from fractions import Fraction
from io import BytesIO
from math import prod
from time import perf_counter
from typing import Any, NamedTuple

import av
from av.container import OutputContainer

from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.sniff import VideoFormat
from photodrop.render import threads
from photodrop.render.errors import BadPicture, NoRoomForCopy
from photodrop.render.plan import Size, fit_within
from photodrop.render.video.capture import time_tags
from photodrop.render.video.clip import Clip, Packet
from photodrop.render.video.filters import Colours
from photodrop.render.video.plan import CopySpec
from photodrop.render.video.poster import bytes_of
from photodrop.render.video.tracks import (
    CopiedPicture,
    CopiedTrack,
    EncodedPicture,
    EncodedSound,
    Track,
    is_too_fast,
)

_PLAYABLE_PROFILES = {"Baseline", "Constrained Baseline", "Main", "High"}
_PLAYABLE_SOUND = {"LC", "HE-AAC", "HE-AACv2"}
_PROGRESSIVE_ORDERS = 0, 1  # FFmpeg's field orders "unknown" and "progressive"
_LONGEST_GAP_SECONDS = 10
_CONVERTING_SHARE = 0.97  # of the progress; the rest is moving the index to the front
_SAMPLE_SECONDS = 1.5
_MB = 1 << 20


class CopyLayout(NamedTuple):
    """How a copy is to be made."""

    size: Size
    copies_picture: bool
    copies_sound: bool
    cost: int  # in memory


def lay_out_copy(clip: Clip, first: av.VideoFrame, spec: CopySpec) -> list[CopyLayout]:
    """The ways to try, best first: only copying a stream shows whether all of it can be copied."""
    shown = clip.shown_size(first)
    width, height = (max(2, edge - edge % 2) for edge in fit_within(shown, spec.box))
    may_copy = clip.has_frame_times
    copies_picture = may_copy and (width, height) == shown and _is_playable(clip, first)
    sound = clip.sound and clip.sound.codec_context
    is_aac = sound and sound.name == "aac" and sound.profile in _PLAYABLE_SOUND
    copies_sound = bool(may_copy and sound and is_aac and sound.channels <= 2)
    # Both indexes are held whole, at some 10 kB for each second.
    copying_cost = 60 * _MB + round(clip.seconds * 10_000)
    encoding_cost = copying_cost + (12 + 2 * threads.allowed()) * bytes_of(first)
    encoding_cost += (80 + 14 * threads.allowed()) * prod((width, height))
    ways = dict.fromkeys([(copies_picture, copies_sound), (False, copies_sound), (False, False)])
    return [
        CopyLayout((width, height), picture, sound, copying_cost if picture else encoding_cost)
        for picture, sound in ways
    ]


def _is_playable(clip: Clip, first: av.VideoFrame) -> bool:
    codec, rate = clip.picture.codec_context, clip.picture.average_rate or Fraction(0)
    return (
        codec.name == "h264"
        and codec.profile in _PLAYABLE_PROFILES
        and first.format.name in ("yuv420p", "yuvj420p")
        and codec.field_order in _PROGRESSIVE_ORDERS
        and not first.interlaced_frame
        and not Colours.of(first).is_hdr
        and clip.pixel_aspect == 1
        and not is_too_fast(rate)
    )


class CopyOutput:
    """A descriptor as a file for FFmpeg, with a position of its own and a limit to its size."""

    def __init__(self, descriptor: int, most_bytes: int) -> None:
        self.descriptor = descriptor
        self.most_bytes = most_bytes
        self.on_read: Callable[[int], None] = lambda position: None
        self._position = 0
        self._fault = ""

    def read(self, count: int) -> bytes:
        data = os.pread(self.descriptor, count, self._position)
        self._position += len(data)
        self.on_read(self._position)
        return data

    def write(self, data: bytes) -> int:
        """It only notes a fault, as FFmpeg would pass an exception on as a fault of the video's."""
        written = len(data)
        if self._position + len(data) > self.most_bytes:
            self._fault = (
                "would leave less free space in the output folder than the setting min_free asks "
                "for"
            )
        elif not self._fault:
            try:
                written = os.pwrite(self.descriptor, data, self._position)
            except OSError as error:
                self._fault = f"cannot be written: {error.strerror}"
        self._position += written
        return written

    def require_written(self) -> None:
        if self._fault:
            raise NoRoomForCopy(f"its playable copy {self._fault}")

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        starts = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.size}
        self._position = starts[whence] + offset
        return self._position

    def tell(self) -> int:
        return self._position

    @property
    def size(self) -> int:
        return os.fstat(self.descriptor).st_size


def write_copy(
    clip: Clip,
    first: av.VideoFrame,
    layout: CopyLayout,
    spec: CopySpec,
    taken: CaptureTime | None,
    output: CopyOutput,
    on_progress: Callable[[float], None],
) -> None:
    """`clip` has to be newly opened. `on_progress` gets the share that is done."""

    def reopen(*_: object) -> CopyOutput:
        """FFmpeg reads the copy back through a second file, to make room for the index."""
        reader, size = CopyOutput(output.descriptor, 0), max(1, output.size)
        share = 1 - _CONVERTING_SHARE
        reader.on_read = lambda at: on_progress(_CONVERTING_SHARE + share * min(1, at / size))
        return reader

    options = {"movflags": "faststart+use_metadata_tags", "fflags": "+bitexact"}
    with av.open(
        output, "w", "mp4", container_options=options, buffer_size=1 << 18, io_open=reopen
    ) as container:
        container.metadata.update(time_tags(taken) if spec.keeps_time else {})
        tracks = _tracks(clip, first, layout, spec, container)
        timelines = {stream: _Timeline(clip, stream) for stream in tracks}
        has_picture = False
        for packet in clip.container.demux(*tracks):
            stream = packet.stream
            seconds = timelines[stream].shift(packet)
            for converted in tracks[stream].convert(packet):
                container.mux(converted)
                has_picture = has_picture or stream is clip.picture
            output.require_written()
            on_progress(_CONVERTING_SHARE * _share_done(clip, packet, seconds))
        if not has_picture:
            raise BadPicture(f"the {clip.format} file is damaged: no frame of it can be decoded")
    output.require_written()


def sample_copy(
    clip: Clip, first: av.VideoFrame, layout: CopyLayout, spec: CopySpec
) -> tuple[float, int]:
    """The seconds and the bytes for the whole copy, scaled up from converting its start."""
    started, size, share = perf_counter(), 0, 1.0
    with av.open(BytesIO(), "w", "mp4") as container:
        tracks = _tracks(clip, first, layout, spec, container)
        timelines = {stream: _Timeline(clip, stream) for stream in tracks}
        for packet in clip.container.demux(*tracks):
            seconds = timelines[packet.stream].shift(packet)
            size += sum(each.size for each in tracks[packet.stream].convert(packet))
            if packet.stream is clip.picture and packet.size and seconds >= _SAMPLE_SECONDS:
                share = _share_done(clip, packet, seconds) or 1
                for stream, track in tracks.items():
                    end: Packet = av.Packet()
                    end.stream = stream
                    size += sum(each.size for each in track.convert(end))
                break
    return (perf_counter() - started) / share, round(size / share)


def _tracks(
    clip: Clip, first: av.VideoFrame, layout: CopyLayout, spec: CopySpec, output: OutputContainer
) -> dict[Any, Track]:
    tracks: dict[Any, Track] = {}
    if layout.copies_picture:
        tracks[clip.picture] = CopiedPicture(clip, first, output)
    else:
        tracks[clip.picture] = EncodedPicture(clip, first, layout.size, spec.rate_factor, output)
    if clip.sound:
        track = CopiedTrack if layout.copies_sound else EncodedSound
        tracks[clip.sound] = track(clip.sound, output)
    return tracks


def _share_done(clip: Clip, packet: Packet, seconds: float) -> float:
    if clip.seconds:
        return min(1, max(0, seconds / clip.seconds))
    return min(1, (packet.pos or 0) / max(1, clip.container.size or 0))


class _Timeline:
    """Makes a stream's times start with the video, and run on where recordings were joined."""

    def __init__(self, clip: Clip, stream: av.VideoStream | av.AudioStream) -> None:
        self._unit = stream.time_base or Fraction(1)
        self._offset = round(Fraction(clip.container.start_time or 0, av.time_base) / self._unit)
        self._may_jump = clip.format in (VideoFormat.MTS, VideoFormat.MPG)
        self._expected: int | None = None

    def shift(self, packet: Packet) -> float:
        """Gives how many seconds of the stream have now been read."""
        if packet.dts is not None:
            if self._may_jump and self._expected is not None:
                jump = packet.dts - self._offset - self._expected
                if not -0.5 < jump * self._unit < _LONGEST_GAP_SECONDS:
                    self._offset += jump
            packet.dts -= self._offset
            self._expected = packet.dts + (packet.duration or 1)
        if packet.pts is not None:
            packet.pts -= self._offset
        return float((self._expected or 0) * self._unit)
