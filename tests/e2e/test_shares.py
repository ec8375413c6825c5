"""A real smbd and smbclient. The files that arrive belong to another user than the daemon."""

import os
import pwd
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.drawings import photo, shows
from tests.inbox.shelf import DAY, shot
from tests.needs import need, need_tool
from tests.network import is_listening
from tests.pictures import noise, saved
from tests.rig import all_sizes, files_in, wait_for
from tests.sources.family import put, snapshot

SETTINGS = """
[global]
interfaces = lo
bind interfaces only = yes
disable netbios = yes
smb ports = 445
smb2 max write = 65536
load printers = no
map to guest = Bad User
guest account = nobody
{folders}
[photos]
path = {drop}
guest only = yes
guest ok = yes
read only = no
aio write size = 0
vfs objects = recycle
recycle:keeptree = yes
"""
# Through smbclient's own library, as the reput of Samba 4.17 writes the rest over the start.
APPEND = """
import ctypes, os, sys
samba, data = ctypes.CDLL("libsmbclient.so.0", use_errno=True), sys.stdin.buffer.read()
samba.smbc_init(as_guest := ctypes.CFUNCTYPE(None)(lambda: None), 0)
file = samba.smbc_open(sys.argv[1].encode(), os.O_RDWR, 0)
assert file >= 0, os.strerror(ctypes.get_errno())
samba.smbc_lseek(file, ctypes.c_long(0), os.SEEK_END)
assert samba.smbc_write(file, data, ctypes.c_size_t(len(data))) == len(data)
samba.smbc_close(file)
"""
FOLDERS = ["private dir", "lock directory", "state directory", "cache directory", "pid directory"]


