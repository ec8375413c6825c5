"""Who may use which route."""

import hmac
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from aiohttp import web

from photodrop.web.roles import ROLE, Role, may_use

_PUBLIC = ("/metrics", "/healthz")
_PAGE = "/"
# No site on the internet can have a name like these.
_LOCAL_SUFFIXES = (".local", ".lan", ".home.arpa", ".internal", ".localhost")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class AccessRules:
    host: str  # that the server listens on
    token: str | None
    hosts: frozenset[str] = frozenset()  # more names that it may be reached by
    viewer_token: str | None = None

    @property
    def is_public_only(self) -> bool:
        return self.token is None and not is_loopback(self.host)

    def check(self, request: web.Request) -> None:
        """Raises an HTTP error, or else notes the request's `ROLE` if it has one."""
        if request.path in _PUBLIC:
            return
        if self.is_public_only:
            raise web.HTTPForbidden(text="off loopback, this route needs the setting http.token")
        self._require_known_host(request)
        self._require_same_origin(request)
        if role := self._role_of(request):
            if not may_use(role, request.path):
                raise web.HTTPForbidden(text="the viewer's token may only look and download")
            request[ROLE] = role
        elif request.path != _PAGE:  # the page asks for the token
            headers = {"WWW-Authenticate": "Bearer"}
            raise web.HTTPUnauthorized(text="this route needs the token", headers=headers)

    def role_for(self, given: str) -> Role | None:
        return next((role for role, token in self._tokens if _is_equal(given, token)), None)

    @property
    def _tokens(self) -> list[tuple[Role, str]]:
        tokens = (Role.OWNER, self.token), (Role.VIEWER, self.viewer_token)
        return [(role, token) for role, token in tokens if token]

    def _role_of(self, request: web.Request) -> Role | None:
        if self.token is None:
            return Role.OWNER
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        cookie = request.cookies.get(cookie_name(request), "")
        by_header = self.role_for(given) if scheme.lower() == "bearer" else None
        by_cookie = (role for role, token in self._tokens if _is_equal(cookie, cookie_for(token)))
        return by_header or next(by_cookie, None) or self._role_in_url(request)

    def _role_in_url(self, request: web.Request) -> Role | None:
        if not request.path.startswith("/renditions/"):
            return None
        # A query reads "+" as a space, which no token holds.
        return self.role_for(request.query.get("token", "").replace(" ", "+"))

    def _require_known_host(self, request: web.Request) -> None:
        """Another site can point its own name at this machine, and so pass for the same origin."""
        name = _name_in(request.host)
        if not (is_loopback(name) or name in self.hosts or (self.token and _is_local(name))):
            raise web.HTTPForbidden(text="to use this host name, add it to the setting http.hosts")

    def _require_same_origin(self, request: web.Request) -> None:
        origin = request.headers.get("Origin")
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if origin is None:  # a browser leaves it out for a link, or a picture on a page
            is_allowed = not is_foreign or request.path == _PAGE or bool(self._role_in_url(request))
        else:
            is_own = self._is_own_origin(origin.partition("://")[2], request.host)
            is_allowed = is_own and not is_foreign
        if not is_allowed:
            raise web.HTTPForbidden(text="requests from another site are refused")

    def _is_own_origin(self, origin: str, host: str) -> bool:
        """A proxy may rewrite Host or drop its port. Another port of one name is another app."""
        is_neighbour = _name_in(origin) == _name_in(host) and ":" in host
        return origin == host or (_name_in(origin) in self.hosts and not is_neighbour)


def cookie_for(token: str) -> str:
    """Made from the token, which may hold signs that a cookie cannot."""
    return hmac.new(token.encode(), b"cookie", "sha256").hexdigest()


def cookie_name(request: web.Request) -> str:
    """Cookies are shared by all the ports of a host, and each daemon needs its own."""
    port = request.host.rpartition(":")[2]
    return f"photodrop_{port}" if port.isascii() and port.isdecimal() else "photodrop"


def _is_equal(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _name_in(host: str) -> str:
    name, _, port = host.rpartition(":")
    return (name if name and port.isdecimal() else host).strip("[]").lower()


def _is_local(name: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(name))
    return "." not in name or name.endswith(_LOCAL_SUFFIXES)
