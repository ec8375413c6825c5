"""GET /api/imports: what became of the files that have arrived in one source."""

from typing import Any

from aiohttp import web

from photodrop.engine import Engine, Listing, describe_filing, describe_photo, describe_source
from photodrop.model.history import Filing
from photodrop.web.inputs import choice_in, limit_in, number_in, query_of
from photodrop.web.moves import filed_photo

_KINDS = "filed", "duplicate", "skipped", "undated", "stayed"


def routes(engine: Engine) -> list[web.RouteDef]:
    async def imports(request: web.Request) -> web.Response:
        query, roots = query_of(request), engine.config.roots
        inboxes = {root.name: root for root in roots.sources if root.is_inbox}
        if not (root := inboxes.get(query.get("source", ""))):
            names = ", ".join(inboxes) or "none"
            raise web.HTTPNotFound(text=f"the sources that files are imported from are: {names}")
        only, limit = choice_in(query, "only", _KINDS), limit_in(query)
        inbox, offset = root.prefix, number_in(query, "offset", 0, range(10**9))

        def describe(listing: Listing, filing: Filing) -> dict[str, Any]:
            photo = filed_photo(listing, filing)
            return describe_filing(filing) | {
                "photo": photo and describe_photo(photo, roots),
                "undated": listing.history.is_undated(filing),
            }

        def look_up(listing: Listing) -> dict[str, Any]:
            history = listing.history
            count, stayed = listing.left_behind(inbox, limit if only == "stayed" else 0, offset)
            lines = [] if only == "stayed" else history.imports(inbox, only, limit, offset)
            return {
                "counts": history.count_imports(inbox) | {"stayed": count},
                "history": [describe(listing, line) for line in lines],
                "stayed": [describe_photo(row, roots) for row in stayed],
            }

        found = await engine.query(look_up)
        if root.is_removable:
            await engine.confirm_cards()
        return web.json_response(found | {"card": describe_source(engine.status(), root)["card"]})

    return [web.get("/api/imports", imports)]