class Share:
    def __init__(self, home):
        self._home = home
        self._client = [need_tool("smbclient"), "-s", home / "smb.conf", "-N", "//127.0.0.1/photos"]

    def do(self, commands, **files):
        for name, data in files.items():
            (self._home / name).write_bytes(data)
        ran = subprocess.run([*self._client, "-c", commands], cwd=self._home, capture_output=True)
        assert (ran.returncode, b"NT_STATUS" in ran.stdout) == (0, False), ran.stdout + ran.stderr

    def interrupt(self, commands, large):
        """Goes through a relay that breaks the connection two thirds of the way."""
        (self._home / "large").write_bytes(large)
        after_bytes = len(large) * 2 // 3
        command = [*self._client, "-p", "446", "-c", commands]
        with (
            socket.create_server(("127.0.0.1", 446)) as relay,
            subprocess.Popen(command, cwd=self._home, stderr=subprocess.DEVNULL) as upload,
            relay.accept()[0] as client,
            socket.create_connection(("127.0.0.1", 445)) as server,
        ):
            while after_bytes > 0:
                for end in select.select([client, server], [], [])[0]:
                    data = end.recv(16384)
                    assert data
                    (server if end is client else client).sendall(data)
                    after_bytes -= len(data)
        assert upload.returncode != 0

    def append(self, path, data):
        command = [sys.executable, "-c", APPEND, f"smb://127.0.0.1/photos/{path}"]
        subprocess.run(command, input=data, env={"HOME": self._home}, check=True)

    def open_files(self):
        command = ["smbstatus", "-s", self._home / "smb.conf", "--locks"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def share(rig, isolated):
    need(os.geteuid() == 0, "needs root, for smbd to write as another user")
    # Not below the test's own folder, which that user may not enter.
    with tempfile.TemporaryDirectory() as drop:
        rig.drop = Path(drop)
        os.chown(drop, pwd.getpwnam("nobody").pw_uid, -1)
        os.chmod(drop, 0o755)
        (home := rig.home / "samba").mkdir()
        folders = "\n".join(f"{name} = {home}" for name in [*FOLDERS, "ncalrpc dir"])
        (home / "smb.conf").write_text(SETTINGS.format(drop=drop, folders=folders))
        command = [need_tool("smbd"), "-s", home / "smb.conf", "-l", home, "--foreground"]
        server = subprocess.Popen(
            [*command, "--no-process-group"], stdin=subprocess.DEVNULL, start_new_session=True
        )
        try:
            wait_for(lambda: is_listening(445), interval=0.05)
            yield Share(home)
        finally:
            rig.close()
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


@pytest.mark.parametrize("has_lease", [True, False])
def test_a_share_is_filled_interrupted_overwritten_rearranged_and_emptied(
    rig, share, request, has_lease
):
    if not has_lease:
        request.getfixturevalue("unprivileged")
    daemon = rig.start(watch__settle_seconds=0.2)
    share.do("mkdir trip; put one trip/a.jpg; put two trip/b.jpg", one=photo(1), two=photo(2))
    daemon.wait_until_done(2)
    assert (rig.drop / "trip/a.jpg").stat().st_uid != os.geteuid()

    large, arrived = saved(noise((2000, 1500)), quality=95), rig.drop / "trip/large.jpg"
    share.interrupt("put large trip/large.jpg", large=large)
    wait_for(lambda: "trip/large.jpg" not in share.open_files())
    assert 0 < arrived.stat().st_size < len(large)
    daemon.wait_for_log("incomplete", photo="trip/large.jpg")
    assert set(rig.renditions()) == all_sizes("trip/a.jpg", "trip/b.jpg")
    share.append("trip/large.jpg", large[arrived.stat().st_size :])
    assert arrived.read_bytes() == large
    daemon.wait_until_done(3)

    share.do("put three trip/a.jpg", three=photo(3))
    daemon.wait_for_log("rendered", count=2, photo="trip/a.jpg")
    assert shows(rig.out / "low/trip/a.jpg", 3)

    decodes = daemon.decodes()
    share.do("rename trip tour")
    rig.wait_for_files(all_sizes("tour/a.jpg", "tour/b.jpg", "tour/large.jpg"))
    share.do("del tour/b.jpg")
    rig.wait_for_files(all_sizes("tour/a.jpg", "tour/large.jpg"))
    daemon.wait_until_done(2)
    assert (rig.drop / ".recycle/tour/b.jpg").read_bytes() == photo(2)
    assert (daemon.decodes(), daemon.logged("failed")) == (decodes, [])
    assert rig.renditions() == rig.fresh_renditions(watch__settle_seconds=0)


def test_the_familys_recipe_files_each_photo_once(rig, share, mounts):
    recipe = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
    settings = re.search(r"```toml\n(.*?)```", recipe, re.DOTALL)[1]
    settings = settings.replace("/srv/photos/phones/teen", str(rig.drop))  # the share
    (config := rig.home / "family.toml").write_text(settings.replace("/srv/photos", str(rig.home)))
    library, card, archive = (rig.home / name for name in ("library", "card", "archive"))
    with tempfile.TemporaryDirectory() as shared:  # where the share's user can reach them too
        os.chmod(shared, 0o755)
        for folder in (library, archive):
            Path(shared, folder.name).mkdir()
            folder.symlink_to(Path(shared, folder.name))
        put(archive, {"2005/old.jpg": shot(0)})
        put(rig.home / "mums-phone", {"a.jpg": shot(1), "old.jpg": shot(0), "junk.jpg": shot(2)})
        put(rig.home / "dads-phone", {"a.jpg": shot(3), "from-mum.jpg": shot(1)})
        put(rig.home / "in-the-camera", {"DCIM/c.jpg": shot(4), "DCIM/d.jpg": shot(3)})
        for folder in ("phones/mum", "phones/dad", "card"):
            (rig.home / folder).mkdir(parents=True)
        before, rig.folders = snapshot(archive), []
        daemon = rig.start(config=config, library__quiet_seconds=0, watch__settle_seconds=0.2)
        daemon.wait_until_done(1)

        def rsync(name):
            command = [need_tool("rsync"), "-ai", f"{name}s-phone/", f"phones/{name}"]
            return subprocess.check_output(command, cwd=rig.home, text=True)

        def photos():
            return sorted(data for name, data in files_in(library).items() if name[0] != ".")

        rsync("mum"), rsync("dad")
        share.do("put one t.jpg; put two old.jpg", one=shot(5), two=shot(0))
        mounts.bind(rig.home / "in-the-camera", card)
        imported = {"source_files:mum:imported": 3, "source_files:dad:imported": 2}
        daemon.wait_for_metrics(imported | {"card_safe:card": 1})
        wait_for(lambda: not list(rig.drop.glob("*.jpg")))
        daemon.wait_for_metrics({"filings_total:filed": 5, "filings_total:duplicate": 4})
        assert photos() == sorted(map(shot, range(1, 6)))
        assert ">f" not in rsync("mum") + rsync("dad")  # nothing is sent again

        (library / DAY / "junk.jpg").unlink()
        (rig.home / "mums-phone/junk.jpg").rename(rig.home / "mums-phone/renamed.jpg")
        rsync("mum")
        daemon.wait_for_metrics({"source_filings_total:skipped:mum": 1})
        assert photos() == sorted(map(shot, (1, 3, 4, 5)))
        assert snapshot(archive) == before
        daemon.stop()
