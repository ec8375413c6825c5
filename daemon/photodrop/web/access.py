"""Who may use which route."""

import hmac
from dataclasses import dataclass
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

_PUBLIC = ("/metrics", "/healthz")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    host: str  # that the server listens on
    token: str | None

    @property
    def is_public_only(self) -> bool:
        return self.token is None and not is_loopback(self.host)

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in _PUBLIC:
            self._require_same_site(request)
            self._require_token(request)
        return await handler(request)

    def _require_same_site(self, request: web.Request) -> None:
        if self.is_public_only:
            raise web.HTTPForbidden(text="off loopback, this route needs the setting http.token")
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2] != request.host:
            raise web.HTTPForbidden(text="requests from another site are refused")
        # Another site can point its own name at this machine, but it cannot know a token.
        name = request.host.rpartition(":")[0] or request.host
        if self.token is None and not is_loopback(name.strip("[]")):
            raise web.HTTPForbidden(text="without a token, the host has to be a loopback address")

    def _require_token(self, request: web.Request) -> None:
        if self.token is not None:
            given, wanted = request.headers.get("Authorization", ""), f"Bearer {self.token}"
            if not hmac.compare_digest(*(t.encode(errors="replace") for t in (given, wanted))):
                headers = {"WWW-Authenticate": "Bearer"}
                raise web.HTTPUnauthorized(text="this route needs the token", headers=headers)
