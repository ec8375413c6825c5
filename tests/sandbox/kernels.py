"""Makes this process and its workers find the kernel that an older NAS has."""

import ctypes
import errno

from photodrop.jobs import landlock, sandbox_for, seccomp
from tests.needs import need


def need_full_sandbox():
    need(not sandbox_for("auto").shortfall, "needs a kernel with Landlock and seccomp")


def without_landlock():
    _refuse({landlock.CREATE_RULESET: [seccomp.refuse(errno.ENOSYS)]})


def without_either():
    without_landlock()
    # The rule ends in a verdict for prctl(PR_SET_SECCOMP), and in another for any other use.
    is_set_seccomp = [(0x20, 0, 0, 16), (0x15, 0, 1, 22)]
    steps = [*is_set_seccomp, seccomp.refuse(errno.EINVAL), seccomp.ALLOW]
    _refuse({seccomp.number_of("prctl"): steps})


def _refuse(rules):
    ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (38, 1, 0, 0, 0)))  # no_new_privs
    seccomp.install(rules.items(), otherwise=seccomp.ALLOW)
