"""The HTTP routes."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from photodrop.ingest.service import Ingest, Unavailable
from photodrop.web.access import Access


def make_app(ingest: Ingest, registry: CollectorRegistry, access: Access) -> web.Application:
    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=generate_latest(registry), headers=headers)

    async def healthz(_: web.Request) -> web.Response:
        # An offline folder leaves this at 200, as restarting the daemon would cure nothing.
        troubles = sorted(trouble.name.lower() for trouble in ingest.status().troubles)
        return web.json_response({"status": "degraded" if troubles else "ok", "troubles": troubles})

    async def prune(_: web.Request) -> web.Response:
        try:
            return web.json_response({"pruned": await ingest.prune()})
        except Unavailable as error:
            text = str(error).encode(errors="backslashreplace").decode()
            raise web.HTTPServiceUnavailable(text=text) from None

    app = web.Application(middlewares=[access.guard])
    app.add_routes(
        [web.get("/metrics", metrics), web.get("/healthz", healthz), web.post("/api/prune", prune)]
    )
    return app
