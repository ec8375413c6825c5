"""When files leave the inbox, to the second."""

from tests.inbox.shelf import DAY, shot, video
from tests.inbox.stepped import QUIET
from tests.rig import all_sizes


def test_a_photo_is_rendered_at_once_and_filed_when_it_has_been_quiet(rig, shelf, filing):
    shelf.add({"a.jpg": shot()})
    filing.advance(QUIET - 1)
    assert (shelf.filed(), set(rig.renditions())) == ({}, all_sizes("_inbox/a.jpg"))
    filing.advance(1)
    assert (shelf.inbox(), shelf.filed()) == ({}, {f"{DAY}/a.jpg": shot()})
    assert set(rig.renditions()) == all_sizes(f"{DAY}/a.jpg")
    assert filing.decoded == ["_inbox/a.jpg"]


def test_a_change_starts_the_quiet_period_again_for_its_own_shot(shelf, filing):
    shelf.add({"a.jpg": shot(1), "b.jpg": shot(2)})
    filing.advance(QUIET - 1)
    shelf.add({"a.jpg": shot(3)})
    filing.advance(QUIET - 1)
    assert [*shelf.filed()] == [f"{DAY}/b.jpg"]
    filing.advance(1)
    assert shelf.filed()[f"{DAY}/a.jpg"] == shot(3)


def test_a_photo_waits_for_the_quiet_of_its_companion(shelf, filing):
    shelf.add({"a.jpg": shot()})
    filing.advance(QUIET - 1)
    shelf.add({"a.mov": video()})
    filing.advance(QUIET - 1)
    assert shelf.filed() == {}
    filing.advance(1)
    assert shelf.filed() == {f"{DAY}/a.jpg": shot(), f"{DAY}/a.mov": video()}


def test_a_duplicate_leaves_only_when_it_is_quiet_and_its_renditions_go(rig, shelf, filing):
    shelf.put("old/x.jpg", shot())
    shelf.add({"a.jpg": shot()})
    filing.advance(QUIET - 1)
    assert [*shelf.inbox()] == ["a.jpg"]
    filing.advance(1)
    assert [(each.target, each.is_duplicate) for each in filing.filings] == [("old/x.jpg", True)]
    filing.advance()
    filing.advance(0)
    assert (shelf.inbox(), set(rig.renditions())) == ({}, all_sizes("old/x.jpg"))


def test_an_unfinished_photo_holds_its_sidecar_until_its_copy_ends(shelf, filing):
    shelf.add({"a.jpg": shot()[:-900], "a.xmp": b"edits"})
    filing.advance(QUIET - 1)
    assert filing.held() == {}
    filing.advance(1)
    wanted = {
        "a.jpg": "it is incomplete",
        "a.xmp": "it waits for its companion a.jpg, as the two are filed together",
    }
    assert filing.held() == wanted
    filing.advance()
    assert (filing.held(), filing.agenda) == (wanted, {})
    shelf.add({"a.jpg": shot()})
    filing.advance()
    assert (filing.held(), shelf.filed().keys()) == ({}, {f"{DAY}/a.jpg", f"{DAY}/a.xmp"})


def test_a_file_that_is_open_for_writing_is_tried_again_with_no_event(rig, shelf, filing):
    file = rig.add("a.jpg", shot())
    filing.advance(0)
    with file.open("r+b"):
        filing.advance()
        assert ([*filing.held()], shelf.filed()) == (["a.jpg"], {})
    filing.advance()
    assert shelf.filed() == {f"{DAY}/a.jpg": shot()}


def test_a_held_file_gets_another_turn_after_a_scan(shelf, filing):
    obstacle = shelf.put("2020", b"a file where the folder should be")
    shelf.add({"a.jpg": shot()})
    filing.advance()
    obstacle.unlink()
    filing.advance()
    assert [*filing.held()] == ["a.jpg"]
    filing.review()
    filing.advance(0)
    assert shelf.filed() == {f"{DAY}/a.jpg": shot()}
