"""Turns settings into what the layers below take, and runs them until a signal says stop."""

import asyncio
import hashlib
import os
import signal
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from photodrop.cli.renditions import copy_specs, picture_specs, selections
from photodrop.engine import (
    Config,
    Engine,
    LibraryKeeper,
    PoolConfig,
    SourceConfig,
    workers_that_fit,
)
from photodrop.hooks.hook import Hook, renditions_named_in
from photodrop.model.calls import Subscription, name_of
from photodrop.model.limits import MinFree
from photodrop.model.photo import Priority
from photodrop.model.policy import FolderRule, Policy
from photodrop.model.roots import Mode, Root, Roots, prefix_for
from photodrop.model.template import Naming
from photodrop.pool.resources import usable_cores, usable_memory
from photodrop.render.fast_paths import FastPath
from photodrop.render.plan import Plan
from photodrop.render.video.plan import VideoPlan
from photodrop.settings import Settings
from photodrop.settings.values import SettingsError, parse_hours, parse_min_free
from photodrop.telemetry.logs import configure_logging, log_event

Value = TypeVar("Value")

_USUAL_MIN_FREE = MinFree(size=1e9, share=0.02)  # the share spares a small disk


class Stopped(Exception):
    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def default_workers(cores: int, memory_budget: int) -> int:
    """A larger machine keeps a quarter of its cores for serving files."""
    return min(max(min(cores, 2), cores * 3 // 4), workers_that_fit(memory_budget))


def state_folder(settings: Settings, output: Path) -> Path:
    return settings.state or output / ".photodrop"


def token_of(settings: Settings) -> str | None:
    return settings.http.token.get_secret_value() if settings.http.token else None


def worker_limits(settings: Settings) -> tuple[int, int]:
    """The most workers, and the memory budget."""
    workers = settings.workers
    budget = int(workers.memory_budget or usable_memory() // 2)
    return workers.max or max(workers.min, default_workers(usable_cores(), budget)), budget


def make_config(settings: Settings) -> Config:
    if not (settings.drop or settings.sources):
        raise SettingsError(
            "the setting drop is required; name the folder of photos and the output folder (DROP "
            "and OUT) on the command line, or give a settings file with --config"
        )
    if settings.output is None:
        raise SettingsError(
            "the setting output is required; name the folder for the renditions (OUT) on the "
            "command line, or give a settings file with --config"
        )
    workers, watch, limits = settings.workers, settings.watch, settings.limits
    max_workers, budget = worker_limits(settings)
    enabled = {name: each for name, each in sorted(settings.renditions.items()) if each.enabled}
    for argument in (each for hook in settings.hooks for each in hook.command or ()):
        for name in set(renditions_named_in(argument)) - enabled.keys():
            raise SettingsError(f"the setting hooks.command is wrong: there is no rendition {name}")
    hours = settings.queue.backfill_hours
    fast = settings.fast_paths
    without = frozenset(path for path in FastPath if not getattr(fast, path))
    rules = tuple(
        FolderRule(r.pattern, r.priority and Priority[r.priority.upper()], r.render, r.file)
        for r in settings.rules
    )
    return Config(
        output=settings.output,
        state=state_folder(settings, settings.output),
        source=SourceConfig(
            ignore=tuple(watch.ignore),
            scan_seconds=watch.scan_seconds,
            blind_scan_seconds=watch.blind_scan_seconds,
            naming=Naming(
                settings.library.template, settings.library.name, settings.library.undated
            ),
            quiet_seconds=settings.library.quiet_seconds,
        ),
        pool=PoolConfig(
            min_workers=workers.min,
            max_workers=max_workers,
            idle_seconds=workers.idle_seconds,
            timeout_seconds=workers.timeout_seconds,
            memory_budget=budget,
            sandbox=workers.sandbox,
            reuse_buffers=fast.reuse_buffers,
        ),
        policy=Policy(
            roots=_roots(settings),
            plan=Plan(picture_specs(enabled), limits.max_megapixels, without),
            video=VideoPlan(
                copy_specs(enabled), int(limits.max_video_size), limits.max_video_hours
            ),
            renders_videos=watch.videos,
            on_view=frozenset(name for name, each in enabled.items() if each.when == "viewed"),
            selections=selections(enabled),
            max_file_size=int(limits.max_file_size),
            rules=rules,
            skip_paired_raw=watch.pairs == "jpeg",
            keep_on_delete=watch.on_delete == "keep",
            settle_seconds=watch.settle_seconds,
        ),
        min_free=parse_min_free(settings.min_free) if settings.min_free else _USUAL_MIN_FREE,
        capacity=settings.queue.capacity,
        backfill_hours=parse_hours(hours) if hours else None,
        hooks=_subscriptions(settings),
        verify_days=settings.library.verify_days,
    )


def _roots(settings: Settings) -> Roots:
    library, drop_mode = settings.library.path, Mode(settings.library.mode)
    if drop_mode is Mode.COPY and not library:
        raise SettingsError("copying needs a library: give --library, or the setting library.path")
    roots = Roots(settings.drop, library, (), drop_mode)
    taken, named = {root.name for root in roots.by_prefix.values()}, []
    for name, source in settings.sources.items():
        if name.casefold() in taken:
            raise SettingsError(
                f"the name {name} is taken by another folder; give [sources.{name}] another name"
            )
        if not library and (source.mode != "watch" or source.counts_as_library):
            raise SettingsError(
                f"the source {name} needs a library: name its folder in the setting library.path"
            )
        taken.add(name.casefold())  # an output may ignore case
        flags = source.removable, source.counts_as_library
        named.append(Root(name, prefix_for(name), source.path, Mode(source.mode), *flags))
    return replace(roots, named=tuple(named))


def make_hooks(settings: Settings) -> list[Hook]:
    return [
        Hook(
            name=name_of(number),
            subscription=subscription,
            command=(os.path.expanduser(hook.command[0]), *hook.command[1:])
            if hook.command
            else (),
            url=hook.url.get_secret_value() if hook.url else "",
            headers=tuple((key, value.get_secret_value()) for key, value in hook.headers.items()),
            **hook.model_dump(
                include={"timeout_seconds", "retries", "retry_seconds", "drained_seconds"}
            ),
        )
        for number, (hook, subscription) in enumerate(
            zip(settings.hooks, _subscriptions(settings), strict=True)
        )
    ]


def _subscriptions(settings: Settings) -> tuple[Subscription, ...]:
    found, seen = [], Counter[str]()
    for hook in settings.hooks:
        way = repr(hook.url.get_secret_value() if hook.url else hook.command)
        seen[way] += 1
        key = hashlib.sha256(f"{way} {seen[way]}".encode()).hexdigest()[:16]
        found.append(
            Subscription(key, tuple(sorted(set(hook.on))), tuple(hook.only), hook.max_waiting)
        )
    return tuple(found)


def _filing_for(config: Config) -> LibraryKeeper | None:
    if not config.library:
        return None
    from photodrop.inbox.service import FilingService  # without a library, its memory is spared

    return FilingService()


def with_engine(
    config: Config, log_level: str, work: Callable[[Engine], Awaitable[Value]]
) -> Value:
    """Raises `Stopped` after an orderly stop by SIGTERM or SIGINT."""
    configure_logging(log_level)

    async def main() -> Value:
        async with aclosing(Engine(config, _filing_for(config))) as engine:
            engine.subscribe(log_event)
            task = asyncio.ensure_future(work(engine))
            received: list[int] = []

            def stop(number: int) -> None:
                if not received:  # a second signal must not cut the first one's clean-up short
                    received.append(number)
                    task.cancel()

            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, stop, number)
            try:
                return await task
            except asyncio.CancelledError:
                raise Stopped(received[0]) from None

    return asyncio.run(main())
