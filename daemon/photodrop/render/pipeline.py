"""Bytes and a plan in, renditions out: read the header, lay out, decode, shrink, turn, encode."""

import os
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from importlib import import_module
from itertools import chain
from time import perf_counter
from typing import TYPE_CHECKING

from PIL import Image

from photodrop.formats.capture_time import CaptureTime, choose
from photodrop.formats.recorded import NOTHING_RECORDED, Recorded, in_photo
from photodrop.render import colour, memory, resample
from photodrop.render.decoders import read_header
from photodrop.render.encode import Picture, encode
from photodrop.render.errors import Declined, NeedsMemory, TooLarge
from photodrop.render.exhaustion import memory_errors
from photodrop.render.fast_paths import FastPath, not_installed
from photodrop.render.layout import Step, lay_out
from photodrop.render.metadata import camera_of
from photodrop.render.photo import PhotoHeader, Pixels, turned
from photodrop.render.plan import Plan, RenditionSpec
from photodrop.render.planar import Coding, Planar, as_image
from photodrop.render.result import Rendered, Rendition
from photodrop.render.shrink import shrink
from photodrop.render.turning import TRANSPOSITIONS

if TYPE_CHECKING:
    from photodrop.render.hdr import MapSource


class _Stages:
    def __init__(self, on_stage: Callable[[str], None]) -> None:
        self.seconds = dict.fromkeys(("decode", "resize", "encode"), 0.0)
        self._on_stage = on_stage
        self._current = ""

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        if stage != self._current:
            self._current = stage
            self._on_stage(stage)
        start = perf_counter()
        yield
        self.seconds[stage] += perf_counter() - start


def prepare_process(*, keep_bytes: int = memory.MOST_KEPT) -> None:
    """Tune a process that does nothing but render. It changes process-wide settings.

    Between jobs it keeps up to `keep_bytes` of freed buffers.
    """
    memory.keep_freed_buffers(keep_bytes)
    Image.MAX_IMAGE_PIXELS = None  # the plan has its own limit
    warnings.filterwarnings("ignore", module=r"PIL\.")
    os.environ["OMP_NUM_THREADS"] = "1"  # LibRaw would take every core, in each worker
    import_module("photodrop.render.decoders.jpeg")
    import_module("PIL.JpegImagePlugin")


def render(
    data: bytes,
    plan: Plan,
    *,
    only: Collection[str] | None = None,
    granted_bytes: int | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    on_stage: Callable[[str], None] = lambda stage: None,
    beside: Recorded = NOTHING_RECORDED,
) -> Rendered:
    """Make the plan's renditions, or those named in `only`, which come out the same either way.

    `beside` is what the photo's sidecars and its name say of it.
    Raises `BadPicture`, `OutOfMemory`, or `NeedsMemory` if it may take more than `granted_bytes`.
    """
    stages = _Stages(on_stage)
    with stages.timed("decode"), memory_errors(2 * len(data)):
        photo = read_header(data, beside.orientation)
    return _render(photo, data, plan, beside, only, granted_bytes, stages, on_progress)


def render_photo(
    photo: PhotoHeader,
    plan: Plan,
    beside: Recorded,
    *,
    only: Collection[str] | None,
    granted_bytes: int,
) -> Rendered:
    """As `render`, for a picture that is no file of its own, such as a video's frame."""
    return _render(photo, b"", plan, beside, only, granted_bytes, _Stages(lambda stage: None), None)


def recorded_in(data: bytes) -> Recorded:
    """By its header alone. Raises `BadPicture` or `OutOfMemory`."""
    with memory_errors(2 * len(data)):
        return in_photo(read_header(data).metadata)


