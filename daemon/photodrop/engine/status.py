"""How things stand, and how that is put to people and their scripts."""

import time
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from photodrop import __version__
from photodrop.engine.config import Config
from photodrop.engine.context import RemoteLoad
from photodrop.engine.verifier import VerifyReport
from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.sniff import has_video_extension
from photodrop.jobs import Sandbox, SandboxMode, sandbox_for
from photodrop.model.calls import CallCounts, name_of
from photodrop.model.cards import CardReport
from photodrop.model.health import Scope, Stops, Trouble, stopped_by
from photodrop.model.history import Filing, Stage
from photodrop.model.limits import Space
from photodrop.model.photo import Photo, Priority, ReasonCode, State
from photodrop.model.refiling import RefileReport
from photodrop.model.roots import Root, Roots
from photodrop.model.verification import Condition
from photodrop.pool.status import WorkerLoad
from photodrop.render.fast_paths import FastPath
from photodrop.render.plan import RenditionSpec
from photodrop.render.video.plan import CopySpec
from photodrop.store.listing import Listing

_ADVICE: dict[State | ReasonCode, str] = {
    State.INCOMPLETE: "Let the copy finish, or copy it again. It is then rendered by itself.",
    State.CANCELLED: "To have it rendered, run photodrop retry on it.",
    ReasonCode.WORKER_LOST: (
        "If it timed out, raise workers.timeout_seconds. If the processes that rendered it were "
        "killed, lower workers.memory_budget to what the machine can spare. Then run photodrop "
        "retry."
    ),
    ReasonCode.OUT_OF_MEMORY: (
        "Raise the memory limit that photodrop runs under (ulimit -v or -d; LimitAS or LimitDATA "
        "in its systemd unit) and restart it, or free some memory. Then run photodrop retry."
    ),
    ReasonCode.NO_ACCESS: (
        "Correct its permissions or its name. Then run photodrop retry, or wait for the next scan."
    ),
    ReasonCode.NO_ROOM: "Free some space on the output's disk. Then run photodrop retry.",
    ReasonCode.PAST_LIMIT: (
        "If the reason names a setting, raise it as the reason says. Then reload photodrop "
        "(systemctl reload photodrop, or SIGHUP), or start it again."
    ),
    ReasonCode.MISSING_EXTRA: (
        "Install the extra with the command in the reason, then restart photodrop. The photo is "
        "then rendered by itself."
    ),
    ReasonCode.UNEXPECTED: (
        "This is a bug in photodrop, and the file may be fine. Run photodrop retry, and report the "
        "reason if it fails again."
    ),
    ReasonCode.BAD_REPLY: (
        "The file may have been crafted to attack a decoder. Upgrade photodrop, and retry it only "
        "if you trust where it came from."
    ),
    ReasonCode.DAMAGED: (
        "See whether another program opens it. If not, replace it with a good copy, or add it to "
        "the setting watch.ignore."
    ),
}


class JobProgress(NamedTuple):
    stage: str
    share: float  # of that stage, which only a long job reports
    is_long: bool


