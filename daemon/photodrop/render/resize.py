"""One picture at one size, for use as a library."""

import os
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from photodrop.render.pipeline import render
from photodrop.render.plan import MetadataLevel, OutputFormat, Plan, RenditionSpec, Size, as_box
from photodrop.render.result import Resized


def resize(
    source: bytes | bytearray | memoryview | str | os.PathLike[str],
    box: Size | int,
    quality: int = 85,
    *,
    format: OutputFormat = "jpeg",  # noqa: A002
    progressive: bool = False,
    srgb: bool = False,
    square: bool = False,
    metadata: MetadataLevel = "private",
    undershoot: float = 0.0,
    panorama_scale: int = 1,
    max_megapixels: float = 500,
    on_progress: Callable[[int, int], None] | None = None,
    hdr: bool = False,
) -> Resized:
    """Fit a picture, given as bytes or a path, into `box`: upright, and never enlarged.

    Raises `BadPicture` for a fault in the picture, `OSError` if the path cannot be read, and
    `ValueError` for a bad option.
    """
    start = perf_counter()
    spec = RenditionSpec(
        "resized",
        as_box(box),
        format=format,
        quality=quality,
        progressive=progressive,
        srgb=srgb,
        square=square,
        metadata=metadata,
        undershoot=undershoot,
        panorama_scale=panorama_scale,
        hdr=hdr,
    )
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    else:
        data = Path(source).read_bytes()
    rendered = render(data, Plan((spec,), max_megapixels), on_progress=on_progress)
    (made,) = rendered.renditions
    return Resized(made.data, rendered.size, made.size, perf_counter() - start, made.skipped)
