"""The main paths through the page, in Firefox and WebKit."""

import pytest

from tests.clips import usual
from tests.inbox.shelf import shot
from tests.page.steps import OWNER, TOKENS
from tests.page.webdriver import ENTER, ESCAPE, RIGHT, firefox, webkit
from tests.sources.family import Family, put

OPEN = ".pswp__item[aria-hidden=false] img:not(.pswp__img--placeholder)"


@pytest.fixture(params=[firefox, webkit])
def other(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as session:
        yield session


def test_signing_in_browsing_viewing_searching_and_the_imports(rig, other):
    family = Family(rig)
    for day in range(1, 29):
        for year in (2019, 2024):
            family.put(f"{year}/{day}.jpg", shot(year + day, f"{year}:06:{day:02} 12:00:00"))
    family.put("Zürich.mov", usual("mov"))
    phone = family.source("phone", "move")
    daemon = rig.start(**TOKENS)
    daemon.wait_until_done(57)

    other.visit(daemon.url)
    other.type("#token", f"wrong{ENTER}")
    other.wait_until("$('.wrong').textContent")
    other.value_of("$('#token').value = ''")
    other.type("#token", OWNER + ENTER)
    other.wait_until("$('.pictured[data-path=\"2024/28.jpg\"]')")
    other.click("#years option:last-child")
    other.wait_until("$('#month-in-view').textContent === 'June 2019'")

    other.click('[data-path="2019/28.jpg"] a')
    other.wait_until(f"$('{OPEN}').naturalWidth === 96")
    other.press(RIGHT)
    other.wait_until(f"$('{OPEN}').alt === '27.jpg'")
    other.click(OPEN)
    other.wait_until(f"$('{OPEN}').getBoundingClientRect().width > 190")
    other.press(ESCAPE)
    other.wait_until("document.activeElement.parentElement.dataset.path === '2019/27.jpg'")

    other.click("#download-folder")
    other.wait_until("$('#downloads').innerText.includes('56 photos and 1 video')")
    other.click("#downloads button")
    other.type("#search", "zurich")
    other.wait_until("document.querySelectorAll('.tile').length === 1")
    other.click('[data-path="Zürich.mov"] a')
    other.wait_until("$('video').isConnected")
    other.value_of("Object.assign($('video'), { muted: true }).play() && null")
    other.wait_until("$('video').currentTime > 0")
    other.back()
    other.wait_until("!$('#viewer').open")

    put(phone, {"again.jpg": shot(2020, "2019:06:01 12:00:00")})
    other.click("#show-imports")
    other.wait_until("$('.import').innerText.includes('Already in the library as 2019/1.jpg')")

    other.visit(f"data:text/html,<a href='{daemon.url}/?photo=2024/1.jpg'>Look</a>")
    other.click("a")
    other.wait_until(f"$('{OPEN}').alt === '1.jpg'")
