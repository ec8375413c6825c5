"""What the tests of the page share."""

import io
import re
from contextlib import contextmanager

from PIL import Image

from tests.rig import wait_for

OWNER, VIEWER = "sesame-0123456789", "family-0123456789"
TOKENS = {"http__token": OWNER, "http__viewer_token": VIEWER}


def tile(page, path):
    return page.locator(f'.tile[data-path="{path}"]')


def picture(page):
    """The viewer's open one."""
    return page.locator(".pswp__item[aria-hidden=false] img:not(.pswp__img--placeholder)")


def started_with(rig, *paths, **settings):
    """The first of the photos is the newest, so that they are in this order by date too."""
    for seed, path in enumerate(paths):
        rig.add(path, seed=seed, mtime=1_600_000_000 - seed)
    daemon = rig.start(workers__max=1, **settings)
    daemon.wait_until_done(len(paths))
    return daemon


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def plain(colour):
    Image.new("RGB", (400, 300), colour).save(encoded := io.BytesIO(), "JPEG")
    return encoded.getvalue()


def wait_for_colour(element, colour):
    def is_shown():
        shown = Image.open(io.BytesIO(element.screenshot())).convert("RGB")
        seen = shown.getpixel((shown.width // 2, shown.height // 2))
        return max(abs(a - b) for a, b in zip(seen, colour, strict=True)) < 12

    wait_for(is_shown)


def click_twice(page, control, between=lambda: None):
    """A double click, with time for the page to change under the pointer."""
    control.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        if count == 1:
            between()


@contextmanager
def holding_back(page, route):
    """The page's requests for this route of the API get no answer until the block ends."""
    page.route(re.compile(f"/api/{route}"), lambda _: None)
    yield
    page.unroute_all()  # which sends on those that are waiting


class Fingers:
    """Each gesture is a list of moments, and each moment a list of points."""

    def __init__(self, page):
        self._page = page
        self._screen = page.context.new_cdp_session(page)

    def move(self, *moments):
        for number, points in enumerate(moments):
            self._send("touchMove" if number else "touchStart", points)
            self._page.evaluate("() => new Promise(requestAnimationFrame)")
        self._send("touchEnd", [])

    def swipe(self, start, end):
        steps = [
            [a + (b - a) * share / 5 for a, b in zip(start, end, strict=True)] for share in range(6)
        ]
        self.move(*([point] for point in steps))

    def _send(self, kind, points):
        touches = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
        self._screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
