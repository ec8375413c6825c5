"""Estimates a run's time and output from a small sample, which real workers render in memory."""

import asyncio
import itertools
import time
from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from photodrop.engine.context import Context
from photodrop.engine.files import NotOpened
from photodrop.engine.replies import check_estimate
from photodrop.engine.workers import memory_grant
from photodrop.formats.sniff import VideoFormat
from photodrop.jobs import estimate_video, run_job
from photodrop.model.backlog import PhotoHandle
from photodrop.model.photo import Photo
from photodrop.model.results import Outcome
from photodrop.pool import PoolError
from photodrop.pool.resources import usable_cores

_FEWEST, _MOST = 8, 40
_VIDEO_FORMATS = frozenset(VideoFormat)
_BYTES_WORTH_OF_OVERHEAD = 200_000  # what any photo costs, however small
_PUBLISHING_SECONDS = 0.01  # roughly: measuring it would take writing


class Estimate(NamedTuple):
    seconds: float = 0
    size: int = 0
    sampled: int = 0


async def estimate(context: Context, photos: list[Photo], formats: Mapping[str, str]) -> Estimate:
    in_order = sorted(photos, key=lambda photo: (formats[photo.path], photo.signature))
    videos = [photo for photo in in_order if formats[photo.path] in _VIDEO_FORMATS]
    # Drawn together, a few videos would outweigh all the photos.
    sample = _draw([photo for photo in in_order if formats[photo.path] not in _VIDEO_FORMATS])
    sample |= _draw(videos, most=_FEWEST)
    if not sample:
        return Estimate()
    config, started = context.config, time.monotonic()
    began: list[float] = []
    always = tuple(config.policy.recipes.keys() - config.policy.on_view)
    copies = tuple(spec for spec in config.policy.video.copies if spec.name in always)
    policy = replace(config.policy, video=replace(config.policy.video, copies=copies))

    async def render(photo: Photo) -> tuple[float, int]:
        handle = PhotoHandle(photo, missing=(), wanted=always)
        is_video = formats[photo.path] in _VIDEO_FORMATS
        granted = config.pool.memory_budget if is_video else memory_grant(handle, config.pool)
        try:
            job = estimate_video if is_video else run_job
            assignment = await context.workers.assign(job, handle, policy, granted)
            with closing(assignment.file):
                if is_video:
                    checked = replace(assignment, check=check_estimate)
                    return await pool.submit(checked, cost=granted)  # type: ignore[no-any-return]
                result = await pool.submit(assignment, cost=granted)
        except (NotOpened, PoolError):
            return _PUBLISHING_SECONDS, 0
        if result.outcome is Outcome.NEEDS_MEMORY:
            return await render(photo._replace(cost=result.cost))
        rendered = result.rendered
        seconds = result.read_seconds + (sum(rendered.seconds.values()) if rendered else 0)
        began.append(time.monotonic() - seconds)
        size = sum(len(each.data) for each in rendered.renditions) if rendered else 0
        return seconds + _PUBLISHING_SECONDS, size

    async with context.workers.open_pool(config.pool) as pool:
        costs = dict(zip(sample, await asyncio.gather(*map(render, sample)), strict=True))
    work, size = (sum(costs[photo][n] * count for photo, count in sample.items()) for n in (0, 1))
    workers, longest = min(config.pool.max_workers, len(photos)), max(costs.values())[0]
    if copies and videos:  # a copy takes every core, however few the videos are
        workers, longest = max(workers, usable_cores()), 0
    start_up = min(began, default=started) - started
    return Estimate(start_up + max(work / workers, longest), round(size), len(sample))


def _draw(photos: Sequence[Photo], most: int = _MOST) -> dict[Photo, float]:
    """Photos at even steps through the bytes of all, each with how many it stands for.

    A large photo is the likelier to be drawn and stands for fewer, so none can skew the sum.
    """
    if len(photos) <= _FEWEST:
        return dict.fromkeys(photos, 1)
    count = max(_FEWEST, min(len(photos) // 4, most))
    weights = [photo.size + _BYTES_WORTH_OF_OVERHEAD for photo in photos]
    ends = list(itertools.accumulate(weights))
    step = ends[-1] / count
    drawn = Counter(bisect(ends, (number + 0.5) * step) for number in range(count))
    return {photos[place]: times * step / weights[place] for place, times in drawn.items()}
