"""What to make of a photo. Standard library only: the supervisor holds plans too."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from operator import index
from typing import Literal, NamedTuple, get_args

from photodrop.render.fast_paths import FastPath

Size = tuple[int, int]
OutputFormat = Literal["jpeg", "webp", "avif"]
MetadataLevel = Literal["none", "private", "credits", "location"]
Corner = Literal["top-left", "top-right", "bottom-left", "bottom-right", "center"]
# How far across and down each one is.
CORNERS: dict[Corner, tuple[float, float]] = {
    "top-left": (0, 0),
    "top-right": (1, 0),
    "bottom-left": (0, 1),
    "bottom-right": (1, 1),
    "center": (0.5, 0.5),
}

# Raise this when a change to the renderer should redo every rendition.
_RENDERER_VERSION = 1
_EXTENSIONS = {"jpeg": (".jpg", ".jpeg"), "webp": (".webp",), "avif": (".avif",)}
_EXTRA_MODULES = {"raw": "rawpy", "jxl": "pillow_jxl"}


def as_box(box: Size | int) -> Size:
    """A longest edge, or a width and a height, as the latter."""
    with suppress(TypeError, ValueError):
        width, height = map(index, box if isinstance(box, Iterable) else (box, box))
        if min(width, height) >= 1:
            return width, height
    raise ValueError(f"box must be an edge, or a width and a height, of at least 1, not {box!r}")


def fit_within(size: Size, box: Size | int) -> Size:
    """The largest size of the same shape that fits in `box`, but never larger than `size`."""
    box = as_box(box)
    if min(size) < 1:
        raise ValueError(f"a size is at least 1 pixel each way, not {size}")
    scale = min(1, box[0] / size[0], box[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def installed_extras() -> frozenset[str]:
    return frozenset(extra for extra, module in _EXTRA_MODULES.items() if find_spec(module))


@dataclass(frozen=True, kw_only=True)
class Watermark:
    """A text or a logo. It holds its files' bytes, as a worker can open no file of a user's."""

    text: str = ""
    font: bytes = field(default=b"", repr=False)  # empty for the one that comes with photodrop
    image: bytes = field(default=b"", repr=False)  # a PNG
    corner: Corner = "bottom-right"
    width: float = 0.2  # as a share of the picture's
    opacity: float = 0.6

    @property
    def recipe(self) -> tuple[object, ...]:
        files = (hashlib.sha256(data).hexdigest() for data in (self.font, self.image))
        return self.text.encode(), *files, self.corner, float(self.width), float(self.opacity)


@dataclass(frozen=True)
class RenditionSpec:
    name: str
    box: Size
    format: OutputFormat = "jpeg"
    quality: int = 85
    progressive: bool = False
    srgb: bool = False
    square: bool = False
    metadata: MetadataLevel = "private"
    undershoot: float = 0.0  # the share of the box to give up for a cheaper decode
    panorama_scale: int = 1  # multiplies the box for a 360° photo
    watermark: Watermark | None = None
    hdr: bool = False  # keep the photo's gain map
    # False where `hdr` is at its default, so that what was made before it existed is not redone.
    is_hdr_in_recipe: bool = False
    is_for_some: bool = False  # not every photo gets it, so no other is made through it
    is_on_view: bool = False  # it is seldom made, so the smaller ones are decoded without it

    def __post_init__(self) -> None:
        whole = len(self.box) == 2 and all(isinstance(edge, int) for edge in self.box)
        levels = get_args(MetadataLevel)
        rules = {
            "box": (whole and min(self.box) >= 1, "a width and a height of at least 1"),
            "format": (self.format in _EXTENSIONS, "jpeg, webp or avif"),
            "quality": (isinstance(self.quality, int) and 1 <= self.quality <= 100, "1 to 100"),
            "metadata": (self.metadata in levels, f"one of {', '.join(levels)}"),
            "undershoot": (0 <= self.undershoot < 1, "at least 0 and below 1"),
            "panorama_scale": (self.panorama_scale >= 1, "at least 1"),
            "hdr": (not self.hdr or self.format == "jpeg", "false for any format but jpeg"),
        }
        for option, (holds, rule) in rules.items():
            if not holds:
                raise ValueError(f"{option} must be {rule}, not {getattr(self, option)!r}")

    @property
    def extensions(self) -> tuple[str, ...]:
        """The suffixes of this format. The first is the one to append."""
        return _EXTENSIONS[self.format]


class Geometry(NamedTuple):
    """All that decides a rendition's pixels. Renditions that share it share one picture."""

    box: Size
    square: bool
    panorama_scale: int
    undershoot: float

    @classmethod
    def of(cls, spec: RenditionSpec) -> "Geometry":
        if spec.square:
            return cls((min(spec.box), min(spec.box)), True, 1, float(spec.undershoot))
        return cls((spec.box[0], spec.box[1]), False, spec.panorama_scale, float(spec.undershoot))

    @property
    def rank(self) -> tuple[object, ...]:
        area = self.box[0] * self.box[1]
        return area, self.box, not self.square, self.panorama_scale, -self.undershoot

    def always_covers(self, other: "Geometry") -> bool:
        share = (1 - self.undershoot) * min(1, self.panorama_scale / other.panorama_scale)
        return not other.square and all(self.box[n] * share >= other.box[n] for n in (0, 1))


