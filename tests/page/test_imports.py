"""What the page says of an import."""

import re

from playwright.sync_api import expect

from tests.inbox.shelf import DAY, shot, sidecar
from tests.page.steps import picture, tile
from tests.sources.family import Family, put


def test_each_file_of_a_source_is_accounted_for(rig, visit):
    family, markup = Family(rig), "<b onclick=alert(1)>.jpg"
    family.put("old/first.jpg", shot(1))
    phone, _ = family.source("phone", "move"), family.source("mum", "copy")
    daemon = rig.start()
    daemon.wait_until_done(1)
    page = visit(daemon, expected=["404"])  # for a tile whose photo is filed just as it is drawn
    expect(page.locator(".pictured")).to_have_count(1)
    files = {"again.jpg": shot(1), markup: shot(2), "scan.jpg": shot(3, None), "notes.txt": b"text"}
    put(phone, files, mtime=1_500_030_000)

    expect(page.locator("#toast span")).to_have_text("1 file was in the library already")
    page.get_by_role("button", name="Show", exact=True).click()
    rows = page.locator(".import")
    expect(rows).to_have_text([re.compile(r"again\.jpg\s+Already in the library as old/first")])
    rows.locator("a").click()
    expect(picture(page)).to_have_attribute("alt", "first.jpg")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="No date of their own").click()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text(re.compile("its modification time, 1. Jul 2017"))
    page.get_by_role("link", name="Filed 2").click()
    expect(rows.filter(has_text=markup)).to_contain_text(f"Filed as {DAY}/")
    page.get_by_role("link", name="Not filed").click()
    expect(rows).to_have_text([re.compile(r"notes\.txt\s+It is not a photo, a video or a sidecar")])
    expect(page.locator("#backlog")).to_have_text("1 file not filed")
    page.get_by_role("link", name="mum").click()
    expect(page.locator("#import-note")).to_have_text("Nothing has been imported from here yet.")


def test_a_good_photo_that_cannot_be_filed_says_so_and_can_be_retried(rig, visit):
    family = Family(rig)
    obstacle = family.put("2020", b"a file, where a folder is needed")
    put(family.source("phone", "move"), {"a.jpg": shot(1)})
    page = visit(rig.start())
    expect(tile(page, "_phone/a.jpg").locator(".flag")).to_have_text("Cannot be filed")
    expect(page.locator("#pace")).to_contain_text("1 held")
    page.locator(".filter[data-state=held]").click()
    expect(page.locator(".folder", has_text="phone").locator(".count")).to_have_text("1")
    tile(page, "_phone/a.jpg").click()
    expect(page.locator("#facts")).to_contain_text("Cannot be filed")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Imports").click()
    expect(page.locator(".import")).to_have_count(1)
    expect(page.locator("#import-sources")).to_contain_text("phone 1 held")
    obstacle.unlink()
    page.get_by_label("Retry a.jpg").last.click()
    expect(page.get_by_role("link", name="Filed 1")).to_be_visible()
    expect(page.locator("#backlog")).to_have_text("Nothing waiting")


def test_a_card_is_said_to_be_safe_to_format_only_when_the_library_has_all_of_it(rig, visit):
    card = Family(rig).source("card", "copy", removable=True)
    put(card, {"a.jpg": shot(1), "notes.txt": b"text"})
    daemon = rig.start()
    page = visit(daemon, "?imports=card", expected=["net::ERR_"])
    verdict = page.locator("#import-card")
    expect(verdict).to_have_text("Not safe to format: the library lacks 1 file: notes.txt.")
    (card / "notes.txt").unlink()
    expect(verdict).to_have_text("Safe to format: the library has its 1 file.")
    daemon.stop()  # after which the card could be swapped without the page hearing of it
    expect(verdict).to_contain_text("Do not format this card yet")


def test_a_sidecar_is_not_counted_as_undated_and_a_broken_file_says_what_is_wrong(rig, visit):
    files = {"scan.jpg": shot(1, None), "scan.xmp": sidecar({}), "bad.jpg": b"no picture"}
    put(Family(rig).source("phone", "move"), files, mtime=1_500_030_000)
    page, rows = visit(rig.start(), "?imports=phone"), ".import"
    expect(page.get_by_role("link", name="Filed 2")).to_be_visible()
    expect(page.get_by_role("link", name="No date of their own 1")).to_be_visible()
    expect(page.locator(rows, has_text="no date of its own")).to_have_text([re.compile("scan.jpg")])
    page.get_by_role("link", name="Not filed").click()
    expect(page.locator(rows)).to_have_text([re.compile("No known picture format", re.I)])
    page.goto(f"{page.url}&at=50")
    expect(page.locator("#import-note")).to_have_text("There are no more.")
