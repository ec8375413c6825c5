"""Who may use which route."""

import hmac
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from aiohttp import web

_PUBLIC = ("/metrics", "/healthz")
# No site on the internet can have a name like these.
_LOCAL_SUFFIXES = (".local", ".lan", ".home.arpa", ".internal", ".localhost")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    host: str  # that the server listens on
    token: str | None
    hosts: frozenset[str] = frozenset()  # more names that it may be reached by

    @property
    def is_public_only(self) -> bool:
        return self.token is None and not is_loopback(self.host)

    def check(self, request: web.Request) -> None:
        if request.path in _PUBLIC:
            return
        if self.is_public_only:
            raise web.HTTPForbidden(text="off loopback, this route needs the setting http.token")
        self._require_known_host(request)
        self._require_same_origin(request)
        self._require_token(request)

    def _require_known_host(self, request: web.Request) -> None:
        """Another site can point its own name at this machine, and so pass for the same origin."""
        name = _name_in(request.host)
        if not (is_loopback(name) or name in self.hosts or (self.token and _is_local(name))):
            raise web.HTTPForbidden(text="to use this host name, add it to the setting http.hosts")

    def _require_same_origin(self, request: web.Request) -> None:
        origin = request.headers.get("Origin")
        if origin is None:  # a browser leaves it out for a picture on a page
            is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        else:
            host = origin.partition("://")[2]
            is_foreign = host != request.host and _name_in(host) not in self.hosts
        if is_foreign:
            raise web.HTTPForbidden(text="requests from another site are refused")

    def _require_token(self, request: web.Request) -> None:
        if self.token is not None:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.encode(errors="replace"), self.token.encode())
            if not (is_right and scheme.lower() == "bearer"):
                headers = {"WWW-Authenticate": "Bearer"}
                raise web.HTTPUnauthorized(text="this route needs the token", headers=headers)


def _name_in(host: str) -> str:
    name, _, port = host.rpartition(":")
    return (name if name and port.isdecimal() else host).strip("[]").lower()


def _is_local(name: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(name))
    return "." not in name or name.endswith(_LOCAL_SUFFIXES)
