"""The routes under /api that report on photos and control the work."""

import asyncio
import os
from collections import Counter
from typing import Any

from aiohttp import web

from photodrop.engine import (
    Engine,
    Listing,
    Selection,
    describe_facts,
    describe_filing,
    describe_kept_calls,
    describe_listed,
    describe_refiling,
    describe_status,
    describe_verification,
)
from photodrop.model.inputs import Command
from photodrop.model.photo import State
from photodrop.web.inputs import (
    ANY_PATH,
    body_of,
    number_in,
    path_after,
    paths_in,
    query_of,
    under_drop,
)

_PAGE, _LARGEST_PAGE = 200, 1000


def routes(engine: Engine) -> list[web.RouteDef]:
    async def status(_: web.Request) -> web.Response:
        await engine.confirm_cards()
        return web.json_response(describe_status(engine.status()))

    async def photos(request: web.Request) -> web.Response:
        query = query_of(request)
        selection, after = _selection(query), _after(query)
        limit = number_in(query, "limit", _PAGE, range(1, _LARGEST_PAGE + 1))
        offset = number_in(query, "offset", 0, range(10**9))

        def look_up(listing: Listing) -> list[dict[str, Any]]:
            rows = listing.page(selection, after, limit + 1, offset)
            return [describe_listed(listing, row, engine.config.roots) for row in rows]

        found = await engine.query(look_up)
        cursor = os.fsencode(found[limit - 1]["path"]).hex() if len(found) > limit else None
        return web.json_response({"photos": found[:limit], "next": cursor})

    async def history(request: web.Request) -> web.Response:
        query = query_of(request)
        path, after = under_drop(query.get("path", "")), number_in(query, "cursor", 0, range(2**62))
        limit = number_in(query, "limit", _PAGE, range(1, _LARGEST_PAGE + 1))
        found = await engine.query(lambda listing: listing.history.about(path, after, limit + 1))
        cursor = str(found[limit - 1].id) if len(found) > limit else None
        filings = [*map(describe_filing, found[:limit])]
        return web.json_response({"history": filings, "next": cursor})

    async def hooks(request: web.Request) -> web.Response:
        query = query_of(request)
        after = number_in(query, "cursor", 0, range(2**62))
        limit = number_in(query, "limit", _PAGE, range(1, _LARGEST_PAGE + 1))
        found = await engine.query(lambda listing: describe_kept_calls(listing, after, limit + 1))
        cursor = str(found[limit - 1]["number"]) if len(found) > limit else None
        return web.json_response({"hooks": found[:limit], "next": cursor})

    async def photo(request: web.Request) -> web.Response:
        path = path_after(request, parts=2)

        def look_up(listing: Listing) -> dict[str, Any] | None:
            row = listing.photo(path)
            partner = listing.live_partner(row)
            more = {"facts": describe_facts(listing, row), "live_partner": partner and partner.path}
            return describe_listed(listing, row, engine.config.roots) | more if row.id else None

        if not (found := await engine.query(look_up)):
            raise web.HTTPNotFound(text="no photo is known at this path")
        return web.json_response(found | {"progress": engine.status().progress_of(path)})

    async def folders(request: web.Request) -> web.Response:
        selection = _selection(query_of(request))
        counts = await engine.query(lambda listing: listing.counts_by_folder(selection))
        inner = [
            {"name": name, "path": os.path.join(selection.folder, name), "photos": photos}
            for name, photos in counts.items()
            if name
        ]
        return web.json_response({"photos": sum(counts.values(), Counter()), "folders": inner})

    # These are shielded, so that a client's leaving does not leave them half done.

    async def act(request: web.Request) -> web.Response:
        paths = paths_in(await body_of(request, "paths"))
        command = Command.named(request.match_info["action"], has_paths=bool(paths))
        if command is None:
            raise web.HTTPBadRequest(text='name files or folders: {"paths": ["trip"]}')
        changed, unknown = await asyncio.shield(engine.command(command, paths or [""]))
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
        web.get("/api/photos", photos),
        web.get("/api/photos/" + ANY_PATH, photo),
        web.get("/api/folders", folders),
        web.get("/api/history", history),
        web.post("/api/{action:prioritize|cancel|retry}", act),
        web.post("/api/{switch:pause|resume}", pause),
        web.post("/api/prune", prune),
        web.post("/api/refile", refile),
        web.post("/api/verify", verify),
        web.get("/api/hooks", hooks),
        web.post("/api/hooks/replay", replay),
    ]


def _selection(query: dict[str, str]) -> Selection:
    try:
        states = {State(name) for name in query["state"].split(",")} if "state" in query else State
    except ValueError:
        raise web.HTTPBadRequest(text=f"state takes any of {','.join(State)}") from None
    folder, only_held = under_drop(query.get("folder", "")), number_in(query, "held", 0, range(2))
    has_live = number_in(query, "live", 1, range(2))
    return Selection(folder, tuple(states), query.get("q", ""), bool(only_held), bool(has_live))


def _after(query: dict[str, str]) -> str:
    try:
        return os.fsdecode(bytes.fromhex(query.get("cursor", "")))
    except ValueError:
        raise web.HTTPBadRequest(text="cursor should be the next of an earlier answer") from None
