"""A video in, renditions out: open it, check its limits, and make its posters or a copy."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from time import perf_counter
from typing import BinaryIO

from photodrop.formats.capture_time import choose
from photodrop.formats.recorded import Recorded
from photodrop.formats.sniff import VideoFormat
from photodrop.render import memory, pipeline
from photodrop.render.errors import BadPicture, NeedsMemory, TooLarge
from photodrop.render.exhaustion import memory_errors
from photodrop.render.plan import Plan
from photodrop.render.result import Rendered, Rendition
from photodrop.render.video.capture import capture_of
from photodrop.render.video.clip import Clip, open_clip
from photodrop.render.video.plan import CopySpec, VideoPlan
from photodrop.render.video.playable import CopyOutput, lay_out_copy, sample_copy, write_copy
from photodrop.render.video.poster import poster_header


@dataclass(frozen=True)
class VideoRenderer:
    """Its methods raise `BadPicture`, `OutOfMemory` or `NeedsMemory`, as `render` does."""

    file: BinaryIO
    format: VideoFormat
    limits: VideoPlan
    granted_bytes: int
    beside: Recorded = field(default_factory=Recorded)  # what its sidecars and its name say of it

    def posters(self, plan: Plan, zeros_start: int, only: Collection[str] = ()) -> Rendered:
        """`zeros_start` is where the zeros at the file's end begin."""
        started = perf_counter()
        with memory_errors(0), open_clip(self.file, self.format) as clip:
            self._refuse_if_too_long(clip)
            clip.require_written(zeros_start)
            first = clip.first_frame()
            capture, opening = capture_of(clip, self.file), perf_counter() - started
            header = poster_header(clip, first, capture, plan)
            known = Recorded(
                (*self.beside.times, *capture.times),
                credits=tuple((capture.credits | dict(self.beside.credits)).items()),
            )
            rendered = pipeline.render_photo(
                header, plan, known, only=only or None, granted_bytes=self.granted_bytes
            )
            rendered.seconds["decode"] += opening
            recorded = Recorded(capture.times, rating=capture.rating)
            return replace(rendered, recorded=recorded, duration=clip.seconds)

    def playable_copy(
        self, spec: CopySpec, output: CopyOutput, on_progress: Callable[[float], None]
    ) -> Rendered:
        """Its one rendition has no data, which is in `output`."""
        started = perf_counter()
        with memory_errors(0), open_clip(self.file, self.format) as clip:
            self._refuse_if_too_long(clip)
            first = clip.first_frame()
            times = *self.beside.times, *capture_of(clip, self.file).times
            taken, size, duration = (
                choose(times, datetime.now()),
                clip.shown_size(first),
                clip.seconds,
            )
            layouts = lay_out_copy(clip, first, spec)
        for layout in layouts:
            if layout.cost > self.granted_bytes:
                raise NeedsMemory(layout.cost)
            try:
                with (
                    memory.returned_if_large(),
                    memory_errors(layout.cost),
                    open_clip(self.file, self.format) as clip,
                ):
                    write_copy(clip, first, layout, spec, taken, output, on_progress)
                break
            except BadPicture:
                if layout is layouts[-1]:
                    raise
                os.ftruncate(output.descriptor, output.seek(0))
        copy = Rendition(spec.name, b"", layout.size, skipped=layout.copies_picture)
        seconds = {"decode": 0, "resize": 0, "encode": perf_counter() - started}
        return Rendered((copy,), size, str(self.format), seconds, duration=duration)

    def estimate_copy(self, spec: CopySpec) -> tuple[float, int]:
        """The seconds and the bytes that a copy would take, going by its first moments."""
        with open_clip(self.file, self.format) as clip:
            first = clip.first_frame()
            *better, last = lay_out_copy(clip, first, spec)
        for layout in better:
            with suppress(BadPicture), open_clip(self.file, self.format) as clip:
                return sample_copy(clip, first, layout, spec)
        with open_clip(self.file, self.format) as clip:
            return sample_copy(clip, first, last, spec)

    def _refuse_if_too_long(self, clip: Clip) -> None:
        if (hours := clip.seconds / 3600) > self.limits.max_hours:
            raise TooLarge(
                f"the video is {hours:.4g} hours long, and the limit is {self.limits.max_hours:g}; "
                f"raise the setting limits.max_video_hours to at least {int(hours) + 1}"
            )
