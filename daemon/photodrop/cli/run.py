"""`photodrop run`: the daemon."""

import asyncio
import os
from contextlib import suppress
from functools import partial

from aiohttp import web

from photodrop import __version__
from photodrop.cli.address import leave_address
from photodrop.cli.wiring import Stopped, make_config, with_ingest
from photodrop.ingest.service import Ingest
from photodrop.settings import Address, Settings, SettingsError
from photodrop.telemetry.logs import log
from photodrop.telemetry.metrics import Metrics
from photodrop.web.access import Access
from photodrop.web.routes import make_app


def run_daemon(settings: Settings) -> None:
    with suppress(Stopped):
        with_ingest(settings, make_config(settings), partial(_serve, settings))
    log.info("stopped")


async def _serve(settings: Settings, ingest: Ingest) -> None:
    config, listen, token = ingest.config, settings.http.listen, settings.http.token
    metrics = Metrics(ingest.status)
    ingest.board.subscribe(metrics.on_event)
    access = Access(listen.host, token.get_secret_value() if token else None)
    app = make_app(ingest, metrics.registry, access)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    async def start_listening() -> None:
        try:
            await web.TCPSite(runner, *listen).start()
        except OSError as error:
            code = error.errno or 0
            why = os.strerror(code) if code > 0 else error.strerror  # below 0 are name lookups
            raise SettingsError(
                f"cannot listen on {listen}: {why}; choose another with --listen or http.listen"
            ) from None
        address = Address(listen.host, runner.addresses[0][1])
        leave_address(config.state, address)
        log.info(
            "started",
            version=__version__,
            drop=str(config.drop),
            output=str(config.output),
            workers=config.max_workers,
            metrics=f"http://{address}/metrics",
        )
        if access.is_public_only:
            log.warning("only /metrics and /healthz are served off loopback without http.token")

    await runner.setup()
    try:
        await ingest.run(start_listening)
    finally:
        await asyncio.shield(runner.cleanup())
