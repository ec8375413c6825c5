"""Several sources in one daemon: how they come and go, and that none stops another."""

import signal

import pytest

from tests.inbox.shelf import DAY, shot
from tests.rig import all_sizes, identities, wait_for
from tests.sources.family import put, snapshot, source_in


def test_each_source_has_its_folder_in_the_output_beside_the_drop_folders_photos(rig):
    put(other := rig.home / "other", {"trip/b.jpg": shot(2)})
    rig.add("a.jpg")
    daemon = rig.start(sources__dad__path=other)
    daemon.wait_until_done(2)
    assert set(rig.renditions()) == all_sizes("a.jpg", "_dad/trip/b.jpg")
    listed = {each["path"]: each["source"] for each in daemon.api("photos")["photos"]}
    assert listed == {"a.jpg": "drop", "_dad/trip/b.jpg": "dad"}
    assert daemon.ask("/renditions/low/_dad/trip/b.jpg").status == 200

    rig.add("stays.jpg", seed=5)
    (rig.drop / "a.jpg").rename(other / "a.jpg")
    rig.wait_for_files(all_sizes("stays.jpg", "_dad/a.jpg", "_dad/trip/b.jpg"))
    daemon.wait_for_metrics({"source_files:dad:done": 2, "source_files:drop:done": 1})
    assert daemon.decodes() == 3
    assert f"dad (watch, {other}): 2 done" in rig.command("status", "--output", rig.out).stdout
    assert "source dad" in rig.command("doctor", rig.drop, rig.out, sources__dad__path=other).stdout


def test_a_reload_adds_and_removes_sources_and_only_prune_removes_renditions(rig, family):
    family.source("mum", "copy")
    daemon = rig.start(watch__scan_seconds=0.1)
    put(archive := family.source("archive", "watch"), {"a.jpg": shot(1)})
    put(family.source("camera", "move"), {"b.jpg": shot(2)})
    family.reload(daemon)
    rig.wait_for_files(everything := all_sizes("_archive/a.jpg", f"{DAY}/b.jpg"))
    before = snapshot(archive), identities(rig.out)

    settings = family.sources.pop("archive")
    family.reload(daemon)
    scans = daemon.metrics()["scan_duration_seconds_count"]
    wait_for(lambda: daemon.metrics()["scan_duration_seconds_count"] > scans + 2)
    status = daemon.api("status")
    assert (status["troubles"], status["removed_sources"][0]["name"]) == ([], "archive")
    daemon.stop()
    rig.once()
    assert (snapshot(archive), identities(rig.out)) == before

    family.sources["archive"] = settings
    family.write()
    assert (rig.once()["done"], set(rig.renditions())) == (0, everything)
    del family.sources["archive"]
    family.write()
    assert family.run("prune")["pruned"] == 1
    assert (set(rig.renditions()), snapshot(archive)) == (all_sizes(f"{DAY}/b.jpg"), before[0])
    assert family.run("status")["removed_sources"] == []


@pytest.mark.parametrize("since", ["before the start", "the start"])
@pytest.mark.parametrize("mode", ["watch", "copy", "move"])
def test_a_source_that_hangs_stops_no_other(rig, family, mounts, mode, since):
    (behind := rig.home / "behind").mkdir()
    server = mounts.fuse(behind, rig.home / "hung")
    family.source("hung", mode)
    mum = family.source("mum", "copy")
    rig.settings |= {"watch__settle_seconds": 0, "watch__blind_scan_seconds": 0.2}
    rig.once()
    if since == "before the start":
        server.send_signal(signal.SIGSTOP)
    daemon = rig.start()
    if since == "the start":
        daemon.wait_for_metrics({"scan_duration_seconds_count": 1})
    server.send_signal(signal.SIGSTOP)
    put(behind, {"h.jpg": shot(9)})
    daemon.wait_for_metrics(
        {"source_up:hung": 0, "source_up:mum": 1, "drop_folder_up": 0, "paused": 0}
    )

    put(mum, {"a.jpg": shot(1), "b.jpg": shot(2)})
    daemon.wait_for_log("filed", 2)
    (family.library / DAY / "a.jpg").unlink()
    rig.wait_for_files(all_sizes(f"{DAY}/b.jpg"))
    server.send_signal(signal.SIGCONT)
    daemon.wait_for_log("rendered", photo="_hung/h.jpg")
    daemon.wait_for_metrics({"source_up:hung": 1})


def test_a_source_that_is_not_there_is_offline_and_the_others_are_done(rig, family):
    put(archive := family.source("archive", "watch"), {"a.jpg": shot(1)})
    mum = family.source("mum", "copy")
    rig.once()
    archive.rename(rig.home / "away")
    put(mum, {"b.jpg": shot(2)})
    (trouble,) = rig.once(status=1, renditions__low__size=50)["troubles"]
    assert "the source archive" in trouble
    archive.mkdir()
    put(mum, {"c.jpg": shot(3)})
    assert "none of the photos" in rig.once(status=1)["troubles"][0]
    assert set(rig.renditions()) == all_sizes("_archive/a.jpg", f"{DAY}/b.jpg", f"{DAY}/c.jpg")


