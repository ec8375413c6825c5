"""`photodrop once`."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from PIL import Image

from tests.drawings import photo
from tests.needs import need_shared
from tests.rig import INSTALLED, all_sizes, files_in, identities


def test_the_summary_counts_what_was_done_and_a_second_run_redoes_nothing(rig):
    sizes = [rig.add(f"{seed}.jpg", seed=seed).stat().st_size for seed in range(3)]
    rig.add("notes.txt", b"text")
    first = rig.once()
    assert (first["done"], first["unchanged"], first["failed"], first["ignored"]) == (3, 0, 0, 1)
    assert first["bytes_in"] == sum(sizes)
    assert first["bytes_out"] == sum(map(len, rig.renditions().values()))
    assert [line["event"] for line in first["log"]] == ["rendered"] * 3

    before = identities(rig.out)
    ran = rig.command("once", "drop/", "out/")
    assert ran.stdout.startswith("0 done, 3 unchanged, 0 failed, 1 ignored; 0 B in, 0 B out;")
    assert (ran.returncode, ran.stderr, identities(rig.out)) == (0, "", before)


def test_a_bad_file_is_named_with_its_reason_on_every_run_and_costs_no_other(rig):
    rig.add("good.jpg")
    rig.add("page.jpg", b"<html>Sign in</html>")
    for _ in range(2):
        ran = rig.command("once", rig.drop, rig.out)
        assert ran.returncode == 1
        assert "failed: page.jpg: it is named like a photo, but" in ran.stdout
    assert set(rig.renditions()) == all_sizes("good.jpg")


def test_a_terminal_gets_a_progress_bar_and_readable_lines_that_names_cannot_steer(rig):
    rig.add("a.jpg")
    rig.add("\x1b]0;title\x07.jpg", b"not a picture")
    ours, theirs = pty.openpty()
    command = [*INSTALLED, "once", rig.drop, rig.out]
    environment = rig.environment({}) | {"TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"\x1b]0;" not in shown
    text = re.sub(r"\x1b\[[0-9;?]*\w", "", shown.decode())
    assert re.search(r"Rendering .* 2/2", text)
    assert re.search(r"rendered +photo='a.jpg'", text)
    assert "1 done, 0 unchanged, 1 failed" in text


def test_a_format_is_told_by_content_and_a_rendition_has_its_photos_mtime(rig):
    rig.add("really-png.jpg", photo(kind="PNG"), mtime=1_000_000_000)
    rig.add("no-extension", mtime=1_100_000_000)
    rig.add("notes.txt", b"milk")
    rig.add("empty", b"")
    assert rig.once()["ignored"] == 2
    assert set(rig.renditions()) == all_sizes("really-png.jpg", "no-extension.jpg")
    assert (rig.out / "low/really-png.jpg").stat().st_mtime == 1_000_000_000
    assert (rig.out / "low/no-extension.jpg").stat().st_mtime == 1_100_000_000


def test_a_jpeg_that_already_fits_is_recorded_as_skipped(rig):
    rig.add("small.jpg")
    summary = rig.once()
    assert (summary["skipped"], summary["log"][0]["skipped"]) == (1, ["high", "low"])


def test_renditions_are_the_users_to_define(rig):
    rig.add("a.jpg", photo(1, (1200, 800)))
    (rig.home / "photodrop.toml").write_text(
        'drop = "drop"\noutput = "out"\n'
        "[renditions.high]\nenabled = false\n"
        "[renditions.thumb]\nsquare = true\n"
        '[renditions.frame]\nsize = [800, 400]\nformat = "webp"\n'
    )
    assert rig.command("once", "--config", "photodrop.toml").returncode == 0
    made = {file: Image.open(rig.out / file) for file in rig.renditions()}
    assert {file: (image.format, image.size) for file, image in made.items()} == {
        "frame/a.jpg.webp": ("WEBP", (600, 400)),
        "low/a.jpg": ("JPEG", (960, 640)),
        "thumb/a.jpg": ("JPEG", (320, 320)),
    }


@pytest.mark.parametrize(
    ("setting", "limit"), [("limits.max_file_size", 1000), ("limits.max_megapixels", 0.1)]
)
def test_a_limit_names_its_setting_and_raising_it_brings_the_photo_back(rig, setting, limit):
    rig.add("a.jpg")
    summary = rig.once(status=1, **{setting.replace(".", "__"): limit})
    assert setting in summary["unrendered"][0]["reason"]
    assert rig.once()["done"] == 1


def test_installing_a_missing_extra_brings_its_photos_back(rig):
    import pillow_jxl  # noqa: F401  (lets Pillow write the format)

    rig.add("a.jxl", photo(kind="JXL"))
    blocker = rig.home / "without-jxl"
    blocker.mkdir()
    (blocker / "sitecustomize.py").write_text("import sys\nsys.modules['pillow_jxl'] = None\n")
    rig.settings = {"watch__settle_seconds": 0}
    rig.prefix = ["env", f"PYTHONPATH={blocker}"]
    assert "'pillow-jxl-plugin>=" in rig.once(status=1)["unrendered"][0]["reason"]
    rig.prefix = []
    assert rig.once()["done"] == 1


def test_a_photo_that_costs_more_than_its_grant_is_queued_again_and_rendered(rig):
    rig.add("large.png", photo(1, (3000, 2000), "PNG"))
    summary = rig.once(workers__memory_budget="20MB", workers__max=2, log__level="debug")
    events = [line["event"] for line in summary["log"] if "photo" in line]
    assert (events[0], events[-1]) == ("deferred", "rendered")


@pytest.mark.parametrize("samples", ["photos", "cases"])
def test_every_sample_picture_comes_out_right(rig, samples):
    rig.drop = need_shared(samples)
    rig.settings = {"watch__settle_seconds": 0, "fast_paths__ffmpeg": True}
    originals = files_in(rig.drop)
    summary = rig.once(status=1)
    table = rig.drop / "expected.tsv"
    check = [sys.executable, need_shared("check_pictures.py"), table, rig.out]
    checked = subprocess.run(check, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
    assert files_in(rig.drop) == originals

    rows = [line.split("\t")[:2] for line in table.read_text().splitlines()[1:]]
    states = {each["path"]: each["state"] for each in summary["unrendered"]}
    assert {path: states.get(path) for path, outcome in rows if outcome != "either"} == {
        path: outcome if outcome in ("failed", "incomplete") else None
        for path, outcome in rows
        if outcome != "either"
    }
