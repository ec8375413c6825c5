"""Gives a copy the owner, mode, ACL and times of its original, and a folder its parent's."""

import os
import struct
from contextlib import suppress
from stat import S_IMODE

from photodrop.inbox.errors import Held

POSIX_ACL = "system.posix_acl_access"

# Synology's are asked for by name, in case a folder that only inherits its ACL does not list it.
_ASKED_FOR = ("system.posix_acl_default", "system.syno_acl_self", "system.syno_acl_inherit")
# These can be read from any folder of their filesystem, and are listed only where one is set.
_LISTED = {"system.nfs4_acl_xdr", "system.richacl"}
_NFS4_INHERITED_BY_FILES_OR_FOLDERS = 0x1 | 0x2
_COARSEST_MTIME = 2 * 10**9  # FAT's


def creation_mode(original: os.stat_result, folder: int) -> int:
    """A copy starts out private, unless it inherits an ACL and so can get no other mode later."""
    return original.st_mode & 0o777 | 0o600 if _passes_on_acl(folder) else 0o600


def copy_attributes(source: int, copy: int, folder: int) -> None:
    """As far as this user and this filesystem can. The check of the readers judges the result."""
    stat = os.fstat(source)
    with suppress(OSError):
        for name in os.listxattr(source):
            with suppress(OSError):
                os.setxattr(copy, name, os.getxattr(source, name))
    with suppress(OSError):
        mode = _give_owner(stat, copy) & 0o777
        # The original's own POSIX ACL has taken the place of an inherited one.
        if _read_acl(source, POSIX_ACL) or not _passes_on_acl(folder):
            _change_mode(copy, mode)


def make_like_parent(folder: int, parent: int) -> None:
    mode = _give_owner(os.fstat(parent), folder) | 0o700
    if not _passes_on_acl(parent):
        with suppress(PermissionError):  # some mounts give everything one owner and mode
            _change_mode(folder, mode)


def _change_mode(descriptor: int, mode: int) -> None:
    """Even a chmod to the same mode can remove an ACL of a kind that we cannot see."""
    if S_IMODE(os.fstat(descriptor).st_mode) != mode:
        os.fchmod(descriptor, mode)


def _give_owner(like: os.stat_result, descriptor: int) -> int:
    """Gives the mode to go with it: another group gets no more than everyone had."""
    for uid in (like.st_uid, -1):
        with suppress(OSError):
            os.fchown(descriptor, uid, like.st_gid)
            break
    mode = S_IMODE(like.st_mode)
    has_group = os.fstat(descriptor).st_gid == like.st_gid
    return mode if has_group else mode & ~0o070 | (mode & 0o007) << 3


def copy_times(stat: os.stat_result, copy: int) -> None:
    with suppress(PermissionError):
        os.utime(copy, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    if abs(os.fstat(copy).st_mtime_ns - stat.st_mtime_ns) > _COARSEST_MTIME:
        raise Held("the library's filesystem cannot keep its modification time")


def _passes_on_acl(folder: int) -> bool:
    """Whether a folder passes an ACL on to what is created in it.

    A chmod removes such an ACL on Synology's DSM, rewrites or removes an NFSv4 one, and changes
    what the entries of a POSIX one grant.
    """
    with suppress(OSError):
        if not _LISTED.isdisjoint(os.listxattr(folder)):
            return True
    if any(_read_acl(folder, name) for name in _ASKED_FOR):
        return True
    return _has_inheritable_entry(_read_acl(folder, "system.nfs4_acl"))


def _read_acl(descriptor: int, name: str) -> bytes:
    with suppress(OSError):
        return os.getxattr(descriptor, name)
    return b""


def _has_inheritable_entry(nfs4_acl: bytes) -> bool:
    """An NFSv4 mount shows an ACL for every folder, even if it only repeats the mode."""
    entry, offset = struct.Struct(">4I"), 4  # the number of entries comes first
    while offset + entry.size <= len(nfs4_acl):
        _kind, flags, _rights, name_length = entry.unpack_from(nfs4_acl, offset)
        if flags & _NFS4_INHERITED_BY_FILES_OR_FOLDERS:
            return True
        offset += entry.size + name_length + -name_length % 4  # names are padded to four bytes
    return False
