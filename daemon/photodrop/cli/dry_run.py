"""`photodrop once --dry-run`: says what a run would do, and writes nothing at all."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from photodrop.cli.doctor.finding import Verdict
from photodrop.cli.doctor.folders import check_writable, nearest_to
from photodrop.cli.once import Tally, progress_bar, single_run_config
from photodrop.cli.text import duration, printable, size_of
from photodrop.cli.wiring import with_engine
from photodrop.engine import Config, Engine, check_start, describe_date
from photodrop.model.limits import Space
from photodrop.settings import Settings
from photodrop.store.errors import OutputOffline, Refused, Unavailable

_SHOWN = 10  # of each list; --json has them whole
_BY_SOURCE = {
    "done": "to render",
    "filed": "to file",
    "duplicates": "that the library has",
    "deleted_before": "to skip",
}
_VERBS = {"ignored": "ignore", "unrendered": "not render", "held": "leave in the inbox"}


def dry_run(settings: Settings, *, as_json: bool) -> None:
    config = single_run_config(settings)
    try:
        check_start(config)
    except OutputOffline as error:
        raise Unavailable(str(error)) from None
    written = {
        "output folder": config.output,
        "state folder": config.state,
        "library": config.library,
    }
    for name, folder in written.items():
        if folder and (finding := check_writable(name, folder)).verdict is Verdict.FAULT:
            raise Refused(f"{finding.detail}; {finding.fix}")
    report = with_engine(config, "critical", partial(_report, config))
    print(*[json.dumps(report)] if as_json else map(printable, _lines(report)), sep="\n")


async def _report(config: Config, engine: Engine) -> dict[str, Any]:
    tally = Tally(config.roots)
    engine.subscribe(tally.on_event)
    with progress_bar(engine.monitor, "Looking"):
        preview = await engine.preview()
    (seconds, size, sampled), warnings = preview.estimate, preview.warnings
    total, _, free = shutil.disk_usage(nearest_to(config.output))
    if free - size < config.min_free.of(Space(free, total)):
        warnings.append(
            f"with {size_of(free)} free, rendering would pause when the free space falls to "
            "min_free"
        )
    if (hours := config.backfill_hours) and not hours.holds(datetime.now().time()) and sampled:
        warnings.append(
            f"photos that are there already are only rendered during {hours} (the setting "
            "queue.backfill_hours)"
        )
    return {
        "dry_run": True,
        "photos": len(preview.formats),
        "formats": dict(Counter(preview.formats.values()).most_common()),
        "to_render": tally["done"],
        "unchanged": tally.unchanged(engine.monitor),
        "moved": tally["moved"],
        "ignored": preview.ignored,
        "unrendered": preview.unrendered,
        "to_remove": preview.to_remove,
        "to_file": preview.filed,
        "duplicates": preview.duplicates,
        "dates": {source: describe_date(taken) for source, taken in preview.dates.items()},
        "deleted_before": preview.skipped,
        "sources": {
            root.name: {"path": str(root.path), "mode": root.mode}
            | {"photos": len([*filter(partial(config.roots.is_in, root), preview.formats)])}
            | {key: tally.by_source[root.name][key] for key in _BY_SOURCE}
            for root in config.roots.sources
        },
        "by_mtime": tally["by_mtime"],
        "held": preview.held,
        "estimate": {"seconds": round(seconds, 1), "bytes": size, "sampled": sampled},
        "workers": config.pool.max_workers,
        "free_bytes": free,
        "warnings": warnings,
    }


def _lines(report: Mapping[str, Any]) -> Iterator[str]:
    formats = ", ".join(f"{count:,} {name}" for name, count in report["formats"].items())
    noun = "photo" if report["photos"] == 1 else "photos"
    yield f"Found {report['photos']:,} {noun}" + (f": {formats}" if formats else "")
    others = "".join(f", {report[n]:,} {n}" for n in ("unchanged", "moved") if report[n])
    yield f"Would render {report['to_render']:,}{others}"
    if list(report["sources"]) not in (["drop"], ["inbox"]):
        for name, source in report["sources"].items():
            parts = "".join(
                f", {source[key]:,} {words}" for key, words in _BY_SOURCE.items() if source[key]
            )
            yield f"  {name} ({source['mode']}): {source['photos']:,} found{parts}"
    for key, verb in _VERBS.items():
        for reason, paths in report[key].items():
            yield from _listed(f"Would {verb} {len(paths):,}, as {reason}:", paths)
    removed = report["to_remove"]
    yield from _listed(f"Would remove {len(removed):,} renditions:", removed)
    skipped = report["deleted_before"]
    yield from _listed(f"Would skip {len(skipped):,} that were deleted from the library:", skipped)
    modes = {source["mode"] for source in report["sources"].values()}
    spared = "not file {:,}" if "copy" in modes else "remove {:,}"
    for key, action in ("to_file", "file {:,}"), ("duplicates", f"{spared} that the library has"):
        moves = [
            f"{source} -> {target}  (date from {report['dates'][source]['date_from']})"
            for source, target in report[key].items()
        ]
        yield from _listed(f"Would {action.format(len(moves))}:", moves)
    if report["by_mtime"]:
        yield (
            f"{report['by_mtime']:,} have no recorded date, and would be filed by their "
            "modification time"
        )
    if sampled := (guess := report["estimate"])["sampled"]:
        yield (
            f"Estimate: {duration(round(guess['seconds']) or 1)}, {report['workers']} at a time, "
            f"and {size_of(guess['bytes'])} of the {size_of(report['free_bytes'])} that is free "
            f"(from {sampled} rendered in memory)"
        )
    yield from (f"Warning: {warning}" for warning in report["warnings"])
    yield "This was a dry run: nothing was written."


def _listed(heading: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield heading
        yield from (f"  {entry}" for entry in entries[:_SHOWN])
    if len(entries) > _SHOWN:
        yield f"  and {len(entries) - _SHOWN:,} more, which --json lists"
