"""One line for each photo, and one for each change in the daemon's health.

Messages are constants. Names and reasons go in fields, where both renderers escape them.
"""

import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, partialmethod

from photodrop.model import events
from photodrop.model.events import Event, HookOutcome, JobEnding
from photodrop.model.health import Trouble
from photodrop.telemetry.log_stream import LogStream

_LEVELS = {
    JobEnding.RENDERED: logging.INFO,
    JobEnding.PARTLY_RENDERED: logging.INFO,
    JobEnding.MOVED: logging.INFO,
    JobEnding.CANCELLED: logging.INFO,
    JobEnding.INCOMPLETE: logging.WARNING,
    JobEnding.RETRIED: logging.WARNING,
    JobEnding.FAILED: logging.ERROR,
}
_HOOK_LEVELS = {HookOutcome.DONE: logging.DEBUG, HookOutcome.FAILED: logging.ERROR}
# The syslog priority and the terminal's colour.
_STYLES = {
    "debug": (7, 32),
    "info": (6, 32),
    "warning": (4, 33),
    "error": (3, 31),
    "critical": (2, 31),
}


def _format_line(level: str, event: str, fields: dict[str, object]) -> str:
    """Coloured for a terminal, and as JSON for anything else."""
    exception = fields.pop("exception", "")
    priority, colour = _STYLES.get(level, _STYLES["error"])  # a library may have its own levels
    if _destination() == "terminal":
        parts = [
            f"\x1b[2m{time.strftime('%H:%M:%S')}\x1b[0m [\x1b[{colour}m\x1b[1m{level:9}\x1b[0m]",
            f"\x1b[1m{event:10}\x1b[0m",
            *(f"\x1b[36m{key}\x1b[0m=\x1b[35m{value!r}\x1b[0m" for key, value in fields.items()),
        ]
        return " ".join(parts) + (f"\n{exception}\n" if exception else "\n")
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    line = fields | {"event": event, "level": level, "timestamp": now}
    text = json.dumps(line | {"exception": exception} if exception else line, default=repr)
    return f"<{priority}>{text}\n" if _destination() == "journal" else f"{text}\n"


@cache
def _destination() -> str:
    # The variable is inherited by programs whose output has since been redirected.
    stat = os.fstat(2)
    is_journal = os.environ.get("JOURNAL_STREAM") == f"{stat.st_dev}:{stat.st_ino}"
    return "terminal" if os.isatty(2) else "journal" if is_journal else "other"


class _Log(logging.Handler):
    """Takes photodrop's lines, with their fields, and as a handler the records of libraries."""

    def log(self, level: int, event: str, /, **fields: object) -> None:
        """A traceback goes in the field `exception`."""
        if level >= self.level:
            line = _format_line(logging.getLevelName(level).lower(), event, fields)
            sys.stderr.write(line)  # looked up each time, as a progress bar replaces it

    debug = partialmethod(log, logging.DEBUG)
    info = partialmethod(log, logging.INFO)
    warning = partialmethod(log, logging.WARNING)
    error = partialmethod(log, logging.ERROR)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            fault = logging.Formatter().formatException(record.exc_info) if record.exc_info else ""
            self.log(record.levelno, record.getMessage(), exception=fault)
        except Exception:
            self.handleError(record)


log = _Log()
standard_error = LogStream(lambda n: _format_line("warning", "log lines dropped", {"lines": n}))


def configure_logging(level: str) -> None:
    log.setLevel(level.upper())
    # Libraries log only their errors: their warnings repeat ours.
    logging.basicConfig(handlers=[log], level=logging.ERROR, force=True)
    logging.captureWarnings(True)


@contextmanager
def queued_standard_error() -> Iterator[None]:
    """For the whole life of a command, whose last words must not block either."""
    if sys.stderr is None:  # it was closed, and the next file to be opened would get the log
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os.set_inheritable(2, True)
    standard_error.start()
    sys.stderr = standard_error
    try:
        yield
    except Exception:
        traceback.print_exc()
        sys.exit(1)
    finally:
        standard_error.drain()


