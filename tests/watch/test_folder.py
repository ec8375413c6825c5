import os
from types import SimpleNamespace

from photodrop.watch.folder import DropFolder
from photodrop.watch.ignore import IgnoreRules
from photodrop.watch.mounts import Mount, mount_of
from photodrop.watch.reader import signature_of


def test_looking_and_walking_agree_on_what_is_there(tmp_path):
    files = ["a.jpg", "trip/b.jpg", ".hidden/c.jpg", "marked/.id", "marked/high/d.jpg"]
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_bytes(b"photo")
    (tmp_path / "link").symlink_to("trip")
    os.mkfifo(tmp_path / "pipe")
    folder, faults = DropFolder(str(tmp_path), IgnoreRules(), marker=".id"), {}

    walked = dict(folder.walk("", faults.setdefault))
    asked = [*files, "link/b.jpg", "pipe", "trip", "a.jpg/below", "absent/e.jpg"]
    assert walked.keys() == {"a.jpg", "trip/b.jpg"}
    assert folder.look(asked, faults.setdefault) == dict.fromkeys(asked) | walked
    assert list(folder.walk("link", faults.setdefault)) == []
    assert faults == {}


def test_a_wild_date_fits_the_catalog():
    stat = SimpleNamespace(st_size=1, st_mtime_ns=15_000_000_000 * 10**9, st_ctime_ns=2)
    assert signature_of(stat) == (1, 2**63 - 1, 2)


def test_a_path_belongs_to_its_innermost_mount():
    table = [Mount("/", "ext4"), Mount("/srv/photo", "nfs4"), Mount("/srv/usb", "fuseblk")]
    assert mount_of("/srv/photo/a.jpg", table).is_blind
    assert not mount_of("/srv/photos/a.jpg", table).is_blind
    assert not mount_of("/srv/usb/a.jpg", table).is_blind
