"""Drives the page in headless Chromium, for tests and benchmarks."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.rig import PATIENCE, wait_for

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {
    "viewport": {"width": 390, "height": 780},
    "device_scale_factor": 3,
    "is_mobile": True,
    "has_touch": True,
}
SIDEWAYS = PHONE | {"viewport": {"width": 844, "height": 390}}

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
_ON_SCREEN = """() => {
    const frame = document.getElementById("scroller").getBoundingClientRect();
    const tiles = [...document.querySelectorAll(".tile")].filter((tile) => {
        const { top, bottom } = tile.getBoundingClientRect();
        return bottom > frame.top && top < frame.bottom;
    });
    const paths = tiles.map((tile) => tile.dataset.path);
    return paths.length && paths.every(Boolean) && JSON.stringify(paths);
}"""
_SCROLL = """async (share) => {
    const scroller = document.getElementById("scroller");
    scroller.scrollTop = share * (scroller.scrollHeight - scroller.clientHeight);
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        yield browser
        browser.close()


def new_page(browser, **options):
    page = browser.new_page(locale="en-GB", **DESKTOP | options)
    page.set_default_timeout(PATIENCE * 1000)
    return page


def on_screen(page):
    """The paths of the tiles that can be seen, once none of them is blank."""
    return json.loads(wait_for(lambda: page.evaluate(_ON_SCREEN)))


def scroll_to(page, share):
    page.evaluate(_SCROLL, share)
    return on_screen(page)
