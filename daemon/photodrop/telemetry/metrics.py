"""The Prometheus metrics. A scrape reads memory only, and every series exists from the start."""

import os
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import psutil
from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from photodrop import __version__
from photodrop.engine import STAGES, ExitReason, Status, WorkerState
from photodrop.model import events
from photodrop.model.cards import CardReport
from photodrop.model.events import Event, HookOutcome, JobEnding
from photodrop.model.health import Stops, Trouble, stopped_by
from photodrop.model.photo import Priority, State
from photodrop.model.verification import Condition

Labelled = TypeVar("Labelled", Counter, Histogram)

_OUTCOMES = {
    JobEnding.RENDERED: "done",
    JobEnding.PARTLY_RENDERED: "done",
    JobEnding.FAILED: "failed",
    JobEnding.CANCELLED: "cancelled",
    JobEnding.RETRIED: "retried",
}
_FILINGS, _REMOTE_ENDS = ("filed", "duplicate"), ("done", "handed_back")
_COPYING = "encoded", "copied"
_STAGES = (*STAGES, "publish")
_PRIORITIES = {priority: priority.name.lower() for priority in Priority}

# From a small JPEG on a fast x86 box to a large HEIC on a slow ARM one, and to a first import.
_WORK_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_WAIT_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200, 28800, 86400)


