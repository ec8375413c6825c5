"""What a worker gives up before it touches a user's bytes. docs/security.md has the reasons."""

import ctypes
import os
import signal
import site
import stat
import struct
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import photodrop
from photodrop.jobs import landlock, seccomp

SandboxMode = Literal["auto", "required", "off"]

_SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64", "/opt/lib"),
    *("/nix/store", "/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo"),
    *("/proc/cpuinfo", "/proc/stat", "/sys/devices/system/cpu"),  # codecs count the processors
)
_KEPT_VARIABLES = {"LANG", "TZ", "TZDIR", "GLIBC_TUNABLES", "LD_LIBRARY_PATH", "LD_PRELOAD"}
_KEPT_PREFIXES = ("PYTHON", "LC_", "MALLOC_", "QEMU_")
_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS, _CAPABILITY_VERSION = 1, 38, 0x20080522


class Sandbox(NamedTuple):
    """What is in force."""

    mode: SandboxMode
    landlock: bool
    seccomp: bool

    @property
    def shortfall(self) -> str | None:
        """What this system cannot limit."""
        if self.mode == "off" or (self.landlock and self.seccomp):
            return None
        if self.seccomp:
            return "Landlock is not available, so a worker can read any file that this user can"
        if self.landlock:
            return (
                "seccomp is not available, so a worker can use the network, and change the mode "
                "and times of this user's files"
            )
        return (
            "neither Landlock nor seccomp is available, so a worker can do all that this user can"
        )

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str] | None:
        """A worker's, or None if it inherits all of it."""
        kept = (n for n in inherited if n in _KEPT_VARIABLES or n.startswith(_KEPT_PREFIXES))
        return None if self.mode == "off" else {name: inherited[name] for name in kept}

    def enter(self) -> None:
        """Confine this process for good."""
        if self.mode == "off":
            return
        if (self.landlock or self.seccomp) and len(os.listdir("/proc/self/task")) > 1:
            raise RuntimeError("a thread was started before the sandbox, and would escape it")
        libc, no_capabilities = ctypes.CDLL(None, use_errno=True), bytes(24)
        readable = _readable_paths()
        if os.geteuid() == 0 and (owner := _owner_of_private_folder(readable)):
            libc.setfsuid(owner)
            libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))  # which that has cleared
        own_process = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION, 0))
        no_new_privileges = map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        if libc.capset(own_process, no_capabilities) or libc.prctl(*no_new_privileges):
            raise OSError(ctypes.get_errno(), "cannot give up privileges")
        if self.landlock:
            landlock.restrict(readable)
        if self.seccomp:
            seccomp.restrict()


@cache
def sandbox_for(mode: SandboxMode) -> Sandbox:
    """As much as the kernel offers to this process, and so to the workers that it starts."""
    if mode == "off":
        return Sandbox(mode, landlock=False, seccomp=False)
    return Sandbox(mode, landlock.version() > 0, seccomp.is_available())


def _readable_paths() -> set[str]:
    # Python puts the script's folder first, and takes a stray colon in PYTHONPATH for the current
    # folder. Either may well be a home.
    modules = {*(sys.path if sys.flags.safe_path else sys.path[1:])}
    modules -= {path for path in modules if os.path.exists(path) and os.path.samefile(path, ".")}
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    own = *photodrop.__path__, *site.getsitepackages(), os.path.join(sys.base_prefix, "lib")
    return {*filter(os.path.isabs, [*modules, *libraries]), *own, *_SYSTEM_PATHS}


def _owner_of_private_folder(paths: Iterable[str]) -> int | None:
    """Without its capabilities, root cannot reach the decoders in another user's private home."""
    for path in sorted(filter(os.path.exists, paths)):
        for found in map(Path.stat, (Path(path), *Path(path).resolve().parents)):
            is_private = stat.S_ISDIR(found.st_mode) and not found.st_mode & stat.S_IXOTH
            if is_private and found.st_uid:
                return found.st_uid
    return None
