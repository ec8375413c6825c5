"""What rendering returns. Standard library only, as the supervisor holds these too."""

from dataclasses import dataclass, field

from photodrop.formats.recorded import Recorded
from photodrop.render.plan import Size


@dataclass(frozen=True)
class Rendition:
    name: str
    data: bytes = field(repr=False)
    size: Size
    skipped: bool  # it holds the photo's own compressed picture data


@dataclass(frozen=True)
class Rendered:
    renditions: tuple[Rendition, ...]  # in the plan's order
    size: Size  # of the photo, upright
    format: str
    seconds: dict[str, float]  # spent in "decode", "resize" and "encode"
    recorded: Recorded = field(default_factory=Recorded)
    camera: str = ""
    duration: float | None = None  # of a video, in seconds; 0 if it does not say
    is_hdr: bool = False  # it has a gain map that can be used, whether or not a rendition keeps it


@dataclass(frozen=True)
class Resized:
    data: bytes = field(repr=False)
    original_size: Size  # upright
    size: Size
    seconds: float
    skipped: bool  # a JPEG that already fitted was not encoded again
