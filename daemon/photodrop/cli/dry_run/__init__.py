"""`photodrop once --dry-run`: says what a run would do, and writes nothing at all."""

import asyncio
import json
import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from photodrop.cli.doctor.finding import Verdict
from photodrop.cli.doctor.folders import check_writable, nearest_to
from photodrop.cli.dry_run.census import Census, take_census
from photodrop.cli.dry_run.estimate import estimate
from photodrop.cli.dry_run.filing import Forecast, forecast
from photodrop.cli.dry_run.reading import Readers
from photodrop.cli.text import duration, printable, size_of
from photodrop.ingest import opening
from photodrop.ingest.board import Space
from photodrop.ingest.config import Config
from photodrop.ingest.service import Unavailable
from photodrop.store.errors import OutputOffline, Refused

_SHOWN = 10  # of each list; --json has them whole


def dry_run(config: Config, *, as_json: bool) -> None:
    try:
        opening.check_start(config)
        written = {
            "output folder": config.output,
            "state folder": config.state,
            "library": config.library,
        }
        for name, folder in written.items():
            if folder and (finding := check_writable(name, folder)).verdict is Verdict.FAULT:
                raise Refused(f"{finding.detail}; {finding.fix}")
        census = take_census(config)
    except OutputOffline as error:
        raise Unavailable(str(error)) from None
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(f"cannot read the catalog in {config.state}: {error}") from None
    report = asyncio.run(_report(config, census))
    print(*[json.dumps(report)] if as_json else map(printable, _lines(report)), sep="\n")


async def _report(config: Config, census: Census) -> dict[str, Any]:
    readers = Readers(config)
    async with readers.pool:
        filing = await forecast(config, census, readers) if config.library else Forecast()
        seconds, size, sampled = await estimate(config, census, readers)
    total, _, free = shutil.disk_usage(nearest_to(config.output))
    if free - size < config.min_free.of(Space(free, total)):
        census.warnings.append(f"with {size_of(free)} free, rendering would pause at min_free")
    if (hours := config.backfill_hours) and not hours.is_open() and census.to_render:
        census.warnings.append(
            f"photos that are there already wait for queue.backfill_hours, {hours}"
        )
    return {
        "dry_run": True,
        "photos": len(census.formats),
        "formats": dict(Counter(census.formats.values()).most_common()),
        "to_render": len(census.to_render),
        "unchanged": census.counts["unchanged"],
        "moved": census.counts["moved"],
        "ignored": census.ignored,
        "unrendered": census.unrendered,
        "to_remove": census.to_remove,
        "to_file": filing.filed,
        "duplicates": filing.duplicates,
        "held": filing.held,
        "estimate": {"seconds": round(seconds, 1), "bytes": size, "sampled": sampled},
        "workers": config.max_workers,
        "free_bytes": free,
        "warnings": census.warnings,
    }


def _lines(report: Mapping[str, Any]) -> Iterator[str]:
    formats = ", ".join(f"{count:,} {name}" for name, count in report["formats"].items())
    yield f"Found {report['photos']:,} photo{'s' * (report['photos'] != 1)}" + (
        formats and f": {formats}"
    )
    others = "".join(f", {report[n]:,} {n}" for n in ("unchanged", "moved") if report[n])
    yield f"Would render {report['to_render']:,}{others}"
    for key, verb in (
        ("ignored", "ignore"),
        ("unrendered", "not render"),
        ("held", "leave in the inbox"),
    ):
        for reason, paths in report[key].items():
            yield from _listed(f"Would {verb} {len(paths):,}, as {reason}:", paths)
    removed = report["to_remove"]
    yield from _listed(f"Would remove {len(removed):,} renditions:", removed)
    for key, deed in ("to_file", "file {:,}"), ("duplicates", "remove {:,} that the library has"):
        moves = [f"{source} -> {target}" for source, target in report[key].items()]
        yield from _listed(f"Would {deed.format(len(moves))}:", moves)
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