@dataclass(frozen=True)
class Plan:
    renditions: tuple[RenditionSpec, ...]
    max_megapixels: float = 500
    without: frozenset[FastPath] = frozenset()

    def __post_init__(self) -> None:
        names = [spec.name for spec in self.renditions]
        if len(set(names)) < len(names):
            raise ValueError(f"each rendition needs a name of its own, not {names}")

    def spec(self, name: str) -> RenditionSpec:
        for spec in self.renditions:
            if spec.name == name:
                return spec
        raise ValueError(f"the plan has no rendition named {name!r}")

    def lineage(self, name: str) -> tuple[Geometry, ...]:
        """The larger pictures that a rendition can be made through, largest first, then its own."""
        *larger, own = self._full_lineage(name)
        made_at_once = [
            spec for spec in self.renditions if not (spec.is_on_view or spec.is_for_some)
        ]
        boxes = {Geometry.of(spec).box for spec in made_at_once if not spec.square}
        return *(geometry for geometry in larger if geometry.box in boxes), own

    def _full_lineage(self, name: str) -> tuple[Geometry, ...]:
        """With those that wait to be viewed, so that changing when one is made redoes nothing."""
        own = Geometry.of(self.spec(name))
        uncropped = {
            Geometry.of(spec) for spec in self.renditions if not (spec.square or spec.is_for_some)
        }
        larger = [geometry for geometry in uncropped if geometry.rank > own.rank]
        lineage: list[Geometry] = []
        for geometry in [*sorted(larger, key=lambda geometry: geometry.rank, reverse=True), own]:
            if any(earlier.always_covers(geometry) for earlier in lineage):
                geometry = geometry._replace(undershoot=0.0)  # it has no decode to cheapen
            if geometry not in lineage:
                lineage.append(geometry)
        return tuple(lineage)

    def recipes(self) -> dict[str, str]:
        return {spec.name: self.recipe(spec.name) for spec in self.renditions}

    def recipe(self, name: str) -> str:
        """A digest of every setting that this rendition depends on, which no fast path is."""
        spec = self.spec(name)
        progressive = spec.progressive and spec.format == "jpeg"
        encoding = spec.format, spec.quality, progressive, spec.srgb, spec.metadata
        lineage = [tuple(geometry) for geometry in self._full_lineage(name)]
        # These are left out unless they are set, so that older recipes keep their digests.
        added: list[object] = [spec.watermark.recipe] if spec.watermark else []
        added += [("hdr", spec.hdr)] if spec.is_hdr_in_recipe else []
        settings = _RENDERER_VERSION, lineage, encoding, *added
        return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]
