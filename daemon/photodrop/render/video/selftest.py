"""Shows that a worker on this machine can make a poster and a playable copy."""

import io
from time import perf_counter

import av
from PIL import Image, ImageStat

from photodrop.formats.sniff import VideoFormat
from photodrop.render.plan import Plan, RenditionSpec
from photodrop.render.video.pipeline import VideoRenderer
from photodrop.render.video.plan import CopySpec, VideoPlan

_RED, _FRAMES = (200, 30, 30), 10


def render_test_video() -> str:
    """Raises `ValueError` for a wrong result."""
    picture = Image.new("RGB", (1920, 1080))
    picture.paste(_RED, (0, 0, 960, 1080))
    with av.open(video := io.BytesIO(), "w", "avi") as container:
        stream = container.add_stream("mpeg4", 25, width=1920, height=1080)
        frame = av.VideoFrame.from_image(picture)  # type: ignore[no-untyped-call]
        frame = frame.reformat(format="yuv420p", dst_colorspace="itu709")
        for number in range(_FRAMES):
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    started, renderer = perf_counter(), VideoRenderer(video, VideoFormat.AVI, VideoPlan(), 1 << 40)
    plan = Plan((RenditionSpec("poster", (320, 320)),))
    (poster,) = renderer.posters(plan, zeros_start=len(video.getvalue())).renditions
    left = ImageStat.Stat(Image.open(io.BytesIO(poster.data)).crop((0, 0, 100, 100))).mean
    if any(abs(got - wanted) > 40 for got, wanted in zip(left, _RED, strict=True)):
        raise ValueError("its poster has the wrong colours")
    if not renderer.estimate_copy(CopySpec("copy", (1920, 1920)))[1]:
        raise ValueError("its playable copy is empty")
    return f"a poster and {_FRAMES} frames of 1080p in {perf_counter() - started:.2f} s"
