import io
import json
import os
import random
import signal
import zipfile
from datetime import datetime

import pytest
from PIL import Image

from photodrop.model.export import LEFT_OUT, PortableNames
from tests.forks import run_forked
from tests.inbox.shelf import shot, sidecar
from tests.rig import files_in

TRIP = {"a.jpg", "b.jpg", "day 2/c.jpg"}


@pytest.fixture
def album(rig):
    rig.add("trip/a.jpg", shot(1, "2020:05:17 12:00:00"))
    rig.add("trip/b.jpg", shot(2, "2020:06:30 23:59:59"))
    rig.add("trip/b.xmp", sidecar({"xmp:Rating": 4}))
    rig.add("trip/day 2/c.jpg", shot(3, "2021:01:01 00:00:00"))
    rig.add("trip/day 2/c.xmp", sidecar({"xmp:Rating": -1}))
    rig.add("trips.jpg", shot(4, "2019:01:01 00:00:00"))
    rig.once()
    rig.settings |= {"drop": rig.drop, "output": rig.out}


def export(rig, *arguments, to="sent", status=0):
    ran = rig.command("export", *arguments, "--to", to, "--output", rig.out, "--json")
    assert ran.returncode == status, ran.stdout + ran.stderr
    return json.loads(ran.stdout) if ran.stdout else ran.stderr


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def noise(seed, size=(1500, 1000)):
    small = Image.frombytes("RGB", (300, 200), random.Random(seed).randbytes(300 * 200 * 3))
    small.resize(size).save(encoded := io.BytesIO(), "JPEG")
    return encoded.getvalue()


@pytest.mark.parametrize("is_running", [False, True])
def test_a_folder_and_a_zip_hold_the_renditions_themselves(rig, album, is_running):
    if is_running:
        rig.start()
    wanted = files_in(rig.out / "low/trip")
    assert set(wanted) == TRIP
    assert export(rig, rig.drop / "trip", "--rendition", "low")["exported"] == 3
    assert files_in(rig.home / "sent") == wanted
    export(rig, rig.drop / "trip", "--rendition", "low", to="sent.zip")
    assert unzipped((rig.home / "sent.zip").read_bytes()) == wanted
    assert not list(rig.home.glob(".photodrop-export*"))


@pytest.mark.parametrize(
    ("choice", "wanted"),
    [
        ([], {"trips.jpg", *(f"trip/{name}" for name in TRIP)}),
        (["--since", "2020-06-30"], {"trip/b.jpg", "trip/day 2/c.jpg"}),
        (["--since", "2020", "--until", "2020-06"], {"trip/a.jpg", "trip/b.jpg"}),
        (["--min-rating", "4"], {"trip/b.jpg"}),
        (["--min-rating", "0"], {"trips.jpg", "trip/a.jpg", "trip/b.jpg"}),
        (["drop/trip/a.jpg", "drop/trip/day 2", "drop/trip/day 2/c.jpg"], {"a.jpg", "day 2/c.jpg"}),
    ],
)
def test_photos_are_chosen_by_path_date_and_rating(rig, album, choice, wanted):
    export(rig, *choice)
    assert set(files_in(rig.home / "sent")) == wanted


@pytest.mark.parametrize("is_running", [False, True])
def test_what_is_missing_is_made_and_what_cannot_be_is_named(rig, is_running):
    rig.add("a.jpg")
    rig.add("bad.jpg", b"no picture")
    rig.settings |= {"drop": rig.drop, "output": rig.out, "renditions__high__when": "viewed"}
    rig.once(status=1)
    if is_running:
        rig.start()
    assert not (rig.out / "high/a.jpg").exists()
    report = export(rig, to="sent.zip", status=1)
    assert [line.split(":")[0] for line in report["left_out"]] == ["bad.jpg"]
    found = unzipped((rig.home / "sent.zip").read_bytes())
    assert found.keys() == {"a.jpg", LEFT_OUT}
    assert found["a.jpg"] == (rig.out / "high/a.jpg").read_bytes()


def test_nothing_is_overwritten(rig, album):
    (rig.home / "sent").mkdir()
    for theirs in ("sent/a.jpg", "sent.zip"):
        (rig.home / theirs).write_bytes(b"theirs")
    assert "overwrites nothing" in export(rig, to="sent.zip", status=2)
    for _ in range(2):  # the second time, its own files are no fault
        report = export(rig, rig.drop / "trip", status=1)
        assert report["left_out"] == ["a.jpg: another file of this name is there already"]
    assert files_in(rig.home / "sent") == files_in(rig.out / "high/trip") | {"a.jpg": b"theirs"}
    assert (rig.home / "sent.zip").read_bytes() == b"theirs"


