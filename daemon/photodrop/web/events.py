"""GET /api/events and POST /api/viewing: a viewer is told what changes, and says what it sees."""

import asyncio
import json
import secrets
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from photodrop.engine import Engine, describe_photo, describe_status
from photodrop.model.events import Event, OriginalFiled, PhotoChanged, Recounted
from photodrop.model.photo import Photo, State
from photodrop.model.roots import Roots
from photodrop.web.access import AccessRules
from photodrop.web.inputs import body_of, paths_in
from photodrop.web.roles import ROLE, Role, photo_for, status_for
from photodrop.web.server import send

MAX_VIEWERS = 64  # so that they leave connections for the rest
MAX_IN_VIEW = 500
MAX_UNSENT = 500  # changed photos, past which a viewer is told to read everything again

_GATHER_SECONDS = 0.1
_BUSY_SECONDS = 0.25  # a worker's stage changes with no event
_PING_SECONDS = 10  # a write shows each side whether the other is still there


class Viewer:
    """Holds at most one change a photo, and never makes the sender of an event wait."""

    def __init__(self, role: Role = Role.OWNER) -> None:
        self.role = role
        self.in_view: list[str] = []
        self.has_changes = asyncio.Event()
        self._unsent: dict[str, tuple[State | None, Photo]] | None = {}  # None for too many
        self._duplicates: Counter[str] = Counter()  # by the first part of their paths

    def on_event(self, event: Event) -> None:
        self.has_changes.set()
        match event:
            case PhotoChanged(before, after) if self._unsent is not None:
                photo = after or (before and before._replace(absence=State.GONE))
                assert photo
                was, _ = self._unsent.get(photo.path, (before and before.shown_state, photo))
                self._unsent[photo.path] = was, photo
                if len(self._unsent) > MAX_UNSENT:
                    self._unsent = None
            case Recounted():
                self._unsent = None
            case OriginalFiled(source, is_duplicate=True) if self.role is Role.OWNER:
                self._duplicates[source.partition("/")[0]] += 1

    def take(self, roots: Roots) -> list[bytes]:
        unsent, self._unsent = self._unsent, {}
        duplicates, self._duplicates = self._duplicates, Counter()
        self.has_changes.clear()
        notices = [
            _message("duplicates", {"source": root.name, "count": duplicates[root.prefix]})
            for root in roots.sources
            if duplicates[root.prefix]
        ]
        if unsent is None:
            return [*notices, _message("reset", {})]
        return notices + [
            _message("photo", photo_for(self.role, describe_photo(now, roots)) | {"was": was})
            for was, now in unsent.values()
        ]


def routes(engine: Engine, access: Callable[[], AccessRules]) -> list[web.RouteDef]:
    viewers: dict[str, Viewer] = {}

    async def events(request: web.Request) -> web.StreamResponse:
        if len(viewers) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"there are {MAX_VIEWERS} viewers already")
        name, viewer, admitted_by = secrets.token_hex(16), Viewer(request[ROLE]), access()
        # The last header keeps nginx from holding the events back.
        headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        response = web.StreamResponse(headers=headers)
        viewers[name] = viewer
        try:
            with engine.monitor.subscribed(viewer.on_event):
                await response.prepare(request)
                await send(
                    request, response, b"retry: 1000\n" + _message("hello", {"viewer": name})
                )
                await stream_changes(request, response, viewer, admitted_by)
        finally:
            del viewers[name]
            engine.change_view(viewer.in_view, [])
        return response

    async def stream_changes(
        request: web.Request, response: web.StreamResponse, viewer: Viewer, admitted_by: AccessRules
    ) -> None:
        last_sent, ping_at = None, 0.0
        while access() == admitted_by:  # a new token shuts out those who came with the old one
            messages = viewer.take(engine.config.roots)
            status = status_for(viewer.role, describe_status(engine.status()))
            if status != last_sent:
                messages.append(_message("status", last_sent := status))
            if messages or time.monotonic() >= ping_at:
                await send(request, response, b"".join(messages) or _message("ping", {}))
                ping_at = time.monotonic() + _PING_SECONDS
            await asyncio.sleep(_GATHER_SECONDS)
            is_busy = any(worker["photo"] for worker in status["workers"])
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    _BUSY_SECONDS if is_busy else ping_at - time.monotonic()
                ):
                    await viewer.has_changes.wait()

    async def viewing(request: web.Request) -> web.Response:
        body = await body_of(request, "viewer", "paths")
        paths, viewer = paths_in(body, MAX_IN_VIEW), viewers.get(str(body.get("viewer")))
        if viewer is None:
            raise web.HTTPNotFound(text="name the viewer of an open /api/events")
        engine.change_view(viewer.in_view, paths)
        viewer.in_view = paths
        return web.json_response({"viewing": len(paths)})

    return [web.get("/api/events", events, allow_head=False), web.post("/api/viewing", viewing)]


def _message(name: str, data: object) -> bytes:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n".encode()
