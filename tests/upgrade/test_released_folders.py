"""Folders that photodrop 0.1.0 wrote are taken up as they are."""

import os
import sqlite3
from contextlib import closing

import pytest

from photodrop.store.schema import MIGRATIONS
from photodrop.watch.reader import signature_of
from tests.inbox.shelf import shot, sidecar
from tests.pictures import card, exif_of, saved
from tests.rig import wait_for
from tests.upgrade.archive import WITH_VIDEOS, as_recorded, commands_answers, routes_answers, unpack


def users_files(rig):
    """Each original and rendition, with what changes if it is moved or written again."""
    found = {}
    for top in (rig.drop, rig.home / "library", rig.out):
        for file in top.rglob("*"):
            is_ours = any(part.startswith(".photodrop") for part in file.relative_to(top).parts)
            if file.is_file() and not is_ours:
                stat, data = file.stat(), os.access(file, os.R_OK) and file.read_bytes()
                found[file] = stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns, data
    return found


def assert_as_recorded(answers, recorded):
    wanted = {key: recorded[key] for key in answers}
    assert as_recorded(answers, wanted) == wanted


def test_the_commands_read_the_catalog_before_any_run(rig):
    recorded = unpack(rig)
    assert_as_recorded(commands_answers(rig), recorded)


@pytest.mark.usefixtures("unprivileged")
def test_nothing_is_rendered_again_or_moved_and_every_answer_is_the_same(rig):
    recorded = unpack(rig)
    before = users_files(rig)
    summary = rig.once(status=1)
    assert [summary[key] for key in ("done", "moved", "removed", "filed", "duplicates")] == [0] * 5
    # This release reads more files, so what was turned away gets another try. One that cost its
    # workers does not.
    retried = {
        line["photo"] for line in summary["log"] if line["event"] != "held" and "photo" in line
    }
    in_inbox = "cut.jpg", "damaged.png", "large.jpg", "page.jpg"
    assert retried == {"old/locked.jpg", *(f"_inbox/{name}" for name in in_inbox)}
    assert_as_recorded(commands_answers(rig), recorded)

    daemon = rig.start()
    daemon.wait_for_metrics({"scan_duration_seconds_count": 1, "backlog": 0})
    wanted = {key: recorded[key] for key in ("photos", "facts")}
    wait_for(
        lambda: as_recorded(routes_answers(daemon), wanted) == wanted,
        lambda: assert_as_recorded(routes_answers(daemon), recorded),
    )
    assert daemon.decodes() == 0
    daemon.stop()
    assert_as_recorded(commands_answers(rig), recorded)
    assert users_files(rig) == before


def test_videos_get_posters_and_no_photo_is_rendered_again(rig):
    unpack(rig, WITH_VIDEOS)
    before = users_files(rig)
    rendered = {line["photo"] for line in rig.once()["log"] if line["event"] == "rendered"}
    assert "2024/2024-06-30/IMG_1.JPG" not in rendered
    after = users_files(rig)
    assert before.items() <= after.items()
    # The other video is a Live Photo's.
    assert {file.name for file in after.keys() - before.keys()} == {"clip.mov.jpg"}
    assert rig.once()["done"] == 0


def test_finished_photos_get_their_dates_and_are_not_redone_for_an_old_sidecar(rig):
    rig.add("scan.jpg", saved(card(), exif=exif_of({0x0132: "2004:07:18 09:30:00"})))
    rig.add("turned.jpg", shot(1))
    rig.once()
    rig.add("turned.xmp", sidecar({"tiff:Orientation": 6, "xmp:CreateDate": "1983-07"}))
    rig.add("panorama.jpg", shot(2))
    as_format_1(rig, {"turned.xmp": "ignored", "panorama.jpg": "incomplete"})
    before = users_files(rig)
    assert [line["photo"] for line in rig.once()["log"] if line["event"] == "rendered"] == [
        "panorama.jpg"
    ]
    assert before.items() <= users_files(rig).items()
    photos = {each["path"]: each for each in rig.start().api("photos")["photos"]}
    dates = [
        (photos[name]["taken"], photos[name]["date_from"]) for name in ("scan.jpg", "turned.jpg")
    ]
    assert dates == [
        ("2004-07-18T09:30:00", "exif_modified"),
        ("1983-07-01T00:00:00", "xmp_sidecar"),
    ]


def as_format_1(rig, others):
    """Rewrite the catalog as 0.1.0 would have it, with rows in these states for other files."""
    file, old = rig.out / ".photodrop/catalog.db", rig.home / "old.db"
    with closing(sqlite3.connect(old)) as catalog:
        catalog.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version = 1")
        catalog.execute("ATTACH ? AS new", [str(file)])
        for table in ("photos", "claims", "notes", "facts"):
            columns = ", ".join(
                row[1] for row in catalog.execute(f"PRAGMA main.table_info({table})")
            )
            catalog.execute(f"INSERT INTO main.{table} SELECT {columns} FROM new.{table}")
        catalog.execute("UPDATE main.facts SET facts = json_remove(facts, '$.recorded')")
        catalog.execute("UPDATE main.notes SET value = '0.1.0' WHERE key = 'abilities'")
        for path, state in others.items():
            row = path.encode(), *signature_of((rig.drop / path).stat()), state
            values = "?, ?, ?, ?, ?, NULL, 3, 0, 0, NULL, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL"
            catalog.execute(f"INSERT INTO main.photos VALUES ({values})", row)
        catalog.commit()
    old.replace(file)
