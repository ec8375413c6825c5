"""What a job costs in memory, and how a worker reuses it."""

import ctypes
import mmap
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from math import isqrt, prod
from traceback import clear_frames

from photodrop.render.errors import BadPicture
from photodrop.render.layout import Step
from photodrop.render.photo import Decoding
from photodrop.render.plan import RenditionSpec, Size
from photodrop.render.resample import Resampler

_MB = 1 << 20
_FIXED = 40 * _MB  # bands, tables, and the code of a decoder that is new to this process
MOST_KEPT = 192 * _MB
_ENCODER_BYTES_A_PIXEL = {"jpeg": 8, "webp": 40, "avif": 56}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

_glibc: ctypes.CDLL | None = None
_resident_limit = 0


def cost(
    held_bytes: int,
    steps: Mapping[RenditionSpec, Step],
    map_steps: Iterable[Step],
    resampler: Resampler,
) -> int:
    """An upper bound on the memory that the job takes beyond an idle worker's.

    A gain map is decoded once the photo's own pixels are freed, so only the costlier one counts.
    """
    made = {each for step in steps.values() for each in step.path} | {*map_steps}
    pictures = sum(4 * prod(step.size) for step in made)
    shrinking = max((_shrinking_cost(step, resampler) for step in made), default=0)
    encoding = [_encoding_cost(spec, step.size) for spec, step in steps.items()]
    return _FIXED + held_bytes + pictures + shrinking + max(encoding, default=0)


def _shrinking_cost(step: Step, resampler: Resampler) -> int:
    source = step.source
    half_way = 4 * isqrt(prod(source.size) * prod(step.size))  # shrunk along one axis
    weights = 64 * max(source.size)
    decoding = source.cost if isinstance(source, Decoding) else 0
    return decoding + weights + half_way * (4 if resampler.copies else 1)


def _encoding_cost(spec: RenditionSpec, size: Size) -> int:
    extra = (8 if spec.srgb else 0) + (6 if spec.progressive else 0)
    marking = 0
    if spec.watermark:
        from photodrop.render import watermark

        marking = watermark.cost(spec.watermark, size)
    return (_ENCODER_BYTES_A_PIXEL[spec.format] + extra) * prod(size) + marking


def keep_freed_buffers(up_to: int) -> None:
    """Have malloc keep picture-sized blocks: faulting fresh pages in is a large part of a job."""
    global _glibc, _resident_limit
    libc = ctypes.CDLL(None)
    if hasattr(libc, "mallopt") and hasattr(libc, "malloc_trim"):  # musl has neither
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MB)
        libc.mallopt(_M_TRIM_THRESHOLD, min(up_to, MOST_KEPT))
        libc.mallopt(_M_ARENA_MAX, 1)  # or each decoder thread keeps a heap of its own
        _glibc, _resident_limit = libc, _resident() + min(up_to, MOST_KEPT)


@contextmanager
def returned_if_large() -> Iterator[None]:
    """After a job that leaves more than is to be kept, hand it back to the system."""
    try:
        yield
    except (BadPicture, MemoryError) as error:
        for each in filter(None, (error, error.__cause__)):
            clear_frames(each.__traceback__)  # they hold the half-decoded picture
        raise
    finally:
        if _glibc and _resident() > _resident_limit:
            _glibc.malloc_trim(0)


def _resident() -> int:
    return int(os.pread(_statm(os.getpid()), 200, 0).split()[1]) * mmap.PAGESIZE


@cache
def _statm(_pid: int) -> int:
    """It stays open, as a confined worker could not open it again. A fork opens its own."""
    return os.open("/proc/self/statm", os.O_RDONLY)
