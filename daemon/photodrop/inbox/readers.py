"""Who can read a file, by the modes and POSIX ACLs of it and of every folder on the way to it."""

import functools
import grp
import os
import pwd
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from photodrop.inbox.attributes import POSIX_ACL
from photodrop.inbox.files import path_of

_READ, _ENTER = 4, 1
_NAMED_USER, _OWN_GROUP, _NAMED_GROUP = 2, 4, 8  # the tags of an ACL's entries
_NOBODY = -1


class Reader(NamedTuple):
    name: str
    uid: int
    groups: frozenset[int]


class Rights(NamedTuple):
    """Whether each has the one right that matters here."""

    users: dict[int, bool]
    groups: dict[int, bool]
    others: bool

    def admit(self, reader: Reader) -> bool:
        if reader.uid in self.users:
            return self.users[reader.uid]
        shared = [self.groups[gid] for gid in reader.groups & self.groups.keys()]
        return any(shared) if shared else self.others


def way_into(folder: Path) -> list[Rights]:
    real = folder.resolve()
    return [_rights(each, _ENTER) for each in (real, *real.parents)]


def way_to(folder: int, file: int) -> list[Rights]:
    return [*way_into(Path(path_of(folder))), _rights(Path(path_of(file)), _READ)]


def shut_out(before: Sequence[Rights], after: Sequence[Rights]) -> str | None:
    """Someone who can read a file by the first way, and not by the second."""
    for reader in _readers([*before, *after]):
        could, can = (all(rights.admit(reader) for rights in way) for way in (before, after))
        if could and not can and reader.uid != 0:
            return reader.name
    return None


def _rights(path: Path, wanted: int) -> Rights:
    stat = path.stat()
    mask = stat.st_mode >> 3 & wanted  # with an ACL, the group's bits limit all its entries
    users, groups = {}, {stat.st_gid: bool(mask)}
    with suppress(OSError):
        entries = os.getxattr(path, POSIX_ACL)[4:]
        for tag, bits, number in struct.iter_unpack("<HHI", entries):
            if tag == _NAMED_USER:
                users[number] = bool(bits & mask)
            elif tag == _OWN_GROUP:
                groups[stat.st_gid] = bool(bits & mask)
            elif tag == _NAMED_GROUP:
                groups[number] = groups.get(number, False) or bool(bits & mask)
    users[stat.st_uid] = bool(stat.st_mode >> 6 & wanted)
    return Rights(users, groups, bool(stat.st_mode & wanted))


def _readers(way: Sequence[Rights]) -> Iterator[Reader]:
    """One for each kind of person that these rights tell apart."""
    minute = int(time.monotonic() // 60)  # asking a directory server for every photo is slow
    for uid in {uid for rights in way for uid in rights.users}:
        yield _user(uid, minute)
    for gid in {gid for rights in way for gid in rights.groups}:
        yield from _members(gid, minute)
    yield Reader("other users", _NOBODY, frozenset())


@functools.lru_cache(1024)
def _user(uid: int, minute: int) -> Reader:
    try:
        user = pwd.getpwuid(uid)
    except KeyError:
        return Reader(f"the user {uid}", uid, frozenset())
    groups = os.getgrouplist(user.pw_name, user.pw_gid)
    return Reader(f"the user {user.pw_name}", uid, frozenset(groups))


@functools.lru_cache(1024)
def _members(gid: int, minute: int) -> list[Reader]:
    """A group that has no members here may well have some on another machine."""
    uids = {user.pw_uid for user in pwd.getpwall() if user.pw_gid == gid}
    with suppress(KeyError):
        for name in grp.getgrgid(gid).gr_mem:
            with suppress(KeyError):
                uids.add(pwd.getpwnam(name).pw_uid)
    unknown = Reader(f"the group {gid}", _NOBODY, frozenset({gid}))
    return [_user(uid, minute) for uid in sorted(uids)] or [unknown]
