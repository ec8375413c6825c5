"""Videos on the page, in a real browser."""

from playwright.sync_api import expect

from tests.clips import clip, slow_clip, usual
from tests.page.steps import picture, tile, wait_for_colour
from tests.pictures import card

COLOURS = [(200, 40, 40), (40, 200, 40), (40, 40, 200)]


def test_an_hevc_clip_is_marked_with_its_length_and_plays_and_seeks(rig, visit):
    def picture_at(time):
        return card((640, 360), [COLOURS[int(time // 3)]] * 4)

    daemon = rig.start()
    page = visit(daemon)
    rig.add("clip.mov", clip(picture_at, container="mov", codec="libx265", seconds=9, rate=10))
    expect(tile(page, "clip.mov").locator(".length")).to_have_text("0:09")
    expect(tile(page, "clip.mov").locator(".length use")).to_have_attribute("href", "#play-icon")
    tile(page, "clip.mov").click()
    video = page.locator("#viewer video")
    expect(page.locator("#facts")).to_contain_text("0:09")
    assert not (rig.out / "video").exists()

    video.evaluate("video => video.play()")
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.2")
    expect(page.locator("#preparing")).to_be_hidden()
    video.evaluate("video => { video.pause(); video.controls = false; }")
    for time, colour in ((7.5, COLOURS[2]), (4, COLOURS[1])):
        video.evaluate("(video, time) => { video.currentTime = time; }", time)
        wait_for_colour(video, colour)


def test_progress_is_shown_while_the_copy_is_made_even_after_a_request_has_timed_out(rig, visit):
    rig.add("slow.mp4", slow_clip())
    daemon = rig.start(workers__timeout_seconds=4)
    daemon.wait_until_done(1)
    page = visit(daemon, "?photo=slow.mp4", expected=["503"])
    with page.expect_request(lambda request: request.headers.get("range") == "bytes=0-0"):
        page.locator("#viewer video").evaluate("video => { video.play().catch(() => {}); }")
    expect(page.locator("#preparing")).to_contain_text("Making a playable copy")
    page.wait_for_function("() => document.querySelector('#preparing progress').value > 0")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_live_photo_is_one_tile_and_plays_from_its_still(rig, visit):
    rig.add("IMG_1.JPG")
    rig.add("IMG_1.MOV", usual("mov"))
    daemon = rig.start()
    daemon.wait_until_done(2)
    page = visit(daemon)
    expect(page.locator(".tile")).to_have_count(1)
    tile(page, "IMG_1.JPG").click()
    with page.expect_response("**/renditions/video/**") as asked:
        page.get_by_role("button", name="Live").click()
    assert asked.value.status == 206
    expect(page.locator("#viewer video")).to_have_count(0)  # it has played to its end
    expect(picture(page)).to_be_visible()


def test_a_slideshow_plays_a_video_to_its_end_and_goes_on(rig, visit):
    rig.add("trip/1.mov", usual("mov"))
    rig.add("trip/2.jpg")
    daemon = rig.start()
    daemon.wait_until_done(2)
    page = visit(daemon, "?folder=trip")
    tile(page, "trip/1.mov").click()
    with page.expect_response("**/renditions/video/**"):
        page.get_by_role("button", name="Slideshow").click()
    expect(picture(page)).to_have_attribute("alt", "2.jpg")


def test_space_plays_a_video_and_one_that_waits_for_a_pause_to_end_offers_resume(rig, visit):
    rig.add("clip.mov", usual("mov"))
    daemon = rig.start()
    daemon.wait_until_done(1)
    daemon.api("pause", {})
    page = visit(daemon, "?photo=clip.mov", expected=["503"])
    expect(page.locator("#viewer video")).to_be_visible()
    page.keyboard.press("Space")
    expect(page.locator("#preparing")).to_contain_text("Paused")
    page.locator("#preparing").get_by_role("button", name="Resume").click()
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0")
