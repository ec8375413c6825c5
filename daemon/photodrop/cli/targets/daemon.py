"""Asks a running daemon, over HTTP."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any
from urllib.parse import quote, urlencode

from photodrop.model.export import ExportQuery
from photodrop.model.inputs import Command
from photodrop.settings.values import Address
from photodrop.store.errors import Unavailable
from photodrop.store.listing import Selection

Json = dict[str, Any]
Receive = Callable[[bytes, int], None]  # takes the next part of a zip, and the count of its files

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_ANSWER_SECONDS = 10
_PATHS_AT_A_TIME = 100
_PAGE = 1000
_CHUNK_BYTES = 1 << 18


class NoDaemon(Unavailable):
    pass


class NeedsToken(Unavailable):
    pass


class DaemonTarget:
    def __init__(self, address: Address, token: str | None) -> None:
        self.address = address._replace(host=_ANY_ADDRESS.get(address.host, address.host))
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def status(self) -> Json:
        return self._ask("GET", "status", timeout=_ANSWER_SECONDS)

    def config(self) -> Json:
        return self._ask("GET", "config", timeout=_ANSWER_SECONDS)

    def photos(self, selection: Selection) -> Iterator[Json]:
        query = f"state={','.join(selection.states)}&held={selection.only_held:d}"
        return self._pages("photos", query)

    def history(self, path: str) -> Iterator[Json]:
        return self._pages("history", f"path={quote(os.fsencode(path))}")

    def apply(self, name: str, command: Command, paths: Sequence[str]) -> tuple[int, list[str]]:
        answers = [
            self._ask("POST", name, {"paths": paths[start : start + _PATHS_AT_A_TIME]})
            for start in range(0, len(paths) or 1, _PATHS_AT_A_TIME)
        ]
        unknown = [path for answer in answers for path in answer["unknown"]]
        return sum(answer[command.past_tense] for answer in answers), unknown

    def pause(self, is_paused: bool) -> None:
        self._ask("POST", "pause" if is_paused else "resume")

    def prune(self) -> int:
        return int(self._ask("POST", "prune")["pruned"])

    def refile(self, paths: Sequence[str], *, is_dry_run: bool) -> Json:
        return self._ask("POST", "refile", {"paths": paths, "dry_run": is_dry_run})

    def verify(self, paths: Sequence[str]) -> Json:
        return self._ask("POST", "verify", {"paths": paths})

    def kept_calls(self) -> Iterator[Json]:
        return self._pages("hooks", "")

    def replay(self) -> int:
        return int(self._ask("POST", "hooks/replay")["replayed"])

    def export(self, query: ExportQuery, receive: Receive) -> None:
        given = {key: value for key, value in query._asdict().items() if value not in (None, "")}
        pairs = [*(("folder", os.fsencode(path)) for path in given.pop("paths")), *given.items()]
        with self._request("GET", f"export?{urlencode(pairs)}") as response:
            count = int(response.headers["X-Photodrop-Files"])
            try:
                while chunk := response.read(_CHUNK_BYTES):
                    receive(chunk, count)
            except (ConnectionError, HTTPException):
                raise Unavailable(
                    f"the daemon at {self.address} closed the connection before the export was "
                    "complete"
                ) from None

    def _pages(self, route: str, query: str) -> Iterator[Json]:
        cursor: str | None = ""
        while cursor is not None:
            page = self._ask("GET", f"{route}?{query}&limit={_PAGE}&cursor={cursor}")
            yield from page[route]
            cursor = page["next"]

    def _ask(
        self, method: str, route: str, body: Json | None = None, timeout: float | None = None
    ) -> Json:
        with self._request(method, route, body, timeout) as response, self._reaching():
            answer = dict(json.load(response))
        if "error" in answer:  # an older daemon lacks the route
            raise Unavailable(f"the daemon at {self.address} says: {answer['error']}")
        return answer

    @contextmanager
    def _request(
        self, method: str, route: str, body: Json | None = None, timeout: float | None = None
    ) -> Iterator[HTTPResponse]:
        """Gives the response, unless that tells of an error."""
        with closing(HTTPConnection(*self.address, timeout=timeout)) as connection:
            with self._reaching():
                connection.request(
                    method, f"/api/{route}", json.dumps(body) if body else None, self._headers
                )
                response = connection.getresponse()
                error = _error_in(response, method)
            if response.status == 401:
                raise NeedsToken(
                    f"the daemon at {self.address} needs the token; give it with --config or "
                    "PHOTODROP_HTTP__TOKEN. If only root can read the file that http.token_file "
                    "names, use sudo"
                )
            if error:
                raise Unavailable(f"the daemon at {self.address} says: {error}")
            yield response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise Unavailable(f"the daemon at {self.address} is not answering") from None
        except (OSError, HTTPException, ValueError, TypeError, KeyError):
            raise NoDaemon(
                f"no daemon answers at {self.address}; start it, or else give its address with "
                "--listen, its settings file with --config, or its output folder with --output"
            ) from None


def _error_in(response: HTTPResponse, method: str) -> str | None:
    # A command that has found none of its paths is answered in full, with a 404.
    if response.status == 200 or (method == "POST" and response.status == 404):
        return None
    if response.status == 503 and response.length == 0:
        return "too many connections"
    return str(json.load(response)["error"])