@dataclass(frozen=True)
class Status:
    config: Config
    counts: Counter[str]  # by `Photo.flags`
    troubles: Mapping[Trouble, str]
    totals: Mapping[str, Counter[str]] = field(default_factory=dict)  # as `Recounted` has them
    source_troubles: Mapping[tuple[Trouble, str], str] = field(default_factory=dict)  # by prefix
    hooks: Sequence[CallCounts] = ()  # in the order of the settings
    removed: Sequence[Root] = ()  # sources whose renditions wait for `prune`
    cards: Mapping[str, CardReport] = field(default_factory=dict)  # by prefix, while mounted
    is_running: bool = True
    queue_depths: Counter[Priority] = field(default_factory=Counter)
    workers: tuple[WorkerLoad, ...] = ()
    remote: Sequence[RemoteLoad] = ()
    jobs: Mapping[Hashable, JobProgress] = field(default_factory=dict)  # by path
    sandbox_mode: SandboxMode | None = None  # of the running workers
    unusable: frozenset[FastPath] = frozenset()
    rate: float = 0
    space: Space = field(default_factory=Space)

    @property
    def is_paused(self) -> bool:
        return any(trouble.is_pause for trouble in self.troubles)

    def counts_of(self, root: Root) -> Counter[str]:
        if root.prefix:
            return self.totals.get(root.prefix, Counter())
        others = {each.prefix for each in (*self.config.roots.sources, *self.removed)} - {""}
        return sum((each for top, each in self.totals.items() if top not in others), Counter())

    def troubles_of(self, root: Root) -> dict[Trouble, str]:
        own = (
            (trouble, why)
            for (trouble, at), why in self.source_troubles.items()
            if at == root.prefix
        )
        return {trouble: why for trouble, why in own if trouble.scope is Scope.SOURCE}

    def is_online(self, root: Root) -> bool:
        return Stops.ACCESS not in stopped_by(self.troubles_of(root))

    def progress_of(self, path: Hashable) -> float | None:
        job = self.jobs.get(path)
        return round(job.share, 3) if job and job.is_long else None

    @property
    def sandbox(self) -> Sandbox:
        return sandbox_for(self.sandbox_mode or self.config.pool.sandbox)

    @property
    def fast_paths(self) -> list[str]:
        """Those that are in use."""
        config, unused = self.config, self.config.policy.plan.without | self.unusable
        reuse = ["reuse_buffers"] if config.pool.reuse_buffers else []
        return sorted([*set(FastPath) - unused, *reuse])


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
            "stage": status.jobs[w.job].stage if w.job in status.jobs else None,
            "progress": status.progress_of(w.job),
        }
        for w in status.workers
    ]
    remote = [
        {"pid": None, "state": "busy" if r.photo else "idle", "progress": None} | r._asdict()
        for r in status.remote
    ]
    copies = config.policy.video.copies if config.policy.renders_videos else ()

    def describe_rendition(spec: RenditionSpec | CopySpec) -> dict[str, Any]:
        when = "viewed" if spec.name in config.policy.on_view else "always"
        is_for_some = spec.name in config.policy.selections
        return {"size": spec.box, "format": spec.format, "when": when, "for_some": is_for_some}

    return {
        "running": status.is_running,
        "version": __version__,
        "drop": config.drop and str(config.drop),
        "output": str(config.output),
        "library": config.library and str(config.library),
        "sources": [describe_source(status, root) for root in config.roots.sources],
        "removed_sources": [describe_source(status, root) for root in status.removed],
        "paused": status.is_paused,
        "troubles": [
            {"kind": trouble.name.lower(), "reason": reason}
            for trouble, reason in status.troubles.items()
        ],
        "backlog": backlog,
        "rate": round(status.rate, 3),
        "seconds_left": seconds_left if backlog else 0,
        "photos": {state.value: status.counts[state] for state in State},
        "held": status.counts["held"],
        "damaged": status.counts["damaged"],
        "hooks": [_describe_hook(*each) for each in enumerate(status.hooks)],
        "queue": {priority.name.lower(): status.queue_depths[priority] for priority in Priority},
        "queue_capacity": config.capacity,
        "workers": local + remote,
        "max_workers": config.pool.max_workers,
        "sandbox": status.sandbox._asdict() if status.is_running else None,
        "remote_slots": len(remote),
        "renditions": {
            spec.name: describe_rendition(spec) | {"square": spec.square}
            for spec in config.policy.plan.renditions
        },
        # These are apart, as programs ask a photo for each of the others.
        "video_renditions": {spec.name: describe_rendition(spec) for spec in copies},
    }


def _describe_hook(place: int, counts: CallCounts) -> dict[str, Any]:
    behind = max(0, int(time.time() - counts.oldest)) if counts.oldest else 0
    return {
        "name": name_of(place),
        "waiting": counts.waiting,
        "kept": counts.kept,
        "seconds_behind": behind,
    }


def describe_kept_calls(listing: Listing, after: int, limit: int) -> list[dict[str, Any]]:
    """A hook that has been taken out of the settings has no name."""
    names = {each.key: name_of(place) for place, each in enumerate(listing.calls.subscriptions())}
    return [
        {"id": call.notice_id, "number": call.id, "hook": names.get(call.hook), "event": call.event}
        | {"path": call.path, "time": call.time, "reason": call.reason}
        for call in listing.calls.kept(after, limit)
    ]


