"""Gives a copy the owner, mode, ACL and times of its original, and a folder its parent's."""

import os
from contextlib import suppress
from stat import S_IMODE

from photodrop.inbox.acls import POSIX_ACL, passes_on_acl, read_acl
from photodrop.inbox.errors import Held

_COARSEST_MTIME = 2 * 10**9  # FAT's


def creation_mode(original: os.stat_result, folder: int) -> int:
    """A copy starts out private, unless it inherits an ACL and so can get no other mode later."""
    return original.st_mode & 0o777 | 0o600 if passes_on_acl(folder) else 0o600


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
        if read_acl(source, POSIX_ACL) or not passes_on_acl(folder):
            _change_mode(copy, mode)


def make_like_parent(folder: int, parent: int) -> None:
    mode = _give_owner(os.fstat(parent), folder) | 0o700
    if not passes_on_acl(parent):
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
