"""A file in the output that photodrop cannot prove it wrote is left alone or set aside."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.drawings import photo, shows
from tests.rig import all_sizes, identities

MINE = photo(77)


def catalog(rig):
    return rig.out / ".photodrop"


def lose_the_catalog(rig):
    shutil.rmtree(catalog(rig))


def keep_on_delete(rig):
    rig.settings["watch__on_delete"] = "keep"


def relink(rig):
    lose_the_catalog(rig)
    assert rig.command("relink", rig.drop, rig.out).returncode == 0


def lines_about(summary, file):
    return [line for line in summary["log"] if line.get("file") == str(file)]


@pytest.mark.parametrize("before", [lose_the_catalog, keep_on_delete, relink, id])
@pytest.mark.parametrize("has_its_size", [False, True])
def test_a_users_file_at_a_new_photos_name_is_left_alone(rig, before, has_its_size):
    rig.add("first.jpg", seed=1)
    rig.once()
    before(rig)
    size = (rig.out / "high/first.jpg").stat().st_size
    content = b"m" * size if has_its_size else MINE
    (mine := rig.out / "high/a.jpg").write_bytes(content)
    rig.add("a.jpg", seed=1)
    assert lines_about(rig.once(), mine)
    assert mine.read_bytes() == content
    (ours,) = (rig.out / "high").glob("a~*.jpg")
    assert shows(ours, 1)


def delete_the_photo(rig):
    (rig.drop / "a.jpg").unlink()


def turn_it_off(rig):
    rig.settings["rules"] = '[{"pattern": "a.jpg", "render": false}]'


def drop_the_rendition(rig):
    rig.settings["renditions__high__enabled"] = False


def change_the_format(rig):
    rig.settings["renditions__high__format"] = "webp"


def rename_the_photo(rig):
    (rig.drop / "a.jpg").rename(rig.drop / "b.jpg")


@pytest.mark.parametrize(
    "change",
    [delete_the_photo, turn_it_off, drop_the_rendition, change_the_format, rename_the_photo],
)
def test_a_users_file_in_a_renditions_place_is_never_removed(rig, change):
    rig.add("a.jpg", seed=1)
    rig.add("stays.jpg")
    rig.once()
    (mine := rig.out / "high/a.jpg").write_bytes(MINE)
    change(rig)
    assert lines_about(rig.once(), mine)
    assert mine.read_bytes() == MINE


def replace(file):
    file.write_bytes(MINE)


def append_a_caption(file):
    file.write_bytes(file.read_bytes() + b"a caption")


def retouch(file):
    data = bytearray(file.read_bytes())
    data[-100] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize("edit", [replace, append_a_caption, retouch])
@pytest.mark.parametrize("photo_changes_too", [False, True])
def test_a_changed_rendition_is_set_aside_and_rebuilt(rig, edit, photo_changes_too):
    rig.add("trip/a.jpg", seed=1)
    rig.once()
    edit(file := rig.out / "high/trip/a.jpg")
    edited = file.read_bytes()
    if photo_changes_too:
        rig.add("trip/a.jpg", seed=2)
    (line,) = lines_about(rig.once(), file)
    kept = os.path.relpath(line["kept_as"], rig.out)
    assert kept.startswith(".photodrop-set-aside/high/trip/a~")
    assert rig.renditions() == rig.fresh_renditions() | {kept: edited}


def test_the_same_edit_is_set_aside_once_and_another_beside_it(rig):
    rig.add("a.jpg")
    rig.once()
    for content in (b"one", b"one", b"two"):
        (rig.out / "high/a.jpg").write_bytes(content)
        rig.once()
    kept = (rig.out / ".photodrop-set-aside/high").iterdir()
    assert sorted(file.read_bytes() for file in kept) == [b"one", b"two"]


def test_a_file_is_set_aside_on_the_disk_that_it_is_on(rig, mounts):
    rig.once()
    mounts.tmpfs(rig.out / "high")
    rig.add("a.jpg", seed=1)
    rig.once()
    replace(rig.out / "high/a.jpg")
    rig.once()
    (kept,) = (rig.out / "high/.photodrop-set-aside").iterdir()
    assert (kept.read_bytes(), shows(rig.out / "high/a.jpg", 1)) == (MINE, True)


def test_a_link_at_a_renditions_name_is_the_users(rig):
    rig.add("first.jpg")
    rig.once()
    (link := rig.out / "high/a.jpg").symlink_to("first.jpg")
    rig.add("a.jpg", seed=1)
    rig.once()
    assert link.is_symlink()


@pytest.mark.parametrize("kind", ["jpeg", "webp", "avif"])
def test_a_rendition_that_was_only_touched_or_emptied_is_not_set_aside(rig, kind):
    rig.settings = {f"renditions__{name}__format": kind for name in ("high", "low")}
    rig.settings["renditions__high__metadata"] = "none"
    rig.add("a.jpg", seed=1)
    rig.once()
    (high,), (low,) = (rig.out / "high").iterdir(), (rig.out / "low").iterdir()
    os.utime(high, (1, 1))
    low.write_bytes(b"")
    rig.add("a.jpg", seed=2)
    rig.once()
    assert rig.renditions() == rig.fresh_renditions()
    with Image.open(high) as image:
        image.load()
        assert image.format == kind.upper()


@pytest.mark.parametrize("others", [["stays.jpg"], []], ids=["deleted", "folder emptied"])
def test_a_kept_rendition_outlives_a_camera_that_reuses_its_name(rig, others):
    keep_on_delete(rig)
    for name in others:
        rig.add(name)
    rig.add("a.jpg", seed=1)
    rig.once()
    kept = identities(rig.out)
    for seed in (2, 3):
        delete_the_photo(rig)
        rig.once(status=0 if others else 1)
        rig.add("a.jpg", seed=seed)
        rig.once()
    assert kept.items() <= identities(rig.out).items()
    thumbs = list((rig.out / "thumb").glob("a*"))
    assert sorted(seed for seed in (1, 2, 3) for file in thumbs if shows(file, seed)) == [1, 2, 3]


def test_a_photo_that_comes_back_takes_up_its_kept_renditions(rig):
    keep_on_delete(rig)
    rig.add("stays.jpg")
    rig.add("a.jpg", seed=1)
    rig.once()
    delete_the_photo(rig)
    rig.once()
    rig.add("a.jpg", seed=1)
    rig.once()
    assert set(rig.renditions()) == all_sizes("stays.jpg", "a.jpg")


def test_a_photo_that_was_edited_while_the_catalog_was_lost_keeps_its_name(rig):
    rig.add("a.jpg", seed=1)
    rig.once()
    lose_the_catalog(rig)
    rig.add("a.jpg", seed=2)
    rig.once()
    assert rig.renditions() == rig.fresh_renditions()


def test_a_users_copy_of_a_rendition_stays(rig):
    rig.add("a.jpg", seed=1)
    rig.add("stays.jpg")
    rig.once()
    shutil.copy2(rig.out / "high/a.jpg", rig.out / "high/keepsake.jpg")
    delete_the_photo(rig)
    rig.add("keepsake.jpg", seed=2)
    rig.once()
    assert shows(rig.out / "high/keepsake.jpg", 1)


def restore_after_a_day_of_changes(rig):
    for seed, name in enumerate(["stays.jpg", "old, edited.jpg", "old, moved.jpg", "old.jpg"]):
        rig.add(name, seed=seed)
    rig.once()
    shutil.copytree(catalog(rig), rig.home / "backup")
    for seed, name in enumerate(["new.jpg", "new, edited.jpg", "day/new, deleted.jpg"], 10):
        rig.add(name, seed=seed)
    rig.add("old, edited.jpg", seed=20)
    (rig.drop / "old, moved.jpg").rename(rig.drop / "moved.jpg")
    rig.once()
    rig.add("new, edited.jpg", seed=21)
    rig.add("old, edited.jpg", seed=22)
    shutil.rmtree(rig.drop / "day")
    (rig.drop / "old.jpg").unlink()
    lose_the_catalog(rig)
    (rig.home / "backup").rename(catalog(rig))


def test_a_restored_catalog_is_noticed_and_the_output_converges(rig):
    restore_after_a_day_of_changes(rig)
    (rig.out / "high/mine.jpg").write_bytes(MINE)
    assert "catalog is behind" in rig.once()["log"][0]["event"]
    aside = {file for file in rig.renditions() if file.startswith(".photodrop-set-aside/")}
    in_place = {file: data for file, data in rig.renditions().items() if file not in aside}
    assert in_place == rig.fresh_renditions() | {"high/mine.jpg": MINE}
    assert [file for file in aside if "/day/new, deleted~" not in file] == []
    assert not (rig.out / "high/day").exists()
    assert rig.once()["log"] == []


def test_a_restored_catalog_costs_no_copy_that_a_user_has_made(rig):
    restore_after_a_day_of_changes(rig)
    copy = shutil.copy(rig.out / "high/old.jpg", rig.out / "high/keepsake.jpg")
    content = copy.read_bytes()
    (line,) = lines_about(rig.once(), copy)
    assert Path(line["kept_as"]).read_bytes() == content


def test_a_restored_catalog_costs_no_kept_rendition(rig):
    keep_on_delete(rig)
    restore_after_a_day_of_changes(rig)
    rig.once()
    assert all_sizes("day/new, deleted.jpg", "old.jpg") <= set(rig.renditions())