def _render(
    photo: PhotoHeader,
    data: bytes,
    plan: Plan,
    beside: Recorded,
    only: Collection[str] | None,
    granted_bytes: int | None,
    stages: _Stages,
    on_progress: Callable[[int, int], None] | None,
) -> Rendered:
    _refuse_if_too_large(photo, plan)
    specs = [spec for spec in plan.renditions if only is None or spec.name in only]
    without, report = plan.without | not_installed(), on_progress or (lambda *_: None)
    with stages.timed("decode"), memory_errors(len(data)):
        source = _map_source(photo)
    held_bytes = len(data) + (len(source.stored.file) if source else 0)
    while True:
        photo = photo.without(without)
        steps = {spec: lay_out(photo, plan.lineage(spec.name)) for spec in specs}
        with_map = [step for spec, step in steps.items() if spec.hdr]
        map_steps = {step: source.steps_for(step, without) for step in with_map} if source else {}
        cost = memory.cost(held_bytes, steps, chain(*map_steps.values()), resample.chosen(without))
        if granted_bytes is not None and cost > granted_bytes:
            raise NeedsMemory(cost)
        try:
            with memory.returned_if_large(), memory_errors(cost):
                pictures = _make_pictures(photo, steps, without, stages, report)
                if source:
                    with stages.timed("resize"):
                        pictures |= _with_gain_maps(pictures, source, map_steps, without)
                # Only decoding reveals the metadata of some files.
                metadata = next((each.metadata for each in pictures.values()), photo.metadata)
                recorded = in_photo(metadata)
                taken = choose([*beside.times, *recorded.times], datetime.now())
                made = _encode_each(pictures, photo, steps, taken, beside, stages, report)
        except Declined as declined:
            without |= {*declined.args}
        else:
            facts = photo.size, str(photo.format), stages.seconds, recorded, camera_of(metadata)
            is_hdr = bool(source) and all(pictures[step].gain_map for step in map_steps)
            return Rendered(made, *facts, is_hdr=is_hdr)


def _map_source(photo: PhotoHeader) -> "MapSource | None":
    if photo.gain_map is None:
        return None
    from photodrop.render.hdr import MapSource

    return MapSource.of(photo.gain_map, photo)


def _with_gain_maps(
    pictures: Mapping[Step, Picture],
    source: "MapSource",
    map_steps: Mapping[Step, tuple[Step, ...]],
    without: frozenset[FastPath],
) -> dict[Step, Picture]:
    # A picture in PQ or HLG has been tone-mapped, and is no longer the one that its map is for.
    return {
        step: replace(pictures[step], gain_map=source.make(ways, without))
        for step, ways in map_steps.items()
        if not pictures[step].original.hdr
    }


def _refuse_if_too_large(photo: PhotoHeader, plan: Plan) -> None:
    width, height = photo.size
    if width * height > plan.max_megapixels * 1e6:
        raise TooLarge(
            f"the picture is {width} x {height}, {width * height / 1e6:.4g} megapixels, and the "
            f"limit is {plan.max_megapixels:g}; raise the setting limits.max_megapixels to at "
            f"least {-(-width * height // 10**6)}"
        )


def _make_pictures(
    photo: PhotoHeader,
    steps: Mapping[RenditionSpec, Step],
    without: frozenset[FastPath],
    stages: _Stages,
    on_progress: Callable[[int, int], None],
) -> dict[Step, Picture]:
    resampler = resample.chosen(without)
    in_order = dict.fromkeys(each for step in steps.values() for each in step.path)
    total = len(in_order) + len(steps)
    on_progress(0, total)
    pictures: dict[Step, Picture] = {}
    for step in in_order:
        if isinstance(step.source, Step):
            with stages.timed("resize"):
                larger = pictures[step.source]
                image = shrink(Pixels(larger.image), step.size, resampler, square=step.square)
                pictures[step] = replace(larger, image=image)
        else:
            with stages.timed("decode"):
                pixels = step.source.run()
            with stages.timed("resize"):
                pictures[step] = _first_picture(pixels, step, photo, without)
            del pixels
        on_progress(len(pictures), total)
    return pictures


def _encode_each(
    pictures: Mapping[Step, Picture],
    photo: PhotoHeader,
    steps: Mapping[RenditionSpec, Step],
    taken: CaptureTime | None,
    beside: Recorded,
    stages: _Stages,
    on_progress: Callable[[int, int], None],
) -> tuple[Rendition, ...]:
    renditions = []
    for spec, step in steps.items():
        with stages.timed("encode"):
            renditions.append(encode(pictures[step], photo, spec, taken, beside.credits))
        on_progress(len(pictures) + len(renditions), len(pictures) + len(steps))
    return tuple(renditions)


def _first_picture(
    pixels: Pixels, step: Step, photo: PhotoHeader, without: frozenset[FastPath]
) -> Picture:
    """Shrinks first, as converting colour and turning cost less on a small picture."""
    metadata = pixels.metadata or photo.metadata
    profile = colour.profile_of(pixels, metadata.exif)
    size = turned(step.size, pixels.orientation)
    image = shrink(pixels, size, resample.chosen(without), square=step.square)
    if isinstance(image, Planar) and (FastPath.TURBOJPEG in without or image.coding != Coding()):
        image = as_image(image)
    if pixels.retouch:
        image = pixels.retouch(as_image(image))
    image, icc = colour.for_display(image, profile)
    if pixels.orientation in TRANSPOSITIONS:
        image = image.transpose(TRANSPOSITIONS[pixels.orientation])
    return Picture(image, icc, profile, metadata)