def describe_source(status: Status, root: Root) -> dict[str, Any]:
    counts, card = status.counts_of(root), status.cards.get(root.prefix)
    return {
        "name": root.name,
        "folder": root.prefix,
        "path": str(root.path),
        "mode": root.mode,
        "removable": root.is_removable,
        "counts_as_library": root.counts_as_library,
        "online": status.is_online(root) if status.is_running else None,
        "troubles": [trouble.name.lower() for trouble in status.troubles_of(root)],
        "photos": {state.value: counts[state] for state in State},
        "held": counts["held"],
        "card": describe_card(card) if card and not card.is_empty else None,
    }


def describe_card(card: CardReport) -> dict[str, Any]:
    listed = {kind: [*getattr(card, kind)] for kind in ("deleted", "held", "ignored")}
    counts = {"in_library": card.in_library, "not_in_library": card.not_in_library}
    return {"safe": card.is_safe, "checked": card.is_final} | counts | listed


def describe_photo(photo: Photo, roots: Roots) -> dict[str, Any]:
    state, root = photo.shown_state, roots.root_of(photo.origin or photo.path)
    return {
        "path": photo.path,
        "kind": "video" if has_video_extension(photo.path) else "photo",
        "source": root.name if root and (root.prefix or not roots.library) else None,
        "live": photo.is_live_video,
        "state": state,
        "copying": photo.is_copying and state is State.PENDING,
        "priority": photo.priority.name.lower() if state is State.PENDING else None,
        "size": photo.size,
        "mtime": photo.mtime / 1e9,
        "version": photo.digest and photo.digest[:8].hex(),
        "reason": photo.reason_detail,
        "advice": _advice(photo),
        "held": photo.held if photo.is_held else None,
        "damaged": photo.is_damaged,
        "rating": photo.rating,
    } | describe_date(photo.taken)


def describe_date(taken: CaptureTime | None) -> dict[str, str | None]:
    return {
        "taken": taken and taken.local.isoformat(timespec="seconds"),
        "taken_offset": (taken and taken.zone) or None,
        "taken_precision": taken and taken.precision.name.lower(),
        "date_from": taken and taken.source.value,
    }


def describe_facts(listing: Listing, photo: Photo) -> dict[str, object]:
    """Only those that are known."""
    facts = listing.facts(photo)
    if not facts.format:
        return {}
    is_dated = photo.taken and not photo.taken.source.is_last_resort
    taken = describe_date(photo.taken)["taken"] if is_dated else None
    known = {"width": facts.width, "height": facts.height, "format": facts.format, "taken": taken}
    known |= {
        "camera": facts.camera or None,
        "duration": facts.duration,
        "hdr": facts.is_hdr or None,
    }
    return {key: value for key, value in known.items() if value is not None}


def describe_listed(listing: Listing, photo: Photo, roots: Roots) -> dict[str, Any]:
    """With a video's length, which takes a look at the catalog."""
    duration = listing.facts(photo).duration if has_video_extension(photo.path) else None
    return describe_photo(photo, roots) | {"duration": duration}


def describe_filing(filing: Filing) -> dict[str, Any]:
    return {
        "time": filing.time,
        "outcome": filing.outcome.name.lower(),
        "source": filing.source,
        "target": filing.target,
        "size": filing.size,
        "blake3": filing.digest.hex(),
        "in_inbox": filing.stage is Stage.PLACED,
    } | describe_date(filing.taken)


def describe_refiling(report: RefileReport, *, is_dry_run: bool) -> dict[str, Any]:
    moved = [
        {"source": f.source, "target": f.target} | describe_date(f.taken) for f in report.moved
    ]
    return {"dry_run": is_dry_run, "moved": moved, "left": [each._asdict() for each in report.left]}


def describe_verification(report: VerifyReport) -> dict[str, Any]:
    counts = {condition.value: report.counts[condition] for condition in Condition}
    files = [each._asdict() for each in report.notable]
    return {
        "checked": report.counts.total(),
        "counts": counts,
        "files": files,
        "unknown": report.unknown,
    }


def _advice(photo: Photo) -> str | None:
    if photo.shown_state is State.FAILED and photo.reason:
        return _ADVICE.get(photo.reason.code, _ADVICE[ReasonCode.DAMAGED])
    return _ADVICE.get(photo.shown_state)
