"""`photodrop run`: the daemon."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from photodrop import __version__
from photodrop.cli.cluster import using_cluster
from photodrop.cli.effective import Effective, effective
from photodrop.cli.layers import LayeredSettings
from photodrop.cli.targets import record_address
from photodrop.cli.wiring import Stopped, make_config, make_hooks, token_of, with_engine
from photodrop.engine import (
    Config,
    Engine,
    SerialThread,
    check_inboxes,
    check_layout,
    check_sandbox,
    first_finished,
)
from photodrop.hooks.subscriber import Hooks
from photodrop.settings import ClusterSection, Settings
from photodrop.settings.values import Address, SettingsError
from photodrop.telemetry import systemd
from photodrop.telemetry.logs import configure_logging, log
from photodrop.telemetry.metrics import Metrics
from photodrop.web.access import AccessRules
from photodrop.web.routes import make_app
from photodrop.web.server import Server

_NEED_A_RESTART = (
    "drop",
    "output",
    "state",
    "library.path",
    "http.listen",
    *(f"cluster.{name}" for name in ClusterSection.model_fields),
)


def run_daemon(load: Callable[[], LayeredSettings]) -> None:
    layered = load()
    with suppress(Stopped):
        config = make_config(layered.settings)
        with_engine(
            config, layered.settings.log.level, lambda engine: _Daemon(load, layered, engine).run()
        )
    log.info("stopped")


class _Daemon:
    def __init__(
        self, load: Callable[[], LayeredSettings], layered: LayeredSettings, engine: Engine
    ) -> None:
        self._load = load
        self._engine = engine
        self._settings = layered.settings
        self._listen = layered.settings.http.listen
        self._effective = effective(layered)
        self._access = self._access_by(layered.settings)
        self._metrics = Metrics(engine.status)
        engine.subscribe(self._metrics.on_event)
        self._hooks = Hooks(engine, make_hooks(layered.settings))
        self._server = Server(
            make_app(engine, self._metrics.registry, lambda: self._access, lambda: self._effective)
        )

    async def run(self) -> None:
        try:
            async with using_cluster(self._engine, self._settings, wait=False):
                await first_finished(self._engine.run(self._serve), self._reload_on_request())
        finally:
            await asyncio.shield(asyncio.gather(self._server.close(), self._hooks.close()))

    async def _serve(self) -> None:
        config, listen = self._engine.config, self._listen
        try:
            address = Address(listen.host, await self._server.listen(*listen))
        except OSError as error:
            code = error.errno or 0
            why = os.strerror(code) if code > 0 else error.strerror  # below 0 are name lookups
            raise SettingsError(
                f"cannot listen on {listen}: {why}; choose another address with --listen or "
                "http.listen"
            ) from None
        record_address(config.state, address)
        log.info(
            "started",
            version=__version__,
            **({"drop": str(config.drop)} if config.drop else {}),
            **({"sources": [root.name for root in named]} if (named := config.roots.named) else {}),
            output=str(config.output),
            **({"library": str(config.library)} if config.library else {}),
            workers=config.pool.max_workers,
            page=f"http://{address}/",
            metrics=f"http://{address}/metrics",
        )
        self._warn_if_public_only()
        await systemd.report(self._engine.monitor, config.heartbeat_seconds)

    async def _reload_on_request(self) -> None:
        requested = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, requested.set)
        had_terminal = sys.stderr.isatty()
        while await requested.wait():
            requested.clear()
            if had_terminal and not sys.stderr.isatty():  # the terminal has been closed
                return
            try:
                with SerialThread("reload") as thread:  # the file may be on a hung mount
                    settings, config, listed = await thread.run(self._read_settings)
            except Exception as error:  # no mistake in a file is worth the running daemon
                self._metrics.on_reload(is_refused=True)
                log.error("settings refused; the old ones stay", reason=str(error))
            else:
                await self._hooks.change_to(make_hooks(settings))
                self._apply(settings, config, listed)

    def _read_settings(self) -> tuple[Settings, Config, Effective]:
        layered, running = self._load(), self._engine.config
        settings = layered.settings
        library = settings.library.model_copy(update={"path": running.library})
        config = make_config(settings.model_copy(update={"drop": running.drop, "library": library}))
        config = replace(config, output=running.output, state=running.state)
        check_layout(config)  # a new rendition's folder could lead to the originals
        if config.roots != running.roots:
            check_inboxes(config)
        check_sandbox(config.pool)
        return layered.settings, config, effective(layered)

    def _apply(self, settings: Settings, config: Config, listed: Effective) -> None:
        before = self._effective
        values = [{key: each["value"] for key, each in side.items()} for side in (before, listed)]
        changed = [key for key in before | listed if values[0].get(key) != values[1].get(key)]
        access = self._access_by(settings)
        for name in ("token", "viewer_token"):  # they are masked in the lists
            is_new = getattr(access, name) != getattr(self._access, name)
            if is_new and f"http.{name}" not in changed:
                changed.append(f"http.{name}")
        if settings.hooks != self._settings.hooks and not any("hooks." in key for key in changed):
            changed.append("hooks")
        self._settings = settings

        self._effective = listed | {key: before[key] for key in _NEED_A_RESTART}
        self._access = access
        configure_logging(settings.log.level)
        self._engine.reconfigure(config)
        self._metrics.on_reload(is_refused=False)
        if waiting := [key for key in changed if key in _NEED_A_RESTART]:
            log.warning("these settings need a restart to take effect", settings=waiting)
        log.info("settings reloaded", changed=[key for key in changed if key not in waiting])
        self._warn_if_public_only()

    def _access_by(self, settings: Settings) -> AccessRules:
        http = settings.http
        viewer_token = http.viewer_token.get_secret_value() if http.viewer_token else None
        return AccessRules(
            self._listen.host, token_of(settings), frozenset(http.hosts), viewer_token
        )

    def _warn_if_public_only(self) -> None:
        if self._access.is_public_only:
            log.warning("only /metrics and /healthz are served off loopback without http.token")
