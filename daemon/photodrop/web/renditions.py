"""GET /renditions/<rendition>/<path>: serves a rendition, and waits for it if need be."""

import asyncio
import os
from urllib.parse import quote

from aiohttp import web
from aiohttp.helpers import ETAG_ANY

from photodrop.engine import Engine, NoRendition, OpenRendition, SerialThread, describe_photo
from photodrop.model.photo import Photo, State
from photodrop.model.roots import Roots
from photodrop.web.inputs import ANY_PATH, path_after
from photodrop.web.roles import ROLE, Role, photo_for
from photodrop.web.server import send

MAX_WAITING = 160  # with the viewers, this leaves connections for /metrics and the commands

_CHUNK_BYTES = 128 * 1024
_TYPES = {"jpg": "image/jpeg", "jpeg": "image/jpeg", "webp": "image/webp", "avif": "image/avif"}
_TYPES["mp4"] = "video/mp4"
# The status, and the reason where the photo has none of its own.
_REFUSALS = {
    State.FAILED: (422, "it could not be rendered"),
    State.INCOMPLETE: (409, "its copy has not finished"),
    State.CANCELLED: (409, "it was cancelled"),
    State.IGNORED: (404, "it is not a photo"),
    State.IMPORTED: (
        404,
        "it has been imported, and its renditions are those of the library's copy",
    ),
    State.MISSING: (503, "its folder is offline"),
}


def routes(engine: Engine) -> list[web.RouteDef]:
    waiting = asyncio.Semaphore(MAX_WAITING)
    thread = SerialThread("serve")

    async def rendition(request: web.Request) -> web.StreamResponse:
        name = request.match_info["name"]
        names = engine.config.policy.recipes
        if name not in names:
            raise web.HTTPNotFound(text=f"the renditions are {', '.join(names)}")
        if waiting.locked():
            text = f"{MAX_WAITING} requests are waiting already"
            raise web.HTTPServiceUnavailable(text=text, headers={"Retry-After": "1"})
        try:
            async with waiting:
                found = await engine.fetch(name, path_after(request, parts=2))
        except NoRendition as refusal:
            if refusal.has_none_of_its_kind:
                raise web.HTTPNotFound(text=f"this file has no rendition {name}") from None
            return _refuse(refusal.photo, engine.config.roots, request[ROLE])
        try:
            return await _serve(thread, request, found)
        finally:
            thread.submit(found.file.close)

    return [web.get("/renditions/{name}/" + ANY_PATH, rendition)]


def _refuse(photo: Photo, roots: Roots, role: Role) -> web.Response:
    if photo.shown_state not in _REFUSALS:
        raise web.HTTPNotFound(text="no photo is known at this path")
    status, reason = _REFUSALS[photo.shown_state]
    described = photo_for(role, describe_photo(photo, roots))
    return web.json_response({"error": described["reason"] or reason} | described, status=status)


async def _serve(
    thread: SerialThread, request: web.Request, found: OpenRendition
) -> web.StreamResponse:
    name = os.path.basename(found.path)
    stat = await thread.run(os.fstat, found.file.fileno())
    # A rendition has its photo's mtime, which an edit or new settings need not change.
    etag, modified = f"{stat.st_ctime_ns:x}-{stat.st_ino:x}-{stat.st_size:x}", int(stat.st_ctime)
    response = web.StreamResponse(headers={"Cache-Control": "private, no-cache"})
    response.etag, response.last_modified = etag, modified
    if request.if_none_match:
        is_known = any(tag.value in (etag, ETAG_ANY) for tag in request.if_none_match)
    else:
        since = request.if_modified_since
        is_known = since is not None and modified <= since.timestamp()
    if is_known:
        response.set_status(304)
        return response

    response.content_type = _TYPES[name.rpartition(".")[2].lower()]
    response.headers["Accept-Ranges"] = "bytes"
    span = _range_of(request, stat.st_size, f'"{etag}"', response.headers["Last-Modified"])
    if span:
        response.set_status(206)
        response.headers["Content-Range"] = f"bytes {span.start}-{span[-1]}/{stat.st_size}"
    span = span or range(stat.st_size)
    response.content_length = len(span)
    shown_name = quote(name, errors="replace")
    response.headers["Content-Disposition"] = f"inline; filename*=UTF-8''{shown_name}"
    await response.prepare(request)
    for start in () if request.method == "HEAD" else span[::_CHUNK_BYTES]:
        count = min(_CHUNK_BYTES, span.stop - start)
        await send(request, response, await thread.run(os.pread, found.file.fileno(), count, start))
    return response


def _range_of(request: web.Request, size: int, etag: str, modified: str) -> range | None:
    """None for the whole file, which is also the answer to several ranges or a malformed one."""
    is_same_file = request.headers.get("If-Range", etag) in (etag, modified)
    if "Range" not in request.headers or not is_same_file:
        return None
    try:
        span = range(size)[request.http_range]
    except ValueError:
        return None
    if not span:
        raise web.HTTPRequestRangeNotSatisfiable(headers={"Content-Range": f"bytes */{size}"})
    return span
