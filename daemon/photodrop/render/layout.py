"""Settles each rendition's size, and what it is made from, before any pixel moves."""

from dataclasses import dataclass

from photodrop.render.metadata import is_panorama
from photodrop.render.photo import Decoding, PhotoHeader
from photodrop.render.plan import Geometry, Size, fit_within


@dataclass(frozen=True)
class Step:
    """One picture to make. Renditions with equal steps share it."""

    size: Size
    square: bool
    source: "Step | Decoding"

    @property
    def path(self) -> tuple["Step", ...]:
        """The steps that lead to this one, and then itself."""
        return (*self.source.path, self) if isinstance(self.source, Step) else (self,)


def lay_out(photo: PhotoHeader, lineage: tuple[Geometry, ...]) -> Step:
    """The step to the lineage's last picture, from the smallest earlier one that will do."""
    steps: list[Step] = []
    for geometry in lineage:
        size = _wanted_size(photo, geometry)
        larger = [step for step in steps if _covers(step.size, size)]
        if not larger:
            steps.append(_from_decoding(photo, geometry, size))
            continue
        source = min(larger, key=lambda step: step.size[0] * step.size[1])
        steps.append(source if source.size == size else Step(size, geometry.square, source))
    return steps[-1]


def _wanted_size(photo: PhotoHeader, geometry: Geometry) -> Size:
    scale = geometry.panorama_scale if is_panorama(photo.metadata) else 1
    box = geometry.box[0] * scale, geometry.box[1] * scale
    return fit_within(_cropped(photo.size, geometry), box)


def _from_decoding(photo: PhotoHeader, geometry: Geometry, size: Size) -> Step:
    for decoding in photo.decodings[:-1]:
        if _covers(decoding.size, size):
            return Step(size, geometry.square, decoding)
        if _covers(decoding.size, size, share=1 - geometry.undershoot):
            short = fit_within(_cropped(decoding.size, geometry), size)
            return Step(short, geometry.square, decoding)
    return Step(size, geometry.square, photo.decodings[-1])


def _cropped(size: Size, geometry: Geometry) -> Size:
    return (min(size), min(size)) if geometry.square else size


def _covers(size: Size, wanted: Size, share: float = 1) -> bool:
    return size[0] >= wanted[0] * share and size[1] >= wanted[1] * share
