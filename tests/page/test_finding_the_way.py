"""The Back button, signing in, the focus, and the layouts."""

import re

import pytest
from playwright.sync_api import expect

from tests.drawings import photo
from tests.inbox.shelf import shot
from tests.page.browser import DESKTOP, PHONE, SIDEWAYS, on_screen, scroll_to
from tests.page.steps import OWNER, TOKENS, VIEWER, picture, sign_in, started_with, tile
from tests.sources.family import Family, put

_CONTROLS = """() => [...document.querySelectorAll("a[href], button, select, #search-box")]
    .filter((control) => control.checkVisibility() && !control.matches("#skip, #grid *"))
    .map((control) => [control.outerHTML.slice(0, 80), control.getBoundingClientRect().toJSON()])"""


def test_back_from_a_linked_photo_leads_to_the_grid(rig, visit):
    page = visit(started_with(rig, "trip/a.jpg"), "?folder=trip&photo=trip/a.jpg")
    expect(picture(page)).to_be_visible()
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    assert on_screen(page) == ["trip/a.jpg"]


def test_a_link_whose_photo_is_no_path_shows_the_grid(rig, visit):
    page = visit(started_with(rig, "a.jpg"), "?photo=../status")
    assert on_screen(page) == ["a.jpg"]
    expect(page.locator("#viewer")).to_be_hidden()


def test_a_search_does_not_lose_the_place(paused, visit):
    page = visit(paused(*(f"trip/{number}.jpg" for number in range(200))), "?folder=trip")
    expect(page.locator(".tile").first).to_have_attribute("aria-setsize", "200")
    first, search = tile(page, scroll_to(page, 0.5)[0]), page.get_by_label("Search by name")
    search.fill("199")
    expect(page.locator(".tile")).to_have_count(1)
    search.fill("")
    expect(first).to_be_in_viewport()
    scroll_to(page, 0)
    page.go_back()
    expect(first).to_be_in_viewport()


def test_the_link_that_clears_a_search_returns_to_the_place_too(paused, visit):
    page = visit(paused(*(f"{number}.jpg" for number in range(100))), "?order=natural")
    expect(page.locator(".tile").first).to_have_attribute("aria-setsize", "100")
    first = tile(page, scroll_to(page, 0.5)[0])
    page.get_by_label("Search by name").fill("winter")
    page.get_by_role("link", name="Clear the search").click()
    expect(first).to_be_in_viewport()


def test_back_passes_over_a_click_that_led_nowhere_and_closes_the_downloads(rig, visit):
    page = visit(started_with(rig, "trip/a.jpg"))
    for _ in range(2):
        page.locator(".folder", has_text="trip").click()
        expect(page.locator("#title")).to_have_text("trip")
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#downloads")).to_be_visible()
    page.go_back()
    expect(page.locator("#title")).to_have_text("All photos")
    expect(page.locator("#downloads")).to_be_hidden()


def test_the_focus_goes_to_the_photos_when_its_control_has_gone(paused, visit):
    page = visit(paused("a.jpg"))
    for name in ("Cancel", "Undo"):
        page.get_by_role("button", name=name).press("Enter")
        expect(tile(page, "a.jpg").locator("a")).to_be_focused()


def test_signing_out_asks_for_a_token_again_and_is_offered_only_with_one(rig, visit):
    daemon = started_with(rig, "a.jpg")
    page = visit(daemon)
    expect(page.locator("#folder-list li")).to_have_count(1)
    expect(page.locator("#sign-out")).to_be_hidden()
    page.close()
    daemon.stop()

    page = visit(rig.start(**TOKENS), expected=["401"])
    sign_in(page, VIEWER)
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, OWNER)
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_escape_leaves_the_focus_on_the_photo_that_was_seen_last(rig, visit):
    page = visit(started_with(rig, "a.jpg", "b.jpg", "c.jpg"))
    tile(page, "a.jpg").click()
    for name in ("b.jpg", "c.jpg"):
        page.keyboard.press("ArrowRight")
        expect(picture(page)).to_have_attribute("alt", name)
    page.keyboard.press("Escape")
    expect(tile(page, "c.jpg").locator("a")).to_be_focused()


