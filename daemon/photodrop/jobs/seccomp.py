"""A seccomp filter that leaves a process the system calls for computing, and refuses the rest."""

import ctypes
import errno
import fcntl
import os
import struct
import sys
from collections.abc import Iterable, Sequence

# Each call's number on x86-64 and on ARM64, which lacks the older calls.
# fmt: off
ALLOWED = {
    # Descriptors that it has
    "read": (0, 63), "write": (1, 64), "readv": (19, 65), "writev": (20, 66), "pread64": (17, 67),
    "pwrite64": (18, 68), "lseek": (8, 62), "close": (3, 57), "dup": (32, 23), "poll": (7, None),
    "ppoll": (271, 73), "pselect6": (270, 72), "recvmsg": (47, 212), "fadvise64": (221, 223),
    "fsync": (74, 82), "ftruncate": (77, 46),  # the latter needs one that is open for writing
    "preadv": (295, 69), "preadv2": (327, 286),
    # Finding modules and libraries
    "stat": (4, None), "lstat": (6, None), "fstat": (5, 80), "newfstatat": (262, 79),
    "statx": (332, 291), "access": (21, None), "faccessat": (269, 48), "faccessat2": (439, 439),
    "readlink": (89, None), "readlinkat": (267, 78), "getdents64": (217, 61), "getcwd": (79, 17),
    # Memory
    "brk": (12, 214), "mmap": (9, 222), "munmap": (11, 215), "mremap": (25, 216),
    "mprotect": (10, 226), "madvise": (28, 233),
    # Threads and its own signals
    "futex": (202, 98), "set_robust_list": (273, 99), "rseq": (334, 293), "membarrier": (324, 283),
    "sched_yield": (24, 124), "sched_getaffinity": (204, 123), "getcpu": (309, 168),
    "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139),
    "sigaltstack": (131, 132), "restart_syscall": (219, 128), "exit": (60, 93),
    "exit_group": (231, 94),
    # Time, and facts about itself
    "clock_gettime": (228, 113), "clock_getres": (229, 114), "clock_nanosleep": (230, 115),
    "nanosleep": (35, 101), "gettimeofday": (96, 169), "time": (201, None), "times": (100, 153),
    "getrusage": (98, 165), "getpid": (39, 172), "getppid": (110, 173), "gettid": (186, 178),
    "getuid": (102, 174), "geteuid": (107, 175), "getgid": (104, 176), "getegid": (108, 177),
    "getrandom": (318, 278), "uname": (63, 160), "sysinfo": (99, 179),
}
RESTRICTED = {
    "open": (2, None), "openat": (257, 56), "openat2": (437, 437), "clone": (56, 220),
    "clone3": (435, 435), "fcntl": (72, 25), "ioctl": (16, 29), "kill": (62, 129),
    "tgkill": (234, 131), "prctl": (157, 167), "prlimit64": (302, 261),
}
# fmt: on

# The interpreter's architecture, not the kernel's: its column above, and the kernel's name for it.
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_MACHINE = getattr(sys.implementation, "_multiarch", "").split("-")[0] or os.uname().machine

_PR_SET_SECCOMP, _MODE_FILTER, _PR_SET_NAME, _PR_GET_NAME = 22, 2, 15, 16
_CLONE_THREAD = 0x10000
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in what the kernel shows the filter

Instruction = tuple[int, int, int, int]  # operation, jump if true, jump if false, operand

ALLOW: Instruction = (_RETURN, 0, 0, 0x7FFF0000)


def refuse(code: int = errno.EPERM) -> Instruction:
    return _RETURN, 0, 0, 0x50000 | code


def is_available() -> bool:
    """A kernel that has filters complains of the missing one, and any other of the request."""
    return _MACHINE in _ARCHITECTURES and _set_filter(None) == errno.EFAULT


def restrict() -> None:
    """Holds for the calling thread and for those that it starts. It needs no_new_privs."""
    not_reading = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC | os.O_PATH
    own_descriptors = fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC
    to_itself = _if_one_of(0, [os.getpid()])  # as abort() does
    rules = {name: [ALLOW] for name in ALLOWED} | {
        "open": _if_any_bit(1, not_reading, refuse(), ALLOW),
        "openat": _if_any_bit(2, not_reading, refuse(), ALLOW),
        "clone": _if_any_bit(0, _CLONE_THREAD, ALLOW, refuse()),
        # Other commands lock files, or have the kernel signal a process of the caller's choice.
        "fcntl": _if_one_of(1, [*own_descriptors, fcntl.F_GETLEASE]),
        "kill": to_itself,
        "tgkill": to_itself,
        "prctl": _if_one_of(0, [_PR_SET_NAME, _PR_GET_NAME]),
        # It may read a limit, and not set one: both halves of the new limit's address are 0.
        "prlimit64": [*_unless_zero(2), *_unless_zero(2, half=4), ALLOW],
        # A filter cannot see these calls' arguments. This error makes libc use the older ones.
        "clone3": [refuse(errno.ENOSYS)],
        "openat2": [refuse(errno.ENOSYS)],
        "ioctl": [refuse(errno.ENOTTY)],  # callers take this one to mean "not for this file"
    }
    install([(number_of(name), steps) for name, steps in rules.items()], otherwise=refuse())


def number_of(name: str) -> int | None:
    return (ALLOWED.get(name) or RESTRICTED[name])[_ARCHITECTURES[_MACHINE][0]]


def install(
    rules: Iterable[tuple[int | None, Sequence[Instruction]]], otherwise: Instruction
) -> None:
    """Each rule has a call's number, and the instructions that end in its verdict."""
    # Another architecture's calls, such as 32-bit ones, have other numbers.
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_JUMP_IF_EQUAL, 1, 0, _ARCHITECTURES[_MACHINE][1])]
    program += [refuse(), (_LOAD, 0, 0, _NUMBER)]
    for number, steps in rules:
        if number is not None:
            program += [(_JUMP_IF_EQUAL, 0, len(steps), number), *steps]
    program.append(otherwise)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    if error := _set_filter(struct.pack("HP", len(program), ctypes.addressof(code))):
        raise OSError(error, f"cannot install a seccomp filter: {os.strerror(error)}")


def _argument(index: int, half: int = 0) -> Instruction:
    return _LOAD, 0, 0, _ARGUMENTS + 8 * index + half


def _if_any_bit(
    index: int, bits: int, then: Instruction, otherwise: Instruction
) -> list[Instruction]:
    return [_argument(index), (_JUMP_IF_ANY_BIT, 0, 1, bits), then, otherwise]


def _if_one_of(index: int, values: Iterable[int]) -> list[Instruction]:
    tests = [step for value in values for step in ((_JUMP_IF_EQUAL, 0, 1, value), ALLOW)]
    return [_argument(index), *tests, refuse()]


def _unless_zero(index: int, half: int = 0) -> list[Instruction]:
    return [_argument(index, half), (_JUMP_IF_EQUAL, 1, 0, 0), refuse()]


def _set_filter(program: bytes | None) -> int:
    """Gives the error's number, or 0. It uses prctl, which more sandboxes allow than seccomp()."""
    libc = ctypes.CDLL(None, use_errno=True)
    has_failed = libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_MODE_FILTER), program, None, None)
    return ctypes.get_errno() if has_failed else 0
