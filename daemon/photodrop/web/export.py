"""GET /api/export: a zip of renditions, streamed as it is made."""

import asyncio
import os
from contextlib import aclosing
from urllib.parse import parse_qsl, quote

from aiohttp import web

from photodrop.engine import Engine, Refused
from photodrop.model.export import ExportQuery
from photodrop.web.inputs import dates_in, number_in, query_of, under_drop
from photodrop.web.roles import ROLE, Role
from photodrop.web.server import send

MAX_EXPORTS = 4
_PARAMETERS = ("folder", "min_rating", "rendition", "since", "until")


def routes(engine: Engine) -> list[web.RouteDef]:
    running = asyncio.Semaphore(MAX_EXPORTS)

    async def export(request: web.Request) -> web.StreamResponse:
        query, is_owner = _query_of(request), request[ROLE] is Role.OWNER
        if running.locked():
            text = f"{MAX_EXPORTS} exports are running already"
            raise web.HTTPServiceUnavailable(text=text, headers={"Retry-After": "10"})
        try:
            async with running, engine.export(query) as found:
                if not found.count:
                    raise web.HTTPNotFound(
                        text=f"no photo with the rendition {found.rendition} matches"
                    )
                response = web.StreamResponse(headers=_headers(query, found.count))
                await response.prepare(request)
                try:
                    async with aclosing(found.chunks(gives_reasons=is_owner)) as chunks:
                        async for chunk in chunks:
                            await send(request, response, chunk)
                except Exception:
                    if request.transport:  # so that no client takes what it has for the whole
                        request.transport.abort()
                    raise asyncio.CancelledError from None
        except Refused as error:
            raise web.HTTPNotFound(text=str(error)) from None
        return response

    return [web.get("/api/export", export, allow_head=False)]


def _query_of(request: web.Request) -> ExportQuery:
    query, pairs = (
        query_of(request),
        parse_qsl(request.rel_url.raw_query_string, errors="surrogateescape"),
    )
    if unknown := sorted(query.keys() - set(_PARAMETERS)):
        # Passing over a misspelt filter would hand out more photos than were asked for.
        raise web.HTTPBadRequest(text=f"{unknown[0]!r} is not one of {', '.join(_PARAMETERS)}")
    dates = dates_in(query)
    paths = tuple(under_drop(value) for name, value in pairs if name == "folder")
    least = number_in(query, "min_rating", 0, range(6)) if "min_rating" in query else None
    return ExportQuery(paths, query.get("rendition", ""), min_rating=least, **dates)


def _headers(query: ExportQuery, count: int) -> dict[str, str]:
    folder = os.path.basename(query.paths[0]) if len(query.paths) == 1 else ""
    name = quote(
        " ".join(filter(None, (folder, query.since))) or "photos", safe="", errors="replace"
    )
    return {
        "Content-Type": "application/zip",
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}.zip",
        "X-Photodrop-Files": str(count),
    }
