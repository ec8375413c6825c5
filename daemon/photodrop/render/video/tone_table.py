"""The table with which FFmpeg's filter `haldclut` tone-maps a video just as an HDR photo is."""

from fractions import Fraction
from functools import cache

import av
from av.filter import Graph
from PIL import Image

from photodrop.render import colour

PIXEL_FORMAT = "gbrp16le"  # the filter is several times as fast with it as with packed RGB

_LEVEL = 6  # a Hald table has this squared steps of each colour, and this cubed as its edge
_UNSPECIFIED, _BT2020 = 2, 9


@cache
def for_colours(primaries: int, transfer: int) -> av.VideoFrame:
    steps, edge = _LEVEL**2, _LEVEL**3
    levels = [round(255 * step / (steps - 1)) for step in range(steps)]
    grid = bytes(level for b in levels for g in levels for r in levels for level in (r, g, b))
    profile = colour.hdr_profile(_BT2020 if primaries == _UNSPECIFIED else primaries, transfer)
    channels = colour.to_srgb(Image.frombytes("RGB", (edge, edge), grid), profile).split()
    return _as_frame(Image.merge("RGB", [channels[each] for each in _destinations()]))


@cache
def _destinations() -> tuple[int, ...]:
    """The channel of the picture that each channel of a table ends up in.

    FFmpeg 8.1 reads a planar table's channels in the wrong order, and a later one may not.
    """
    rising = _as_frame(Image.new("RGB", (8, 8), (0, 128, 255)))
    graph = Graph()
    graph.threads = 1
    shape = {"video_size": "8x8", "pix_fmt": PIXEL_FORMAT, "time_base": "1"}
    sources = [graph.add("buffer", **shape), graph.add("buffer", **shape)]
    (lookup := graph.add("haldclut")).link_to(graph.add("buffersink"))
    for number, source in enumerate(sources):
        source.link_to(lookup, 0, number)
    graph.configure()
    for source in sources:
        source.push(rising)
        source.push(None)
    shown = graph.vpull().to_image().tobytes()  # type: ignore[no-untyped-call]
    return tuple(sorted(range(3), key=lambda channel: shown[channel]))


def _as_frame(image: Image.Image) -> av.VideoFrame:
    frame: av.VideoFrame = av.VideoFrame.from_image(image)  # type: ignore[no-untyped-call]
    frame = frame.reformat(format=PIXEL_FORMAT, threads=1)
    frame.pts, frame.time_base = 0, Fraction(1)
    return frame
