import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from photodrop.web.access import Access

TOKEN = {"Authorization": "Bearer secret"}


async def status(access, path, headers):
    async def answer(_):
        return web.Response()

    app = web.Application(middlewares=[access.guard])
    app.router.add_route("*", "/{any:.*}", answer)
    async with TestClient(TestServer(app, host="127.0.0.1")) as client:
        return (await client.post(path, headers=headers)).status


@pytest.mark.parametrize(
    ("host", "token", "headers", "wanted"),
    [
        ("127.0.0.1", None, {}, 200),
        ("127.0.0.1", None, {"Host": "localhost:8470", "Origin": "http://localhost:8470"}, 200),
        ("::1", None, {"Host": "[::1]:8470"}, 200),
        ("127.0.0.1", None, {"Origin": "http://other.example"}, 403),
        ("127.0.0.1", None, {"Origin": "null"}, 403),
        ("127.0.0.1", None, {"Host": "other.example:8470"}, 403),
        ("0.0.0.0", None, {}, 403),
        ("127.0.0.1", "secret", {}, 401),
        ("0.0.0.0", "secret", {"Authorization": "Bearer wrong"}, 401),
        ("0.0.0.0", "secret", TOKEN | {"Host": "nas.example:8470"}, 200),
        ("0.0.0.0", "secret", TOKEN | {"Origin": "http://other.example"}, 403),
    ],
)
async def test_only_metrics_and_health_are_open_to_all(host, token, headers, wanted):
    access = Access(host, token)
    assert await status(access, "/api/prune", headers) == wanted
    assert await status(access, "/metrics", headers) == 200
    assert await status(access, "/healthz", headers) == 200
