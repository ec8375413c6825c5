"""The templates for folders and names, and refiling by them."""

import io
import os
import signal
from datetime import datetime
from functools import partial

import pytest
from PIL import Image

from photodrop.inbox import files
from tests.drawings import drawing
from tests.forks import run_forked
from tests.inbox.shelf import DAY, shot, sidecar, video
from tests.rig import all_sizes
from tests.sources.family import put

BY_CLOCK = "{year}{month}{day}_{hour}{minute}{second}"
NOON = "20200517_120000"


def in_burst(seed, fraction):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0x9003: "2020:05:17 12:00:00", 0x9291: fraction})
    drawing(seed, (96, 64)).save(encoded := io.BytesIO(), "JPEG", exif=exif)
    return encoded.getvalue()


def test_the_templates_take_the_source_and_companions_keep_one_stem(rig, family):
    rig.settings |= {"library__template": "{source}/{folder1}", "library__name": BY_CLOCK}
    rig.settings["library__undated"] = "undated/{source}"
    shots = {"trip/day/a.jpg": shot(1), "trip/day/a.jpg.xmp": b"a", "trip/day/a.mov": video(1)}
    put(family.source("mum", "copy"), shots | {"scan.jpg": shot(2, None)})
    rig.once()
    stem = f"mum/trip/{NOON}"
    assert set(family.filed()) == {
        f"{stem}.jpg",
        f"{stem}.jpg.xmp",
        f"{stem}.mov",
        "undated/mum/scan.jpg",
    }


@pytest.mark.parametrize("batches", [[[0, 1, 2, 3]], [[2], [0, 3], [1]], [[3], [2], [1], [0]]])
def test_a_burst_keeps_its_order(rig, family, batches):
    rig.settings["library__name"] = BY_CLOCK
    burst = [("IMG_9998", "1"), ("IMG_9999", "25"), ("IMG_0001", "7"), ("IMG_0002", "7")]
    photos = [in_burst(seed, fraction) for seed, (_, fraction) in enumerate(burst)]
    camera = family.source("camera", "move")
    for batch in batches:
        put(camera, {f"{burst[n][0]}.jpg": photos[n] for n in batch})
        put(camera, {f"{burst[n][0]}.xmp": b"%d" % n for n in batch})
        rig.once()
    filed = family.filed()
    names = sorted(path for path in filed if path.endswith(".jpg"))
    assert [filed[name] for name in names] == photos
    assert [filed[name.replace(".jpg", ".xmp")] for name in names] == [b"0", b"1", b"2", b"3"]
    assert family.run("refile")["moved"] == []


@pytest.mark.parametrize("name", ["{camera}", ".{name}", "{folder}", "{folder1}{camera}"])
@pytest.mark.parametrize("template", ["{folder}", "_{source}", "{camera}/{folder1}"])
def test_no_template_puts_a_file_out_of_the_library_or_out_of_sight(rig, family, template, name):
    rig.settings |= {"library__template": template, "library__name": name}
    put(family.source("mum", "copy"), {"_mum/x/a.jpg": shot(1, camera="../.."), "b.jpg": shot(2)})
    assert rig.once()["filed"] == len(family.filed()) == rig.once()["unchanged"] == 2


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "{year}/{name}"},
        {"name": "photo"},
        {"name": "{nme}"},
        {"undated": "../x"},
        {"template": "{hour}"},
    ],
)
def test_a_bad_template_is_refused_with_the_settings(family, settings):
    family.source("mum", "copy")
    ((key, value),) = settings.items()
    assert f"library.{key} is wrong" in family.refusal(
        "config", "--check", **{f"library__{key}": value}
    )


@pytest.mark.parametrize("is_running", [False, True])
def test_refile_moves_what_was_filed_with_its_companions_and_renders_nothing(
    rig, family, is_running
):
    mum = family.source("mum", "copy")
    put(
        mum,
        {"a.jpg": shot(1), "a.mov": video(1), "a.xmp": b"old", "IMG_20190101.jpg": shot(2, None)},
    )
    put(mum, {"moved.jpg": shot(3), "replaced.jpg": shot(4), "edited.jpg": shot(5)})
    rig.once()
    put(mum, {"a.xmp": b"new"})
    day = family.library / DAY
    (day / "moved.jpg").rename(family.library / "best.jpg")
    users = {"mine.jpg": shot(6), "replaced.jpg": shot(7, "2001:01:01 10:00:00")}
    put(day, users | {"a.jpg.pp3": b"by an editor", "edited.jpg": shot(5) + b"edit"})
    rig.once()
    before, (kept,) = family.filed(), day.glob("a~*.xmp")

    rig.settings |= {"library__template": "{source}/{year}", "library__name": "{month}_{name}"}
    daemon = is_running and rig.start()
    plan = family.run("refile", "--dry-run")
    assert family.filed() == before
    assert family.run("refile")["moved"] == plan["moved"]
    companions = ["jpg", "mov", "xmp", "jpg.pp3"]
    assert set(family.filed()) == {
        *(f"mum/2020/05_a.{ending}" for ending in companions),
        f"mum/2020/05_{kept.name}",
        "mum/2020/05_edited.jpg",
        "mum/2019/01_IMG_20190101.jpg",
        "best.jpg",
        *(f"{DAY}/{name}" for name in users),
    }
    assert not (family.library / "2019").exists()
    assert set(rig.renditions()) == all_sizes(
        *(path for path in family.filed() if path.endswith(".jpg"))
    )
    assert family.run("refile")["moved"] == []
    assert family.run("history", family.library / "mum")["history"][-1]["outcome"] == "refiled"
    assert family.run("verify")["counts"]["edited"] == 2
    if daemon:
        daemon.wait_for_metrics({"backlog": 0, "photos:gone": 0})
        assert daemon.decodes() == 0
        daemon.stop()
    put(mum, {"edited.xmp": b"late"})
    summary = rig.once()
    assert (summary["done"], summary["filed"]) == (0, 1)
    assert "mum/2020/05_edited.xmp" in family.filed()


