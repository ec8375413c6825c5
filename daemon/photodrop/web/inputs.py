"""Reads what a request asks for, and refuses what is malformed or too large."""

import asyncio
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from photodrop.model.export import checked_date

MAX_BODY_BYTES = 1_000_000
MAX_PATHS = 10_000
BODY_SECONDS = 10
PAGE, LARGEST_PAGE = 200, 1000
ANY_PATH = r"{path:[\s\S]+}"  # a name can hold a line break


def query_of(request: web.Request) -> dict[str, str]:
    """Unlike `request.query`, this keeps the bytes of a file name that is not UTF-8."""
    return dict(parse_qsl(request.rel_url.raw_query_string, errors="surrogateescape"))


def path_after(request: web.Request, *, parts: int) -> str:
    """The photo's path that follows so many parts of the route, with its bytes kept too."""
    rest = request.rel_url.raw_path.split("/", parts + 1)[-1]
    return under_drop(unquote(rest, errors="surrogateescape"))


def number_in(query: dict[str, str], name: str, default: int, allowed: range) -> int:
    text = query.get(name, str(default))
    if not (text.isdecimal() and len(text) < 20 and int(text) in allowed):
        raise web.HTTPBadRequest(text=f"{name} should be from {allowed[0]} to {allowed[-1]}")
    return int(text)


def limit_in(query: dict[str, str]) -> int:
    return number_in(query, "limit", PAGE, range(1, LARGEST_PAGE + 1))


def choice_in(query: dict[str, str], name: str, allowed: Sequence[str]) -> str | None:
    if name in query and query[name] not in allowed:
        raise web.HTTPBadRequest(text=f"{name} should be one of {', '.join(allowed)}")
    return query.get(name)


def dates_in(query: dict[str, str]) -> dict[str, str]:
    """`since` and `until`, each empty if it is not given."""
    dates = dict.fromkeys(("since", "until"), "")
    for name in query.keys() & dates.keys():
        try:
            dates[name] = checked_date(query[name])
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"{name} is wrong: {error}") from None
    return dates


async def body_of(request: web.Request, *keys: str) -> dict[str, Any]:
    """A JSON object with no keys but these. No body counts as an empty one."""
    try:
        body = json.loads(await asyncio.wait_for(request.read(), BODY_SECONDS) or "{}")
    except TimeoutError:
        raise web.HTTPRequestTimeout(text=f"the body took over {BODY_SECONDS} seconds") from None
    except (ValueError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"the body is not valid JSON: {error}") from None
    if not isinstance(body, dict) or body.keys() - set(keys):
        raise web.HTTPBadRequest(text=f"the body should be an object with {' and '.join(keys)}")
    return body


def paths_in(body: dict[str, Any], most: int = MAX_PATHS) -> list[str]:
    paths = body.get("paths", [])
    if not isinstance(paths, list) or not all(isinstance(path, str) for path in paths):
        raise web.HTTPBadRequest(text="paths should be a list of strings")
    if len(paths) > most:
        raise web.HTTPBadRequest(text=f"a request can name at most {most} paths")
    return [under_drop(path) for path in paths]


def under_drop(path: str) -> str:
    """A path as the catalog has it. The drop folder itself is the empty one."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts:
        raise web.HTTPBadRequest(text=f"{path!r} should be relative to the drop folder, and in it")
    with suppress(UnicodeError):
        if "\0" not in path:
            return os.fsdecode(os.fsencode("/".join(parts)))
    raise web.HTTPBadRequest(text=f"{path!r} cannot be the name of a file")
