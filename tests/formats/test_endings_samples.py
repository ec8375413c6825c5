"""The end check against what real cameras and phones write."""

import csv
import random

import pytest

from photodrop.formats.boxes import boxes
from photodrop.formats.endings import Completeness
from photodrop.formats.jpeg import segments
from photodrop.formats.sniff import Format, sniff
from tests.formats.test_endings import interruptions, verdict
from tests.needs import need_shared

CHECKED = {Format.JPEG, Format.PNG, Format.HEIF, Format.AVIF, Format.WEBP}
HELD_BACK = {Completeness.CUT, Completeness.NO_END_MARKER}


def samples(folder):
    with (need_shared(folder) / "expected.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            if row["outcome"] != "ignored":
                yield (
                    row["path"],
                    row["outcome"],
                    need_shared(f"{folder}/{row['path']}").read_bytes(),
                )


def picture_end(data):
    """An offset that the picture's own bytes are known to reach."""
    match sniff(data):
        case Format.JPEG:
            return list(segments(data))[-1].end
        case Format.PNG:
            return data.rindex(b"IEND")
        case Format.WEBP:
            found = (data.find(kind) for kind in (b"EXIF", b"XMP "))
            return min((at for at in found if at > 0), default=len(data) - 100)
    ends = {box.kind: box.end for box in boxes(data)}
    # Metadata may follow the picture in mdat.
    return ends[b"meta"] if ends[b"meta"] > ends[b"mdat"] else ends[b"mdat"] * 3 // 4


@pytest.mark.parametrize("folder", ["photos", "cases"])
def test_every_sample_gets_the_verdict_its_outcome_needs(folder):
    for path, outcome, data in samples(folder):
        if sniff(data) not in CHECKED:
            allowed = {Completeness.UNSURE}
        elif outcome == "incomplete":
            allowed = HELD_BACK
        elif sniff(data) is Format.JPEG and b"\xff\xd9" not in data[picture_end(data) - 2 :]:
            allowed = {Completeness.NO_END_MARKER}
        else:
            allowed = {Completeness.WHOLE}
        assert verdict(data) in allowed, path


@pytest.mark.parametrize("folder", ["photos", "cases"])
def test_no_sample_that_stops_within_its_picture_passes(folder):
    rng = random.Random(1)
    for path, outcome, data in samples(folder):
        if sniff(data) in CHECKED and outcome != "incomplete":
            end = picture_end(data)
            points = [end - 2, *rng.sample(range(end), 4)]
            assert {verdict(each) for each in interruptions(data, points)} <= HELD_BACK, path


def test_an_avif_that_stops_in_its_gain_maps_parameters_is_cut():
    data = need_shared("photos/formats/avif/seine_gainmap.avif").read_bytes()
    stopped = interruptions(data, range(len(data) - 200, len(data)))
    assert {verdict(each) for each in stopped} == {Completeness.CUT}
