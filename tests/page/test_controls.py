"""The controls that steer the work do what they say, and the header tells how it stands."""

import re

from playwright.sync_api import expect

from tests.drawings import photo
from tests.page.browser import PHONE, on_screen, scroll_to
from tests.page.steps import click_twice, holding_back, started_with, tile
from tests.rig import wait_for


def test_a_click_on_a_folders_count_opens_it_and_a_cancel_can_be_undone(paused, visit):
    daemon = paused("trip/a.jpg", "trip/b.jpg", "trip/unwanted.jpg")
    daemon.api("cancel", {"paths": ["trip/unwanted.jpg"]})
    page = visit(daemon)
    page.locator(".folder", has_text="trip").locator(".count").click()
    expect(page.locator("#title")).to_have_text("trip")
    assert daemon.api("status")["backlog"] == 2

    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#toast span")).to_have_text("Cancelled 2 photos")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#toast span")).to_have_text("2 photos waiting again")
    assert daemon.api("photos/trip/unwanted.jpg")["state"] == "cancelled"


def test_retry_takes_only_what_the_filter_shows_and_keeps_the_focus(rig, visit):
    for name in ("bad", "worse"):
        rig.add(f"{name}.jpg", name.encode())
    daemon = rig.start()
    daemon.wait_for_metrics({"photos:failed": 2})
    daemon.api("pause", {})
    rig.add("unwanted.jpg")
    daemon.wait_for_metrics({"backlog": 1})
    daemon.api("cancel", {"paths": [""]})

    page = visit(daemon, "?state=failed&order=natural")
    page.get_by_label("Retry bad.jpg").click()
    expect(tile(page, "worse.jpg").locator("a")).to_be_focused()
    page.get_by_role("button", name="Retry 1 failed").click()
    expect(page.locator("#empty h2")).to_have_text("No photos are failed")
    expect(page.locator("#scroller")).to_be_focused()
    daemon.wait_for_metrics({"backlog": 2, "photos:cancelled": 1})


def test_the_second_half_of_a_double_click_presses_nothing_new(paused, visit):
    daemon = paused(*(f"trip/{number}.jpg" for number in range(80)))
    daemon.api("cancel", {"paths": ["trip"]})
    page, commands = visit(daemon, "?folder=trip&state=cancelled"), []
    page.on("request", lambda r: r.method == "POST" and commands.append(r.url.rpartition("/")[2]))
    retry, pause = page.get_by_role("button", name="Retry 80 cancelled"), page.locator("#pause")
    click_twice(page, retry, lambda: expect(page.locator("#retry")).to_be_hidden())

    page.locator(".filter[data-state=pending]").click()
    expect(page.locator(".tile").first).to_have_attribute("aria-setsize", "80")
    seen = scroll_to(page, 0.5)
    tile(page, seen[7]).click()
    expect(page.locator("#position")).to_be_visible()
    click_twice(
        page, page.locator("#close"), lambda: expect(page.locator("#viewer")).to_be_hidden()
    )
    expect(tile(page, seen[7]).locator("a")).to_be_focused()
    expect(page).to_have_url(re.compile("folder=trip&state=pending"))
    assert on_screen(page) == seen

    click_twice(page, pause, lambda: expect(pause).to_have_text("Pause"))
    expect(page.locator("#warnings")).to_be_empty()
    assert [name for name in commands if name != "viewing"] == ["retry", "resume"]


def test_the_folder_that_was_prioritized_last_goes_first_even_after_a_retry(rig, paused, visit):
    daemon = paused(*(f"{folder}/{number}.jpg" for folder in "abc" for number in (1, 2)))
    for command in ("cancel", "retry"):
        daemon.api(command, {"paths": [""]})
    for folder in "bc":
        page = visit(daemon, f"?folder={folder}")
        page.get_by_role("button", name="Prioritize").click()
        expect(page.locator("#toast span")).to_have_text("Prioritized 2 photos")
        page.close()
    daemon.stop()  # which ends the claims of those pages, as what is on a screen would go first
    daemon = rig.start(workers__max=1)
    daemon.api("resume", {})
    daemon.wait_until_done(6)
    assert daemon.rendered() == [f"{folder}/{number}.jpg" for folder in "cba" for number in (1, 2)]


