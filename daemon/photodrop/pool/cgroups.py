"""Finds the control groups, v1 or v2, that limit this process."""

import os
import re
from collections.abc import Iterator


def folders(controller: str, proc: str = "/proc") -> Iterator[str]:
    """The folder of this process's group for `controller`, then that of each parent in view."""
    groups = {}  # by controller; v2 has the empty name
    for line in read(proc, "self/cgroup").splitlines():
        _, names, path = line.split(":", 2)
        groups.update(dict.fromkeys(names.split(","), path))
    in_v1 = controller in groups
    if (group := groups.get(controller if in_v1 else "")) is None:
        return
    for line in read(proc, "self/mountinfo").split("\n"):
        if " - cgroup" not in line:
            continue
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        if (kind == "cgroup" and controller in options) if in_v1 else kind == "cgroup2":
            # A container's mount starts at its own group, not at the root.
            root, mount = _unescape(fields[3]).rstrip("/"), _unescape(fields[4])
            if f"{group}/".startswith(f"{root}/") and "/../" not in f"{group}/":
                steps = [step for step in group[len(root) :].split("/") if step]
                for depth in range(len(steps), -1, -1):
                    yield os.path.join(mount, *steps[:depth])


def read(folder: str, name: str) -> str:
    """A kernel file's text, or nothing where it is missing or hidden."""
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)
