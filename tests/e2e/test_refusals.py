"""Mistakes in setting up: each gets one clear line and exit status 2."""

import socket

import pytest

from tests.rig import all_sizes, files_in, identities


def refusal(ran):
    assert ran.returncode == 2, ran.stderr
    (line,) = ran.stderr.splitlines()
    return line


@pytest.mark.parametrize("command", ["run", "once"])
def test_a_missing_drop_folder_creates_nothing(rig, command):
    line = refusal(rig.command(command, "nowhere", "out"))
    assert f"cannot read the drop folder {rig.home}/nowhere" in line
    assert not rig.out.exists()


def test_an_output_is_not_created_without_its_parent(rig):
    assert "parent does not exist" in refusal(rig.command("run", "drop", "disk/out"))
    assert not (rig.home / "disk").exists()


@pytest.mark.parametrize("command", ["run", "once"])
def test_swapped_folders_are_refused_with_nothing_written(rig, command):
    rig.add("a.jpg")
    rig.out.mkdir()
    assert "are DROP and OUT swapped?" in refusal(rig.command(command, "out", "drop"))
    assert [path.name for path in rig.drop.iterdir()] == ["a.jpg"]
    assert not list(rig.out.iterdir())


def test_folders_swapped_after_a_run_are_refused_too(rig):
    rig.add("a.jpg")
    rig.once()
    assert "swapped" in refusal(rig.command("once", "out", "drop"))


def test_an_output_that_holds_only_litter_is_taken(rig):
    rig.add("a.jpg")
    for name in ("@eaDir", "lost+found", ".snapshots"):
        (rig.out / name).mkdir(parents=True)
    assert rig.once()["done"] == 1


@pytest.mark.parametrize("drop", ["out", "out/high", "alias"])
def test_a_drop_folder_within_the_output_is_refused(rig, drop):
    rig.add("a.jpg")
    rig.once()
    (rig.home / "alias").symlink_to(rig.out)
    assert "originals could be overwritten" in refusal(rig.command("once", drop, "out"))


@pytest.mark.usefixtures("unprivileged")
def test_an_unwritable_output_is_named(rig):
    rig.out.mkdir(0o555)
    line = refusal(rig.command("run", "drop", "out"))
    assert str(rig.out) in line
    assert "Permission denied" in line


def test_an_output_that_is_a_file_is_named(rig):
    rig.out.write_text("mine")
    assert "Not a directory" in refusal(rig.command("once", "drop", "out"))


def test_a_port_in_use_is_named(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        line = refusal(rig.command("run", "drop", "out", "--listen", address))
    assert f"cannot listen on {address}: Address already in use" in line


@pytest.mark.parametrize("command", ["run", "once"])
def test_a_second_photodrop_on_one_output_is_turned_away(rig, command):
    daemon = rig.start()
    assert "another photodrop is using" in refusal(rig.command(command, "drop", "out"))
    rig.add("a.jpg")
    daemon.wait_until_done(1)


def test_a_misspelt_setting_is_named(rig):
    (rig.home / "a.toml").write_text("[queue]\ncapcity = 5\n")
    line = refusal(rig.command("once", "drop", "out", "--config", "a.toml"))
    assert line == (
        "photodrop: a.toml, line 2: queue.capcity is not a setting; did you mean queue.capacity?"
    )
    assert "workers.max" in refusal(rig.command("once", "drop", "out", "--workers", "0"))
    assert "output is required" in refusal(rig.command("once", "drop"))


def test_the_same_photos_at_a_new_path_are_relinked_as_the_message_says(rig):
    rig.add("trip/a.jpg")
    rig.once()
    before = identities(rig.out)
    rig.drop = rig.drop.rename(rig.home / "new-disk")
    assert "run photodrop relink" in refusal(rig.command("once", rig.drop, rig.out))
    assert rig.command("relink", rig.drop, rig.out).returncode == 0
    assert rig.once()["unchanged"] == 1
    assert identities(rig.out) == before


def test_relink_does_not_take_a_folder_of_someone_elses_files(rig):
    rig.settings = {"state": rig.home / "state"}
    rig.once()
    rig.add("a.jpg")
    assert "swapped" in refusal(rig.command("relink", "out", "drop"))
    assert [path.name for path in rig.drop.iterdir()] == ["a.jpg"]


def test_a_catalog_on_a_network_mount_is_refused_for_a_local_one(rig, mounts):
    rig.add("a.jpg")
    (server := rig.home / "server").mkdir()
    mounts.fuse(server, rig.out, "-o", "subtype=sshfs")
    assert "the setting state" in refusal(rig.command("once", "drop", "out"))
    rig.once(state=rig.home / "state")
    assert set(files_in(server)) == all_sizes("a.jpg")


def test_a_drop_folder_mounted_where_renditions_go_is_refused(rig, mounts):
    rig.add("a.jpg", seed=1)
    rig.once(renditions__high__size=100)
    before = files_in(rig.drop)
    mounts.bind(rig.drop, rig.out / "high")
    assert "could be overwritten" in refusal(rig.command("once", "drop", "out"))
    assert files_in(rig.drop) == before
