"""A card is never called safe while it has a file that the library lacks."""

import os

import pytest

from tests.inbox.shelf import DAY, shot, sidecar
from tests.rig import wait_for
from tests.sources.family import put, source_in


@pytest.fixture
def card(family):
    put(folder := family.source("card", "copy", removable=True), {"DCIM/a.jpg": shot(1)})
    return folder


def is_safe(daemon):
    return (source_in(daemon, "card")["card"] or {}).get("safe")


def start_until_safe(rig):
    daemon = rig.start()
    wait_for(lambda: is_safe(daemon))
    return daemon


def test_a_card_that_has_just_been_swapped_in_does_not_inherit_the_answer(
    rig, family, card, mounts
):
    put(other := rig.home / "other", {"DCIM/b.jpg": shot(2)})
    daemon = start_until_safe(rig)
    mounts.bind(other, card)
    assert not is_safe(daemon)
    wait_for(lambda: is_safe(daemon))
    assert shot(2) in family.filed().values()


def test_a_hidden_file_that_is_added_withdraws_the_answer(rig, card):
    daemon = start_until_safe(rig)
    put(card, {".hidden/b.jpg": shot(2)})
    assert not is_safe(daemon)


@pytest.mark.parametrize(
    "path", [".Trashes/501/b.jpg", "$RECYCLE.BIN/b.jpg", "lost+found/#1.JPG", ".trashed-17-b.jpg"]
)
def test_a_photo_in_a_recycle_bin_is_listed(rig, card, path):
    put(card, {path: shot(2), ".Trash-1000/._c.jpg": b"", "@eaDir/a.jpg/THUMB.jpg": shot(1)})
    assert rig.once()["cards"]["card"]["ignored"] == [f"_card/{path.split('/')[0]}"]


def test_a_copy_that_has_changed_unseen_does_not_count(rig, family, card):
    daemon = start_until_safe(rig)
    os.link(family.library / DAY / "a.jpg", link := rig.home / "link")
    before = link.stat()
    link.write_bytes(shot(1)[:-10] + bytes(8) + shot(1)[-2:])
    os.utime(link, ns=(before.st_atime_ns, before.st_mtime_ns))
    put(card, {"DCIM/again.jpg": shot(1)})
    wait_for(lambda: (source_in(daemon, "card")["card"] or {}).get("deleted"))
    assert not is_safe(daemon)


def test_a_copy_in_an_archive_that_is_offline_does_not_count(rig, family, card):
    put(archive := family.source("archive", "watch", counts_as_library=True), {"a.jpg": shot(1)})
    daemon = start_until_safe(rig)
    archive.rename(rig.home / "away")
    wait_for(lambda: source_in(daemon, "card")["card"]["held"] == ["_card/DCIM/a.jpg"])
    assert not is_safe(daemon)


@pytest.mark.parametrize("name", ["b.jpg", "b.xmp"])
def test_what_was_deleted_is_listed_and_can_be_retried_with_the_daemon_stopped(
    rig, family, card, name
):
    alike = sidecar({"xmp:Rating": 3})
    put(card / "DCIM", {"a.xmp": alike, "b.jpg": shot(2), "b.xmp": alike})
    assert rig.once()["cards"]["card"]["safe"]
    (family.library / DAY / name).unlink()
    assert f"_card/DCIM/{name}" in rig.once()["cards"]["card"]["deleted"]
    assert family.run("retry", card / "DCIM" / name)["retried"] == 1
    assert rig.once()["cards"]["card"]["safe"]
    assert len(family.filed()) == 4
