"""Keeps an inbox with the library that it feeds. Every call here can block.

The catalog's note of the library's id decides. The inbox's marker stands in where there is none.
"""

from contextlib import suppress
from pathlib import Path

from photodrop.engine.config import Config
from photodrop.engine.layout import answering
from photodrop.model.roots import Mode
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


def marked_inboxes(config: Config) -> list[Path]:
    """Those that photodrop writes to, that are always there, and that are answering now."""
    inboxes = (r for r in config.roots.sources if r.mode is Mode.MOVE and not r.is_removable)
    return [root.path for root in answering(config, inboxes)]


def require_online(config: Config, noted_id: str = "") -> None:
    """Raises `OutputOffline` if an inbox has fed a library, and this is not that one."""
    assert config.library
    try:
        wanted = noted_id or _id_in(marked_inboxes(config))
        if wanted and wanted != id_of_library(config.library):
            raise OutputOffline(describe_offline(config.library, UNKNOWN_LIBRARY))
    except OSError as error:
        why = f"cannot read {error.filename or 'its id'}: {error.strerror}"
        raise OutputOffline(describe_offline(config.library, why)) from None


def remember(config: Config, catalog: Catalog, *, is_first_use: bool) -> None:
    """Record the library's id at the start. Filing reports a folder that is at fault."""
    assert config.library
    noted_id, inboxes = catalog.note(Note.LIBRARY_ID), marked_inboxes(config)
    with suppress(OSError):
        # After its first use, a library with no id may be a bare mount point.
        identify = mark_library if is_first_use else id_of_library
        if library_id := noted_id or _id_in(inboxes) or identify(config.library):
            if not noted_id:
                catalog.put_note(Note.LIBRARY_ID, library_id)
                catalog.commit()
            _mark(inboxes, library_id)


def take_up(config: Config, catalog: Catalog) -> None:
    """Have the inboxes feed this library as it is now, or none. The caller commits."""
    library_id, old_id = "", catalog.note(Note.LIBRARY_ID)
    if config.library:
        with suppress(OSError):  # filing marks it once it can be written
            library_id = mark_library(config.library)
        _mark(marked_inboxes(config), library_id)
    elif old_id and config.drop:  # an output that never had a library leaves the marker alone
        _mark([config.drop], "")
    if old_id not in ("", library_id) and not catalog.note(Note.HISTORY_READ):
        catalog.put_note(Note.HISTORY_READ, f"{old_id} 0")  # its history is not the new one's
    catalog.put_note(Note.LIBRARY_ID, library_id)


def _id_in(inboxes: list[Path]) -> str:
    return next(filter(None, map(id_in_inbox, inboxes)), "")


def _mark(inboxes: list[Path], library_id: str) -> None:
    for inbox in inboxes:
        with suppress(OSError):  # a read-only inbox keeps its marker, which the catalog overrules
            mark_inbox(inbox, library_id)
