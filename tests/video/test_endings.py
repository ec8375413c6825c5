"""Whether a video's copy has finished, as its job judges that."""

import random
from io import FileIO

import pytest

from photodrop.formats.endings import Completeness
from photodrop.formats.endings.video import check_video_ending
from photodrop.jobs import JobRequest, run_job
from photodrop.model.results import Outcome
from photodrop.watch.reader import signature_of
from tests.clips import KINDS, clip, usual
from tests.pictures import DEFAULT_PLAN, card

FRAGMENTED = {"movflags": "frag_keyframe+empty_moov", "frag_duration": "200000"}
LAYOUTS = {f"clip.{extension}": lambda e=extension: usual(e) for extension in KINDS} | {
    "fragmented.mp4": lambda: clip(options=FRAGMENTED),
    "live.webm": lambda: clip(**KINDS["webm"], options={"live": "1"}),
    "piped.avi": lambda: without_length(usual("avi")),
}


def without_length(avi):
    return avi[:4] + b"\xff" * 4 + avi[8 : avi.rindex(b"idx1")]


@pytest.fixture
def outcome_of(tmp_path):
    def run(name, data, *, is_quiet=True):
        (file := tmp_path / name).write_bytes(data)
        request = JobRequest(
            path=name,
            signature=signature_of(file.stat()),
            is_leased=False,
            is_quiet=is_quiet,
            plan=DEFAULT_PLAN,
            wanted=("thumb",),
            max_file_size=10**9,
            granted_bytes=10**9,
            known_digest=None,
            missing=(),
            hash_only=False,
            can_skim=False,
        )
        with FileIO(file) as stream:
            return run_job(request, stream).outcome

    return run


@pytest.mark.parametrize("name", LAYOUTS)
def test_only_the_whole_file_is_rendered(outcome_of, name):
    data = LAYOUTS[name]()
    assert outcome_of(name, data) is Outcome.WHOLE
    unfinished = {"four bytes": data[:4], "empty": b"", "all zeros": bytes(len(data))}
    unfinished |= {"40 bytes": data[:40], "zeros from 64": data[:64].ljust(len(data), b"\0")}
    for share in (0.2, 0.5, 0.8):
        length = int(share * len(data)) | 1  # never between two packets, where a stream may end
        unfinished[f"cut at {share}"] = data[:length]
        unfinished[f"zeros from {share}"] = data[:length].ljust(len(data), b"\0")
    outcomes = {case: outcome_of(name, each) for case, each in unfinished.items()}
    assert outcomes == dict.fromkeys(unfinished, Outcome.CUT)


def test_zeros_that_belong_there_are_no_cut(outcome_of):
    padded = usual("mov") + (5008).to_bytes(4) + b"free" + bytes(5000)
    trailer = usual("mp4") + b"\xff\xff\xff\xf0a camera's own data"
    assert {outcome_of("a.mp4", data) for data in (padded, trailer, usual() + bytes(5000))} == {
        Outcome.WHOLE
    }
    silent = clip(card(), container="mov", sound="pcm_s16le", options={"movflags": "faststart"})
    assert outcome_of("silent.mov", silent[:-2000] + bytes(2000)) is Outcome.WHOLE


def test_a_stream_that_states_no_length_needs_the_quiet_period():
    verdicts = {name: check_video_ending(make()).verdict for name, make in LAYOUTS.items()}
    unsure = {name for name, verdict in verdicts.items() if verdict is Completeness.UNSURE}
    streams = {"clip.mts", "clip.m2ts", "clip.mpg"}
    assert unsure == streams | {"fragmented.mp4", "live.webm", "piped.avi"}


@pytest.mark.parametrize("name", LAYOUTS)
def test_damage_anywhere_gives_an_outcome_and_no_error(outcome_of, name):
    chance, outcomes = random.Random(name), set()
    for _ in range(25):
        data = bytearray(LAYOUTS[name]())
        for _ in range(chance.choice([1, 20])):
            place = chance.choice([chance.randrange(600), chance.randrange(len(data))])
            data[place : place + 4] = chance.choice([bytes(4), b"\xff" * 4, chance.randbytes(4)])
        outcomes.add(outcome_of(name, bytes(data)))
    assert outcomes <= {
        Outcome.WHOLE,
        Outcome.CUT,
        Outcome.REFUSED,
        Outcome.NOT_A_PHOTO,
        Outcome.NEEDS_MEMORY,
    }
    assert Outcome.WHOLE in outcomes
