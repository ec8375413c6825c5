"""How things stand, and how that is put to people and their scripts."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from photodrop import __version__
from photodrop.ingest.board import Space
from photodrop.ingest.config import Config
from photodrop.ingest.events import PAUSING, Trouble
from photodrop.ingest.lender import RemoteLoad
from photodrop.ingest.outcomes import MAX_ATTEMPTS
from photodrop.ingest.reconcile import NEXT_SCAN
from photodrop.pool.status import WorkerLoad
from photodrop.render.errors import OutOfMemory
from photodrop.render.fast_paths import FastPath
from photodrop.store.history import Filing, Stage
from photodrop.store.records import Photo, Priority, State


@dataclass(frozen=True)
class Status:
    config: Config
    counts: Counter[State]
    troubles: Mapping[Trouble, str]
    held: int = 0
    is_running: bool = True
    queue_depths: Counter[Priority] = field(default_factory=Counter)
    workers: tuple[WorkerLoad, ...] = ()
    remote: Sequence[RemoteLoad] = ()
    stages: Mapping[Hashable, str] = field(default_factory=dict)  # by job
    unusable: frozenset[FastPath] = frozenset()
    rate: float = 0
    space: Space = field(default_factory=Space)

    @property
    def is_paused(self) -> bool:
        return not PAUSING.isdisjoint(self.troubles)

    @property
    def fast_paths(self) -> list[str]:
        """Those that are in use."""
        config, unused = self.config, self.config.plan.without | self.unusable
        others = {"reuse_buffers": config.reuse_buffers, "read_ahead": config.read_ahead}
        return sorted([*set(FastPath) - unused, *filter(others.get, others)])


def describe_status(status: Status) -> dict[str, Any]:
    config, backlog = status.config, status.counts[State.PENDING]
    is_held = Trouble.QUIET_HOURS in status.troubles
    seconds_left = round(backlog / status.rate) if status.rate and not is_held else None
    local = [
        {
            "pid": w.pid,
            "state": w.state,
            "helper": None,
            "photo": w.job,
            "stage": status.stages.get(w.job),
        }
        for w in status.workers
    ]
    remote = [
        {"pid": None, "state": "busy" if r.photo else "idle"} | r._asdict() for r in status.remote
    ]
    return {
        "running": status.is_running,
        "version": __version__,
        "drop": str(config.drop),
        "output": str(config.output),
        "library": config.library and str(config.library),
        "paused": status.is_paused,
        "troubles": [
            {"kind": trouble.name.lower(), "reason": reason}
            for trouble, reason in status.troubles.items()
        ],
        "backlog": backlog,
        "rate": round(status.rate, 3),
        "seconds_left": seconds_left if backlog else 0,
        "photos": {state.value: status.counts[state] for state in State},
        "held": status.held,
        "queue": {priority.name.lower(): status.queue_depths[priority] for priority in Priority},
        "queue_capacity": config.capacity,
        "workers": local + remote,
        "max_workers": config.max_workers,
        "remote_slots": len(remote),
        "renditions": {
            spec.name: {"size": spec.box, "format": spec.format, "square": spec.square}
            for spec in config.plan.renditions
        },
    }


def describe_photo(photo: Photo) -> dict[str, Any]:
    state = photo.shown_state
    return {
        "path": photo.path,
        "state": state,
        "priority": photo.priority.name.lower() if state is State.PENDING else None,
        "size": photo.size,
        "mtime": photo.mtime / 1e9,
        "version": photo.digest and photo.digest[:8].hex(),
        "reason": photo.reason,
        "advice": _advice(photo),
        "held": photo.held if photo.is_held else None,
    }


def describe_filing(filing: Filing) -> dict[str, Any]:
    return {
        "time": filing.time,
        "outcome": "duplicate" if filing.is_duplicate else "filed",
        "source": filing.source,
        "target": filing.target,
        "size": filing.size,
        "blake3": filing.digest.hex(),
        "in_inbox": filing.stage is Stage.PLACED,
    }


def _advice(photo: Photo) -> str | None:
    match photo.shown_state:
        case State.INCOMPLETE:
            return "Let the copy finish, or copy it again. It is then rendered by itself."
        case State.CANCELLED:
            return "Retry it to have it rendered."
        case State.FAILED if photo.attempts >= MAX_ATTEMPTS:
            return (
                "If it timed out, raise workers.timeout_seconds. If its workers were killed, lower "
                "workers.memory_budget to what the machine can spare. Then retry it."
            )
        case State.FAILED if photo.reason == str(OutOfMemory()):
            return (
                "Raise the memory limit that photodrop runs under (ulimit -v or -d; LimitAS or "
                "LimitDATA in its unit) and restart it, or free some memory. Then retry the photo."
            )
        case State.FAILED if photo.due == NEXT_SCAN:
            return "Correct its permissions or its name. Then retry it, or wait for the next scan."
        case State.FAILED if any(cure in str(photo.reason) for cure in ("limits.", "pip install")):
            return "Do as the reason says, then reload the settings or, for an extra, restart."
        case State.FAILED:
            return (
                "See whether a viewer opens it. If not, replace it with a good copy, or name it in "
                "watch.ignore."
            )
    return None
