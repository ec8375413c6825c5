"""Tells the kernel's out-of-memory kill from any other SIGKILL.

The signal carries no sender, so the evidence is a counter: a SIGKILL is put down to memory when the
worker's control group has had an out-of-memory kill in its lifetime that no other worker explains.
"""

import resource

from photodrop.pool import cgroups


class OomWitness:
    def __init__(self, proc: str = "/proc") -> None:
        names = ("memory.events", "memory.oom_control")  # v2, v1
        places = [(folder, name) for folder in cgroups.folders("memory", proc) for name in names]
        places.append((proc, "vmstat"))  # the whole machine, for want of anything closer
        self._place = next((place for place in places if _read_kills(*place) is not None), None)
        self._explained = 0

    def kills(self) -> int:
        return (self._place and _read_kills(*self._place)) or 0

    def explains_kill(self, kills_at_start: int) -> bool:
        """Ask once for each killed worker, with `kills()` from when it was started."""
        known = max(kills_at_start, self._explained)
        if self.kills() <= known:
            return False
        self._explained = known + 1
        return True


def limit_hint() -> str:
    """Some libraries crash when they are refused memory, so a crash under a limit names it."""
    for limit, option in ((resource.RLIMIT_AS, "-v"), (resource.RLIMIT_DATA, "-d")):
        if (size := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            return f", perhaps at its memory limit of {size / 1e6:.0f} MB (ulimit {option})"
    return ""


def _read_kills(folder: str, name: str) -> int | None:
    for line in cgroups.read(folder, name).splitlines():
        if line.startswith("oom_kill "):
            return int(line.split()[1])
    return None
