"""Copies that are not finished, or not yet."""

import os
import random
import subprocess

import pytest

from tests.drawings import photo, shows
from tests.needs import need, need_tool
from tests.rig import all_sizes, files_in, wait_for

KINDS = {"JPEG": "a.jpg", "PNG": "a.png", "HEIF": "a.heic", "AVIF": "a.avif", "WEBP": "a.webp"}
NEVER = 100_000  # as a quiet period, so that a photo that waits for one fails its test


def high(rig, name):
    return rig.out / "high" / (name if name.endswith(".jpg") else name + ".jpg")


def test_finished_copies_do_not_wait(rig):
    for kind, name in KINDS.items():
        rig.add(name, photo(1, kind=kind))
    rig.add("no-end-marker.jpg", photo(1)[:-2])
    assert rig.once(watch__settle_seconds=NEVER)["done"] == 6
    assert all(shows(high(rig, name), 1) for name in [*KINDS.values(), "no-end-marker.jpg"])


def test_cut_and_zero_tailed_copies_stay_incomplete_until_the_rest_arrives(rig):
    whole = {}
    for kind, name in KINDS.items():
        data = photo(1, (800, 600), kind)
        for share in (0, 0.3, 0.95):
            start = data[: int(len(data) * share)]
            rig.add(f"cut-{share}-{name}", start)
            rig.add(f"zeros-{share}-{name}", start.ljust(len(data), b"\0"))
            whole |= {f"{how}-{share}-{name}": data for how in ("cut", "zeros")}
    summary = rig.once(status=1, watch__settle_seconds=0)
    assert (summary["incomplete"], summary["failed"], rig.renditions()) == (len(whole), 0, {})
    assert all(each["reason"] for each in summary["unrendered"])

    for name, data in whole.items():
        rig.add(name, data)
    assert rig.once()["done"] == len(whole)


def test_a_webp_that_really_ends_in_zeros_is_rendered(rig):
    from PIL import Image

    image = Image.new("RGB", (1500, 1500))
    image.paste(Image.frombytes("RGB", (1500, 8), random.Random(1).randbytes(36000)))
    image.save(rig.drop / "flat.webp", lossless=True, method=0)
    assert (rig.drop / "flat.webp").read_bytes()[-2000:].count(0) > 1900
    assert rig.once(watch__settle_seconds=0)["done"] == 1


@pytest.mark.parametrize("settle", [0, NEVER])
def test_a_scanner_that_closes_and_reopens_gives_one_set_of_renditions(rig, settle):
    daemon = rig.start(watch__settle_seconds=settle)
    data = photo(1, (800, 600))
    third = len(data) // 3
    for count, piece in enumerate([data[:third], data[third : 2 * third]], 1):
        with (rig.drop / "scan.jpg").open("ab") as file:
            file.write(piece)
        daemon.wait_for_log("incomplete", count)
        daemon.wait_for_metrics({"photos:incomplete": 1, "backlog": 0})
        assert rig.renditions() == {}
    with (rig.drop / "scan.jpg").open("ab") as file:
        file.write(data[2 * third :])
    daemon.wait_until_done(1)
    assert shows(high(rig, "scan.jpg"), 1)
    assert (len(daemon.logged("rendered")), daemon.logged("failed")) == (1, [])


def test_a_client_that_sets_the_length_first_is_rendered_once_whole(rig):
    daemon = rig.start(watch__settle_seconds=0)
    data = photo(1, (800, 600))
    file = rig.add("a.jpg", bytes(len(data)))
    daemon.wait_for_log("incomplete")
    with file.open("r+b") as stream:
        stream.write(data[: len(data) // 2])
    wait_for(lambda: len({line["reason"] for line in daemon.logged("incomplete")}) > 1)
    assert rig.renditions() == {}
    with file.open("r+b") as stream:
        stream.write(data)
    os.utime(file, (1e9, 1e9))
    wait_for(lambda: high(rig, "a.jpg").exists() and high(rig, "a.jpg").stat().st_mtime == 1e9)
    daemon.wait_until_done(1)
    assert shows(high(rig, "a.jpg"), 1)
    assert daemon.decodes() == 1


def test_a_file_is_not_read_while_it_is_open_and_is_rendered_on_closing(rig):
    daemon = rig.start(watch__settle_seconds=NEVER)
    with (rig.drop / "a.jpg").open("wb", buffering=0) as file:
        file.write(photo())
        daemon.wait_for_metrics({"photos:incomplete": 1})
        assert rig.renditions() == {}
    daemon.wait_until_done(1)


def test_once_ends_though_a_writer_never_does(rig):
    with (rig.drop / "a.jpg").open("wb", buffering=0) as file, (rig.drop / "b.mov").open("wb"):
        file.write(photo())
        listed = rig.once(status=1)["unrendered"]
    assert [(each["state"], each["reason"]) for each in listed] == [
        ("incomplete", "a program has it open for writing")
    ] * 2
    (rig.drop / "b.mov").unlink()
    assert rig.once()["done"] == 1


def test_a_format_with_no_end_check_waits_for_the_quiet_period(rig):
    rig.add("scan.tif", photo(kind="TIFF"))
    daemon = rig.start(watch__settle_seconds=NEVER, log__level="debug")
    daemon.wait_for_log("deferred", photo="scan.tif")
    assert (daemon.metrics()["backlog"], rig.renditions()) == (1, {})
    daemon.stop()
    assert rig.once(watch__settle_seconds=0.3)["done"] == 1


@pytest.mark.usefixtures("unprivileged")
def test_a_photo_that_cannot_be_leased_waits_for_the_quiet_period(rig):
    need(os.geteuid() == 0, "needs root, to give a file to another user")
    os.chown(rig.add("theirs.jpg"), 4242, 4242)
    daemon = rig.start(watch__settle_seconds=NEVER, log__level="debug")
    daemon.wait_for_log("deferred", photo="theirs.jpg")
    assert rig.renditions() == {}
    daemon.stop()
    assert rig.once(watch__settle_seconds=0.3)["done"] == 1


def test_a_photo_that_is_cut_later_keeps_its_last_good_renditions(rig):
    file = rig.add("a.jpg")
    daemon = rig.start()
    daemon.wait_until_done(1)
    good = rig.renditions()
    os.truncate(file, 5000)  # by name, which gives no close event
    daemon.wait_for_metrics({"photos:incomplete": 1})
    assert rig.renditions() == good


@pytest.mark.parametrize("options", [[], ["--inplace"], ["--partial"]])
def test_an_interrupted_rsync_publishes_nothing_until_it_is_resumed(rig, options):
    source = rig.home / "big.jpg"
    source.write_bytes(photo(1, (6000, 4000)))
    os.utime(source, (1e9, 1e9))
    daemon = rig.start(watch__settle_seconds=0)
    command = [need_tool("rsync"), "-a", *options, source, f"{rig.drop}/"]
    with subprocess.Popen([*command, "--bwlimit=150"], stderr=subprocess.DEVNULL) as rsync:
        wait_for(lambda: any(files_in(rig.drop).values()))
        rsync.terminate()
    assert rsync.returncode != 0
    if options:
        daemon.wait_for_log("incomplete", photo="big.jpg")
    rig.add("other.jpg")
    daemon.wait_until_done(1)
    assert set(rig.renditions()) == all_sizes("other.jpg")

    subprocess.run(command, check=True)
    daemon.wait_until_done(2)
    assert shows(high(rig, "big.jpg"), 1)
    assert not daemon.logged("failed")
