"""GET /renditions/..., and the claims that viewers put on the queue."""

import io
import json
import os
import selectors
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest

from photodrop.web.renditions import MAX_WAITING
from tests.drawings import photo, shows
from tests.rig import answer_on, wait_for

ONE_WORKER = {"workers__min": 1, "workers__max": 1}


def url(path, rendition="low"):
    return f"/renditions/{rendition}/{quote(os.fsencode(path))}"


class Stream:
    def __init__(self, daemon):
        self._daemon = daemon
        self._connection = daemon.send("/api/events")
        self._response = self._connection.getresponse()
        self.viewer = self.next("hello")["viewer"]

    def next(self, wanted, where=lambda _: True):
        for line in self._response:
            if line == f"event: {wanted}\n".encode():
                data = json.loads(self._response.readline().removeprefix(b"data: "))
                if where(data):
                    return data
        raise EOFError

    def look_at(self, *paths):
        self._daemon.api("viewing", {"viewer": self.viewer, "paths": paths})

    def close(self):
        self._response.close()
        self._connection.close()


@pytest.fixture
def stuck(rig):
    """A daemon with 60 photos waiting behind its frozen worker, and room for 5 in its queue."""
    daemon = rig.start(queue__capacity=5, **ONE_WORKER)
    (daemon.worker,) = daemon.freeze_workers(1)
    rig.add("running.jpg")
    daemon.wait_for_metrics({"workers:busy": 1})
    for number in range(60):
        rig.add(f"{number}.jpg")
    daemon.wait_for_metrics({"backlog": 61, "queue_depth:live": 5})
    return daemon


def test_requests_for_a_waiting_photo_are_one_job_that_goes_first(rig, stuck):
    requests = [stuck.send(url("0.jpg", name)) for name in ("low", "low", "thumb")]
    stuck.wait_for_metrics({"queue_depth:viewing": 1})
    stuck.worker.resume()
    bodies = [answer_on(request).body for request in requests]
    assert bodies == [(rig.out / name / "0.jpg").read_bytes() for name in ("low", "low", "thumb")]
    stuck.wait_until_done(61)
    assert (stuck.rendered()[1], stuck.metrics()["jobs_total:done"]) == ("0.jpg", 61)


def test_a_client_that_leaves_withdraws_its_claim_and_cancels_nothing(stuck):
    with closing(stuck.send(url("0.jpg"))):
        stuck.wait_for_metrics({"queue_depth:viewing": 1})
    stuck.wait_for_metrics({"queue_depth:viewing": 0, "backlog": 61})
    stuck.worker.resume()
    stuck.wait_until_done(61)
    assert stuck.rendered().index("0.jpg") > 5


def test_viewers_do_not_undo_each_other_and_a_photo_drops_back_to_what_it_had(stuck):
    stuck.api("prioritize", {"paths": ["1.jpg"]})
    with closing(Stream(stuck)) as one:
        with closing(Stream(stuck)) as other:
            one.look_at("0.jpg", "1.jpg", "unknown.jpg")
            other.look_at("0.jpg", "2.jpg")
            stuck.wait_for_metrics({"queue_depth:viewing": 3, "queue_depth:requested": 0})
        stuck.wait_for_metrics({"queue_depth:viewing": 2})
        one.look_at("0.jpg")
        stuck.wait_for_metrics({"queue_depth:viewing": 1, "queue_depth:requested": 1})
        stuck.worker.resume()
        stuck.wait_until_done(61)
    assert stuck.rendered()[1:3] == ["0.jpg", "1.jpg"]
    stuck.api("viewing", {"viewer": other.viewer, "paths": []}, status=404)


def test_a_screenful_larger_than_the_queue_goes_first_in_its_order(stuck):
    in_view = [f"{number}.jpg" for number in range(30, 10, -1)]
    with closing(Stream(stuck)) as stream:
        stream.look_at(*in_view)
        stuck.wait_for_metrics({"queue_depth:viewing": 5})
        stuck.worker.resume()
        stuck.wait_until_done(61)
    assert stuck.rendered()[1:21] == in_view


def test_the_stream_tells_of_each_change_and_of_each_workers_stage(rig):
    daemon = rig.start(**ONE_WORKER)
    with closing(Stream(daemon)) as stream:
        (worker,) = daemon.freeze_workers(1)
        rig.add("a.jpg")
        assert stream.next("photo")["was"] is None
        (busy,) = stream.next("status", lambda status: status["workers"][0]["photo"])["workers"]
        assert (busy["photo"], busy["stage"]) == ("a.jpg", "read")
        worker.resume()
        first = stream.next("photo", lambda each: each["state"] == "done")["version"]
        rig.add("a.jpg", seed=1)
        stream.next("photo", lambda each: each["state"] == "done" and each["version"] != first)
        (rig.drop / "a.jpg").unlink()
        assert stream.next("photo", lambda each: each["state"] == "gone")["was"] == "done"
        daemon.stop()


