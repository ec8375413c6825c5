"""Where `place` puts a file, given a library that is a dictionary."""

import os
from datetime import datetime, timedelta

import pytest

from photodrop.formats.capture_time import CaptureTime, DateSource
from photodrop.model.companion_names import shot_of
from photodrop.model.facts import Facts
from photodrop.model.filing import Hold, NamedShot, Rules, ShotMember, in_order, place, quiet_since
from photodrop.model.history import Filing
from photodrop.model.names import NAME_MAX
from photodrop.model.photo import Photo
from photodrop.model.shots import Original
from photodrop.model.template import Naming
from tests.model.rows import policy_with

NOON, NOW = datetime(2020, 5, 17, 12), 1e9
DIGEST, OTHER = bytes(range(32)), b"other"


class FakeIndex:
    def __init__(self, files=(), *, history=(), times=(), ignored=()):
        self.files, self.times = dict(files), dict(times)
        self.history, self.ignored = history, ignored

    def twin_of(self, original):
        return next((path for path in self.files if self.has_copy(path, original)), None)

    def earlier_filings(self, path):
        return [each for each in self.history if shot_of(each.source) == shot_of(path)]

    def as_filed(self, path):
        return None

    def path_now(self, filing):
        return next((path for path, digest in self.files.items() if digest == filing.digest), None)

    def occupants(self, stem):
        return (
            NamedShot(by_camera(time), path)
            for path, time in self.times.items()
            if shot_of(path) == stem
        )

    def is_free(self, path):
        return path not in self.files

    def has_copy(self, path, original):
        return self.files.get(path) == original.digest

    def is_ignored(self, path):
        return path in self.ignored


def by_camera(time):
    return CaptureTime(time, DateSource.EXIF_ORIGINAL)


def original(name, taken=NOON, digest=DIGEST):
    taken = by_camera(taken) if taken else CaptureTime(NOON, DateSource.MTIME)
    return Original(Photo(f"_inbox/{name}", 1, 1, 1), digest, taken, "")


def placed(first, index, *followers):
    return place(first, followers, index, Rules(Naming("{year}"), policy_with().roots), NOW)


def after_filing_a_photo(files=()):
    """It came as a.jpg, and someone has since renamed it to best/b.jpg."""
    filing = Filing("_inbox/a.jpg", "2020/a.jpg", 1, 1, OTHER, by_camera(NOON), NOW)
    return FakeIndex({"best/b.jpg": OTHER} | dict(files), history=[filing])


@pytest.mark.parametrize(
    ("files", "target", "is_duplicate"),
    [
        ({}, "2020/a.jpg", False),
        ({"old/x.jpeg": DIGEST}, "old/x.jpeg", True),
        ({"2020/a.jpg": OTHER}, "2020/a~00010203.jpg", False),
        ({"2020/a.jpg": OTHER, "2020/a~00010203.jpg": OTHER}, "2020/a~0001020304050607.jpg", False),
    ],
)
def test_a_photo_gets_the_first_free_name_unless_it_is_there(files, target, is_duplicate):
    assert placed(original("a.jpg"), FakeIndex(files))[:2] == (target, is_duplicate)


def test_a_photo_is_held_if_every_name_is_taken_or_its_place_is_ignored():
    names = [f"2020/a{suffix}.jpg" for suffix in ("", "~00010203", "~0001020304050607")]
    assert "is taken" in placed(original("a.jpg"), FakeIndex(dict.fromkeys(names, OTHER))).reason
    assert (
        "a path that photodrop ignores"
        in placed(original("a.jpg"), FakeIndex(ignored=names[:1])).reason
    )


def test_a_long_name_with_a_suffix_leaves_room_for_its_sidecar():
    name = "n" * 250 + ".heic"
    target = placed(original(name), FakeIndex({f"2020/{name}": OTHER})).target
    assert len(os.path.basename(target) + ".xmp") == NAME_MAX


def test_a_photo_takes_a_stem_that_has_room_for_its_companions():
    index, video = FakeIndex({"2020/a.mov": OTHER}), original("a.mov", digest=b"video")
    assert placed(original("a.jpg"), index, video).target == "2020/a~00010203.jpg"


@pytest.mark.parametrize(("seconds", "stem"), [(60, "a"), (61, "a~00010203")])
def test_a_stem_is_shared_only_with_a_file_of_the_same_minute(seconds, stem):
    index = FakeIndex(times={"2020/a.dng": NOON + timedelta(seconds=seconds)})
    assert placed(original("a.jpg"), index).target == f"2020/{stem}.jpg"


@pytest.mark.parametrize(
    ("latecomer", "target"),
    [
        (original("a.dng"), "best/b.dng"),
        (original("a.mov", None), "best/b.mov"),
        (original("a.xmp", None), "best/b.xmp"),
        (original("a.JPG.xmp", None), "best/b.jpg.xmp"),
        (original("a.dng", NOON + timedelta(minutes=2)), "2020/a.dng"),
        (original("a.jpeg", None), "2020/a.jpeg"),
    ],
)
def test_a_latecomer_joins_its_photo_unless_it_is_of_another_shot(latecomer, target):
    assert placed(latecomer, after_filing_a_photo())[:2] == (target, False)


def test_a_sidecar_is_a_duplicate_only_of_the_one_beside_its_photo():
    sidecar = original("a.xmp", None)
    assert placed(sidecar, after_filing_a_photo({"x.xmp": DIGEST}))[:2] == ("best/b.xmp", False)
    assert placed(sidecar, after_filing_a_photo({"best/b.xmp": DIGEST}))[:2] == ("best/b.xmp", True)


@pytest.mark.parametrize("name", ["b.xmp", "a.dng.xmp"])
def test_a_sidecar_without_its_photo_is_held(name):
    assert isinstance(placed(original(name, None), after_filing_a_photo()), Hold)


def test_a_shot_is_led_by_a_file_that_is_filed_and_else_by_one_with_a_date():
    filed, dated = original("a.mov", None, OTHER), original("a.dng")
    wanted = [filed, dated, original("a.jpg", None), original("a.xmp", None)]
    assert in_order(wanted[::-1], FakeIndex({"x.mov": OTHER})) == wanted


@pytest.mark.parametrize(("times", "wanted"), [([20, 30], 30), ([5], 10), ([20, 99], 20)])
def test_quiet_counts_from_the_last_change_by_this_runs_clock(times, wanted):
    members = [ShotMember(Photo("a", 1, 1, 1, since=time), Facts()) for time in times]
    assert quiet_since(members, started=10, now=40) == wanted
