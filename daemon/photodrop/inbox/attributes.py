"""Gives a copy the owner, mode, ACL and times of its original."""

import os
from contextlib import suppress
from stat import S_IMODE

from photodrop.inbox.errors import Held

_COARSEST_MTIME = 2 * 10**9  # FAT's


def copy_attributes(source: int, copy: int) -> None:
    """As far as this user and this filesystem can. The check of the readers judges the result."""
    stat = os.fstat(source)
    with suppress(OSError):
        for name in os.listxattr(source):
            with suppress(OSError):
                os.setxattr(copy, name, os.getxattr(source, name))
    with suppress(OSError):
        os.fchmod(copy, give_owner(stat, copy) & 0o777)


def give_owner(like: os.stat_result, descriptor: int) -> int:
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
