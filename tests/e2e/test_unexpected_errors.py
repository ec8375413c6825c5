"""An error that nothing foresaw, in any step of the supervisor's, stays with its own photo."""

import json
from functools import partial

import pytest
from blake3 import blake3

from tests.drawings import photo
from tests.e2e.steps import STEPS
from tests.interference import before_call
from tests.rig import all_sizes, parse_log

NAMES = ["a.jpg", "faulty.jpg", "z.jpg"]


def fail():
    raise ZeroDivisionError("injected")


def add_photos(rig):
    for seed, name in enumerate(NAMES):
        rig.add(f"trip/{name}", seed=seed)


def move_them(rig):
    (rig.drop / "trip").rename(rig.drop / "moved")


def delete_them(rig):
    for name in NAMES:
        (rig.drop / "trip" / name).unlink()


def change_a_rendition(rig):
    rig.settings["renditions__thumb__size"] = 50


def delete_their_thumbs(rig):
    for name in NAMES:
        (rig.out / "thumb/trip" / name).unlink()


# For the steps that only a finished photo takes, what brings them about.
CAUSES = {
    "adopt": move_them,
    "remove": delete_them,
    "apply the policy": change_a_rendition,
    "audit": delete_their_thumbs,
}


def without_the_faulty(renditions):
    return {file: data for file, data in renditions.items() if "faulty" not in file}


@pytest.mark.parametrize("step", STEPS)
def test_an_unexpected_error_fails_and_names_its_photo_and_the_others_go_on(rig, step):
    rig.settings["workers__max"] = 1
    rig.add("stays.jpg", seed=9)
    add_photos(rig)
    if step in CAUSES:
        rig.once()
        CAUSES[step](rig)
    # Marking is given no path, only the digest of the photo's content.
    text = repr(blake3(photo(1)).digest()) if step == "mark" else "faulty"
    inject = partial(before_call, STEPS[step], text, fail)
    ran = rig.command("once", "drop", "out", "--json", prepare=inject)
    failures = [line for line in parse_log(ran.stderr) if line["event"] == "failed"]
    assert {line["photo"].split("/")[1] for line in failures} == {"faulty.jpg"}
    assert all("ZeroDivisionError: injected" in line["reason"] for line in failures)
    summary = json.loads(ran.stdout)
    # The end of the scan gives a photo that failed before it another try, and a deleted photo
    # counts as missing.
    stays_failed = step not in ("reconcile", "apply the policy", "remove")
    assert (summary["failed"], summary["waiting"]) == (1 if stays_failed else 0, 0)
    despite_the_fault = without_the_faulty(rig.renditions())

    rig.tell("retry")
    rig.once()
    photos = [str(file.relative_to(rig.drop)) for file in rig.drop.rglob("*.jpg")]
    assert rig.renditions().keys() == all_sizes(*photos)
    assert without_the_faulty(rig.renditions()) == despite_the_fault