def test_the_progress_bar_is_of_the_present_backlog_and_the_header_leaves_nothing_out(rig, visit):
    daemon = started_with(rig, *(f"old/{number}.jpg" for number in range(19)))
    page = visit(daemon)
    rig.add("cut.jpg", photo()[:3000])
    expect(page.locator("#backlog")).to_have_text("1 file incomplete")
    daemon.api("pause", {})
    for name in ("new", "unwanted"):
        rig.add(f"{name}.jpg", seed=77)
    wait_for(lambda: daemon.api("status")["backlog"] == 2)
    daemon.api("cancel", {"paths": ["unwanted.jpg"]})
    expect(page.locator("#pace")).to_have_text("Paused · 1 incomplete · 1 cancelled")
    expect(page.locator("#progress")).to_be_visible()
    expect(page.locator("#progress")).to_have_js_property("position", 0)


def test_a_double_tap_presses_nothing_new_either(paused, visit):
    page, commands = visit(paused("a.jpg"), **PHONE), []
    page.on("request", lambda r: r.method == "POST" and commands.append(r.url.rpartition("/")[2]))
    pause = page.locator("#pause")
    expect(pause).to_have_text("Resume")
    # The page's clock stands still, so that the taps are a double one however slow the machine.
    page.evaluate("() => { performance.now = () => 1000; }")
    for _ in range(2):
        # As in a browser that counts every tap as a first one.
        pause.dispatch_event("click", {"detail": 1})
        expect(pause).to_have_text("Pause")
    expect(page.locator("#backlog")).to_have_text("Nothing waiting")
    assert [name for name in commands if name != "viewing"] == ["resume"]


def test_a_double_click_on_cancel_keeps_the_undo_and_one_on_next_takes_two_steps(paused, visit):
    page = visit(paused("trip/1.jpg", "trip/2.jpg", "trip/3.jpg"), "?folder=trip")
    page.get_by_role("button", name="Cancel").dblclick()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#toast span")).to_have_text("3 photos waiting again")
    tile(page, "trip/1.jpg").click()
    name = page.locator("#viewer-name")
    click_twice(page, page.locator("#next"), lambda: expect(name).to_have_text("2.jpg"))
    expect(name).to_have_text("3.jpg")


def test_retry_is_never_offered_with_the_count_of_another_folder(rig, visit):
    for path in ("few/1.jpg", "many/1.jpg", "many/2.jpg"):
        rig.add(path, path.encode())
    page = visit(rig.start(), "?folder=many")
    expect(page.locator("#retry")).to_have_text("Retry 2 failed")
    with holding_back(page, "folders"):
        page.locator(".folder", has_text="few").click()
        expect(page.locator(".tile")).to_have_count(1)
        expect(page.locator("#retry")).to_be_hidden()
    expect(page.locator("#retry")).to_have_text("Retry 1 failed")


def test_the_progress_bar_starts_over_after_the_page_has_heard_nothing(rig, visit):
    daemon = started_with(rig)
    page = visit(daemon, expected=["net::ERR_"])
    expect(page.locator("#backlog")).to_have_text("Nothing waiting")
    daemon.stop()
    for number in range(3):
        rig.add(f"{number}.jpg", seed=number)
    rig.once()
    rig.tell("pause")
    rig.add("new.jpg", seed=9)
    elsewhere = rig.start()
    elsewhere.wait_for_metrics({"backlog": 1})
    elsewhere.stop()
    rig.start(listen=daemon.url.removeprefix("http://"))
    expect(page.locator("#backlog")).to_have_text("1 photo waiting")
    expect(page.locator("#progress")).to_have_js_property("position", 0)
