"""The two files that pair an inbox with its library. Each holds the library's id.

The catalog knows the id too, but it may be on the library's disk and go away with it.
"""

import os
import uuid
from contextlib import suppress
from pathlib import Path

LIBRARY_MARKER = ".photodrop-library"
INBOX_MARKER = ".photodrop-inbox"
UNKNOWN_LIBRARY = (
    f"its file {LIBRARY_MARKER} is missing, or is not the one that photodrop put there"
)

_ID_BYTES = 32


def describe_offline(library: Path, why: str) -> str:
    fix = (
        "mount it again. To use the folder as it is now instead, run photodrop relink with the "
        "same settings"
    )
    return f"cannot use the library {library}, which counts as offline: {why}; {fix}"


def id_of_library(library: Path) -> str:
    """Empty if it has none. Raises `OSError` if that cannot be told."""
    return _read_id(library / LIBRARY_MARKER)


def id_in_inbox(inbox: Path) -> str:
    """As `id_of_library`, for the library that this inbox feeds."""
    return _read_id(inbox / INBOX_MARKER)


def mark_library(library: Path) -> str:
    """Gives its id, which is a new one if it had none."""
    if not (library_id := id_of_library(library)):
        _write_id(library / LIBRARY_MARKER, library_id := uuid.uuid4().hex)
    return library_id


def mark_inbox(inbox: Path, library_id: str) -> None:
    """An empty id removes the marker."""
    with suppress(OSError):
        if id_in_inbox(inbox) == library_id:
            return
    if library_id:
        _write_id(inbox / INBOX_MARKER, library_id)
    else:
        (inbox / INBOX_MARKER).unlink()


def library_around(folder: Path) -> Path | None:
    """The library that this folder is, or lies in, with links resolved."""
    real = Path(os.path.realpath(folder))
    return next((p for p in (real, *real.parents) if os.path.lexists(p / LIBRARY_MARKER)), None)


def _read_id(marker: Path) -> str:
    try:
        descriptor = os.open(marker, os.O_RDONLY | os.O_NONBLOCK)  # a pipe must not hang us
    except (FileNotFoundError, NotADirectoryError):
        return ""
    try:
        return os.read(descriptor, _ID_BYTES).decode(errors="replace")
    finally:
        os.close(descriptor)


def _write_id(marker: Path, library_id: str) -> None:
    """By a rename, so that no crash leaves half an id and no link is written through."""
    temporary = marker.with_name(f"{marker.name}.tmp")
    temporary.unlink(missing_ok=True)
    try:
        with temporary.open("xb") as file:
            file.write(library_id.encode())
            file.flush()
            os.fsync(file.fileno())
        temporary.rename(marker)
    finally:
        temporary.unlink(missing_ok=True)
    folder = os.open(marker.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with suppress(OSError):  # not every filesystem can sync a folder
            os.fsync(folder)
    finally:
        os.close(folder)
