"""Puts the routes together, behind the access rules."""

from collections.abc import Callable, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from photodrop.engine import Engine, Unavailable
from photodrop.model.health import Trouble
from photodrop.web import api, browsing, events, export, imports, renditions, site
from photodrop.web.access import AccessRules
from photodrop.web.inputs import MAX_BODY_BYTES
from photodrop.web.roles import ROLE, outage_for

_HEADERS = {
    "Content-Security-Policy": site.POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def make_app(
    engine: Engine,
    registry: CollectorRegistry,
    access: Callable[[], AccessRules],
    settings: Callable[[], Mapping[str, object]],
) -> web.Application:
    """`access` and `settings` are asked each time, as a reload changes them."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            access().check(request)
            return await handler(request)
        except Unavailable as error:
            return web.json_response({"error": outage_for(request[ROLE], str(error))}, status=503)
        except web.HTTPError as error:
            kept = {k: v for k, v in error.headers.items() if k != "Content-Type"}
            return web.json_response({"error": error.text}, status=error.status, headers=kept)

    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=generate_latest(registry), headers=headers)

    async def healthz(_: web.Request) -> web.Response:
        # An offline folder leaves this at 200, as restarting the daemon would cure nothing.
        faults = engine.monitor.troubles.keys() - {Trouble.QUIET_HOURS}
        troubles = sorted(trouble.name.lower() for trouble in faults)
        return web.json_response({"status": "degraded" if troubles else "ok", "troubles": troubles})

    async def config(_: web.Request) -> web.Response:
        return web.json_response(settings())

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz)])
    app.add_routes([web.get("/api/config", config), *api.routes(engine), *export.routes(engine)])
    app.add_routes(browsing.routes(engine) + imports.routes(engine))
    app.add_routes(events.routes(engine, access) + renditions.routes(engine) + site.routes(access))
    app.on_response_prepare.append(_add_headers)
    return app


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
