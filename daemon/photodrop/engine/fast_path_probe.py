"""Finds out which fast paths load on this machine."""

import asyncio
from functools import partial

from photodrop.engine.concurrency import SerialThread
from photodrop.engine.monitor import Monitor
from photodrop.formats.sniff import HEIF_EXTENSIONS, extension_of, has_video_extension
from photodrop.jobs.probe import fault_of
from photodrop.model.events import FastPathLost
from photodrop.render.fast_paths import LOADED, FastPath, not_installed
from photodrop.render.plan import Plan


class FastPathProbe:
    """Each path is tried once, when it is first wanted."""

    def __init__(self, monitor: Monitor) -> None:
        self.unusable = not_installed()
        self._monitor = monitor
        self._tried: dict[FastPath, asyncio.Future[str | None]] = {}

    def begin(self, photo: str | None, plan: Plan) -> None:
        """Try the paths that this photo could take, or with None all that the plan allows."""
        unwanted = _unwanted_for(photo, plan)
        for path in set(LOADED) - unwanted - self.unusable:
            self._trial(path)
        if photo and has_video_extension(photo):
            self._trial(FastPath.FFMPEG)

    async def ffmpeg_fault(self) -> str | None:
        """Videos need FFmpeg whether or not HEICs may use it."""
        return await asyncio.shield(self._trial(FastPath.FFMPEG))

    def _trial(self, path: FastPath) -> asyncio.Future[str | None]:
        if path not in self._tried:
            with SerialThread("probe") as thread:
                self._tried[path] = thread.run(fault_of, path)
            self._tried[path].add_done_callback(partial(self._on_verdict, path))
        return self._tried[path]

    async def to_avoid(self, photo: str, plan: Plan) -> frozenset[FastPath]:
        self.begin(photo, plan)
        unwanted = _unwanted_for(photo, plan)
        wanted = [(path, trial) for path, trial in self._tried.items() if path not in unwanted]
        lost = [path for path, trial in wanted if await asyncio.shield(trial)]
        return unwanted.union(self.unusable, lost)

    def _on_verdict(self, path: FastPath, trial: asyncio.Future[str | None]) -> None:
        if fault := trial.result():
            self.unusable |= {path}
            self._monitor.emit(FastPathLost(path, fault))


def _unwanted_for(photo: str | None, plan: Plan) -> frozenset[FastPath]:
    """FFmpeg is slow to load, so only a photo that is named like a HEIC waits for its trial."""
    is_heic = photo is None or extension_of(photo) in HEIF_EXTENSIONS
    return plan.without if is_heic else plan.without | {FastPath.FFMPEG}
