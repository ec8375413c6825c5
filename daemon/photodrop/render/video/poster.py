"""Chooses a frame near a video's start, and hands it to the pipeline as a photo."""

import itertools
import statistics
from collections.abc import Iterator
from functools import cache, partial
from math import prod
from typing import NamedTuple

import av

from photodrop.render.photo import Decoding, Packed, PhotoHeader, Pixels, turned
from photodrop.render.plan import Plan, Size, fit_within
from photodrop.render.video.capture import Capture
from photodrop.render.video.clip import Clip, decoded, orientation_of
from photodrop.render.video.filters import BT709, Colours, FrameFilter

_DARK, _FLAT = 40, 3  # in levels of 255: of the brightest parts, and of the spread
_STILL_FADING_IN = 1.02  # a frame this many times as bright as the one before is waited for
_LOOK_EVERY_SECONDS = 0.2
# Every frame is decoded for this many pixels, which is 8 s of 1080p. Then only keyframes are.
_MOST_PIXELS_IN_SEQUENCE = 500_000_000
_MOST_KEYFRAMES, _LATEST_SECONDS = 30, 120
_FRAMES_HELD = 12  # by the decoder and by the search
_LIBRARY_COST = 40 << 20


class _Look(NamedTuple):
    frame: av.VideoFrame
    brightness: float
    spread: float
    shows_something: bool


def poster_header(clip: Clip, first: av.VideoFrame, capture: Capture, plan: Plan) -> PhotoHeader:
    size, orientation = clip.shown_size(first), orientation_of(first)
    choose = cache(lambda: _choose(clip, first))

    def run(upright_size: Size) -> Pixels:
        frame, stored_size = choose(), turned(upright_size, orientation)
        frame.pts = 0
        frame_filter = FrameFilter(frame, stored_size, "rgb24")
        (plane,) = [*frame_filter.apply(frame), *frame_filter.apply(None)][0].planes
        image = Packed("RGB", stored_size, memoryview(plane), plane.line_size)
        return Pixels(image, orientation, cicp=(Colours.of(frame).once_filtered.primaries, BT709))

    # Converting colour costs less once the frame has been shrunk to the largest poster.
    largest = max((fit_within(size, spec.box) for spec in plan.renditions), default=size)
    held = _LIBRARY_COST + _FRAMES_HELD * bytes_of(first)
    decodings = (
        Decoding(each, held + 16 * prod(each), partial(run, each)) for each in (largest, size)
    )
    return PhotoHeader(clip.format, size, capture.as_metadata, tuple(decodings))


def bytes_of(frame: av.VideoFrame) -> int:
    return sum(plane.buffer_size for plane in frame.planes)


def _choose(clip: Clip, first: av.VideoFrame) -> av.VideoFrame:
    """The first frame that shows something and has faded in, or else the one that shows most."""
    best = _look_at(first)
    if best.shows_something:
        return first
    for look in map(_look_at, _later_frames(clip, first)):
        if best.shows_something and look.brightness < best.brightness * _STILL_FADING_IN:
            break
        if look.shows_something or look.spread > best.spread:
            best = look
    return best.frame


def _later_frames(clip: Clip, first: av.VideoFrame) -> Iterator[av.VideoFrame]:
    packets, start = clip.container.demux(clip.picture), first.time or 0
    in_sequence = max(1, _MOST_PIXELS_IN_SEQUENCE // (first.width * first.height))
    due = start + _LOOK_EVERY_SECONDS
    keyframes = (packet for packet in packets if packet.is_keyframe or not packet.size)
    for packet in itertools.chain(
        itertools.islice(packets, in_sequence), itertools.islice(keyframes, _MOST_KEYFRAMES)
    ):
        for frame in decoded(packet):
            time = due if frame.time is None else frame.time
            if time > start + _LATEST_SECONDS:
                return
            if time >= due:
                due = time + _LOOK_EVERY_SECONDS
                yield frame


def _look_at(frame: av.VideoFrame) -> _Look:
    (plane,) = frame.reformat(32, 32, "gray", interpolation="AREA", threads=1).planes
    data = bytes(plane)
    levels = sorted(b"".join(data[row * plane.line_size :][:32] for row in range(32)))
    brightness = statistics.fmean(levels)
    spread = statistics.fmean(abs(level - brightness) for level in levels)
    is_lit = levels[len(levels) * 9 // 10] > _DARK
    return _Look(frame, brightness, spread, is_lit and spread > _FLAT)
