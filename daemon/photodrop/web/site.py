"""Serves the page's own files, and the form that asks for the token."""

import asyncio
import base64
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from photodrop.web.access import AccessRules, cookie_for, cookie_name
from photodrop.web.inputs import BODY_SECONDS
from photodrop.web.roles import ROLE

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "media-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)

_FOLDER = Path(__file__).with_name("page")
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_WRONG = "That is not the token."
_YEAR = 365 * 86400


class _Site(NamedTuple):
    version: str  # in every file's URL, so that a browser may keep it for good
    texts: dict[str, str]


def routes(access: Callable[[], AccessRules]) -> list[web.RouteDef]:
    async def index(request: web.Request) -> web.Response:
        if ROLE not in request:
            return _ask_for_token()
        marks = f'data-role="{request[ROLE]}"' + (" data-signed-in" if access().token else "")
        text = _site().texts["index.html"].replace('data-role=""', marks)
        return web.Response(text=text, content_type="text/html")

    async def asset(request: web.Request) -> web.Response:
        if request.match_info["version"] != _site().version:
            raise web.HTTPNotFound
        response = _file(request.match_info["name"])
        response.headers["Cache-Control"] = f"private, max-age={_YEAR}, immutable"
        return response

    async def icon(_: web.Request) -> web.Response:
        """A browser asks for this whenever it shows something that names no icon of its own."""
        return _file("icon.svg")

    async def log_in(request: web.Request) -> web.Response:
        try:
            form = await asyncio.wait_for(request.post(), BODY_SECONDS)
        except (ValueError, LookupError, TimeoutError):
            raise web.HTTPBadRequest(text="the body should be a form with the token") from None
        token = str(form.get("token", "")).strip()
        if not access().role_for(token):
            return _ask_for_token(_WRONG)
        # Relative, so that it also holds below a proxy's prefix.
        view = request.rel_url.raw_query_string
        response = web.Response(status=303, headers={"Location": f"./?{view}" if view else "./"})
        response.set_cookie(
            cookie_name(request),
            cookie_for(token),
            max_age=_YEAR,
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )
        return response

    async def log_out(request: web.Request) -> web.Response:
        response = web.Response(status=204)
        response.del_cookie(cookie_name(request))
        return response

    return [
        web.get("/", index),
        web.post("/", log_in),
        web.delete("/", log_out),
        web.get("/favicon.ico", icon),
        web.get("/page/{version}/{name:.+}", asset),
    ]


@functools.cache
def _site() -> _Site:
    """Read once, so that an upgrade under a running daemon does not mix two versions."""
    files = [file for file in sorted(_FOLDER.rglob("*")) if file.suffix in _TYPES]
    texts = {str(file.relative_to(_FOLDER)): file.read_text("utf-8") for file in files}
    version = hashlib.sha256(repr(texts).encode()).hexdigest()[:12]
    # Requests are what a first visit waits for: one for all the style, and one round of modules.
    texts["all.css"] = "".join(text for name, text in texts.items() if name.endswith(".css"))
    links = [f'<link rel="modulepreload" href="page/{n}">' for n in texts if n.endswith(".js")]
    index = texts["index.html"].replace("<!--modules-->", "".join(links))
    return _Site(version, texts | {"index.html": index.replace('"page/', f'"page/{version}/')})


def _file(name: str) -> web.Response:
    if name not in _site().texts:
        raise web.HTTPNotFound
    return web.Response(text=_site().texts[name], content_type=_TYPES[Path(name).suffix])


def _ask_for_token(complaint: str = "") -> web.Response:
    """The form carries its own style and script, as every other file needs the token."""
    text = _site().texts["login.html"].replace("<!--wrong-->", complaint)
    policy = POLICY
    for tag in ("style", "script"):
        (content,) = re.findall(f"<{tag}>(.*?)</{tag}>", text, re.DOTALL)
        digest = base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
        policy = policy.replace(f"{tag}-src 'self'", f"{tag}-src 'sha256-{digest}'")
    headers = {"Content-Security-Policy": policy, "WWW-Authenticate": "Bearer"}
    return web.Response(status=401, text=text, content_type="text/html", headers=headers)
