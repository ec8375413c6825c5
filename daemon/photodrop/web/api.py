"""The routes under /api that report on the work and control it."""

import asyncio
from typing import Any

from aiohttp import web

from photodrop.engine import (
    Engine,
    describe_filing,
    describe_kept_calls,
    describe_refiling,
    describe_status,
    describe_verification,
)
from photodrop.model.inputs import Command
from photodrop.web.inputs import (
    body_of,
    limit_in,
    number_in,
    paths_in,
    query_of,
    under_drop,
)
from photodrop.web.roles import ROLE, status_for

_MORE_KEYS = {"retry": ["state"], "cancel": ["mark"], "uncancel": ["mark"]}
_RETRIES = {"failed": Command.RETRY_FAILED, "cancelled": Command.RETRY_CANCELLED}


def routes(engine: Engine) -> list[web.RouteDef]:
    async def status(request: web.Request) -> web.Response:
        await engine.confirm_cards()
        return web.json_response(status_for(request[ROLE], describe_status(engine.status())))

    async def history(request: web.Request) -> web.Response:
        query = query_of(request)
        path, after = under_drop(query.get("path", "")), number_in(query, "cursor", 0, range(2**62))
        limit = limit_in(query)
        found = await engine.query(lambda listing: listing.history.about(path, after, limit + 1))
        cursor = str(found[limit - 1].id) if len(found) > limit else None
        filings = [*map(describe_filing, found[:limit])]
        return web.json_response({"history": filings, "next": cursor})

    async def hooks(request: web.Request) -> web.Response:
        query = query_of(request)
        after = number_in(query, "cursor", 0, range(2**62))
        limit = limit_in(query)
        found = await engine.query(lambda listing: describe_kept_calls(listing, after, limit + 1))
        cursor = str(found[limit - 1]["number"]) if len(found) > limit else None
        return web.json_response({"hooks": found[:limit], "next": cursor})

    # These are shielded, so that a client's leaving does not leave them half done.

    async def act(request: web.Request) -> web.Response:
        action = request.match_info["action"]
        body = await body_of(request, "paths", *_MORE_KEYS.get(action, ()))
        paths = paths_in(body)
        command = _command_for(action, body, has_paths=bool(paths))
        work = engine.command(command, paths or [""], _mark_in(body, command))
        changed, unknown = await asyncio.shield(work)
        answer = {command.past_tense: changed, "unknown": unknown}
        return web.json_response(answer, status=404 if paths and unknown == paths else 200)

    async def pause(request: web.Request) -> web.Response:
        await asyncio.shield(engine.pause(request.match_info["switch"] == "pause"))
        return web.json_response({"paused": engine.status().is_paused})

    async def prune(_: web.Request) -> web.Response:
        return web.json_response({"pruned": await asyncio.shield(engine.prune())})

    async def refile(request: web.Request) -> web.Response:
        body = await body_of(request, "paths", "dry_run")
        if not isinstance(is_dry_run := body.get("dry_run", False), bool):
            raise web.HTTPBadRequest(text="dry_run should be true or false")
        report = await asyncio.shield(engine.refile(paths_in(body), is_dry_run=is_dry_run))
        return web.json_response(describe_refiling(report, is_dry_run=is_dry_run))

    async def verify(request: web.Request) -> web.Response:
        report = await engine.verify(paths_in(await body_of(request, "paths")))
        return web.json_response(describe_verification(report))

    async def replay(_: web.Request) -> web.Response:
        return web.json_response({"replayed": await asyncio.shield(engine.replay())})

    return [
        web.get("/api/status", status),
        web.get("/api/history", history),
        web.post("/api/{action:prioritize|cancel|uncancel|retry}", act),
        web.post("/api/{switch:pause|resume}", pause),
        web.post("/api/prune", prune),
        web.post("/api/refile", refile),
        web.post("/api/verify", verify),
        web.get("/api/hooks", hooks),
        web.post("/api/hooks/replay", replay),
    ]


def _command_for(action: str, body: dict[str, Any], *, has_paths: bool) -> Command:
    if "state" in body:
        if command := _RETRIES.get(str(body["state"])):
            return command
        raise web.HTTPBadRequest(text=f"state should be one of {', '.join(_RETRIES)}")
    if command := Command.named(action, has_paths=has_paths):
        return command
    raise web.HTTPBadRequest(text='name files or folders: {"paths": ["trip"]}')


def _mark_in(body: dict[str, Any], command: Command) -> int:
    mark = body.get("mark")
    if mark is None and command is not Command.UNCANCEL:
        return 0
    if type(mark) is not int or not 0 < mark < 2**53:  # the catalog keeps it as a float
        raise web.HTTPBadRequest(text=f"mark should be a whole number from 1 to {2**53 - 1}")
    return mark