class Metrics(Collector):
    def __init__(self, status: Callable[[], Status]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._status = status
        self._started = time.time()
        self._is_refused = False
        self.registry = CollectorRegistry()
        self.registry.register(self)
        common: dict[str, Any] = {"namespace": "photodrop", "registry": self.registry}

        def histogram(name: str, text: str, buckets: Iterable[float], *labels: str) -> Histogram:
            return Histogram(name, text, labels, buckets=[*buckets], **common)

        def counter(name: str, text: str, values: Iterable[str], label: str = "outcome") -> Counter:
            return _with_values(Counter(name, text, [label], **common), values)

        self._queue_wait = _with_values(
            histogram("queue_wait_seconds", "Time in the queue.", _WAIT_BUCKETS, "priority"),
            _PRIORITIES.values(),
        )
        self._stage_duration = _with_values(
            histogram("stage_duration_seconds", "Time in each stage.", _WORK_BUCKETS, "stage"),
            _STAGES,
        )
        self._job_duration = histogram(
            "job_duration_seconds", "Time from dispatch to published.", _WORK_BUCKETS
        )
        self._latency = histogram(
            "ingest_latency_seconds", "Time from noticed to published.", _WAIT_BUCKETS
        )
        self._scan_duration = histogram(
            "scan_duration_seconds", "Time for a scan of the whole drop folder.", _WAIT_BUCKETS
        )
        self._jobs = counter("jobs", "Jobs that have ended.", _OUTCOMES.values())
        self._restarts = counter(
            "worker_restarts", "Workers lost or replaced.", ExitReason, "reason"
        )
        self._reloads = counter("reloads", "Reloads of the settings.", ("applied", "refused"))
        self._filings = counter("filings", "Originals that the library has taken.", _FILINGS)
        self._source_filings = defaultdict[tuple[str, str], int](int)  # by prefix and outcome
        self._verified = counter("verified_files", "Originals read again.", Condition, "condition")
        self._remote_jobs = counter("remote_jobs", "Jobs that helpers were given.", _REMOTE_ENDS)
        self._hook_calls = counter("hook_calls", "Calls of hooks.", HookOutcome)
        self._copies = counter("video_copies", "Playable copies made.", _COPYING, "picture")
        self._copied_seconds = Counter(
            "video_copied_seconds", "The length of the playable copies made.", **common
        )
        self._events_lost = Counter(
            "watch_events_lost", "Times that filesystem events were lost.", **common
        )

    def on_event(self, event: Event) -> None:
        if isinstance(event, events.JobEnded) and event.copied_seconds is not None:
            self._copies.labels("copied" if event.skipped else "encoded").inc()
            self._copied_seconds.inc(event.copied_seconds)
        match event:
            case events.JobStarted(_, priority, waited):
                self._queue_wait.labels(_PRIORITIES[priority]).observe(waited)
            case events.JobEnded(ending=ending) if ending in _OUTCOMES:
                self._jobs.labels(_OUTCOMES[ending]).inc()
                if ending is JobEnding.RENDERED and event.copied_seconds is None:
                    self._remote_jobs.labels("done").inc(1 if event.helper else 0)
                    self._job_duration.observe(event.seconds)
                    self._latency.observe(event.latency)
                    for stage in _STAGES:
                        self._stage_duration.labels(stage).observe(event.stages[stage])
            case events.WorkerEnded(reason):
                self._restarts.labels(reason).inc()
            case events.OriginalFiled(source, _, is_duplicate):
                self._filings.labels(outcome := "duplicate" if is_duplicate else "filed").inc()
                self._source_filings[source.partition("/")[0], outcome] += 1
            case events.OriginalSkipped(source):
                self._source_filings[source.partition("/")[0], "skipped"] += 1
            case events.OriginalChecked(found):
                self._verified.labels(found.condition).inc()
            case events.ScanEnded(seconds):
                self._scan_duration.observe(seconds)
            case events.HandedBack():
                self._remote_jobs.labels("handed_back").inc()
            case events.HookCalled(_, ending_of_call):
                self._hook_calls.labels(ending_of_call).inc()
            case events.EventsLost():
                self._events_lost.inc()

    def on_reload(self, *, is_refused: bool) -> None:
        self._is_refused = is_refused
        self._reloads.labels("refused" if is_refused else "applied").inc()

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        config, pool, troubles = status.config, status.config.pool, status.troubles.keys()
        is_up = Stops.ACCESS not in stopped_by(troubles)
        remote = [WorkerState.BUSY if slot.photo else WorkerState.IDLE for slot in status.remote]
        states = [worker.state for worker in status.workers] + remote
        depths = {name: status.queue_depths[priority] for priority, name in _PRIORITIES.items()}
        workers = {s.value: states.count(s) for s in (WorkerState.IDLE, WorkerState.BUSY)}
        photos = {state.value: status.counts[state] for state in State}
        kinds = {trouble.name.lower(): trouble in troubles for trouble in Trouble}
        memory = {
            "supervisor": _resident(os.getpid()),
            "workers": sum(_resident(worker.pid) for worker in status.workers),
        }
        yield _gauges(
            "queue_depth", "Photos in the queue that is held in memory.", "priority", depths
        )
        yield _gauge("queue_capacity", "Photos that the queue can hold.", config.capacity)
        yield _gauge("backlog", "Photos waiting or running.", status.counts[State.PENDING])
        yield _gauges("workers", "Workers and remote slots that are ready.", "state", workers)
        long_jobs = [w.state for w in status.workers if status.progress_of(w.job) is not None]
        suspended = long_jobs.count(WorkerState.SUSPENDED)
        by_state = {"running": len(long_jobs) - suspended, "suspended": suspended}
        yield _gauges("long_jobs", "Videos that are being copied or read.", "state", by_state)
        slots = {state: remote.count(WorkerState(state)) for state in workers}
        yield _gauges(
            "remote_slots", "Threads that the cluster's other machines offer.", "state", slots
        )
        yield _gauges("photos", "Files known in the drop folder.", "state", photos)
        yield _gauge("held_files", "Files that stay in an inbox.", status.counts["held"])
        yield _gauge("damaged_files", "Originals found damaged.", status.counts["damaged"])
        yield from self._by_source(status)
        calls = {
            "waiting": sum(h.waiting for h in status.hooks),
            "kept": sum(h.kept for h in status.hooks),
        }
        yield _gauges("hook_backlog", "Calls of hooks that have yet to succeed.", "state", calls)
        yield _gauge("drop_folder_up", "0 while a folder is offline.", is_up)
        yield _gauge("paused", "1 while rendering is paused.", status.is_paused)
        yield _gauges("trouble", "1 while the trouble lasts.", "kind", kinds)
        yield _gauge("workers_max", "The most workers at a time.", pool.max_workers + len(remote))
        layers = {"landlock": status.sandbox.landlock, "seccomp": status.sandbox.seccomp}
        yield _gauges(
            "sandbox", "1 if this layer of the sandbox confines the workers.", "layer", layers
        )
        yield _gauges("memory_bytes", "Resident memory.", "process", memory)
        yield _gauge("memory_budget_bytes", "The memory for all processes.", pool.memory_budget)
        yield _gauge("output_free_bytes", "Free on the output's filesystem.", status.space.free)
        yield _gauge("output_size_bytes", "The size of the output's filesystem.", status.space.size)
        least = config.min_free.of(status.space)
        yield _gauge("output_min_free_bytes", "The free space below which rendering pauses.", least)
        yield _gauge("settings_refused", "1 if the last reload was refused.", self._is_refused)
        yield _gauge("start_time_seconds", "When it started, in Unix time.", self._started)
        labels = ["version", "python", "fast_paths"]
        build = GaugeMetricFamily(
            "photodrop_build_info",
            "The versions of photodrop and Python, and the fast paths in use.",
            labels=labels,
        )
        build.add_metric([__version__, platform.python_version(), ",".join(status.fast_paths)], 1)
        yield build

    def _by_source(self, status: Status) -> Iterator[Metric]:
        sources = status.config.roots.sources
        online = {root.name: status.is_online(root) for root in sources}
        yield _gauges("source_up", "0 while a source is offline.", "source", online)
        held = {root.name: status.counts_of(root)["held"] for root in sources}
        yield _gauges(
            "source_held_files", "Files held in a source, as they cannot be filed.", "source", held
        )
        safe = {
            root.name: status.cards.get(root.prefix, CardReport()).is_safe
            for root in sources
            if root.is_removable and root.is_inbox
        }
        yield _gauges(
            "card_safe", "1 while every file on a card is in the library.", "source", safe
        )
        files = GaugeMetricFamily(
            "photodrop_source_files", "Files known in a source.", labels=["source", "state"]
        )
        filings = CounterMetricFamily(
            "photodrop_source_filings",
            "A source's originals that were filed, found to be duplicates or skipped.",
            labels=["source", "outcome"],
        )
        for root in sources:
            counts = status.counts_of(root)
            for state in State:
                files.add_metric([root.name, state], counts[state])
            for outcome in (*_FILINGS, "skipped"):
                filings.add_metric([root.name, outcome], self._source_filings[root.prefix, outcome])
        yield from (files, filings)


def _resident(pid: int) -> int:
    with suppress(psutil.Error):  # a worker may have just ended
        return psutil.Process(pid).memory_info().rss
    return 0


def _with_values(metric: Labelled, values: Iterable[str]) -> Labelled:
    for value in values:
        metric.labels(value)
    return metric


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"photodrop_{name}", text, float(value))


def _gauges(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"photodrop_{name}", text, labels=[label])
    for value, number in values.items():
        family.add_metric([value], float(number))
    return family
