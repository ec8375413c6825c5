"""Turns the engine's events into notices for the hooks."""

import asyncio
from collections.abc import Sequence

from photodrop.engine import Engine
from photodrop.hooks.hook import Hook, Notice
from photodrop.hooks.queue import HookQueue
from photodrop.model.events import Event, JobEnded, JobEnding, OriginalFiled, RenditionsRemoved
from photodrop.model.health import Stops
from photodrop.model.photo import MediaKind


class Hooks:
    def __init__(self, engine: Engine, hooks: Sequence[Hook]) -> None:
        self._engine = engine
        self._queues = [HookQueue(hook, engine.monitor) for hook in hooks]
        engine.subscribe(self._on_event)

    async def change_to(self, hooks: Sequence[Hook]) -> None:
        """A hook that stays as it was keeps its queue."""
        old, self._queues = self._queues, []
        for hook in hooks:
            same = [place for place, queue in enumerate(old) if queue.hook == hook]
            self._queues.append(old.pop(same[0]) if same else HookQueue(hook, self._engine.monitor))
            self._queues[-1].hook = hook  # its place in the settings is its name
        await asyncio.gather(*(queue.close() for queue in old))

    async def finish(self) -> None:
        await asyncio.gather(*(queue.finish() for queue in self._queues))

    async def close(self) -> None:
        await self.change_to([])

    def _on_event(self, event: Event) -> None:
        if not self._queues:
            return
        monitor, notice = self._engine.monitor, self._notice_of(event)
        # Photos that are held back, perhaps for hours, do not keep the others' batch open.
        is_held = monitor.stops & (Stops.BACKFILL | Stops.RUNNING_JOBS) == Stops.BACKFILL
        is_idle = not monitor.backlog or is_held
        for queue in self._queues:
            if notice:
                queue.notify(notice)
            queue.set_idle(is_idle)

    def _notice_of(self, event: Event) -> Notice | None:
        match event:
            case JobEnded(path, JobEnding.RENDERED | JobEnding.MOVED) if (
                MediaKind.of(path) is MediaKind.VIDEO and not event.files
            ):
                return None  # a Live Photo's video, whose still has had the notice
            case JobEnded(path, JobEnding.RENDERED | JobEnding.MOVED):
                return self._about("done", path, event.files, moved_from=event.moved_from)
            case JobEnded(path, JobEnding.FAILED, reason):
                return self._about("failed", path, {}, reason=reason)
            case RenditionsRemoved(path):
                return self._about("removed", path, {})
            case OriginalFiled(source, target, is_duplicate):
                return self._about("filed", target, {}, moved_from=source, duplicate=is_duplicate)
        return None

    def _about(self, kind: str, path: str, files: dict[str, str], **more: object) -> Notice:
        config = self._engine.config
        renditions = {name: str(config.output / file) for name, file in files.items()}
        original = str(config.roots.absolute(path))
        return {"event": kind, "path": path, "original": original, "renditions": renditions} | more
