import pytest

from tests.drawings import photo
from tests.inbox.shelf import DAY, Shelf, shot
from tests.pictures import card, dng
from tests.rig import all_sizes, wait_for

RAW = dng(card())


@pytest.fixture(autouse=True)
def only_the_jpeg(rig):
    rig.settings = {"watch__pairs": "jpeg", "watch__settle_seconds": 0}


def test_the_raw_gives_way_to_its_partner_and_stands_in_when_that_goes(rig):
    daemon = rig.start()
    rig.add("a.DNG", RAW)
    rig.wait_for_files(all_sizes("a.DNG.jpg"))
    rig.add("a.JPG")
    rig.wait_for_files(all_sizes("a.JPG"))
    # The files go before the row that says why is committed.
    assert "watch.pairs" in wait_for(lambda: daemon.api("photos/a.DNG")["reason"])
    (rig.drop / "a.JPG").rename(rig.drop / "b.JPG")
    rig.wait_for_files(all_sizes("a.DNG.jpg", "b.JPG"))
    rig.add("a.heic", photo(kind="HEIF"))
    rig.wait_for_files(all_sizes("a.heic.jpg", "b.JPG"))
    (rig.drop / "a.heic").unlink()
    rig.wait_for_files(all_sizes("a.DNG.jpg", "b.JPG"))
    daemon.wait_until_done(2)
    assert rig.renditions() == rig.fresh_renditions()


def test_only_a_whole_jpeg_of_the_same_folder_and_stem_is_a_partner(rig):
    for stem in ("pair", "cut", "bad", "png", "far", "dot"):
        rig.add(f"{stem}.dng", RAW)
    for name in ("pair.jpg", "in/far.jpg", "dot.edit.jpg"):
        rig.add(name)
    rig.add("cut.jpg", photo()[:5000])
    rig.add("bad.jpg", b"no picture")
    rig.add("png.png", photo(kind="PNG"))
    log = rig.once(status=1)["log"]
    raws = {line["photo"] for line in log if line["photo"].endswith("dng")}
    assert raws == {f"{stem}.dng" for stem in ("cut", "bad", "png", "far", "dot")}
    assert all_sizes(*(f"{raw}.jpg" for raw in raws)) < set(rig.renditions())


def test_the_setting_applies_to_what_is_there_and_a_renamed_folder_decodes_nothing(rig):
    rig.add("trip/a.dng", RAW)
    rig.add("trip/a.jpg")
    assert rig.once(watch__pairs="both")["done"] == 2
    assert (rig.once()["removed"], set(rig.renditions())) == (1, all_sizes("trip/a.jpg"))
    (rig.drop / "trip").rename(rig.drop / "tour")
    summary = rig.once(limits__max_megapixels=400)  # new limits wake all that was turned away
    assert (summary["done"], summary["moved"], summary["ignored"]) == (0, 1, 1)
    assert rig.once(watch__pairs="both")["done"] == 1
    assert set(rig.renditions()) == all_sizes("tour/a.jpg", "tour/a.dng.jpg")


def test_a_raw_whose_jpeg_was_the_only_rendered_photo_takes_over(rig):
    rig.add("a.dng", RAW)
    jpeg = rig.add("a.jpg")
    rig.once()
    jpeg.unlink()
    assert rig.once()["done"] == 1
    assert set(rig.renditions()) == all_sizes("a.dng.jpg")


def test_a_raw_is_filed_with_its_partner_unless_it_is_cut(rig):
    shelf = Shelf(rig, rig.home / "library")
    shelf.add({"a.dng": RAW, "a.jpg": shot(), "b.dng": RAW[:3000], "b.jpg": shot(1)})
    assert "incomplete: _inbox/b.dng" in rig.command("once", rig.drop, rig.out).stdout
    assert set(shelf.filed()) == {f"{DAY}/a.dng", f"{DAY}/a.jpg", f"{DAY}/b.jpg"}
    assert set(rig.renditions()) == all_sizes(f"{DAY}/a.jpg", f"{DAY}/b.jpg")
