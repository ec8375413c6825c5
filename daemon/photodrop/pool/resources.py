"""How much of the machine this process may use, and how a worker keeps out of others' way."""

import ctypes
import os
import sys
from contextlib import suppress

from photodrop.pool import cgroups

NICENESS = 10
OOM_SCORE_ADJ = 800
# The last of the best-effort levels. The idle class could starve behind one long copy.
IO_PRIORITY = 2 << 13 | 7
IOPRIO_WHO_PROCESS = 1
# libc has no wrapper, and importing psutil for it would slow every worker's start.
_IOPRIO_SET = {"x86_64": 251, "i386": 289, "aarch64": 30, "riscv64": 30, "arm": 314}


def usable_cores(proc: str = "/proc") -> int:
    """The cores allowed by CPU affinity and by cgroup quotas, a part of one counting as one."""
    cores = len(os.sched_getaffinity(0))
    for folder in cgroups.folders("cpu", proc):
        quota, period = cgroups.read(folder, "cpu.max").split() or (
            cgroups.read(folder, "cpu.cfs_quota_us"),
            cgroups.read(folder, "cpu.cfs_period_us"),
        )
        if quota.isdigit() and period.isdigit():  # no limit is "max" or -1
            cores = min(cores, -(-int(quota) // int(period)))
    return max(cores, 1)


def usable_memory(proc: str = "/proc") -> int:
    """The machine's memory in bytes, or the tightest cgroup limit if that is less."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for folder in cgroups.folders("memory", proc):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            if (limit := cgroups.read(folder, name)).isdigit():
                memory = min(memory, int(limit))
    return memory


def yield_to_others() -> None:
    """Put this process last for CPU and disk, and first for the out-of-memory killer.

    A step that a sandbox refuses is skipped.
    """
    threads = [0]
    with suppress(OSError):  # priorities belong to threads, and an import may have started some
        threads = [int(name) for name in os.listdir("/proc/self/task")]
    # The interpreter's architecture, not the kernel's: 32-bit systems run on 64-bit kernels.
    ioprio_set = _IOPRIO_SET.get(getattr(sys.implementation, "_multiarch", "").split("-")[0])
    for thread in threads:
        with suppress(OSError):
            niceness = max(NICENESS, os.getpriority(os.PRIO_PROCESS, thread))
            os.setpriority(os.PRIO_PROCESS, thread, niceness)
        if ioprio_set:  # elsewhere, the kernel derives a low I/O priority from the niceness
            arguments = (ioprio_set, IOPRIO_WHO_PROCESS, thread, IO_PRIORITY)
            ctypes.CDLL(None).syscall(*map(ctypes.c_long, arguments))
    with suppress(OSError), open("/proc/self/oom_score_adj", "r+b", buffering=0) as score:
        # Stay above a parent that has been raised too.
        wanted = min(1000, max(OOM_SCORE_ADJ, int(score.read()) + 100))
        os.pwrite(score.fileno(), b"%d" % wanted, 0)
