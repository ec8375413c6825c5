import pytest
from playwright.sync_api import expect

from tests.needs import need_tool
from tests.page.browser import chromium, new_page
from tests.rig import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")  # while it lasts, its event loop is in the way of async tests
def browser():
    need_tool("chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, rig):
    """Opens a daemon's page. An error in its console fails the test, unless it is `expected`."""
    pages, errors = [], []

    def visit(daemon, query="", *, expected=(), **options):
        def note(message):
            if message.type == "error" and not any(text in message.text for text in expected):
                errors.append(f"{message.text} ({message.location['url']})")

        pages.append(page := new_page(browser, **options))
        page.on("console", note)
        page.on("pageerror", errors.append)
        page.on("request", lambda r: r.url.startswith(daemon.url) or errors.append(r.url))
        page.goto(f"{daemon.url}/{query}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not errors
