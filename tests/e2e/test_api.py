"""The routes that list photos, the token, and the limits on requests."""

import io
import json
import os
import re
import socket
import zipfile
from contextlib import ExitStack, closing, suppress
from urllib.parse import quote

from PIL import Image

from photodrop.model.export import LEFT_OUT
from photodrop.web.server import MAX_CONNECTIONS
from tests.drawings import drawing, photo
from tests.inbox.shelf import shot
from tests.rig import PATIENCE, wait_for

ROUTES = ["/api/status", "/api/photos", "/api/folders", "/api/config", "/api/photos/a.jpg"]
ROUTES += ["/", "/renditions/low/a.jpg"]
ACTIONS = ["prioritize", "cancel", "retry", "pause", "resume", "prune", "viewing"]


def listed(daemon, query):
    return [photo["path"] for photo in daemon.api(f"photos?{query}")["photos"]]


def connect(daemon):
    host, port = daemon.url.removeprefix("http://").split(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def test_photos_are_paged_filtered_and_counted_by_folder(paused):
    paths = [
        "a.jpg",
        "caf\udce9/100%.jpg",
        "trip/E\u0301TE\u0301.jpg",
        "trip/day/b.jpg",
        "trip2/c.jpg",
    ]
    daemon = paused(*paths)
    daemon.api("cancel", {"paths": ["trip/day"]})
    pages, cursor = [], ""
    while cursor is not None:
        page = daemon.api(f"photos?limit=2&cursor={cursor}")
        pages.append([photo["path"] for photo in page["photos"]])
        cursor = page["next"]
    assert pages == [paths[:2], paths[2:4], paths[4:]]
    assert listed(daemon, "offset=3&limit=1") == [paths[3]]
    assert listed(daemon, "folder=trip") == paths[2:4]
    assert listed(daemon, "folder=caf%E9") == listed(daemon, "q=%25") == [paths[1]]
    assert listed(daemon, f"q={quote('été')}") == [paths[2]]
    assert listed(daemon, "state=failed,cancelled") == [paths[3]]
    assert daemon.api("folders?folder=trip") == {
        "photos": {"pending": 1, "cancelled": 1},
        "folders": [{"name": "day", "path": "trip/day", "photos": {"cancelled": 1}}],
    }
    assert [each["path"] for each in daemon.api("folders")["folders"]] == [
        "caf\udce9",
        "trip",
        "trip2",
    ]


def test_each_order_is_paged_and_finds_a_photos_place_and_months_are_counted(rig):
    taken = {
        "day 10/a.jpg": "2024:06:02",
        "Day 2/b10.jpg": "2024:06:01",
        "Day 2/b9.jpg": "2019:01:01",
    }
    taken |= {"Day 2 more/c.jpg": "2024:06:01", "\u00c9t\udce9.jpg": "2024:07:01"}
    for seed, (path, day) in enumerate(taken.items()):
        rig.add(path, shot(seed, f"{day} 12:00:00"))
    daemon = rig.start()
    daemon.wait_until_done(5)
    a, b10, b9, c, summer = taken
    for order, paths in {
        "path": [c, b10, b9, a, summer],
        "natural": [b9, b10, c, a, summer],
        "newest": [summer, a, b10, c, b9],
    }.items():
        found, cursor = [], ""
        while cursor is not None:
            page = daemon.api(f"photos?order={order}&limit=2&cursor={cursor}")
            found, cursor = found + [photo["path"] for photo in page["photos"]], page["next"]
        assert found == paths
        assert listed(daemon, f"order={order}&offset=3") == paths[3:]
        around = daemon.api(f"photos?order={order}&limit=2&around={quote(paths[3])}")
        assert (around["offset"], around["photos"][1]["path"]) == (2, paths[3])
        assert listed(daemon, f"order={order}&offset=4&around=unknown.jpg") == paths[4:]
    months = [("2024-07", 1), ("2024-06", 3), ("2019-01", 1)]
    assert [tuple(each.values()) for each in daemon.api("timeline")["months"]] == months
    assert daemon.api("timeline?folder=day%2010")["months"] == [{"month": "2024-06", "count": 1}]
    assert daemon.api("downloads?since=2024-06&until=2024-06")["made"]["low"]["count"] == 3


def test_a_deleted_photo_is_not_taken_for_another_of_its_size_and_mtime(rig):
    for name in "ab":
        rig.add(f"{name}.jpg", photo() + name.encode(), mtime=1000)
    daemon = rig.start()
    daemon.wait_until_done(2)
    (rig.drop / "a.jpg").unlink()
    daemon.wait_until_done(1)
    assert daemon.api("photos/a.jpg", status=404)["moved_to"] is None


def test_the_viewers_token_looks_and_downloads_and_is_told_no_path_of_the_server(rig):
    rig.add("a.jpg")
    rig.add("bad.jpg", b"no picture")
    daemon = rig.start(http__token="owner-secret", http__viewer_token="viewer-secret")
    daemon.wait_for_metrics({"photos:done": 1, "photos:failed": 1})
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    cookie = daemon.ask("/", "token=viewer-secret", form).headers["Set-Cookie"].split("; ")[0]
    looking = {*ROUTES, "/api/timeline", "/api/downloads", "/api/export"} - {"/api/config"}
    changing = {*ACTIONS, "uncancel", "refile", "verify", "hooks/replay"} - {"viewing"}
    bearer = {"Authorization": "Bearer viewer-secret"}
    for headers in (bearer, {"Cookie": cookie}):
        for route in looking:
            answer = daemon.ask(route, headers=headers)
            assert (answer.status, bytes(rig.home) in answer.body) == (200, False), route
        for route in ("config", "history", "imports", "hooks", "no/such/route"):
            daemon.api(route, status=403, headers=headers)
        for action in changing:
            daemon.api(action, {"paths": ["bad.jpg"]}, status=403, headers=headers)
    assert daemon.ask("/renditions/low/a.jpg?token=viewer-secret").status == 200
    assert daemon.api("photos/bad.jpg", headers=bearer)["reason"] is None
    assert "secret" not in str(
        daemon.api("config", headers={"Authorization": "Bearer owner-secret"})
    )

    rig.out.rename(rig.home / "away")
    daemon.wait_for_log("output folder offline")
    for route in ("/api/status", "/api/photos", "/renditions/low/a.jpg"):
        assert bytes(rig.home) not in daemon.ask(route, headers=bearer).body
    with closing(daemon.send("/api/events", headers=bearer)) as connection:
        status = next(line for line in connection.getresponse() if b'"troubles"' in line)
    assert (b"output_offline" in status, bytes(rig.home) in status) == (True, False)


def test_a_viewers_zip_names_what_it_lacks_but_not_why(rig):
    rig.add("a.jpg")
    rig.add("bad.jpg", b"no picture")
    daemon = rig.start(http__token="owner-secret", http__viewer_token="viewer-secret")
    daemon.wait_for_metrics({"photos:done": 1, "photos:failed": 1})

    def left_out(token):
        answer = daemon.ask("/api/export", headers={"Authorization": f"Bearer {token}"})
        return zipfile.ZipFile(io.BytesIO(answer.body)).read(LEFT_OUT).decode()

    assert left_out("owner-secret").startswith("bad.jpg: ")
    assert left_out("viewer-secret") == "bad.jpg\n"


def test_a_viewers_token_that_would_keep_no_one_out_is_refused_and_not_shown(rig):
    for settings, cause in [
        ({}, "needs http.token"),
        ({"http__token": "hunter2"}, "has to differ"),
        ({"http__token": "other", "http__viewer_token": "hunter2 "}, "http.viewer_token is wrong"),
    ]:
        ran = rig.command("config", **{"http__viewer_token": "hunter2"} | settings)
        assert (ran.returncode, cause in ran.stderr, "hunter2" in ran.stderr) == (2, True, False)


def test_a_photos_facts_follow_it_when_it_moves(rig):
    exif = Image.Exif()
    exif.update({0x010F: "NIKON CORPORATION", 0x0110: "NIKON D90", 0x0112: 6})
    exif.get_ifd(0x8769)[0x9003] = "2024:06:30 14:05:09"
    drawing(1, (400, 300)).save(rig.drop / "a.jpg", exif=exif)
    exif.update({0x010F: "Apple", 0x0110: "iPhone 15"})
    exif.get_ifd(0x8769)[0x9003] = "0000:00:00 00:00:00"
    drawing(1, (400, 300)).save(rig.drop / "undated.jpg", exif=exif)
    daemon = rig.start()
    daemon.wait_until_done(2)
    (rig.drop / "a.jpg").rename(rig.drop / "b.jpg")
    daemon.wait_for_log("moved")
    size = {"width": 300, "height": 400, "format": "JPEG"}
    facts = size | {"taken": "2024-06-30T14:05:09", "camera": "NIKON D90"}
    assert daemon.api("photos/b.jpg")["facts"] == facts
    assert daemon.api("photos/undated.jpg")["facts"] == size | {"camera": "Apple iPhone 15"}


def test_bad_requests_are_refused_with_their_cause(rig):
    daemon = rig.start()
    for route, body, status, cause in [
        ("cancel", {}, 400, "name files or folders"),
        ("cancel", {"paths": "a.jpg"}, 400, "a list of strings"),
        ("cancel", {"paths": ["../a.jpg"]}, 400, "relative to the drop folder"),
        ("cancel", {"paths": ["/a.jpg"]}, 400, "relative to the drop folder"),
        ("cancel", {"paths": ["\ud800"]}, 400, "cannot be the name"),
        ("cancel", {"paths": ["a"] * 10_001}, 400, "at most 10000"),
        ("retry", {"path": ["a.jpg"]}, 400, "an object with paths"),
        ("retry", b"\xff{", 400, "not valid JSON"),
        ("retry", b"[" * 100_000, 400, "not valid JSON"),
        ("retry", b" " * 1_000_001, 413, "1000000"),
        ("photos?limit=0", None, 400, "limit should be from 1 to 1000"),
        ("photos?state=new", None, 400, "pending,done"),
        ("photos?cursor=zz", None, 400, "cursor"),
        ("photos?order=oldest", None, 400, "path, natural, newest"),
        ("downloads?since=June", None, 400, "since is wrong"),
        ("imports?source=drop", None, 404, "imported from are: none"),
        ("retry", {"state": "done"}, 400, "failed, cancelled"),
        ("uncancel", {"paths": ["a"]}, 400, "mark should be"),
        ("cancel", {"paths": ["a"], "mark": 2**53}, 400, "mark should be"),
        ("pause", None, 405, "Not Allowed"),
    ]:
        assert cause in daemon.api(route, body, status=status)["error"]
    assert daemon.api("retry", {"paths": ["typo"]}, status=404)["unknown"] == ["typo"]
    daemon.stop()


def test_a_path_that_no_file_can_have_is_refused_or_unknown_on_every_route(rig):
    rig.add("a.jpg")
    (rig.drop / "loop").symlink_to("loop")
    daemon = rig.start()
    daemon.wait_until_done(1)
    unknown = ["x" * 256 + ".jpg", "x/" * 3000 + "a.jpg", "a.jpg/b.jpg", "loop/a.jpg", "\udcff.jpg"]
    refused = ["a\0.jpg", "a.jpg\0", "\0/a.jpg", "../a.jpg"]
    for path in refused + unknown:
        quoted = quote(path, errors="surrogateescape").replace("..", "%2E%2E")
        one, many = (400, 400) if path in refused else (404, 200)
        for route, status in {
            "/renditions/thumb/": one,
            "/api/photos/": one,
            "/api/photos?folder=": many,
            "/api/folders?folder=": many,
            "/api/history?path=": many,
            "/api/timeline?folder=": many,
            "/api/photos?order=natural&around=": many,
            "/api/photos?order=newest&around=": many,
            "/api/photos?q=": 200,
            "/renditions/": 404,
            "/page/": 404,
        }.items():
            assert daemon.ask(route + quoted).status == status, (route, path[:20])
        daemon.api(f"photos?cursor={os.fsencode(path[:1000]).hex()}")
        for action in ("prioritize", "cancel", "retry", "viewing"):
            daemon.api(action, {"paths": [path]}, status=one)
    assert "cannot be the name of a file" in daemon.api("photos/a%00.jpg", status=400)["error"]
    assert json.loads(daemon.get("/healthz"))["status"] == "ok"


def test_with_a_token_every_route_but_two_needs_it_and_it_is_never_logged(rig):
    rig.add("a.jpg")
    daemon = rig.start(http__token="hunter+2", log__level="debug")
    daemon.wait_until_done(1)
    assert daemon.ask("/healthz").status == 200
    for route in [*ROUTES, "/api/events", "/no/such/route", "/api/status?token=hunter%2B2"]:
        assert daemon.ask(route).status == 401, route
    for action in ACTIONS:
        daemon.api(action, {}, status=401)

    assert daemon.ask("/renditions/low/a.jpg?token=wrong").status == 401
    elsewhere = {"Sec-Fetch-Site": "cross-site"}
    assert daemon.ask("/renditions/low/a.jpg?token=hunter+2", headers=elsewhere).status == 200
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert b"not the token" in daemon.ask("/", "token=wrong", form).body
    accepted = daemon.ask("/?folder=trip", "token=hunter%2B2", form)
    assert (accepted.status, accepted.headers["Location"]) == (303, "./?folder=trip")
    cookie, *attributes = accepted.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    for route in ROUTES:
        assert daemon.ask(route, headers={"Cookie": cookie}).status == 200, route

    with connect(daemon) as client:
        client.sendall(b"GET /renditions/low/a b.jpg?token=hunter+2 HTTP/1.1\r\nHost: x\r\n\r\n")
        assert b" 400 " in client.recv(100)
    daemon.stop()
    assert "hunter" not in daemon.log_text()


def test_the_files_of_the_page_are_named_up_front_need_the_token_and_may_be_kept(rig):
    daemon, bearer = rig.start(http__token="sesame"), {"Authorization": "Bearer sesame"}
    index = daemon.ask("/", headers=bearer)
    assert index.headers["Cache-Control"] == "no-store"
    routes = {f"/{link}" for link in re.findall('"(page/[^"]+)"', index.body.decode())}
    for route in routes:
        assert daemon.ask(route).status == 401
        file = daemon.ask(route, headers=bearer)
        assert (file.status, "immutable" in file.headers["Cache-Control"]) == (200, True)
        for imported in re.findall(r'from "\./(.+)"', file.body.decode()):
            assert f"{route.rpartition('/')[0]}/{imported}" in routes
    assert daemon.ask("/page/another-version/app.js", headers=bearer).status == 404


def test_a_browser_that_asks_for_the_usual_icon_gets_one_with_either_token(rig):
    daemon = rig.start(http__token="sesame", http__viewer_token="look")
    for token in ("sesame", "look"):
        icon = daemon.ask("/favicon.ico", headers={"Authorization": f"Bearer {token}"})
        assert (icon.status, icon.body[:4]) == (200, b"<svg")


def test_another_site_can_neither_read_nor_change_anything(rig):
    daemon = rig.start()
    for headers in ({"Origin": "http://other.example"}, {"Host": "other.example"}):
        for route in [*ROUTES, "/api/events"]:
            assert daemon.ask(route, headers=headers).status == 403, route
        for action in ACTIONS:
            daemon.api(action, {}, status=403, headers=headers)
    assert not daemon.api("status")["paused"]
    assert "default-src 'none'" in daemon.ask("/").headers["Content-Security-Policy"]


def test_off_loopback_with_no_token_only_metrics_and_health_are_served(rig):
    daemon = rig.start(listen="0.0.0.0:0")
    daemon.wait_for_log("only /metrics and /healthz are served off loopback without http.token")
    assert json.loads(daemon.get("/healthz"))["status"] == "ok"
    assert {daemon.ask(route).status for route in ROUTES} == {403}


def test_connections_past_the_limit_are_turned_away_until_others_close(rig):
    daemon = rig.start()
    with ExitStack() as held:
        for _ in range(MAX_CONNECTIONS):
            client = held.enter_context(connect(daemon))
            client.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
            assert b" 200 " in client.recv(999)
        assert b" 503 " in held.enter_context(connect(daemon)).recv(999)

    def is_served():
        with connect(daemon) as client, suppress(ConnectionError):
            client.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
            return b" 200 " in client.recv(999)

    wait_for(is_served)
