"""The page in a real browser, against a real daemon."""

import re

from playwright.sync_api import expect

from tests.drawings import photo, shows
from tests.page.browser import on_screen, scroll_to
from tests.page.steps import picture, plain, sign_in, started_with, tile, wait_for_colour
from tests.rig import wait_for


def test_what_is_on_the_screen_is_rendered_first_and_what_left_it_drops_back(rig, visit):
    daemon = rig.start(queue__capacity=50, workers__min=1, workers__max=1)
    (worker,) = daemon.freeze_workers(1)
    rig.add("running.jpg")
    daemon.wait_for_metrics({"workers:busy": 1})
    for number in range(200):
        rig.add(f"card/{number:03}.jpg")
    daemon.wait_for_metrics({"backlog": 201})

    page, claims = visit(daemon, "?folder=card"), [[]]

    def note_claim(response):
        if response.url.endswith("/viewing"):
            claims.append(response.request.post_data_json["paths"])

    page.on("response", note_claim)
    left = on_screen(page)
    daemon.wait_for_metrics({"queue_depth:viewing": len(left)})
    middle = scroll_to(page, 0.5)
    assert len(middle) > 10
    assert not set(left) & set(middle)
    wait_for(lambda: on_screen(page) == claims[-1], lambda: f"{middle} {claims}")
    daemon.wait_for_metrics({"queue_depth:viewing": len(middle)})

    other_tab = visit(daemon, "?folder=card&at=30")
    closed = on_screen(other_tab)
    daemon.wait_for_metrics({"queue_depth:viewing": len(middle) + len(closed)})
    other_tab.close()
    daemon.wait_for_metrics({"queue_depth:viewing": len(middle), "backlog": 201})

    worker.resume()
    daemon.wait_until_done(201)
    order = daemon.rendered()[1:]
    assert order[: len(middle)] == middle
    assert min(map(order.index, left + closed)) > 100  # the earliest arrivals are last again
    for path in middle:
        expect(tile(page, path)).to_have_class(re.compile("pictured"))


def test_photos_appear_change_and_vanish_with_no_reload(rig, visit):
    page = visit(started_with(rig))
    expect(page.locator("#empty")).to_contain_text(str(rig.drop))
    page.evaluate("window.isFirstLoad = true")
    rig.add("a.jpg", plain((200, 0, 0)), mtime=1000)
    rig.add("trip/b.jpg")
    wait_for_colour(tile(page, "a.jpg"), (200, 0, 0))
    expect(page.locator("#folder-list .name")).to_have_text(["All photos", "trip"])

    rig.add("a.jpg", plain((0, 0, 200)), mtime=1000)
    wait_for_colour(tile(page, "a.jpg"), (0, 0, 200))
    (rig.drop / "trip/b.jpg").unlink()
    expect(page.locator(".tile")).to_have_count(1)
    expect(page.locator("#folder-list .name")).to_have_text(["All photos"])
    assert page.evaluate("window.isFirstLoad")


def test_any_name_loads_and_stays_text(rig, visit):
    markup = "<img src=x onerror=alert(1)><script>alert(2)<\\script>"
    names = ["#1.jpg", "100%25 %.jpg", f"{markup}/{markup}.jpg", "caf\udce9.jpg", "why?a=b&c.jpg"]
    page = visit(started_with(rig, *names))
    expect(page.locator(".pictured")).to_have_count(len(names))
    expect(page.locator(".tile .name").nth(2)).to_have_text(f"{markup}.jpg")
    expect(page.locator("#folder-list .name").last).to_have_text(markup)

    for seed in range(len(names)):
        page.locator(".tile a").nth(seed).click()
        page.reload()  # so that the name has been through the address
        expect(page.locator("#position")).to_have_text(f"{seed + 1} of {len(names)}")
        with page.expect_download() as started:
            page.locator("#download").click()
        assert shows(started.value.path(), seed)
        assert page.locator("script, img[src=x]").count() == 1
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("photo="))


def test_the_keyboard_alone_opens_steps_and_closes(rig, visit):
    page = visit(started_with(rig, "a.jpg", "b.jpg", "c.jpg"))
    on_screen(page)
    for key, focused in [("Tab", "#skip"), ("Enter", "[data-path='a.jpg'] a")]:
        page.keyboard.press(key)
        expect(page.locator(focused)).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(tile(page, "b.jpg").locator("a")).to_be_focused()
    page.keyboard.press("Enter")
    expect(picture(page)).to_have_attribute("src", re.compile("/high/b.jpg"))
    expect(page.locator("#facts")).to_contain_text("400 \N{MULTIPLICATION SIGN} 300")
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"\?photo=c\.jpg$"))

    page.keyboard.press("Escape")
    expect(tile(page, "c.jpg").locator("a")).to_be_focused()