@pytest.mark.parametrize(
    ("arguments", "to", "words"),
    [
        (["--since", "30/06/2020"], "sent", "--since 30/06/2020 is wrong"),
        (["--until", "2020-02-30"], "sent", "--until 2020-02-30 is wrong"),
        (["--max-size", "big"], "sent", "such as 20MB"),
        (["--rendition", "huge"], "sent", "no rendition huge"),
        ([], "drop/sent", "export to another folder"),
        ([], "no/sent", "there is no folder"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(rig, album, arguments, to, words):
    assert words in export(rig, *arguments, to=to, status=2)
    assert not (rig.home / to).exists()


def die_when_all_is_written():
    zipfile.ZipFile.infolist = lambda _: os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("to", ["sent", "sent.zip"])
def test_a_killed_export_leaves_nothing_that_looks_finished(rig, album, to):
    before = set(os.listdir(rig.home))
    arguments = ["export", "--to", to, "--output", rig.out]
    ran = run_forked(arguments, rig.environment({}), rig.home, die_when_all_is_written)
    assert ran.returncode == -signal.SIGKILL
    assert not [name for name in set(os.listdir(rig.home)) - before if not name.startswith(".")]


def test_a_size_limit_gets_the_largest_pictures_that_fit_or_a_refusal(rig):
    for seed in range(3):
        rig.add(f"{seed}.jpg", noise(seed))
    rig.once()
    limit = sum(map(len, files_in(rig.out / "high").values())) // 2
    report = export(rig, "--max-size", str(limit), to="sent.zip")
    data = (rig.home / "sent.zip").read_bytes()
    assert 0.88 * limit < len(data) <= limit
    widths = {Image.open(io.BytesIO(each)).width for each in unzipped(data).values()}
    assert widths == {report["longest_edge"]}
    assert "no size fits" in export(rig, "--max-size", "2kB", to="tiny.zip", status=1)
    assert not (rig.home / "tiny.zip").exists()
    assert export(rig, "--max-size", "1GB", to="roomy")["longest_edge"] is None
    assert files_in(rig.home / "roomy") == files_in(rig.out / "high")


def test_the_route_streams_a_zip(rig, album):
    daemon = rig.start()
    answer = daemon.send("/api/export?folder=trip&rendition=thumb&until=2020").getresponse()
    assert (answer.status, answer.headers["Content-Length"]) == (200, None)
    assert answer.headers["Content-Disposition"] == "attachment; filename*=UTF-8''trip.zip"
    wanted = {name: (rig.out / "thumb/trip" / name).read_bytes() for name in ("a.jpg", "b.jpg")}
    assert unzipped(answer.read()) == wanted
    refused = {"since=May": 400, "folder=../x": 400, "fodler=trip": 400, "since=2099": 404}
    for query, status in refused.items():
        assert daemon.ask(f"/api/export?{query}").status == status


def test_names_can_be_unpacked_on_windows_and_macos():
    names = PortableNames()
    paths = ["a.jpg", "A.JPG", "con.jpg", 'x:y?"\\.jpg', "dot./b.jpg", "DOT/b.jpg", "\udce9.jpg"]
    given = [names.give(path) for path in [*paths, "e\u0301.jpg", "\u00e9.jpg", "not exported.txt"]]
    assert given == [
        "a.jpg",
        "A (2).JPG",
        "con_.jpg",
        "x_y___.jpg",
        "dot/b.jpg",
        "DOT (2)/b.jpg",
        "\ufffd.jpg",
        "\u00e9.jpg",
        "\u00e9 (2).jpg",
        "not exported (2).txt",
    ]


def test_a_rendition_by_earlier_settings_is_never_exported(rig, album):
    rig.tell("pause")
    rig.start(renditions__high__watermark__text="PROOF")
    assert "made with earlier settings" in export(rig, to="sent.zip", status=1)
    assert not (rig.home / "sent.zip").exists()


@pytest.mark.parametrize("choice", [["--min-rating", "5"], ["--until", "2010"]])
def test_photos_in_the_backlog_are_read_to_see_whether_they_are_chosen(rig, album, choice):
    rig.add("new.jpg", shot(5, "2009:01:01 12:00:00"))
    rig.add("new.xmp", sidecar({"xmp:Rating": 5}))
    later = (datetime.now().hour + 12) % 24
    daemon = rig.start(queue__backfill_hours=f"{later:02}:00-{later:02}:01")
    daemon.wait_for_metrics({"backlog": 2})
    export(rig, *choice)
    assert set(files_in(rig.home / "sent")) == {"new.jpg"}


def test_a_path_with_no_photo_is_named(rig, album):
    report = export(rig, "drop/trips.jpg", "drop/typo.jpg", status=1)
    assert (report["exported"], report["left_out"]) == (1, ["typo.jpg: no photo is known there"])
