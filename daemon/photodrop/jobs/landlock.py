"""Limits the paths that a process can open to a few that it may read."""

import ctypes
import os
import struct
from collections.abc import Iterable

# These numbers are the same on every architecture.
CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_VERSION, _PATH_BENEATH = 1, 1
_READ_FILE, _READ_FOLDER = 1 << 2, 1 << 3
_FILE_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16}  # how many each version knows
_TCP = 0b11  # from version 4: binding and connecting
_SCOPES = 0b11  # from version 6: abstract sockets, and signals


def version() -> int:
    """0 if the kernel lacks Landlock, or a sandbox around this process hides it."""
    try:
        return _call(CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return 0


def restrict(readable: Iterable[str]) -> None:
    """Holds for the calling thread and for those that it starts. It needs no_new_privs."""
    known = version()
    file_rights = (1 << _FILE_RIGHTS[min(known, max(_FILE_RIGHTS))]) - 1
    refused = struct.pack(
        "QQQ", file_rights, _TCP if known >= 4 else 0, _SCOPES if known >= 6 else 0
    )
    ruleset = _call(CREATE_RULESET, refused, len(refused), 0)
    try:
        for path in filter(os.path.exists, readable):
            rights = _READ_FILE | _READ_FOLDER if os.path.isdir(path) else _READ_FILE
            descriptor = os.open(path, os.O_PATH)
            try:
                _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
            finally:
                os.close(descriptor)
        _call(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _call(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result = int(ctypes.CDLL(None, use_errno=True).syscall(*words))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
