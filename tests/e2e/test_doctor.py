"""`photodrop doctor`, with each fault really there."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

from photodrop.cli.doctor.rendering import _judge_codecs
from tests.needs import need, need_tool


def examine(rig, *folders, status, **settings):
    """The findings that are not ok, by their check."""
    ran = rig.command("doctor", *(folders or ("drop", "out")), "--json", **settings)
    assert ran.returncode == status, ran.stdout + ran.stderr
    findings = [each for each in json.loads(ran.stdout)["checks"] if each["verdict"] != "ok"]
    assert all(each["fix"] for each in findings)
    # A small /tmp is the machine's own affair.
    findings = [f for f in findings if (f["check"], f["verdict"]) != ("free space", "warning")]
    return {
        each["check"]: f"{each['verdict']}: {each['detail']}; {each['fix']}" for each in findings
    }


def test_a_healthy_machine_passes_every_check_and_nothing_is_written(rig):
    rig.add("a.jpg")
    ran = rig.command("doctor", "drop", "out")
    assert ran.returncode == 0, ran.stdout
    for line in (
        "leases: granted",
        "fast path simd: in use",
        "codecs: JPEG",
        "test picture: 3 renditions",
    ):
        assert f"ok      {line}" in ran.stdout
    assert os.listdir(rig.home) == ["drop"]


def test_one_command_adds_all_the_missing_extras() -> None:
    _, warning = _judge_codecs({"JPEG": True, "RAW": False, "JPEG XL": False})
    assert warning.detail == "RAW and JPEG XL photos cannot be read"
    assert "rawpy" in warning.fix
    assert "pillow-jxl-plugin" in warning.fix


def test_a_wrong_setting(rig):
    assert "queue.capacity" in examine(rig, status=2, queue__capacity=0)["settings"]


def test_missing_folders_and_an_open_address(rig):
    found = examine(rig, "nowhere", "no/out", status=1, http__listen="0.0.0.0:0")
    assert "mount its disk" in found["drop folder"]
    assert "does not exist" in found["output folder"]
    assert "http.token" in found["access"]


def test_swapped_folders(rig):
    rig.add("a.jpg")
    rig.out.mkdir()
    assert "swapped" in examine(rig, "out", "drop", status=1)["folders"]


def test_a_catalog_with_a_value_that_makes_no_sense(rig):
    rig.add("a.jpg")
    rig.once()
    file = rig.out / ".photodrop/catalog.db"
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE photos SET state = 'dond'")
    before = file.read_bytes()
    assert "it is damaged" in examine(rig, status=1)["catalog"]
    assert file.read_bytes() == before


def test_permissions(rig, unprivileged):
    rig.add("locked.jpg").chmod(0)
    rig.out.mkdir(0o555)
    found = examine(rig, status=1)
    assert "locked.jpg; add the user" in found["drop folder"]
    assert "cannot write" in found["output folder"]


def test_photos_of_another_owner_get_no_lease(rig, unprivileged):
    need(os.geteuid() == 0, "needs root, to give a file away")
    rig.add("mine.jpg")
    os.chown(rig.add("theirs.jpg"), 4242, 4242)
    assert "CAP_LEASE" in examine(rig, status=0)["leases"]


def test_a_folder_that_cannot_be_made_is_no_reason_to_open_up_its_parent(rig, unprivileged):
    (rig.home / "locked").mkdir(mode=0o555)
    ran = rig.command("once", "drop", "locked/out", "--dry-run")
    assert (ran.returncode, "locked/out for this user" in ran.stderr) == (2, True)


def test_a_fuse_mount_and_a_full_disk(rig, mounts):
    (server := rig.home / "server").mkdir()
    mounts.fuse(server, rig.drop)
    mounts.tmpfs(rig.out, "1M")
    found = examine(rig, status=1)
    assert "(fuse" in found["filesystem"]
    assert found["free space"].startswith("fault: 1.0 MB of 1.0 MB")


def test_a_filesystem_that_cannot_hold_the_catalog_is_named_with_its_cure(rig, mounts):
    (disk := rig.home / "disk").mkdir()
    mounts.mergerfs(disk, rig.out, "cache.files=off")
    rig.add("a.jpg")
    assert "shared mmap" in examine(rig, status=1)["state folder"]
    assert os.listdir(disk) == []
    for command in ("run", "once"):
        assert "shared mmap" in rig.command(command, "drop", "out").stderr
    assert "shared mmap" in examine(rig, status=1)["state folder"]
    assert "state folder" not in examine(rig, status=0, state=rig.home / "state")

    mounts.unmount(rig.out)
    mounts.mergerfs(disk, rig.out, "cache.files=auto-full")
    assert rig.once()["done"] == 1


def test_too_few_watches(rig):
    lower = 'echo 2 > /proc/sys/user/max_inotify_watches && exec "$@"'
    rig.prefix = [need_tool("unshare"), "--user", "--map-root-user", "sh", "-c", lower, "-"]
    need(subprocess.run([*rig.prefix, "true"]).returncode == 0, "needs a user namespace")
    rig.add("a/b/c.jpg")
    rig.add("@eaDir/d/e.jpg")
    assert examine(rig, status=1)["watch limit"].startswith("fault: 3 folders to watch, of 2")


def test_a_missing_extra_and_a_broken_codec(rig):
    (broken := rig.home / "broken").mkdir()
    rig.prefix = ["env", f"PYTHONPATH={broken}"]
    (broken / "rawpy.py").write_text("raise ImportError")
    assert "-m pip install 'rawpy>=" in examine(rig, status=0)["codecs"]
    (broken / "PIL.py").write_text("raise ImportError('this Pillow is broken')")
    assert "this Pillow is broken" in examine(rig, status=1)["test picture"]


def test_what_another_user_left_in_the_output(rig, unprivileged):
    rig.add("a.jpg")
    rig.once()
    (rig.out / "thumb").chmod(0o555)
    assert "thumb; run chown" in examine(rig, status=1)["ownership"]


def test_a_token_that_cannot_be_read_stops_the_daemon_and_no_check(rig, unprivileged):
    (rig.home / "credentials").mkdir(0)
    rig.prefix += ["env", f"CREDENTIALS_DIRECTORY={rig.home / 'credentials'}"]
    rig.settings = {"drop": rig.drop, "output": rig.out}
    assert examine(rig, status=0) == {}
    assert rig.command("config", "--check").returncode == 0
    assert "cannot read the token file" in rig.command("run").stderr


def test_a_running_daemon_is_examined_by_its_own_settings(rig):
    (rig.home / "mum").mkdir()
    (script := rig.home / "script").touch()
    hooks = [{"on": ["done"], "url": "http://127.0.0.1:1/", "headers": {"A": "b"}}]
    hooks += [{"on": ["done"], "command": [each]} for each in ("true", "absent", str(script))]
    daemon = rig.start(
        hooks=json.dumps(hooks),
        sources__2024__path=rig.home / "mum",
        renditions__web__size=100,
        http__token="owner",
        http__viewer_token="viewer",
    )
    address = daemon.url.removeprefix("http://")
    for way in ["--listen", address], ["--output", rig.out], []:
        settings = {"http__token": "owner"} | ({} if way else {"http__listen": address})
        ran = rig.command("doctor", *way, **settings)
        assert (ran.returncode, ran.stdout.count("fault  ")) == (1, 2), ran.stdout
        for words in "source 2024: ", "4 renditions", "absent was not found", "is not executable":
            assert words in ran.stdout
    assert "needs the token" in examine(rig, "--listen", address, status=1)["daemon"]

    daemon.stop()
    assert "doctor DROP OUT" in examine(rig, "--listen", address, status=2)["settings"]