def test_the_drop_folder_can_become_a_named_source_with_no_rendering(rig):
    rig.add("a.jpg")
    rig.once()
    rig.folders, rig.settings = [], {"output": rig.out, "sources__all__path": rig.drop}
    assert "relink" in rig.command("once").stderr
    assert rig.command("relink").returncode == 0
    assert (rig.once()["moved"], set(rig.renditions())) == (1, all_sizes("_all/a.jpg"))


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("mum", "overlap"),
        ("mum/inner", "overlap"),
        ("link", "overlap"),
        ("library/inner", "overlap"),
        ("out/inner", "inside, the output folder"),
        (".", "holds the output"),
    ],
)
def test_sources_that_overlap_are_refused(rig, family, path, words):
    (rig.home / "link").symlink_to(family.source("mum", "copy"))
    family.source("other", "watch", path=rig.home / path, is_there=False)
    assert words in family.refusal()
    assert not rig.out.exists()


@pytest.mark.parametrize(
    ("name", "mode", "flags", "words"),
    [
        ("taken", "watch", {}, "of that name already"),
        ("library", "watch", {}, "is taken"),
        ('"a/b"', "watch", {}, "letters, digits"),
        ("a" * 65, "watch", {}, "up to 64 letters"),
        (
            "card",
            "watch",
            {"removable": True, "counts_as_library": True},
            "cannot count as library",
        ),
        ("mum", "copy", {"counts_as_library": True}, "can count as library"),
    ],
)
def test_a_source_that_cannot_work_is_refused(rig, family, name, mode, flags, words):
    (family.library / "_taken").mkdir()
    family.source(name, mode, path=rig.home / "folder", **flags)
    assert words in family.refusal()


def test_filing_needs_a_library(rig, family):
    del rig.settings["library__path"]
    family.source("mum", "copy")
    assert "needs a library" in family.refusal()


def card_of(daemon):
    return source_in(daemon, "card")["card"]


def wait_for_card(daemon, **wanted):
    wanted |= {"checked": True}
    wait_for(lambda: wanted.items() <= (card_of(daemon) or {}).items(), lambda: card_of(daemon))


def test_a_card_is_imported_at_each_mount_and_is_safe_only_while_the_library_has_it_all(
    rig, family, mounts
):
    slot = family.source("card", "copy", is_there=False, removable=True)
    daemon = rig.start(watch__ignore='["*.secret.jpg"]')
    daemon.wait_for_metrics({"scan_duration_seconds_count": 1})
    assert (daemon.api("status")["troubles"], card_of(daemon)) == ([], None)

    # Two cards whose files have the same names, sizes and times
    first, second = (shot(1) + ending for ending in (b"1", b"2"))
    for number, data in enumerate((first, second)):
        mounts.tmpfs(card := rig.home / f"card{number}")
        put(card, {"DCIM/1.JPG": data, "DCIM/2.JPG": shot(2), ".Trashes/x": b""}, mtime=1e9)
        mounts.bind(card, slot)
        wait_for(lambda data=data: data in family.filed().values())
        wait_for_card(daemon, safe=True, in_library=2)
        assert "safe to format" in rig.command("status").stdout
        mounts.unmount(slot)
        wait_for(lambda: card_of(daemon) is None)
    assert (len(family.filed()), daemon.api("status")["troubles"]) == (3, [])

    mounts.bind(card, slot)
    wait_for_card(daemon, safe=True)
    (family.library / DAY / "2.JPG").unlink()
    wait_for_card(daemon, safe=False, deleted=["_card/DCIM/2.JPG"])
    put(card, {"cut.jpg": shot(3)[:-900], "notes.txt": b"text", "a.secret.jpg": shot(4)})
    wait_for_card(daemon, held=["_card/cut.jpg"], ignored=["_card/a.secret.jpg", "_card/notes.txt"])
    assert "safe" not in rig.command("status").stdout.replace(str(rig.home), "")
    daemon.stop()
    summary = rig.once(status=1)
    assert (summary["filed"], summary["cards"]["card"]["deleted"]) == (1, ["_card/DCIM/2.JPG"])


def test_a_removable_source_that_is_watched_keeps_its_renditions_while_it_is_away(rig, family):
    put(
        disk := family.source("disk", "watch", removable=True), {"a.jpg": shot(1), "b.jpg": shot(2)}
    )
    rig.once()
    before = identities(rig.out)
    away = disk.rename(rig.home / "away")
    assert (rig.once()["troubles"], identities(rig.out)) == ([], before)
    (away / "b.jpg").unlink()
    away.rename(disk)
    assert (rig.once()["done"], set(rig.renditions())) == (0, all_sizes("_disk/a.jpg"))
