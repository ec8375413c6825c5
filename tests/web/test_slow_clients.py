import asyncio

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from photodrop.model.events import PhotoChanged
from photodrop.model.photo import Photo, State
from photodrop.model.roots import Roots
from photodrop.web import server
from photodrop.web.events import MAX_UNSENT, Viewer


def test_a_viewer_that_is_behind_gets_only_a_photos_last_change():
    viewer, pending = Viewer(), Photo("a.jpg", 1, 1, 1)
    viewer.on_event(PhotoChanged(None, pending))
    viewer.on_event(PhotoChanged(pending, pending._replace(state=State.DONE)))
    (message,) = viewer.take(Roots())
    assert b'"state": "done"' in message
    assert b'"was": null' in message
    assert viewer.take(Roots()) == []


def test_a_viewer_that_is_far_behind_is_told_to_start_over():
    viewer = Viewer()
    for number in range(MAX_UNSENT * 3):
        viewer.on_event(PhotoChanged(None, Photo(f"{number}.jpg", 1, 1, 1)))
    assert viewer.take(Roots()) == [b"event: reset\ndata: {}\n\n"]


async def test_a_client_that_stops_reading_is_dropped_with_little_buffered(monkeypatch):
    monkeypatch.setattr(server, "STALL_SECONDS", 0.05)
    buffered, has_ended = [], asyncio.Event()

    async def pour(request):
        response = web.StreamResponse()
        await response.prepare(request)
        try:
            while True:
                await server.send(request, response, bytes(100_000))
                buffered.append(request.transport.get_write_buffer_size())
        finally:
            has_ended.set()

    async with RawTestServer(pour, host="127.0.0.1") as site:
        _, writer = await asyncio.open_connection(site.host, site.port)
        writer.write(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        await has_ended.wait()
        writer.close()
    assert max(buffered) < 200_000
