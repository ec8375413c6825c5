"""Puts a log line together: coloured for a terminal, and as JSON for anything else."""

import json
import os
import time
from datetime import UTC, datetime
from functools import cache

# The syslog priority and the terminal's colour.
_LEVELS = {
    "debug": (7, 32),
    "info": (6, 32),
    "warning": (4, 33),
    "error": (3, 31),
    "critical": (2, 31),
}


def format_line(level: str, event: str, fields: dict[str, object]) -> str:
    traceback = fields.pop("exception", "")
    priority, colour = _LEVELS.get(level, _LEVELS["error"])  # a library may have its own levels
    if _destination() == "terminal":
        parts = [
            f"\x1b[2m{time.strftime('%H:%M:%S')}\x1b[0m [\x1b[{colour}m\x1b[1m{level:9}\x1b[0m]",
            f"\x1b[1m{event:10}\x1b[0m",
            *(f"\x1b[36m{key}\x1b[0m=\x1b[35m{value!r}\x1b[0m" for key, value in fields.items()),
        ]
        return " ".join(parts) + (f"\n{traceback}\n" if traceback else "\n")
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    line = fields | {"event": event, "level": level, "timestamp": now}
    text = json.dumps(line | {"exception": traceback} if traceback else line, default=repr)
    return f"<{priority}>{text}\n" if _destination() == "journal" else f"{text}\n"


@cache
def _destination() -> str:
    # The variable is inherited by programs whose output has since been redirected.
    stat = os.fstat(2)
    is_journal = os.environ.get("JOURNAL_STREAM") == f"{stat.st_dev}:{stat.st_ino}"
    return "terminal" if os.isatty(2) else "journal" if is_journal else "other"