def test_signing_in_leaves_no_form_behind_and_holds_for_a_link_on_another_site(rig, visit):
    daemon = started_with(rig, "trip/a.jpg", **TOKENS)
    page = visit(daemon, "?before", expected=["401"])
    page.goto(f"{daemon.url}/?folder=trip")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    sign_in(page, OWNER)
    expect(page.locator(".pictured")).to_have_count(1)
    page.go_back()
    expect(page).to_have_url(f"{daemon.url}/?before")
    expect(page.locator("#title")).to_have_text("All photos")

    page.goto(f"data:text/html,<a href='{daemon.url}/?photo=trip/a.jpg'>Look</a>")
    page.get_by_role("link").click()
    expect(picture(page)).to_be_visible()


def test_a_viewer_sees_no_control_and_no_path_of_the_server(rig, visit):
    family = Family(rig)
    family.put("trip/a.jpg", shot(1))
    family.put("trip/bad.jpg", b"no picture")
    family.source("phone", "move")
    family.source("away", "copy", is_there=False)
    daemon = rig.start(**TOKENS)
    daemon.wait_for_metrics({"photos:done": 1, "photos:failed": 1})
    daemon.api("pause", {}, headers={"Authorization": f"Bearer {OWNER}"})
    family.put("trip/waiting.jpg", shot(2))

    page = visit(daemon, "?folder=trip&imports=phone&state=failed", expected=["401"])
    sign_in(page, VIEWER)
    expect(page.locator(".tile")).to_have_count(3)
    expect(page.locator("#warnings")).to_contain_text("A source is offline")
    expect(page.get_by_role("button")).to_have_text(["Skip to the photos", "Sign out", "Download"])
    expect(page.locator("#show-imports")).to_be_hidden()
    for name in ("bad.jpg", "waiting.jpg"):
        page.goto(f"{daemon.url}/?photo=trip/{name}")
        expect(page.locator("#notice")).to_be_visible()
        expect(page.locator("#notice button")).to_be_hidden()
        assert str(rig.home) not in page.content()
    page.goto(f"{daemon.url}/?photo=trip/a.jpg")
    with page.expect_download() as started:
        page.locator("#download").click()
    assert started.value.failure() is None


@pytest.mark.parametrize("screen", [DESKTOP, PHONE, SIDEWAYS], ids=["desk", "upright", "sideways"])
def test_no_control_is_cut_off_and_a_finger_has_44_pixels(rig, visit, screen):
    family = Family(rig)
    put(family.source("mum", "copy"), {"a.jpg": shot(1), "b.jpg": shot(2, "2001:01:01 10:00:00")})
    put(family.source("phone", "move"), {"cut.jpg": photo()[:3000], "notes.txt": b"text"})
    family.put("bad.jpg", b"no picture")
    daemon = rig.start()
    daemon.wait_for_metrics({"source_files:mum:imported": 2, "backlog": 0})
    daemon.api("pause", {})
    for name in ("waiting", "unwanted"):
        family.put(f"{name}.jpg", shot(3))
    daemon.wait_for_metrics({"backlog": 2})
    daemon.api("cancel", {"paths": ["unwanted.jpg"]})

    page, least = visit(daemon, **screen), 44 if screen.get("has_touch") else 32
    for query, last in [
        ("", "#cancel"),
        ("?imports=mum", ".import"),
        ("?photo=bad.jpg", "#notice"),
    ]:
        page.goto(f"{daemon.url}/{query}")
        expect(page.locator(last).first).to_be_visible()
        for control, box in page.evaluate(_CONTROLS):
            assert 0 <= box["left"] < box["right"] <= screen["viewport"]["width"], control
            assert min(box["width"], box["height"]) >= least, control
        assert page.evaluate("document.documentElement.scrollWidth") == screen["viewport"]["width"]


def test_a_phone_held_sideways_has_room_for_over_two_rows_and_a_menu_of_filters(rig, visit):
    rig.add("trip/bad.jpg", b"no picture")
    page = visit(started_with(rig, "trip/a.jpg"), "?folder=trip", **SIDEWAYS)
    expect(page.locator(".tile")).to_have_count(2)
    expect(page.locator("#folders")).to_be_hidden()
    room, row = (
        each.bounding_box() for each in (page.locator("#scroller"), tile(page, "trip/a.jpg"))
    )
    assert room["height"] > 2.3 * row["height"]
    page.locator("#filter-menu").select_option("failed")
    expect(page).to_have_url(re.compile("state=failed"))
    expect(page.get_by_role("button", name="Retry 1 failed")).to_be_visible()


def test_the_whole_form_for_the_token_fits_on_a_phone_held_sideways(rig, visit):
    page = visit(rig.start(**TOKENS), expected=["401"], **SIDEWAYS)
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    expect(page.locator("form")).to_be_in_viewport(ratio=1)