def test_each_kind_of_refusal_has_its_status_and_its_reason(rig):
    rig.add("done.jpg")
    rig.add("bad.jpg", b"no picture")
    rig.add("cut.jpg", photo()[:3000])
    rig.add("notes.txt", b"text")
    daemon = rig.start()
    daemon.wait_for_metrics({"photos:done": 1, "photos:failed": 1, "backlog": 0})
    daemon.api("pause", {})
    rig.add("waiting.jpg")
    rig.add("cancelled.jpg")
    daemon.wait_for_metrics({"backlog": 2})
    daemon.api("cancel", {"paths": ["cancelled.jpg"]})
    for route, status, reason in [
        (url("bad.jpg"), 422, "no known picture format"),
        (url("cut.jpg"), 409, "ends before"),
        (url("cancelled.jpg"), 409, "cancelled"),
        (url("waiting.jpg"), 503, "paused"),
        (url("notes.txt"), 404, "not a photo"),
        (url("unknown.jpg"), 404, "no photo is known"),
        (url("done.jpg", "huge"), 404, "high, low, thumb"),
        (url("catalog.db", ".photodrop"), 404, "high, low, thumb"),
        ("/renditions/low/%2E%2E%2F.photodrop-id", 400, "relative to the drop folder"),
        ("/renditions/low/%2Fetc%2Fpasswd", 400, "relative to the drop folder"),
        ("/page/0/..%2Fsite.py", 404, "Not Found"),
    ]:
        response = daemon.ask(route)
        assert (response.status, reason in json.loads(response.body)["error"]) == (status, True)
    assert daemon.ask(url("done.jpg")).status == 200


@pytest.mark.parametrize(("action", "status"), [("pause", 503), ("cancel", 409), ("delete", 404)])
def test_a_request_that_is_waiting_hears_at_once_that_it_is_in_vain(rig, stuck, action, status):
    request = stuck.send(url("0.jpg"))
    stuck.wait_for_metrics({"queue_depth:viewing": 1})
    if action == "delete":
        (rig.drop / "0.jpg").unlink()
    else:
        stuck.api(action, {"paths": ["0.jpg"]})
    assert answer_on(request).status == status


def test_a_rendition_that_is_missing_or_is_not_ours_is_rebuilt_on_request(rig):
    rig.add("a.jpg")
    daemon = rig.start()
    daemon.wait_until_done(1)
    file = rig.out / "low/a.jpg"
    wanted = file.read_bytes()
    file.unlink()
    assert daemon.ask(url("a.jpg")).body == wanted
    file.rename(rig.home / "outside")
    (rig.home / "outside").write_bytes(b"a secret")
    file.symlink_to(rig.home / "outside")
    assert daemon.ask(url("a.jpg")).body == wanted
    assert (rig.home / "outside").read_bytes() == b"a secret"


def test_conditional_requests_see_an_edit_that_keeps_the_mtime(rig):
    rig.add("a.jpg", mtime=1000)
    daemon = rig.start()
    daemon.wait_until_done(1)
    first = daemon.ask(url("a.jpg"))
    known = {"If-None-Match": f'"other", {first.headers["ETag"]}'}
    for headers in (known, {"If-Modified-Since": first.headers["Last-Modified"]}):
        response = daemon.ask(url("a.jpg"), headers=headers)
        assert (response.status, response.body) == (304, b"")
    head = daemon.ask(url("a.jpg"), method="HEAD")
    assert int(head.headers["Content-Length"]) == len(first.body)

    rig.add("a.jpg", seed=1, mtime=1000)
    wait_for(lambda: daemon.ask(url("a.jpg"), headers=known).status == 200)
    assert daemon.ask(url("a.jpg")).body == (rig.out / "low/a.jpg").read_bytes() != first.body


def test_any_name_is_served_in_its_renditions_format(rig):
    names = ["a #1?.jpg", "100%25.jpg", 'line\nbreak".jpg', "caf\udce9/a+b.jpg", "{x}.png"]
    for seed, name in enumerate(names):
        rig.add(name, seed=seed)
    daemon = rig.start(renditions__low__format="webp")
    daemon.wait_until_done(len(names))
    for name in names:
        response = daemon.ask(url(name))
        assert response.body == (rig.out / "low" / f"{name}.webp").read_bytes()
        assert response.headers["Content-Type"] == "image/webp"
    assert response.headers["Content-Disposition"] == "inline; filename*=UTF-8''%7Bx%7D.png.webp"


def test_a_photo_is_served_as_it_is_now_though_no_event_has_told_of_it(rig, mounts):
    (disk := rig.home / "disk").mkdir()
    mounts.fuse(disk, rig.drop, "-o", "attr_timeout=0,entry_timeout=0")
    daemon = rig.start(watch__settle_seconds=0, watch__blind_scan_seconds=0, log__level="debug")
    daemon.wait_for_log("scanned")
    for seed in (1, 2):
        (disk / "a.jpg").write_bytes(photo(seed))
        assert shows(io.BytesIO(daemon.ask(url("a.jpg")).body), seed)


def test_waiting_requests_leave_room_for_the_metrics(stuck):
    with ExitStack() as stack, selectors.DefaultSelector() as requests:
        for _ in range(MAX_WAITING + 1):
            request = stack.enter_context(closing(stuck.send(url("0.jpg"))))
            requests.register(request.sock, selectors.EVENT_READ, request)
        ((answered, _),) = wait_for(lambda: requests.select(0))
        assert answer_on(answered.data).status == 503
        assert stuck.metrics()["backlog"] == 61