def test_filters_search_and_retry_and_the_address_holds_the_view(rig, visit):
    rig.add("trip/Été.jpg")
    rig.add("trip/bad.jpg", b"no picture")
    rig.add("cut.jpg", photo()[:3000])
    daemon = rig.start(workers__max=1)
    page = visit(daemon)
    expect(tile(page, "cut.jpg")).to_contain_text("Incomplete")
    page.locator(".folder", has_text="trip").locator("a").click()
    page.locator(".filter[data-state=failed]").click()
    expect(page).to_have_url(re.compile(r"\?folder=trip&state=failed$"))
    page.reload()
    expect(page.locator(".tile")).to_have_text([re.compile("No known picture format", re.I)])
    page.get_by_label("Retry bad.jpg").click()
    daemon.wait_for_metrics({"jobs_total:failed": 2})

    page.go_back()
    expect(page.locator(".tile")).to_have_count(2)
    page.get_by_label("Search by name").fill("éTÉ")
    expect(page.locator(".tile .name")).to_have_text(["Été.jpg"])
    page.get_by_label("Search by name").fill("winter")
    expect(page.locator("#empty h2")).to_have_text("Nothing matches “winter”")


def test_the_header_tells_of_the_work_and_steers_it(rig, visit):
    daemon = rig.start(workers__min=1, workers__max=1)
    (worker,) = daemon.freeze_workers(1)
    page = visit(daemon)
    rig.add("first.jpg")
    expect(page.locator(".worker")).to_have_text(re.compile("first.jpg.*Reading"))
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#warnings")).to_contain_text("Paused")
    worker.resume()
    daemon.wait_until_done(1)
    for path in ("keep/a.jpg", "skip/b.jpg", "skip/c.jpg"):
        rig.add(path)
    expect(page.locator("#backlog")).to_have_text("3 photos waiting")
    page.locator(".folder", has_text="skip").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#toast span")).to_have_text("Cancelled 2 photos")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#backlog")).to_have_text("Nothing waiting")
    daemon.wait_for_metrics({"photos:done": 2, "photos:cancelled": 2})

    rig.drop.rename(rig.home / "away")
    expect(page.locator("#warnings")).to_contain_text("The drop folder is offline")


def test_the_token_is_asked_for_once_and_the_page_outlasts_a_restart(rig, visit):
    rig.settings = {"http__token": "sesame-0123456789"}
    daemon = started_with(rig, "trip/a.jpg")
    page = visit(daemon, "?folder=trip", expected=("401", "net::ERR_"))
    sign_in(page, rig.settings["http__token"])
    expect(page.locator("#title")).to_have_text("trip")
    (cookie,) = page.context.cookies()
    assert (cookie["sameSite"], cookie["httpOnly"]) == ("Strict", True)

    expect(page.locator(".pictured")).to_have_count(1)
    daemon.stop()
    expect(page.locator("#warnings")).to_contain_text("Not connected")
    rig.add("trip/b.jpg")
    rig.start(listen=daemon.url.removeprefix("http://"))
    expect(page.locator(".pictured")).to_have_count(2)
    expect(page.locator("#warnings")).to_be_empty()


def test_a_long_folder_has_few_nodes_and_keeps_its_place(rig, paused, visit):
    paths = [f"{number:04}.jpg" for number in range(1500)]
    page = visit(paused(*paths), "?order=natural")
    expect(page.locator(".filter .count").first).to_have_text("1,500")
    assert scroll_to(page, 1)[-1] == paths[-1]
    seen = scroll_to(page, 0.5)
    assert page.locator(".tile").count() <= 3 * len(seen)
    expect(page).to_have_url(re.compile(rf"&at={paths.index(seen[0])}$"))
    page.reload()
    assert on_screen(page)[0] == seen[0]

    for path in paths[:100]:
        (rig.drop / path).unlink()
    expect(tile(page, seen[0])).to_have_attribute("aria-posinset", str(paths.index(seen[0]) - 99))
    assert seen[0] in on_screen(page)
