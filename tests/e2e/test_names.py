"""Any legal name works, and nothing but a regular file is read."""

import os
import re
import shutil

from tests.drawings import photo, shows
from tests.rig import all_sizes, files_in

AWKWARD = [
    os.fsdecode(b"caf\xe9 \xff\xfe.jpg"),
    os.fsdecode(b"\xff\xff/in.jpg"),
    "two\nlines.jpg",
    "'); DROP TABLE photos; --.jpg",
    "100% {sure} %s #1?.jpg",
    "-rf \\ *.jpg",
    " .jpg",
    "家族/写真.jpg",
]


def seeds_shown(rig, seeds):
    files = [file for file in rig.renditions() if file.startswith("low/")]
    return sorted(seed for file in files for seed in seeds if shows(rig.out / file, seed))


def test_awkward_names_are_rendered_logged_remembered_and_deleted(rig):
    rig.add("stays.jpg")
    daemon = rig.start()
    for name in AWKWARD:
        rig.add(name)
    daemon.wait_until_done(len(AWKWARD) + 1)
    assert set(rig.renditions()) == all_sizes("stays.jpg", *AWKWARD)
    assert {line["photo"] for line in daemon.logged("rendered")} == {"stays.jpg", *AWKWARD}
    daemon.stop()

    assert rig.once()["unchanged"] == len(AWKWARD) + 1
    for name in AWKWARD:
        (rig.drop / name).unlink()
    assert rig.once()["removed"] == len(AWKWARD)
    assert set(rig.renditions()) == all_sizes("stays.jpg")


def test_awkward_names_are_listed_when_they_fail(rig):
    for name in AWKWARD:
        rig.add(name, b"not a picture")
    assert {each["path"] for each in rig.once(status=1)["unrendered"]} == set(AWKWARD)
    lines = rig.command("once", rig.drop, rig.out).stdout.splitlines()
    assert len(lines) == len(AWKWARD) + 1
    assert any(line.startswith("failed: two\\nlines.jpg: ") for line in lines)


def test_photos_that_would_share_an_output_each_get_their_own(rig):
    rig.add("IMG_1.JPG", seed=0)
    rig.add("IMG_1.jpg", seed=1)
    rig.add("IMG_1.HEIC", photo(2, kind="HEIF"))
    rig.add("IMG_1.HEIC.jpg", seed=3)
    rig.once()
    assert seeds_shown(rig, range(4)) == [0, 1, 2, 3]
    (hashed,) = set(os.listdir(rig.out / "low")) - {"IMG_1.JPG", "IMG_1.jpg", "IMG_1.HEIC.jpg"}
    assert re.fullmatch(r"IMG_1\.HEIC~[0-9a-f]{8}\.jpg", hashed)
    (rig.drop / "IMG_1.HEIC").unlink()
    assert rig.once()["done"] == 0
    assert seeds_shown(rig, range(4)) == [0, 1, 3]


def test_a_rendition_and_a_folder_of_one_name_both_fit_whichever_comes_first(rig):
    rig.add("a.png", photo(0, kind="PNG"))
    rig.add("b.png.jpg/inner.jpg", seed=1)
    rig.once()
    rig.add("a.png.jpg/inner.jpg", seed=2)
    rig.add("b.png", photo(3, kind="PNG"))
    rig.once()
    assert seeds_shown(rig, range(4)) == [0, 1, 2, 3]


def test_the_longest_names_get_outputs_that_fit_and_are_the_same_on_every_run(rig):
    names = ["x" * 250 + "1.png", "x" * 250 + "2.png", "写" * 83 + "12.png", "y" * 251 + ".jpg"]
    for seed, name in enumerate(names):
        assert len(os.fsencode(name)) == 255
        rig.add(name, seed=seed)
    rig.once()
    assert seeds_shown(rig, range(4)) == [0, 1, 2, 3]
    assert all(file.isprintable() for file in rig.renditions())
    assert "low/" + names[3] in rig.renditions()
    assert rig.renditions() == rig.fresh_renditions()


def test_pipes_and_links_are_skipped(rig):
    (outside := rig.home / "outside").mkdir()
    (outside / "a.jpg").write_bytes(photo(1))
    rig.add("trip/a.jpg")
    rig.add("stays.jpg")
    os.mkfifo(rig.drop / "early.jpg")
    daemon = rig.start()
    daemon.wait_until_done(2)
    os.mkfifo(rig.drop / "pipe.jpg")
    (rig.drop / "device.jpg").symlink_to("/dev/zero")
    (rig.drop / "link.jpg").symlink_to(outside / "a.jpg")
    (rig.drop / "loop").symlink_to(".")
    shutil.rmtree(rig.drop / "trip")
    (rig.drop / "trip").symlink_to(outside)
    rig.add("last.jpg", seed=2)
    rig.wait_for_files(all_sizes("stays.jpg", "last.jpg"))
    daemon.stop()
    assert rig.once()["unchanged"] == 2


def test_a_link_in_the_output_never_leads_to_an_original(rig):
    rig.add("first.jpg")
    rig.once()
    rig.add("trip/a.jpg", photo(1, (1200, 900)))
    (rig.out / "low/trip").symlink_to(rig.drop / "trip")
    originals = files_in(rig.drop)
    assert "low/trip" in rig.once(status=1)["unrendered"][0]["reason"]
    assert files_in(rig.drop) == originals
    (rig.out / "low/trip").unlink()
    assert rig.once()["done"] == 1


def test_a_file_that_someone_put_in_the_output_is_not_overwritten(rig):
    rig.add("a.jpg")
    rig.once()
    (theirs := rig.out / "high/b.jpg").write_bytes(b"the only copy")
    added = rig.add("b.jpg", seed=1)
    rig.once()
    (ours,) = (rig.out / "high").glob("b~*.jpg")
    assert shows(ours, 1)
    added.unlink()
    rig.once()
    assert theirs.read_bytes() == b"the only copy"


def test_an_output_that_ignores_case_keeps_each_photos_renditions(rig, mounts):
    mounts.ignoring_case(rig.home / "disk.img", rig.out)
    rig.settings = {"state": rig.home / "state"}
    rig.add("trip/a.jpg", seed=1)
    rig.add("trip/A.jpg", seed=2)
    rig.once()
    thumbs = list((rig.out / "thumb/trip").iterdir())
    assert sorted(seed for seed in (1, 2) for file in thumbs if shows(file, seed)) == [1, 2]

    before = sorted(rig.renditions().values())
    (rig.drop / "trip").rename(rig.drop / "Trip")
    assert rig.once()["moved"] == 2
    assert sorted(rig.renditions().values()) == before
