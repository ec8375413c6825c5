"""Turns a decoded frame into one that is ready to show: deinterlaced, scaled, and no longer HDR."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import av
from av.filter import Graph
from av.filter.context import FilterContext

from photodrop.render import colour, threads
from photodrop.render.plan import Size
from photodrop.render.video import tone_table

# H.273's codes, which serve for the matrix, the primaries and the transfer function alike.
BT709, BT601 = 1, 6
LIMITED_RANGE = 1

_YUV_MATRICES = {BT709, 4, 5, BT601, 7, 9}  # those that the scaler knows
_TURNS = {
    2: [("hflip", "")],
    3: [("hflip", ""), ("vflip", "")],
    4: [("vflip", "")],
    5: [("transpose", "cclock_flip")],
    6: [("transpose", "clock")],
    7: [("transpose", "clock_flip")],
    8: [("transpose", "cclock")],
}


class Colours(NamedTuple):
    matrix: int
    primaries: int
    transfer: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Colours":
        """A video that names no matrix has that of its size, as players assume."""
        matrix = frame.colorspace
        if matrix not in _YUV_MATRICES:
            is_hd = min(frame.width, frame.height) >= 720
            matrix = BT709 if is_hd else BT601
        return cls(matrix, frame.color_primaries, frame.color_trc)

    @property
    def is_hdr(self) -> bool:
        return self.transfer in colour.HDR_TRANSFERS

    @property
    def once_filtered(self) -> "Colours":
        return Colours(BT709, BT709, BT709) if self.is_hdr else self


class FrameFilter:
    """For frames of one size and format, into RGB for a poster or into YUV for a copy.

    `size` is as the pixels lie, before the turn.
    """

    def __init__(
        self, first: av.VideoFrame, size: Size, pixel_format: str, orientation: int = 1
    ) -> None:
        self._shape = _shape_of(first)
        self._graph = graph = Graph()
        graph.threads = threads.allowed()
        self._time_base = first.time_base or Fraction(1)
        colours = Colours.of(first)
        self._input = last = self._source(first)

        def add(name: str, arguments: str) -> None:
            nonlocal last
            last.link_to(last := graph.add(name, arguments or None))

        is_poster = pixel_format.startswith("rgb")
        if first.interlaced_frame and is_poster:
            add("estdif", "mode=frame")  # the other goes by the neighbouring frames
        elif first.interlaced_frame:
            add("bwdif", "mode=send_frame:deint=interlaced")
        scale = f"w={size[0]}:h={size[1]}:flags=bicubic"
        if not colours.is_hdr:  # with 16 bits, exact rounding only costs time
            scale += "+accurate_rnd+full_chroma_int" if is_poster else "+accurate_rnd"
        if not first.format.is_rgb:
            scale += f":in_color_matrix={colours.matrix}"
        table_input = None
        if colours.is_hdr:
            add("scale", scale)
            add("format", tone_table.PIXEL_FORMAT)
            add("haldclut", "clut=first:interp=tetrahedral")
            table = tone_table.for_colours(colours.primaries, colours.transfer)
            (table_input := self._source(table)).link_to(last, 0, 1)
            scale = "flags=bicubic"
        if not is_poster:
            scale += f":out_color_matrix={colours.once_filtered.matrix}:out_range=tv"
        add("scale", scale)
        add("format", pixel_format)
        for turn in _TURNS.get(orientation, ()):
            add(*turn)
        add("sidedata", "mode=delete")  # or the encoder would pass some of it on
        add("buffersink", "")
        self._output = last
        graph.configure(auto_buffer=False)
        if table_input:
            table.pts, table.time_base = first.pts, self._time_base
            table_input.push(table)
            table_input.push(None)

    def takes(self, frame: av.VideoFrame) -> bool:
        return _shape_of(frame) == self._shape

    def apply(self, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        """None gives the frames that it still holds."""
        self._input.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while isinstance(filtered := self._output.pull(), av.VideoFrame):
                yield filtered

    def _source(self, frame: av.VideoFrame) -> FilterContext:
        return self._graph.add(
            "buffer",
            video_size=f"{frame.width}x{frame.height}",
            pix_fmt=frame.format.name,
            time_base=str(self._time_base),
            colorspace=str(frame.colorspace),
            range=str(frame.color_range),
        )


def _shape_of(frame: av.VideoFrame) -> tuple[object, ...]:
    return frame.width, frame.height, frame.format.name, frame.color_range, Colours.of(frame)
