"""Estimates a run's time and output from a small sample, which is rendered in memory."""

import asyncio
import itertools
import time
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from photodrop.cli.dry_run.census import Census
from photodrop.cli.dry_run.reading import Readers
from photodrop.ingest.config import Config

_FEWEST, _MOST = 8, 40
_BYTES_WORTH_OF_OVERHEAD = 200_000  # what any photo costs, however small
_PUBLISHING_SECONDS = 0.01  # roughly: measuring it would take writing


class Estimate(NamedTuple):
    seconds: float = 0
    size: int = 0
    sampled: int = 0


async def estimate(config: Config, census: Census, readers: Readers) -> Estimate:
    sample = _draw(
        sorted(census.to_render, key=lambda p: (census.formats[p], census.files[p])), census
    )
    if not sample:
        return Estimate()
    started, ended = time.monotonic(), []

    async def render(path: str) -> tuple[float, int]:
        outcome = await readers.render(path, census.files[path])
        rendered = outcome.rendered
        seconds = outcome.read_seconds + (sum(rendered.seconds.values()) if rendered else 0)
        ended.append(time.monotonic() - seconds)
        size = sum(len(each.data) for each in rendered.renditions) if rendered else 0
        return seconds + _PUBLISHING_SECONDS, size

    costs = dict(zip(sample, await asyncio.gather(*map(render, sample)), strict=True))
    work, size = (sum(costs[path][n] * weight for path, weight in sample.items()) for n in (0, 1))
    workers, longest = min(config.max_workers, len(census.to_render)), max(costs.values())[0]
    start_up = min(ended) - started
    return Estimate(start_up + max(work / workers, longest), round(size), len(sample))


def _draw(paths: Sequence[str], census: Census) -> dict[str, float]:
    """Photos at even steps through the bytes of all, each with how many it stands for.

    A large photo is the likelier to be drawn and stands for fewer, so none can skew the sum.
    """
    if len(paths) <= _FEWEST:
        return dict.fromkeys(paths, 1)
    count = max(_FEWEST, min(len(paths) // 4, _MOST))
    weights = [census.files[path][0] + _BYTES_WORTH_OF_OVERHEAD for path in paths]
    ends = list(itertools.accumulate(weights))
    step = ends[-1] / count
    drawn = Counter(bisect(ends, (number + 0.5) * step) for number in range(count))
    return {paths[place]: times * step / weights[place] for place, times in drawn.items()}
