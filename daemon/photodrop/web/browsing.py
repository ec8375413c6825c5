"""The routes under /api that list photos, and count them by folder, month and rendition."""

import os
from collections import Counter
from dataclasses import replace
from typing import Any

from aiohttp import web

from photodrop.engine import Engine, Listing, Selection, describe_facts, describe_listed
from photodrop.model.ordering import Cursor, Order
from photodrop.model.photo import Photo, State
from photodrop.web.inputs import (
    ANY_PATH,
    choice_in,
    dates_in,
    limit_in,
    number_in,
    path_after,
    query_of,
    under_drop,
)
from photodrop.web.moves import Moves
from photodrop.web.roles import ROLE, photo_for


def routes(engine: Engine) -> list[web.RouteDef]:
    moves = Moves()
    engine.subscribe(moves.on_event)

    def describe(request: web.Request, listing: Listing, row: Photo) -> dict[str, Any]:
        return photo_for(request[ROLE], describe_listed(listing, row, engine.config.roots))

    async def photos(request: web.Request) -> web.Response:
        query = query_of(request)
        selection, after, limit = _selection(query), _after(query), limit_in(query)
        order = Order(choice_in(query, "order", [*Order]) or Order.PATH)
        offset = number_in(query, "offset", 0, range(10**9))
        around = under_drop(query.get("around", ""))

        def look_up(listing: Listing) -> dict[str, Any]:
            start, rows = listing.ordered_page(
                selection, order, limit=limit + 1, offset=offset, after=after, around=around
            )
            return {
                "photos": [describe(request, listing, row) for row in rows[:limit]],
                "next": _cursor_of(rows[limit - 1], order) if len(rows) > limit else None,
            } | ({"offset": start} if around else {})

        return web.json_response(await engine.query(look_up))

    async def photo(request: web.Request) -> web.Response:
        path = path_after(request, parts=2)

        def look_up(listing: Listing) -> dict[str, Any]:
            row = listing.photo(path)
            moved = {"moved_to": moves.new_path(listing, row)}
            if not row.id:
                return {"error": "no photo is known at this path"} | moved
            partner = listing.live_partner(row)
            more = {"facts": describe_facts(listing, row), "live_partner": partner and partner.path}
            return describe(request, listing, row) | more | moved

        if "error" in (found := await engine.query(look_up)):
            return web.json_response(found, status=404)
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

    async def timeline(request: web.Request) -> web.Response:
        selection = _selection(query_of(request))
        counts = await engine.query(lambda listing: listing.counts_by_month(selection))
        return web.json_response({"months": [{"month": m, "count": count} for m, count in counts]})

    async def downloads(request: web.Request) -> web.Response:
        query = query_of(request)
        dates = dates_in(query)
        selection = replace(_selection(query), since=dates["since"], until=dates["until"])

        def look_up(listing: Listing) -> dict[str, Any]:
            sizes = listing.rendition_sizes(selection).items()
            return {
                "count": sum(count for _, count in listing.counts_by_month(selection)),
                "videos": listing.count_videos(selection),
                "made": {name: {"count": count, "bytes": size} for name, (count, size) in sizes},
            }

        return web.json_response(await engine.query(look_up))

    return [
        web.get("/api/photos", photos),
        web.get("/api/photos/" + ANY_PATH, photo),
        web.get("/api/folders", folders),
        web.get("/api/timeline", timeline),
        web.get("/api/downloads", downloads),
    ]


def _selection(query: dict[str, str]) -> Selection:
    try:
        states = {State(name) for name in query["state"].split(",")} if "state" in query else State
    except ValueError:
        raise web.HTTPBadRequest(text=f"state takes any of {','.join(State)}") from None
    folder, only_held = under_drop(query.get("folder", "")), number_in(query, "held", 0, range(2))
    has_live = number_in(query, "live", 1, range(2))
    return Selection(folder, tuple(states), query.get("q", ""), bool(only_held), bool(has_live))


def _cursor_of(photo: Photo, order: Order) -> str:
    taken = f"\0{photo.taken.text}" if photo.taken and order is Order.NEWEST else ""
    return os.fsencode(photo.path + taken).hex()


def _after(query: dict[str, str]) -> Cursor | None:
    try:
        path, _, taken = bytes.fromhex(query.get("cursor", "")).partition(b"\0")
    except ValueError:
        raise web.HTTPBadRequest(text="cursor should be the next of an earlier answer") from None
    return Cursor(os.fsdecode(path), taken.decode(errors="replace")) if path else None
