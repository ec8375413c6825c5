"""One line for each photo, and one for each change in the daemon's health.

Messages are constants. Names and reasons go in fields, where both renderers escape them.
"""

import logging
import os
import sys
from contextlib import suppress
from typing import Any

import structlog
from structlog.typing import EventDict

from photodrop.ingest import events
from photodrop.ingest.events import Event, HookOutcome, Result, Trouble

log = structlog.get_logger()

_LEVELS = {
    Result.RENDERED: logging.INFO,
    Result.MOVED: logging.INFO,
    Result.CANCELLED: logging.INFO,
    Result.INCOMPLETE: logging.WARNING,
    Result.RETRIED: logging.WARNING,
    Result.FAILED: logging.ERROR,
}
_SYSLOG_LEVELS = {"debug": 7, "info": 6, "warning": 4, "error": 3, "critical": 2}
# What to say when it starts, and when it has passed.
_TROUBLES = {
    Trouble.DROP_UNREACHABLE: ("drop folder offline", "drop folder reachable again"),
    Trouble.DROP_EMPTIED: ("drop folder offline", "drop folder online again"),
    Trouble.OUTPUT_OFFLINE: ("output folder offline", "output folder online again"),
    Trouble.OUTPUT_UNWRITABLE: ("paused until the output can be written", "resumed"),
    Trouble.LIBRARY_OFFLINE: ("library offline; filing waits", "library online again"),
    Trouble.LIBRARY_UNWRITABLE: ("filing waits until the library can be written", "filing resumed"),
    Trouble.NO_WORKERS: ("paused until a worker can start", "trying to start workers again"),
    Trouble.UNREADABLE_FOLDERS: ("unreadable folder", "every folder is readable again"),
    Trouble.WATCH_REFUSED: ("watch limit reached", "every folder is watched again"),
    Trouble.BLIND_MOUNT: ("network or FUSE mount", "no network or FUSE mount is left"),
    Trouble.PAUSED: ("paused", "resumed"),
    Trouble.CLUSTER_UNREACHABLE: ("cluster unreachable", "cluster reachable again"),
    Trouble.LOW_SPACE: ("paused for lack of space", "resumed"),
    Trouble.QUIET_HOURS: ("quiet hours", "no backfill is held any more"),
}
_HOOK_LEVELS = {HookOutcome.DONE: logging.DEBUG, HookOutcome.FAILED: logging.ERROR}


class _StandardError:
    def write(self, line: str) -> None:
        with suppress(OSError):  # a closed pipe or a full disk must not stop the work
            sys.stderr.write(f"{line}\n")  # looked up each time, as a progress bar replaces it

    debug = info = warning = error = critical = write


def configure_logging(level: str) -> None:
    """Log to standard error: readable on a terminal, JSON anywhere else."""
    is_terminal = sys.stderr.isatty()
    as_json = structlog.processors.JSONRenderer()

    def for_journal(logger: Any, method: str, line: EventDict) -> str:
        return f"<{_SYSLOG_LEVELS[line['level']]}>{as_json(logger, method, line)!s}"

    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if is_terminal else "iso", utc=not is_terminal),
    ]
    rendering: list[Any] = (
        [structlog.dev.ConsoleRenderer(pad_event_to=10, sort_keys=False, repr_native_str=True)]
        if is_terminal
        else [structlog.processors.format_exc_info, for_journal if _is_journal() else as_json]
    )
    structlog.configure(
        processors=processors + rendering,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=_StandardError,
    )
    # Libraries log only their errors: their warnings repeat ours.
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=processors,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *rendering],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.captureWarnings(True)


def _is_journal() -> bool:
    # The variable is inherited by programs whose output has since been redirected.
    stat = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stat.st_dev}:{stat.st_ino}"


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
            level = _LEVELS.get(event.result, logging.DEBUG)
            log.log(level, event.result.value, photo=event.path, **given)
        case events.RenditionsRemoved(path):
            log.info("removed", photo=path)
        case events.Filed(source, target, is_duplicate):
            log.info("duplicate" if is_duplicate else "filed", photo=source, library=target)
        case events.FileHeld(path, reason):
            log.warning("held", photo=path, reason=reason)
        case events.AwaitingQuiet(seconds):
            log.info(
                "waiting out the quiet period (library.quiet_seconds)", seconds=round(seconds, 1)
            )
        case events.WorkerEnded(ended) if ended.job is None:  # else the photo's line tells of it
            log.warning("worker lost", reason=ended.reason.value, exitcode=ended.exitcode)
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
            log.warning("set aside, as it is not as photodrop wrote it", file=file, kept_as=kept)
        case events.StrayFound(file, is_removed=True):
            log.info("removed, as its photo is gone", file=file)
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
        case events.TroubleChanged(trouble, None):
            log.info(_TROUBLES[trouble][1])
        case events.TroubleChanged(trouble, reason):
            level = logging.INFO if trouble is Trouble.QUIET_HOURS else logging.WARNING
            log.log(level, _TROUBLES[trouble][0], reason=reason)