def log_event(event: Event) -> None:
    match event:
        case events.JobEnded():
            details = {
                "reason": event.reason,
                "moved_from": event.moved_from,
                "helper": event.helper,
                "seconds": round(event.seconds, 3),
                "bytes_in": event.bytes_in,
                "bytes_out": event.bytes_out,
                "skipped": list(event.skipped),
            }
            given = {key: value for key, value in details.items() if value}
            level = _LEVELS.get(event.ending, logging.DEBUG)
            log.log(level, event.ending.value, photo=event.path, **given)
        case events.RenditionsRemoved(path):
            log.info("removed", photo=path)
        case events.OriginalFiled(source, target, is_duplicate):
            log.info("duplicate" if is_duplicate else "filed", photo=source, library=target)
        case events.OriginalSkipped(source):
            log.info("skipped, as it was deleted from the library", photo=source)
        case events.OriginalRefiled(filing):
            log.info("refiled", photo=filing.target, moved_from=filing.source)
        case events.PhotoChanged(before, after) if after and after.is_damaged:
            if not (before and before.is_damaged):
                log.error("damaged: its content has changed, and not its mtime", photo=after.path)
        case events.OriginalChecked(found) if found.condition == "unreadable":
            log.error("an original cannot be read", photo=found.path, reason=found.detail)
        case events.CardChecked(name, report) if not report.is_empty:
            counts = {"in_library": report.in_library, "not_in_library": report.not_in_library}
            log.info("card checked", source=name, safe=report.is_safe, **counts)
        case events.FileHeld(path, reason):
            log.warning("held", photo=path, reason=reason)
        case events.AwaitingQuiet(seconds):
            log.info(
                "waiting out the quiet period (library.quiet_seconds)", seconds=round(seconds, 1)
            )
        case events.WorkerEnded(why, code, was_busy=False):  # else the photo's line tells of it
            log.warning("worker lost", reason=why, exitcode=code)
        case events.WorkerPrinted(line):
            log.warning("a worker printed", line=line)
        case events.SandboxLimited(reason):
            log.warning("workers are not fully confined", reason=reason)
        case events.FastPathLost(name, reason):
            log.warning("fast path passed over", fast_path=name, reason=reason)
        case events.ScanStarted():
            log.debug("scanning")
        case events.ScanEnded(seconds):
            log.debug("scanned", seconds=round(seconds, 3))
        case events.EventsLost(reason):
            log.warning("events lost; scanning the drop folder", reason=reason)
        case events.CatalogRebuilding(reason):
            log.warning("rebuilding the catalog by rendering every photo again", reason=reason)
        case events.CatalogBehind():
            log.warning("the catalog is behind the output, as after a restore; checking every file")
        case events.ForeignFileFound(file, None):
            log.warning("left alone, as it is not this photo's rendition", file=file)
        case events.ForeignFileFound(file, kept):
            advice = "a hook or a program that edits a rendition should work on a copy"
            fields = {"file": file, "kept_as": kept, "advice": advice}
            log.warning("set aside, as it is not as photodrop wrote it", **fields)
        case events.StrayFound(file, str(kept)):
            log.warning("set aside, as the catalog has no photo for it", file=file, kept_as=kept)
        case events.StrayFound(file):
            log.warning("left alone, as the rebuilt catalog has no photo for it", file=file)
        case events.HelperChanged(address, change, None):
            log.info(f"helper {change}", helper=address)
        case events.HelperChanged(address, change, reason):
            log.warning(f"helper {change}", helper=address, reason=reason)
        case events.HandedBack(path, helper, fault):
            level = logging.INFO if fault else logging.DEBUG
            log.log(level, "handed back", photo=path, helper=helper, reason=fault)
        case events.HookCalled(hook, outcome, reason, notice, path):
            details = {"hook": hook, "on": notice, "photo": path, "reason": reason}
            given = {key: value for key, value in details.items() if value}
            log.log(_HOOK_LEVELS.get(outcome, logging.WARNING), f"hook call {outcome}", **given)
        case events.CallForgotten(hook, notice, path):
            log.warning(
                "hook call forgotten, as too many are kept", hook=hook, on=notice, photo=path
            )
        case events.TroubleChanged(trouble, None, prefix):
            log.info(trouble.on_end, **({"source": prefix[1:]} if prefix else {}))
        case events.TroubleChanged(trouble, reason):
            level = logging.INFO if trouble is Trouble.QUIET_HOURS else logging.WARNING
            log.log(level, trouble.on_start, reason=reason)
