import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from photodrop.web.access import AccessRules

OPEN = AccessRules("127.0.0.1", None, frozenset({"proxy.example"}))
EXPOSED = AccessRules("0.0.0.0", None)
LOCKED = AccessRules("0.0.0.0", "secret", frozenset({"proxy.example"}))
TOKEN = {"Authorization": "Bearer secret"}


def status(access, path, headers):
    try:
        access.check(make_mocked_request("POST", path, {"Host": "127.0.0.1:8470"} | headers))
    except web.HTTPError as error:
        return error.status
    return 200


@pytest.mark.parametrize(
    ("access", "headers", "wanted"),
    [
        (OPEN, {}, 200),
        (OPEN, {"Host": "localhost:8470", "Origin": "http://localhost:8470"}, 200),
        (OPEN, {"Host": "[::1]:8470"}, 200),
        (OPEN, {"Host": "[::1]"}, 200),
        (OPEN, {"Host": "Proxy.example"}, 200),
        (OPEN, {"Origin": "https://proxy.example"}, 200),
        (OPEN, {"Origin": "http://other.example"}, 403),
        (OPEN, {"Origin": "http://127.0.0.1:3000"}, 403),
        (OPEN, {"Origin": "null"}, 403),
        (OPEN, {"Sec-Fetch-Site": "cross-site"}, 403),
        (OPEN, {"Sec-Fetch-Site": "same-site"}, 403),
        (OPEN, {"Host": "other.example:8470"}, 403),
        (OPEN, {"Host": "127.0.0.1.other.example"}, 403),
        (OPEN, {"Host": "nas.local"}, 403),
        (EXPOSED, {}, 403),
        (LOCKED, {}, 401),
        (LOCKED, {"Authorization": "Bearer wrong"}, 401),
        (LOCKED, {"Authorization": "Bearer é"}, 401),
        (LOCKED, {"Authorization": "Basic secret"}, 401),
        (LOCKED, TOKEN | {"Host": "192.0.2.1:8470"}, 200),
        (LOCKED, TOKEN | {"Host": "nas:8470"}, 200),
        (LOCKED, TOKEN | {"Host": "nas.local:8470"}, 200),
        (LOCKED, TOKEN | {"Host": "proxy.example"}, 200),
        (LOCKED, TOKEN | {"Host": "proxy.example", "Origin": "https://proxy.example:8443"}, 200),
        (LOCKED, TOKEN | {"Host": "proxy.example:8470", "Origin": "http://proxy.example:81"}, 403),
        (LOCKED, TOKEN | {"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-site"}, 403),
        (LOCKED, TOKEN | {"Host": "other.example"}, 403),
        (LOCKED, TOKEN | {"Origin": "http://other.example"}, 403),
    ],
)
def test_only_metrics_and_health_are_open_to_all(access, headers, wanted):
    assert status(access, "/api/prune", headers) == wanted
    assert status(access, "/metrics", headers) == 200
    assert status(access, "/healthz", headers) == 200
