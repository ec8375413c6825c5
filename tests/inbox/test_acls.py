"""New folders and copies keep the ACL that they inherit in the library."""

import os
import struct
import subprocess
from functools import partial

import pytest

from tests.inbox.shelf import DAY, shot
from tests.needs import need_tool


def nfs4_acl(flags):
    owner = struct.pack(">4I", 0, 0, 0x1F, 6) + b"OWNER@\0\0"
    return struct.pack(">I", 2) + owner + struct.pack(">4I", 0, flags, 0x1F, 4) + b"4244"


def record_chmods(record, acls):
    """Has every folder show these ACLs, which no filesystem of a test machine has."""
    getxattr, listxattr, fchmod = os.getxattr, os.listxattr, os.fchmod

    def shown_by(file):
        return acls if os.path.isdir(file) else {}

    def recorded(descriptor, mode):
        record.touch()
        fchmod(descriptor, mode)

    os.getxattr = lambda file, name: shown_by(file).get(name) or getxattr(file, name)
    os.listxattr = lambda file: [*shown_by(file), *listxattr(file)]
    os.fchmod = recorded
    os.umask(0o022)


@pytest.mark.parametrize(
    ("acls", "is_changed"),
    [
        ({"system.syno_acl_self": b"entries"}, False),
        ({"system.syno_acl_inherit": b"entries"}, False),
        ({"system.nfs4_acl_xdr": b"entries"}, False),
        ({"system.nfs4_acl": nfs4_acl(flags=3)}, False),
        ({"system.nfs4_acl": nfs4_acl(flags=0)}, True),
    ],
)
def test_no_mode_is_changed_below_an_inherited_acl(rig, far_shelf, acls, is_changed):
    rig.add("a.jpg", shot()).chmod(0o644)
    record = rig.home / "changed"
    assert far_shelf.once_after(partial(record_chmods, record, acls))["filed"] == 1
    assert record.exists() == is_changed


def test_a_mode_that_is_right_already_is_not_set_again(rig, far_shelf):
    far_shelf.library.chmod(0o755)
    rig.add("a.jpg", shot()).chmod(0o600)
    record = rig.home / "changed"
    assert far_shelf.once_after(partial(record_chmods, record, {}))["filed"] == 1
    assert not record.exists()


def test_a_posix_default_acl_holds_in_new_folders_and_opens_no_private_photo(rig, far_shelf):
    library = far_shelf.library
    library.chmod(0o755)
    subprocess.run([need_tool("setfacl"), "-d", "-m", "u:4244:rwx", library], check=True)
    rig.add("shared.jpg", shot(1)).chmod(0o664)
    rig.add("private.jpg", shot(2)).chmod(0o600)
    rig.once()

    def rights(path):
        command = ["getfacl", "--access", "--all-effective", "--numeric", library / path]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return next(line[-3:] for line in lines.splitlines() if line.startswith("user:4244"))

    paths = ("2020", DAY, f"{DAY}/shared.jpg", f"{DAY}/private.jpg")
    assert [rights(path) for path in paths] == ["rwx", "rwx", "rw-", "---"]
