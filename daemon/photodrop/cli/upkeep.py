"""The commands that look after the originals: refile and verify."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from photodrop.cli.targets import Json, Target, known_as, roots_in
from photodrop.cli.text import printable
from photodrop.model.roots import Roots
from photodrop.model.verification import Condition
from photodrop.store.errors import Refused

_EXPLANATIONS = {
    Condition.DAMAGED: "its content has changed, and its size and modification time have not",
    Condition.EDITED: (
        "it has been changed since it was recorded, and its modification time or size shows that"
    ),
    Condition.MISSING: "it is not there",
}
_FAULTS = Condition.DAMAGED, Condition.UNREADABLE


def refile(target: Target, paths: Sequence[Path], *, is_dry_run: bool, as_json: bool) -> int:
    """Gives the exit status."""
    roots = roots_in(target.status())
    if not roots.library:
        raise Refused("there is no library to refile; give its settings with --config")
    relative = [known_as(roots, path) for path in paths]
    for path, known in zip(paths, relative, strict=True):
        if roots.split(known)[0]:
            raise Refused(f"{path.absolute()} is not in the library {roots.library}")
        if not os.path.lexists(path):
            raise Refused(f"there is no file or folder {path.absolute()}")
    report = target.refile(relative, is_dry_run=is_dry_run)
    _make_absolute(roots, report["moved"], "source", "target")
    _make_absolute(roots, report["left"], "path")
    if as_json:
        print(json.dumps(report))
    else:
        print(*map(printable, _refiling_lines(report)), sep="\n")
    return 1 if report["left"] else 0


def verify(target: Target, paths: Sequence[Path], *, as_json: bool) -> int:
    """Gives the exit status."""
    roots = roots_in(target.status())
    report = target.verify([known_as(roots, path) for path in paths])
    report["unknown"] = [str(roots.absolute(path)) for path in report["unknown"]]
    if paths and not report["checked"]:
        raise Refused(f"photodrop has no original to verify at {', '.join(report['unknown'])}")
    _make_absolute(roots, report["files"], "path")
    for file in report["files"]:
        file["good_copies"] = [str(roots.absolute(path)) for path in file["good_copies"]]
    if as_json:
        print(json.dumps(report))
    else:
        print(*map(printable, _verification_lines(report)), sep="\n")
    return 1 if any(report["counts"][fault] for fault in _FAULTS) else 0


def _make_absolute(roots: Roots, entries: list[Json], *keys: str) -> None:
    for entry in entries:
        entry |= {key: str(roots.absolute(entry[key])) for key in keys}


def _refiling_lines(report: Json) -> Iterator[str]:
    yield from (f"{each['source']} -> {each['target']}" for each in report["moved"])
    yield from (f"left: {each['path']}: {each['reason']}" for each in report["left"])
    left = f", {len(report['left']):,} left where they are" if report["left"] else ""
    if report["dry_run"]:
        yield f"{len(report['moved']):,} would be moved{left}. This was a dry run."
    else:
        yield f"{len(report['moved']):,} moved{left}"


def _verification_lines(report: Json) -> Iterator[str]:
    for file in report["files"]:
        condition = Condition(file["condition"])
        yield f"{condition}: {file['path']}: {file['detail'] or _EXPLANATIONS[condition]}"
        yield from (f"  a good copy is at {path}" for path in file["good_copies"])
    yield from (f"photodrop has no original to verify at {path}" for path in report["unknown"])
    counts = ", ".join(f"{count:,} {name}" for name, count in report["counts"].items() if count)
    yield f"{report['checked']:,} checked" + (f": {counts}" if counts else "")
    if report["counts"][Condition.DAMAGED]:
        yield (
            "Replace each damaged file with a good copy. To accept one as it is now, run "
            "photodrop retry FILE"
        )
