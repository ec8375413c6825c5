"""`photodrop once`: does what is there to do, and sums it up."""

import json
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from photodrop.cli.cluster import using_cluster
from photodrop.cli.source_lines import card_lines
from photodrop.cli.text import printable, size_of
from photodrop.cli.wiring import make_config, make_hooks, with_engine
from photodrop.engine import Config, Engine, Monitor, describe_card
from photodrop.formats.sniff import has_video_extension
from photodrop.hooks.subscriber import Hooks
from photodrop.model.cards import CardReport
from photodrop.model.events import (
    CardChecked,
    Event,
    JobEnded,
    JobEnding,
    OriginalFiled,
    OriginalSkipped,
    RenditionsRemoved,
)
from photodrop.model.health import Trouble
from photodrop.model.photo import MediaKind, Photo, State
from photodrop.model.roots import Roots
from photodrop.settings import Settings
from photodrop.telemetry.logs import standard_error

_LISTED = 100  # failed, incomplete and held files that the summary names


class Tally(Counter[str]):
    def __init__(self, roots: Roots) -> None:
        super().__init__()
        self.by_source = {root.name: Counter[str]() for root in roots.sources}
        self.cards: dict[str, CardReport] = {}
        self._roots = roots
        self.awaiting_filing: set[str] = set()  # rendered now, so never "unchanged"
        self.filed_videos: set[str] = set()  # counted in the inbox; their copies are made later

    def on_event(self, event: Event) -> None:
        match event:
            case JobEnded(path, JobEnding.RENDERED) if path in self.filed_videos:
                self["bytes_out"] += event.bytes_out
            case JobEnded(ending=JobEnding.PARTLY_RENDERED):
                self["bytes_out"] += event.bytes_out
            case JobEnded(ending=JobEnding.RENDERED):
                self.update(done=1, bytes_in=event.bytes_in, bytes_out=event.bytes_out)
                self.update(remote=1 if event.helper else 0, skipped=1 if event.skipped else 0)
                self._count_for(event.path, "done")
                if self._roots.is_in_inbox(event.path):
                    self.awaiting_filing.add(event.path)
            case OriginalFiled(source, target, is_duplicate, taken):
                is_new_media = not is_duplicate and MediaKind.of(source) is not MediaKind.SIDECAR
                if is_new_media and taken and taken.source.is_last_resort:
                    self["by_mtime"] += 1
                if source in self.awaiting_filing and has_video_extension(target):
                    self.filed_videos.add(target)
                self[outcome := "duplicates" if is_duplicate else "filed"] += 1
                self._count_for(source, outcome)
                if is_duplicate and source in self.awaiting_filing:
                    self["done and dropped"] += 1
                self.awaiting_filing.discard(source)
            case OriginalSkipped(source):
                self["deleted_before"] += 1
                self._count_for(source, "deleted_before")
            case CardChecked(name, report) if not report.is_empty:
                self.cards[name] = report
            case JobEnded(ending=JobEnding.MOVED):
                self["moved"] += 1
            case RenditionsRemoved():
                self["removed"] += 1

    def _count_for(self, path: str, outcome: str) -> None:
        if (root := self._roots.root_of(path)) and root.name in self.by_source:
            self.by_source[root.name][outcome] += 1

    def unchanged(self, monitor: Monitor) -> int:
        changed = self["done"] + self["moved"] - self["done and dropped"]
        return max(0, monitor.counts[State.DONE] - changed)


def single_run_config(settings: Settings) -> Config:
    # With no events to wait for, the scan has already seen both ends of every move.
    return replace(make_config(settings), sweep_seconds=0, follows_stages=False)


