"""The open photo: zooming, the slideshow, following it, and what is said when it cannot be had."""

import re

import psutil
from playwright.sync_api import expect

from tests.drawings import photo
from tests.inbox.shelf import DAY, Shelf, shot
from tests.page.browser import PHONE
from tests.page.steps import Fingers, picture, started_with, tile
from tests.rig import wait_for


def width_of(page):
    return (picture(page).bounding_box() or {"width": 0})["width"]


def open_large_photo(rig, visit, **options):
    rig.add("a.jpg", photo(1, (2400, 1800)))
    daemon = rig.start()
    daemon.wait_until_done(1)
    page = visit(daemon, "?photo=a.jpg", **options)
    return page, wait_for(lambda: width_of(page))


def test_the_wheel_zooms_the_photo_and_a_small_one_is_not_enlarged(rig, visit):
    page, fitted = open_large_photo(rig, visit)
    assert fitted < 1280
    page.mouse.move(500, 400)
    page.mouse.wheel(0, -500)
    wait_for(lambda: width_of(page) > 1.5 * fitted)
    rig.add("a.jpg", photo(2, (300, 200)))
    wait_for(lambda: width_of(page) == 300)


def test_a_pinch_and_a_double_tap_zoom_the_photo_and_not_the_page(rig, visit):
    page, fitted = open_large_photo(rig, visit, **PHONE)
    Fingers(page).move(*([(195 - gap, 400), (195 + gap, 400)] for gap in range(30, 131, 20)))
    wait_for(lambda: width_of(page) > 2 * fitted)
    assert page.evaluate("visualViewport.scale") == 1

    page.clock.install()  # so that two taps are a double one, however slow the machine
    page.reload()
    wait_for(lambda: width_of(page) == fitted)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 5)
    for _ in range(2):
        page.touchscreen.tap(195, 400)
    page.clock.resume()
    wait_for(lambda: width_of(page) > 2 * fitted)
    assert page.evaluate("visualViewport.scale") == 1


def test_a_phone_swipes_between_photos_and_stops_at_the_first(rig, visit):
    page = visit(started_with(rig, "a.jpg", "b.jpg", "c.jpg"), "?photo=b.jpg", **PHONE)
    fingers, left, right = Fingers(page), ((340, 250), (40, 250)), ((40, 250), (340, 250))
    expect(page.locator(".pswp img[alt$=jpg]")).to_have_count(3)
    for swipe, name in [(left, "c"), (right, "b"), (right, "a"), (right, "a")]:
        fingers.swipe(*swipe)
        expect(page.locator("#viewer-name")).to_have_text(f"{name}.jpg")
        expect(picture(page)).to_have_attribute("alt", f"{name}.jpg")
        wait_for(lambda: abs(picture(page).bounding_box()["x"]) < 1)
    fingers.swipe((200, 300), (200, 700))
    expect(page.locator("#viewer")).to_be_hidden()


def test_a_slideshow_steps_on_and_ends_at_the_last_photo(rig, visit):
    page = visit(started_with(rig, "a.jpg", "b.jpg"))
    tile(page, "a.jpg").click()
    page.get_by_role("button", name="Slideshow").click()
    expect(picture(page)).to_have_attribute("alt", "b.jpg")
    expect(page.locator("#slideshow")).to_have_attribute("aria-pressed", "false")


def test_the_open_photo_and_its_link_follow_a_move(rig, visit):
    daemon = started_with(rig, "trip/a.jpg", "trip/b.jpg", "trip/c.jpg")
    page = visit(daemon, "?photo=trip/b.jpg", expected=["404"])
    expect(picture(page)).to_have_attribute("alt", "b.jpg")
    (rig.drop / "trip/b.jpg").rename(rig.drop / "trip/z.jpg")
    expect(picture(page)).to_have_attribute("alt", "z.jpg")
    (rig.drop / "trip").rename(rig.drop / "Rome")
    expect(page).to_have_url(re.compile(r"photo=Rome/z\.jpg$"))
    expect(page.locator("#position")).to_have_text("2 of 3")
    daemon.wait_until_done(3)
    linked = visit(daemon, "?photo=trip/b.jpg", expected=["404"])
    expect(picture(linked)).to_have_attribute("src", re.compile("/Rome/z.jpg"))


def test_the_open_photo_follows_its_filing_and_its_link_outlasts_a_restart(rig, visit):
    Shelf(rig, rig.home / "library").put("other.jpg", shot(2))
    daemon = rig.start()
    daemon.api("pause", {})
    rig.add("a.jpg", shot(1))
    page = visit(daemon, "?folder=_inbox", expected=["404", "net::ERR_"])
    tile(page, "_inbox/a.jpg").click()
    page.locator("#notice").get_by_role("button", name="Resume").click()
    expect(picture(page)).to_have_attribute("src", re.compile(f"/{DAY}/a.jpg"))
    daemon.stop()
    linked = visit(rig.start(), "?photo=_inbox/a.jpg", expected=["404"])
    expect(picture(linked)).to_have_attribute("src", re.compile(f"/{DAY}/a.jpg"))


def test_a_deleted_photo_is_said_to_be_gone_and_no_other_takes_its_place(rig, visit):
    page = visit(started_with(rig, "a.jpg", "b.jpg", "c.jpg"), "?photo=b.jpg", expected=["404"])
    expect(page.locator("#position")).to_have_text("2 of 3")
    (rig.drop / "b.jpg").unlink()
    expect(page.locator("#notice h3")).to_have_text("No longer here")
    expect(page.locator(".tile")).to_have_count(2)
    expect(page.locator("#viewer-name")).to_have_text("b.jpg")
    page.get_by_label("Next photo").click()
    expect(picture(page)).to_have_attribute("alt", "c.jpg")


def test_a_picture_that_could_not_be_loaded_can_be_retried(rig, visit):
    page = visit(started_with(rig, "a.jpg"), expected=["net::ERR_FAILED"])
    for route in ("**/renditions/high/**", "**/api/photos/*"):
        page.route(route, lambda request: request.abort())
        tile(page, "a.jpg").click()
        expect(page.locator("#notice h3")).to_have_text("Could not be loaded")
        page.unroute(route)
        page.locator("#notice").get_by_role("button", name="Retry").click()
        expect(picture(page)).to_have_js_property("naturalWidth", 400)
        expect(page.locator("#stage")).to_be_focused()
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("photo="))


def test_a_connection_that_goes_silent_is_noticed_even_in_the_viewer(rig, visit):
    daemon = started_with(rig, "a.jpg", "b.jpg")
    page = visit(daemon, "?photo=a.jpg", expected=["404"])
    page.clock.install()
    page.reload()
    expect(picture(page)).to_be_visible()
    frozen = psutil.Process(daemon.process.pid)
    frozen.suspend()
    (rig.drop / "b.jpg").unlink()
    warnings = page.locator("#viewer .warnings")

    def is_noticed():
        page.clock.fast_forward(30_000)
        return "Not connected" in warnings.inner_text()

    wait_for(is_noticed)
    expect(warnings).to_be_in_viewport()
    frozen.resume()
    expect(warnings).to_be_empty()
    expect(page.locator("#position")).to_have_text("1 of 1")
