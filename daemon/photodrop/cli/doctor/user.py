"""Has the folders checked with the service's permissions, as root would pass every check."""

import grp
import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager

from photodrop.cli.doctor.finding import Finding
from photodrop.cli.service import ServiceUnit


def check_as(service: ServiceUnit | None, checks: Iterator[Finding]) -> Iterator[Finding]:
    """`checks` is a generator that has yet to start."""
    if service is None:
        yield from checks
        return
    try:
        user, groups = _user(service.user), [*map(_group_id, service.groups)]
    except KeyError as error:
        detail = f"the service's user or one of its groups does not exist: {error.args[0]}"
        yield Finding.fault("user", detail, "run sudo systemd-sysusers, or create the group")
        yield from checks
        return
    if os.geteuid() == 0:
        yield Finding.ok("user", f"the folders are checked as the service's user, {service.user}")
        with _acting_as(user, groups):
            yield from checks
        return
    if os.geteuid() != user.pw_uid or not {*groups} <= {os.getegid(), *os.getgroups()}:
        detail = f"the service runs as {service.user}, with other permissions than yours"
        yield Finding.warning("user", detail, "to check with those, run sudo photodrop doctor")
    yield from checks


def _user(name: str) -> pwd.struct_passwd:
    return pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)


def _group_id(name: str) -> int:
    return int(name) if name.isdecimal() else grp.getgrnam(name).gr_gid


@contextmanager
def _acting_as(user: pwd.struct_passwd, groups: list[int]) -> Iterator[None]:
    """The real ids change too, as `os.access` goes by them. The saved ones are the way back."""
    uids, gids, own_groups = os.getresuid(), os.getresgid(), os.getgroups()
    os.setgroups([*os.getgrouplist(user.pw_name, user.pw_gid), *groups])
    os.setresgid(user.pw_gid, user.pw_gid, gids[2])
    os.setresuid(user.pw_uid, user.pw_uid, 0)
    try:
        yield
    finally:
        os.setresuid(*uids)
        os.setresgid(*gids)
        os.setgroups(own_groups)
