"""The photos by date and by folder, the search, and the zips."""

import re
import zipfile

from PIL import Image
from playwright.sync_api import expect

from tests.drawings import photo
from tests.inbox.shelf import shot, sidecar
from tests.page.browser import on_screen, scroll_to
from tests.page.steps import holding_back, started_with, tile


def test_the_newest_come_first_under_their_months_and_a_year_can_be_jumped_to(rig, visit):
    for year in (2019, 2021, 2024):
        for day in range(1, 24):
            rig.add(f"{year % 7}/{day}.jpg", shot(day, f"{year}:06:{day:02} 12:00:00"))
    rig.add("scan.jpg", shot(taken=None))
    rig.add("scan.xmp", sidecar({"photoshop:DateCreated": "1987"}))
    daemon = rig.start()
    daemon.wait_until_done(70)
    page = visit(daemon)
    assert on_screen(page)[:2] == ["1/23.jpg", "1/22.jpg"]
    expect(page.locator(".month h2").first).to_have_text("June 2024")
    expect(page.locator("#years option")).to_have_text(["Year", "2024", "2021", "2019", "1987"])

    page.get_by_label("Go to a year").select_option("2021")
    expect(page.get_by_role("heading", name="June 2021")).to_be_in_viewport()
    expect(page.locator("#month-in-view")).to_have_text("June 2021")
    assert on_screen(page)[0] == "5/23.jpg"
    page.reload()
    assert on_screen(page)[0] == "5/23.jpg"

    rig.add("new.jpg", shot(99, "2025:01:01 12:00:00"))
    expect(page.locator("#years option").nth(1)).to_have_text("2025")
    expect(tile(page, "5/23.jpg")).to_have_attribute("aria-posinset", "25")
    assert on_screen(page)[0] == "5/23.jpg"
    tile(page, "5/23.jpg").locator("a").focus()
    page.keyboard.press("ArrowUp")  # into the last row of the month above, which is not full
    expect(tile(page, "1/3.jpg").locator("a")).to_be_focused()
    assert scroll_to(page, 1)[-1] == "scan.jpg"
    expect(page.locator(".month h2").last).to_have_text("Some time in 1987")


def test_folders_and_their_photos_are_in_natural_order(rig, visit):
    folders = ["Abbey", "ärmel", "Day 1", "day 2", "day 10", "Zoo"]
    paths = [f"trip/{folder}/IMG_{number}.jpg" for folder in folders for number in (9, 10)]
    page = visit(started_with(rig, *reversed(paths)), "?folder=trip")
    assert on_screen(page) == paths
    expect(page.locator("#folder-list .name")).to_have_text(["All photos", "trip", *folders])
    page.get_by_role("link", name="By date").click()
    expect(page).to_have_url(re.compile(r"\?folder=trip&order=newest$"))
    expect(page.locator(".tile").first).to_have_attribute("data-path", paths[-1])


def test_a_search_overlooks_accents_and_curly_quotes_and_shows_the_folder(rig, visit):
    curly = "Anna\N{RIGHT SINGLE QUOTATION MARK}s"
    page = visit(started_with(rig, "trips/Zürich.jpg", f"{curly}/cake.jpg", "other.jpg"))
    for typed, name, folder in [("zurich", "Zürich.jpg", "trips"), ("anna's", "cake.jpg", curly)]:
        page.get_by_label("Search by name").fill(typed)
        expect(page.locator(".tile .name")).to_have_text([name])
        expect(page.locator(".tile .where")).to_have_text([folder])
        expect(page.locator(".pictured .caption")).to_have_css("opacity", "1")


def test_a_folder_named_like_the_inbox_keeps_its_name_where_there_is_no_library(rig, visit):
    page = visit(started_with(rig, "_inbox/a.jpg"), "?folder=_inbox")
    expect(page.locator("#folder-list .name")).to_have_text(["All photos", "_inbox"])
    expect(page.locator("#title")).to_have_text("_inbox")
    expect(page.locator("#show-imports")).to_be_hidden()


def test_a_folder_and_a_month_are_downloaded_in_the_size_that_is_named(rig, visit):
    rig.add("trip/june.jpg", photo(1, (1200, 900)), mtime=1_592_000_000)
    rig.add("trip/july.jpg", photo(2, (1200, 900)), mtime=1_594_500_000)
    rig.add("home/july.jpg", photo(3, (1200, 900)), mtime=1_594_500_000)
    daemon = rig.start()
    daemon.wait_until_done(3)

    names = []

    def download(page, offer):
        expect(page.locator("#downloads")).to_contain_text("2 photos, as a zip")
        link = page.get_by_role("link", name=offer)
        expect(link).to_contain_text(re.compile(r"about \d+ kB"))
        with page.expect_download() as started:
            link.click()
        names.append(started.value.suggested_filename)
        with zipfile.ZipFile(started.value.path()) as archive:
            return {name: Image.open(archive.open(name)).width for name in archive.namelist()}

    page = visit(daemon, "?folder=trip")
    page.get_by_role("button", name="Download").click()
    assert download(page, "Pictures up to 960 px") == {"july.jpg": 960, "june.jpg": 960}
    page = visit(daemon)
    page.get_by_label("Download July 2020").click()
    assert download(page, "up to 320 px") == {"home/july.jpg": 320, "trip/july.jpg": 320}
    page.goto(f"{daemon.url}/?folder=trip&order=newest")
    page.get_by_label("Download July 2020").click()
    with page.expect_download() as started:
        page.get_by_role("link", name="up to 320 px").click()
    assert [*names, started.value.suggested_filename] == [
        "trip.zip",
        "2020-07.zip",
        "trip 2020-07.zip",
    ]
    tile(page, "trip/july.jpg").click()
    expect(page.locator("#download")).to_have_text("1200 \N{MULTIPLICATION SIGN} 900")


def test_the_first_screen_does_not_wait_for_the_library_to_be_counted(rig, paused, visit):
    daemon = paused()
    for number in range(500):  # more than the page asks for at first
        rig.add(f"{number}.jpg", photo(0, (16, 16)), mtime=1_592_000_000 - number * 86400)
    daemon.wait_for_metrics({"backlog": 500})
    page = visit(daemon, "?q=nothing")
    with holding_back(page, "(timeline|folders)"):
        page.goto(daemon.url)
        assert on_screen(page)[:2] == ["0.jpg", "1.jpg"]
        expect(page.locator(".month h2").first).to_have_text("June 2020")
        expect(page.locator("#years")).to_be_hidden()
    expect(page.locator("#years option")).to_have_text(["Year", "2020", "2019"])
    assert scroll_to(page, 1)[-1] == "499.jpg"
