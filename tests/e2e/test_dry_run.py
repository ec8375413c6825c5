import json

import pytest

from tests.drawings import photo
from tests.inbox.shelf import DAY, Shelf, shot, video
from tests.pictures import card, dng
from tests.rig import all_sizes


def everything_in(folder):
    """Differs once anything has been made, removed or written, even through a mapping."""
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [folder, *folder.rglob("*")]
        if path.suffix != ".log"
    }


def dry_run(rig, **settings):
    before = everything_in(rig.home)
    ran = rig.command("once", rig.drop, rig.out, "--dry-run", "--json", **settings)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert everything_in(rig.home) == before
    return json.loads(ran.stdout)


def by_path(reasons):
    return {path: reason for reason, paths in reasons.items() for path in paths}


def test_twenty_photos_are_reported_and_no_file_is_left(rig):
    for seed in range(20):
        rig.add(f"trip/{seed}.jpg", seed=seed)
    report = dry_run(rig)
    assert (report["photos"], report["to_render"], report["formats"]) == (20, 20, {"JPEG": 20})
    assert report["estimate"]["sampled"] < 20
    text = rig.command("once", rig.drop, rig.out, "--dry-run").stdout
    assert text.startswith("Found 20 photos: 20 JPEG\nWould render 20\nEstimate: ")
    assert not rig.out.exists()
    assert report["estimate"]["bytes"] == pytest.approx(rig.once()["bytes_out"], rel=0.1)


def test_formats_go_by_content_and_each_file_that_is_left_out_has_its_reason(rig):
    rig.add("a.jpg", photo(0, kind="PNG"))
    for name in (
        "b",
        "pair.jpg",
        "@eaDir/c.jpg",
        "private/d.jpg",
        "receipts/e.jpg",
        "\x1b[2J.part",
    ):
        rig.add(name)
    rig.add("pair.dng", dng(card()))
    rig.add("alone.dng", dng(card()))
    rig.add("notes.txt", b"text")
    rig.add("text.jpg", b"text")
    (rig.drop / "link.jpg").symlink_to("a.jpg")
    rig.settings = {"watch__ignore": '["/private"]', "watch__pairs": "jpeg", "min_free": "100%"}
    rig.settings["rules"] = '[{"pattern": "receipts/", "render": false}]'
    report = dry_run(rig)
    assert report["formats"] == {"JPEG": 2, "PNG": 1, "RAW": 1}
    wanted = {
        "@eaDir/": "NAS's system file",
        "\x1b[2J.part": "temporary",
        "private/": "watch.ignore",
    }
    wanted |= {"receipts/e.jpg": "a rule", "pair.dng": "watch.pairs"}
    wanted |= {"notes.txt": "not a photo", "link.jpg": "a link"}
    ignored = by_path(report["ignored"])
    assert ignored.keys() == wanted.keys()
    assert all(words in ignored[path] for path, words in wanted.items())
    assert [*by_path(report["unrendered"])] == ["text.jpg"]
    assert "min_free" in report["warnings"][0]
    assert "\x1b" not in rig.command("once", rig.drop, rig.out, "--dry-run").stdout


def test_it_foretells_what_the_next_run_removes_moves_and_leaves(rig):
    for seed, name in enumerate(["same.jpg", "deleted.jpg", "moved.jpg", "edited.jpg"]):
        rig.add(name, seed=seed)
    daemon = rig.start()
    daemon.wait_until_done(4)
    daemon.kill()  # which leaves the catalog's log behind
    (rig.drop / "deleted.jpg").unlink()
    (rig.drop / "moved.jpg").rename(rig.drop / "renamed.jpg")
    rig.add("edited.jpg", seed=9)
    report = dry_run(rig)
    assert set(report["to_remove"]) == all_sizes("deleted.jpg")
    assert dry_run(rig, watch__on_delete="keep")["to_remove"] == []
    summary = rig.once()
    foretold = report["to_render"], report["unchanged"], report["moved"]
    assert foretold == (summary["done"], summary["unchanged"], summary["moved"]) == (1, 1, 1)

    thumbs = {name for name in rig.renditions() if name.startswith("thumb/")}
    assert set(dry_run(rig, renditions__thumb__enabled=False)["to_remove"]) == thumbs
    for file in rig.drop.iterdir():
        file.unlink()
    report = dry_run(rig)
    assert (report["to_remove"], len(report["warnings"])) == ([], 1)


def test_it_foretells_what_is_tried_again_and_which_raw_stands_in(rig):
    rig.settings = {"watch__pairs": "jpeg", "watch__settle_seconds": 0}
    rig.add("large.jpg", photo(0, (1600, 1200)))
    rig.add("cut.jpg", photo(1)[:5000])
    rig.add("cut.dng", dng(card()))
    rig.once(status=1, limits__max_megapixels=1)
    report = dry_run(rig, limits__max_megapixels=1)
    assert (report["to_render"], report["unchanged"], report["to_remove"]) == (0, 1, [])
    assert dry_run(rig)["to_render"] == rig.once(status=1)["done"] == 1
    rig.tell("pause")
    assert "paused" in dry_run(rig)["warnings"][0]


def test_it_foretells_where_each_file_is_filed(rig):
    shelf = Shelf(rig, rig.home / "library")
    shelf.put("old/known.jpg", shot(1))
    shelf.add({"a.jpg": shot(0), "a.mov": video(), "a.xmp": b"<x/>", "again.jpg": shot(1)})
    shelf.add({"b.jpg": shot(0), "IMG_20190102_030405.jpg": photo(2), "cut.jpg": photo(3)[:5000]})
    shelf.add({"notes.txt": b"text", "stray.xmp": b"<y/>"})
    report = dry_run(rig)
    assert report["to_file"]["_inbox/a.mov"] == f"{DAY}/a.mov"
    assert report["duplicates"] == {
        "_inbox/again.jpg": "old/known.jpg",
        "_inbox/b.jpg": f"{DAY}/a.jpg",
    }
    rig.once(status=1)
    assert {f"_inbox/{path}" for path in shelf.inbox()} == by_path(report["held"]).keys()
    filed = {path.replace("/b.jpg", "/a.jpg") for path in shelf.filed()}  # either twin may be first
    assert filed == {"old/known.jpg", *report["to_file"].values()}


def test_it_refuses_what_a_run_would(rig):
    rig.add("a.jpg")
    (rig.home / "empty").mkdir()
    for arguments, words in [
        (("missing", "out"), "cannot read the drop folder"),
        (("empty", "drop"), "swapped"),
        (("drop", "no/such/out"), "does not exist"),
    ]:
        ran = rig.command("once", *arguments, "--dry-run")
        assert (ran.returncode, words in ran.stderr) == (2, True), ran.stderr
