"""`photodrop export`: renditions into a folder or a zip.

Everything is put together in a hidden folder beside its place, and gets its name only when whole.
"""

import filecmp
import json
import os
import signal
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from photodrop.cli.fitting import fit
from photodrop.cli.interrupts import interruptible
from photodrop.cli.targets import Target, known_as, roots_in
from photodrop.cli.text import printable, size_of
from photodrop.inbox.files import move_new, open_folder
from photodrop.model.export import LEFT_OUT, ExportQuery, checked_date
from photodrop.settings.values import Bytes
from photodrop.store.errors import Refused, Unavailable

_END_OF_ENTRY = b"PK\x07\x08"


def export(
    target: Target,
    paths: Sequence[Path],
    to: Path,
    query: ExportQuery,
    max_size: str | None,
    *,
    as_json: bool,
) -> int:
    """Gives the exit status."""
    status, most_bytes, to = target.status(), _parse_size(max_size), to.absolute()
    _check_dates(query)
    query = query._replace(paths=tuple(known_as(roots_in(status), path) for path in paths))
    is_zip = to.suffix.lower() == ".zip" and not to.is_dir()
    _check_place(to, status, is_zip=is_zip)
    try:
        home = to if to.is_dir() else to.parent
        with (
            interruptible(signal.SIGTERM, signal.SIGHUP),  # so that the hidden folder goes
            tempfile.TemporaryDirectory(prefix=".photodrop-export-", dir=home) as scratch,
        ):
            whole = Path(scratch, "whole")
            with whole.open("wb") as file, _progress() as advance:

                def receive(chunk: bytes, count: int) -> None:
                    file.write(chunk)
                    advance(chunk.count(_END_OF_ENTRY), count)

                target.export(query, receive)
            left_out, edge = _left_out(whole), None
            if most_bytes and whole.stat().st_size > most_bytes:
                smallest = min(max(each["size"]) for each in status["renditions"].values())
                edge = fit(whole, most_bytes, smallest)
            with zipfile.ZipFile(whole) as archive:
                entries = [each for each in archive.infolist() if each.filename != LEFT_OUT]
                if not entries:
                    raise Unavailable(f"nothing could be exported: {left_out[0]}")
                size = whole.stat().st_size if is_zip else sum(each.file_size for each in entries)
                taken = [] if is_zip else _unpack(archive, entries, Path(scratch, "files"), to)
            if is_zip:
                _publish(whole, to)
    except OSError as error:
        raise Unavailable(f"cannot write to {to}: {error.strerror}") from None
    left_out += [f"{name}: another file of this name is there already" for name in taken]
    count = len(entries) - len(taken)
    if as_json:
        report = {"to": str(to), "exported": count, "bytes": size, "longest_edge": edge}
        print(json.dumps(report | {"left_out": left_out}))
    else:
        shrunk = f", shrunk to {edge} pixels" if edge else ""
        lines = [
            *(f"left out: {line}" for line in left_out),
            f"{count:,} exported to {to}: {size_of(size)}{shrunk}",
        ]
        print(*map(printable, lines), sep="\n")
    return 1 if left_out else 0


def _parse_size(text: str | None) -> int | None:
    try:
        return None if text is None else max(1, TypeAdapter(Bytes).validate_python(text))
    except ValidationError:
        raise Refused(f"--max-size should be a size such as 20MB, not {text!r}") from None


def _check_dates(query: ExportQuery) -> None:
    for name, text in (("since", query.since), ("until", query.until)):
        try:
            checked_date(text or "2000")
        except ValueError as error:
            raise Refused(f"--{name} {text} is wrong: {error}") from None
    if query.since and query.until and query.since[: len(query.until)] > query.until:
        raise Refused(f"--since {query.since} is later than --until {query.until}")


def _check_place(to: Path, status: dict[str, object], *, is_zip: bool) -> None:
    if os.path.lexists(to) and (is_zip or not to.is_dir()):
        raise Refused(f"{to} is there already, and an export overwrites nothing")
    if not to.parent.is_dir():
        raise Refused(f"cannot export to {to}: there is no folder {to.parent}")
    folders = [Path(str(status["output"])), *(r.path for r in roots_in(status).by_prefix.values())]
    if inside := next(filter(to.resolve().is_relative_to, folders), None):
        raise Refused(f"{to} is in {inside}, which photodrop looks after; export to another folder")


def _left_out(file: Path) -> list[str]:
    with zipfile.ZipFile(file) as archive, suppress(KeyError):
        return archive.read(LEFT_OUT).decode().splitlines()
    return []


def _unpack(
    archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo], staging: Path, to: Path
) -> list[str]:
    """Gives the names that other files have. The same file being there already is no fault."""
    staging.mkdir()
    for entry in entries:
        file, mtime = archive.extract(entry, staging), time.mktime((*entry.date_time, 0, 0, -1))
        os.utime(file, (mtime, mtime))
    if not to.exists():
        os.sync()
        staging.rename(to)
        return []
    taken = []
    for name in (entry.filename for entry in entries):
        try:
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            _publish(staging / name, to / name)
        except (FileExistsError, NotADirectoryError):
            if not (
                (to / name).is_file() and filecmp.cmp(staging / name, to / name, shallow=False)
            ):
                taken.append(name)
    return taken


def _publish(file: Path, to: Path) -> None:
    with file.open("rb") as whole:
        os.fsync(whole.fileno())
    with open_folder(file.parent, "") as old_folder, open_folder(to.parent, "") as folder:
        move_new(old_folder, file.name, folder, to.name)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    is_shown = sys.stderr.isatty()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not is_shown
    ) as progress:
        bar = progress.add_task("Exporting", total=None)
        yield lambda files, count: progress.update(bar, advance=files, total=count)