def run_once(settings: Settings, *, as_json: bool) -> int:
    """Gives the exit status."""
    started = time.monotonic()
    config = single_run_config(settings)
    tally = Tally(config.roots)

    async def work(engine: Engine) -> tuple[Monitor, list[Photo]]:
        _wait_for_log_reader()
        engine.subscribe(tally.on_event)
        hooks = Hooks(engine, make_hooks(settings))
        try:
            async with using_cluster(engine, settings, wait=True):
                with progress_bar(engine.monitor, "Rendering"):
                    is_finished = await engine.once(hooks.finish)
        finally:
            await hooks.close()
        if not is_finished:
            return engine.monitor, []
        return engine.monitor, await engine.query(lambda listing: listing.unrendered(_LISTED))

    monitor, unrendered = with_engine(config, settings.log.level, work)
    standard_error.drain()  # so that on a terminal the summary comes last
    counts = {
        "done": tally["done"],
        "unchanged": tally.unchanged(monitor),
        "failed": monitor.counts[State.FAILED],
        "incomplete": monitor.counts[State.INCOMPLETE],
        "cancelled": monitor.counts[State.CANCELLED],
        "ignored": monitor.counts[State.IGNORED],
        "moved": tally["moved"],
        "removed": tally["removed"],
        "waiting": monitor.backlog,
    }
    if config.library:
        counts |= {"filed": tally["filed"], "duplicates": tally["duplicates"], "held": monitor.held}
        counts["deleted_before"] = tally["deleted_before"]
    if settings.cluster.address:
        counts["remote"] = tally["remote"]
    totals = {key: tally[key] for key in ("skipped", "bytes_in", "bytes_out")}
    if config.library:
        totals["by_mtime"] = tally["by_mtime"]
    seconds = round(time.monotonic() - started, 2)
    troubles = [
        why for kind, why in monitor.troubles.items() if kind != Trouble.CLUSTER_UNREACHABLE
    ]
    cards = {name: describe_card(report) for name, report in tally.cards.items()}
    if as_json:
        photos = [
            {"path": p.path, "state": p.state, "reason": p.reason_detail, "held": p.held}
            for p in unrendered
        ]
        details = {"seconds": seconds, "unrendered": photos, "troubles": troubles}
        details |= {"sources": tally.by_source, "cards": cards} if config.roots.named else {}
        print(json.dumps(counts | totals | details))
    else:
        _print_summary(counts, totals, seconds, unrendered)
        lines = [f"{name}: {line}" for name, card in cards.items() for line in card_lines(card)]
        for line in lines + troubles:
            print(printable(line))
    return 1 if troubles or counts["failed"] or counts["incomplete"] else 0


def _wait_for_log_reader() -> None:
    """Until a signal comes, which the loop still hears of through its wake-up descriptor."""
    standard_error.waits_for_reader = True
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(standard_error, "waits_for_reader", False))


def _print_summary(
    counts: dict[str, int], totals: dict[str, int], seconds: float, unrendered: list[Photo]
) -> None:
    for photo in unrendered:
        if photo.state in (State.FAILED, State.INCOMPLETE):
            print(printable(f"{photo.state}: {photo.path}: {photo.reason_detail}"))
        else:
            print(printable(f"held: {photo.path}: {photo.held}"))
    if len(unrendered) == _LISTED:
        print("there may be more; run photodrop failed to list them all")
    if by_mtime := totals.get("by_mtime"):
        print(
            f"{by_mtime:,} had no recorded date, and were filed by their modification time; "
            "photodrop history shows which"
        )
    always = ("done", "unchanged", "failed", "filed")
    parts = [
        f"{count} {name.replace('_', ' ')}"
        for name, count in counts.items()
        if count or name in always
    ]
    size_in, size_out = size_of(totals["bytes_in"]), size_of(totals["bytes_out"])
    print(f"{', '.join(parts)}; {size_in} in, {size_out} out; {seconds:.1f} s")


@contextmanager
def progress_bar(monitor: Monitor, title: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(title, total=None)
        ended = 0

        def update(event: Event) -> None:
            nonlocal ended
            if isinstance(event, JobEnded) and event.ending.is_final:
                ended += 1
            if total := ended + monitor.backlog:
                progress.update(bar, completed=ended, total=total)

        with monitor.subscribed(update):
            yield