def test_refile_follows_a_corrected_date_and_the_templates_of_the_last_run(rig, family):
    put(
        family.source("camera", "move"),
        {"scan.jpg": shot(1, None)},
        datetime(2021, 3, 4).timestamp(),
    )
    rig.once(library__template="{year}")
    put(family.library, {"2021/scan.xmp": sidecar({"photoshop:DateCreated": "1983"})})
    rig.once(library__template="{year}")
    rig.settings = {}
    assert len(rig.tell("refile")["moved"]) == 2
    assert set(family.filed()) == {"1983/scan.jpg", "1983/scan.xmp"}
    assert "give --config" in family.refusal("refile", "--output", rig.out, renditions__low__size=9)


def die_at_rename(count, is_after):
    def rename(*arguments, real=files.rename_new):
        nonlocal count
        if (count := count - 1) == 0 and not is_after:
            os.kill(os.getpid(), signal.SIGKILL)
        real(*arguments)
        if count == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    files.rename_new = rename


@pytest.mark.parametrize("is_after", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_next_start_finishes_a_shot_that_a_kill_has_left_half_moved(
    rig, family, count, is_after
):
    shots = {"a.jpg": shot(1), "a.mov": video(1), "a.xmp": b"a"}
    put(family.source("camera", "move"), shots | {"b.jpg": shot(2, "2021:01:01 10:00:00")})
    rig.once()
    rig.settings["library__template"] = "{year}"
    killed = run_forked(
        ["refile"], rig.environment({}), rig.home, partial(die_at_rename, count, is_after)
    )
    assert killed.returncode == -signal.SIGKILL
    rig.once()
    assert {f"2020/{name}": data for name, data in shots.items()}.items() < family.filed().items()
    assert len(family.run("refile")["moved"]) == 1
    assert set(rig.renditions()) == all_sizes("2020/a.jpg", "2021/b.jpg")


def test_a_file_whose_own_date_was_edited_is_refiled_when_it_is_named(rig, family):
    put(family.source("camera", "move"), {"a.jpg": shot(1)})
    rig.once()
    (file := family.library / "2020/2020-05-17/a.jpg").write_bytes(shot(1, "2011:06:01 12:00:00"))
    rig.once()
    assert family.run("refile")["moved"] == []
    family.run("refile", file)
    assert set(family.filed()) == {"2011/2011-06-01/a.jpg"}
    assert "there is no file" in family.refusal("refile", file)
    family.run("refile", library__template="{year}")
    assert set(family.filed()) == {"2011/a.jpg"}


def test_a_dry_run_names_a_burst_as_the_real_one_does(rig, family):
    put(family.source("camera", "move"), {f"IMG_{seed}.jpg": shot(seed) for seed in range(3)})
    rig.once()
    rig.settings["library__name"] = "{hour}{minute}{second}"
    foreseen, moved = (family.run("refile", *flags)["moved"] for flags in (["--dry-run"], []))
    assert [each["target"] for each in foreseen] == [each["target"] for each in moved]
    assert len(moved) == 3


def test_a_sidecar_that_no_scan_has_seen_is_not_left_behind(rig, family):
    put(family.source("camera", "move"), {"a.jpg": shot(1)})
    rig.once()
    put(family.library / DAY, {"a.xmp": b"new"})
    (left,) = family.run("refile", library__template="{year}", status=1)["left"]
    assert "a.xmp has yet to be read" in left["reason"]


@pytest.mark.parametrize("count", [1, 2])
def test_a_refile_straight_after_a_killed_one_takes_the_whole_shot(rig, family, count):
    put(family.source("camera", "move"), {"a.jpg": shot(1), "a.xmp": b"a"})
    rig.once()
    environment = rig.environment({"library__template": "first"})
    run_forked(["refile"], environment, rig.home, partial(die_at_rename, count, True))
    family.run("refile", library__template="second")
    assert set(family.filed()) == {"second/a.jpg", "second/a.xmp"}
