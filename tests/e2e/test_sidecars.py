"""A sidecar turns and dates its photo's renditions, whenever it comes, changes or goes."""

import io

import pytest
from PIL import Image

from photodrop.formats.recorded import Recorded
from photodrop.model.facts import from_sidecars
from tests.inbox.shelf import shot, sidecar
from tests.rig import wait_for

WIDE, TALL = (96, 64), (64, 96)
TURNED = sidecar({"tiff:Orientation": 6})


def shown(rig, name="a.jpg"):
    image = Image.open(io.BytesIO(rig.renditions()[f"high/{name}"]))
    return image.size, image.getexif().get_ifd(0x8769).get(0x9003)


def test_renditions_follow_a_sidecar_and_are_made_again_only_for_what_shows(rig):
    rig.add("a.jpg", shot(1))
    daemon = rig.start()
    daemon.wait_until_done(1)
    assert shown(rig) == (WIDE, "2020:05:17 12:00:00")

    correction = {"tiff:Orientation": 6, "photoshop:DateCreated": "1983-07-30"}
    rig.add("a.jpg.xmp", sidecar(correction))
    daemon.wait_for_log("rendered", 2)
    assert shown(rig) == (TALL, "1983:07:30 00:00:00")
    assert daemon.api("photos/a.jpg")["date_from"] == "xmp_sidecar"

    file = rig.add("a.jpg.xmp", rated := sidecar(correction | {"xmp:Rating": 5}))
    wait_for(lambda: daemon.api("photos/a.jpg.xmp")["size"] == len(rated))
    daemon.wait_until_done(1)
    assert len(daemon.rendered()) == 2

    file.unlink()
    daemon.wait_for_log("rendered", 3)
    assert shown(rig) == (WIDE, "2020:05:17 12:00:00")
    assert daemon.api("photos/a.jpg")["date_from"] == "exif_original"


def test_a_sidecar_that_repeats_the_camera_costs_no_rendering(rig):
    rig.add("a.jpg", shot(1))
    rig.once()
    rig.add("a.xmp", sidecar({"tiff:Orientation": 1, "xmp:CreateDate": "2020-05-17T12:00:00"}))
    assert rig.once()["done"] == 0


def test_photos_are_published_once_and_upright_though_their_sidecars_are_read_later(rig):
    for number in range(6):
        rig.add(f"old/{number}.jpg", shot(number), mtime=2e9)  # the newest go first
        rig.add(f"old/{number}.xmp", TURNED, mtime=1e9)
    assert rig.once(workers__max=1)["done"] == 6
    assert {shown(rig, f"old/{number}.jpg")[0] for number in range(6)} == {TALL}

    (rig.drop / "old").rename(rig.drop / "new")
    summary = rig.once()
    assert (summary["moved"], summary["done"]) == (6, 0)
    assert {shown(rig, f"new/{number}.jpg")[0] for number in range(6)} == {TALL}


@pytest.mark.parametrize(
    ("sidecar_name", "written_for", "others", "turned"),
    [
        ("a.xmp", "", ["a.jpg", "a.mov"], {"a.jpg"}),
        ("a.xmp", "", ["a.jpg", "a.CR2"], {"a.CR2"}),
        ("a.xmp", ".cr2", ["a.jpg"], set()),
        ("a.JPG.xmp", "", ["a.jpg", "a.CR2"], {"a.jpg"}),
        ("a.xmp", "", ["a.jpg", "a-edited.jpg"], {"a.jpg"}),
    ],
)
def test_a_sidecar_turns_only_the_file_that_it_is_for(sidecar_name, written_for, others, turned):
    files = dict.fromkeys(others, Recorded()) | {sidecar_name: Recorded((), 6, written_for)}
    assert {path for path in others if from_sidecars(path, files).orientation} == turned
