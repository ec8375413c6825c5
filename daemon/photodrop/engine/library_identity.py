"""Keeps an inbox with the library that it feeds. Every call here can block.

The catalog's note of the library's id decides. The inbox's marker stands in where there is none.
"""

from contextlib import suppress
from pathlib import Path

from photodrop.store.catalog import Catalog, Note
from photodrop.store.errors import OutputOffline
from photodrop.watch.library_marker import (
    UNKNOWN_LIBRARY,
    describe_offline,
    id_in_inbox,
    id_of_library,
    mark_inbox,
    mark_library,
)


def require_online(inbox: Path, library: Path, noted_id: str = "") -> None:
    """Raises `OutputOffline` if the inbox has fed a library, and this is not that one."""
    try:
        wanted = noted_id or id_in_inbox(inbox)
        if wanted and wanted != id_of_library(library):
            raise OutputOffline(describe_offline(library, UNKNOWN_LIBRARY))
    except OSError as error:
        why = f"cannot read {error.filename or 'its id'}: {error.strerror}"
        raise OutputOffline(describe_offline(library, why)) from None


def remember(inbox: Path, library: Path, catalog: Catalog, *, is_first_use: bool) -> None:
    """Record the library's id at the start. Filing reports a folder that is at fault."""
    with suppress(OSError):
        noted_id = catalog.note(Note.LIBRARY_ID)
        # After its first use, a library with no id may be a bare mount point.
        identify = mark_library if is_first_use else id_of_library
        if library_id := noted_id or id_in_inbox(inbox) or identify(library):
            if not noted_id:
                catalog.put_note(Note.LIBRARY_ID, library_id)
                catalog.commit()
            mark_inbox(inbox, library_id)


def take_up(inbox: Path, library: Path | None, catalog: Catalog) -> None:
    """Have the inbox feed this library as it is now, or none. The caller commits."""
    library_id = ""
    if library:
        with suppress(OSError):  # filing marks it once it can be written
            library_id = mark_library(library)
    # An output that never had a library leaves the marker to the output that has one.
    if library or catalog.note(Note.LIBRARY_ID):
        with suppress(OSError):  # a read-only inbox keeps its marker, which the catalog overrules
            mark_inbox(inbox, library_id)
    catalog.put_note(Note.LIBRARY_ID, library_id)
