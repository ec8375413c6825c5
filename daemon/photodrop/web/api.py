"""The routes under /api that report on photos and steer the work."""

import os

from aiohttp import web

from photodrop.ingest.control import ACTIONS, action_for
from photodrop.ingest.service import Ingest
from photodrop.ingest.status import describe_photo, describe_status
from photodrop.store.listing import Selection
from photodrop.store.records import State
from photodrop.web.inputs import body_of, number_in, paths_in, query_of, under_drop

_PAGE, _LARGEST_PAGE = 200, 1000


def routes(ingest: Ingest) -> list[web.RouteDef]:
    async def status(_: web.Request) -> web.Response:
        return web.json_response(describe_status(ingest.status()))

    async def photos(request: web.Request) -> web.Response:
        query = query_of(request)
        selection, after = _selection(query), _after(query)
        limit = number_in(query, "limit", _PAGE, range(1, _LARGEST_PAGE + 1))
        found = await ingest.read(lambda listing: listing.page(selection, after, limit + 1))
        cursor = os.fsencode(found[limit - 1].path).hex() if len(found) > limit else None
        return web.json_response({"photos": [*map(describe_photo, found[:limit])], "next": cursor})

    async def act(request: web.Request) -> web.Response:
        paths = paths_in(await body_of(request, "paths"))
        action = action_for(request.match_info["action"], paths)
        if action is None:
            raise web.HTTPBadRequest(text='name files or folders: {"paths": ["trip"]}')
        changed, unknown = await ingest.apply(action, paths or [""])
        answer = {action.past_tense: changed, "unknown": unknown}
        return web.json_response(answer, status=404 if paths and unknown == paths else 200)

    async def pause(request: web.Request) -> web.Response:
        await ingest.pause(request.match_info["switch"] == "pause")
        return web.json_response({"paused": ingest.status().is_paused})

    async def prune(_: web.Request) -> web.Response:
        return web.json_response({"pruned": await ingest.prune()})

    return [
        web.get("/api/status", status),
        web.get("/api/photos", photos),
        web.post(f"/api/{{action:{'|'.join(ACTIONS)}}}", act),
        web.post("/api/{switch:pause|resume}", pause),
        web.post("/api/prune", prune),
    ]


def _selection(query: dict[str, str]) -> Selection:
    try:
        states = {State(name) for name in query["state"].split(",")} if "state" in query else State
    except ValueError:
        raise web.HTTPBadRequest(text=f"state takes any of {','.join(State)}") from None
    return Selection(under_drop(query.get("folder", "")), tuple(states), query.get("q", ""))


def _after(query: dict[str, str]) -> str:
    try:
        return os.fsdecode(bytes.fromhex(query.get("cursor", "")))
    except ValueError:
        raise web.HTTPBadRequest(text="cursor should be the next of an earlier answer") from None
