"""Opens the output with its catalog, if it belongs to these folders. Every call can block."""

import os
import sqlite3
import time
import uuid
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from photodrop.engine import library_identity
from photodrop.engine.config import Config
from photodrop.engine.layout import check_inboxes, check_layout, is_same
from photodrop.engine.transaction import Store
from photodrop.model.roots import Extent
from photodrop.store import schema
from photodrop.store.catalog import CATALOG_NAME, Catalog, Note
from photodrop.store.errors import OutputOffline, OutputUnwritable, Refused
from photodrop.store.integrity import is_damage
from photodrop.store.listing import Listing
from photodrop.store.marker import MARKER_NAME, Marker, drop_folder_of
from photodrop.store.output import OutputFolder
from photodrop.watch import library_marker
from photodrop.watch.ignore import IgnoreRules


def check_ownership(config: Config) -> None:
    """Raise what `open_store` would about whose the output is, with no lock and no write."""
    try:
        _require_own_drop(config, drop_folder_of(config.output))
    except FileNotFoundError as error:
        if os.path.exists(config.state / CATALOG_NAME):
            raise _unknown_output(config, error) from None
        with suppress(OSError):
            _require_empty(config)
    except OSError:
        return


def check_library_online(config: Config) -> None:
    """Raise `OutputOffline` if a run would find the library offline, with no write."""
    if not config.library:
        return
    noted_id = ""
    with (
        suppress(OSError, sqlite3.Error),
        closing(Listing(config.state / CATALOG_NAME, leave_no_trace=True)) as listing,
    ):
        noted_id = listing.note(Note.LIBRARY_ID)
    library_identity.require_online(config, noted_id)


def check_start(config: Config) -> None:
    """Raise what a run would at its start, as far as that takes no write."""
    check_layout(config)
    _require_drop(config.drop)
    check_inboxes(config)
    check_library_online(config)
    _require_library(config.library)
    check_ownership(config)


def open_store(config: Config, known_id: str = "", is_damaged: bool = False) -> Store:
    """`known_id` is the output that this process has used before, should its catalog be away."""
    file = config.state / CATALOG_NAME
    is_known = bool(known_id) or os.path.exists(file)
    with ExitStack() as undo:
        try:
            if not is_known:
                _require_drop(config.drop)
            if config.library and not os.path.exists(file):
                # The catalog may have gone with the library's disk, so nothing may be created.
                library_identity.require_online(config)
            if not is_known:
                _require_library(config.library)
            marker = _take_marker(config, is_known)
            undo.callback(marker.close)
            if not os.path.exists(file):  # or the catalog itself knows better
                _require_id(config, marker, known_id)
            _require_own_drop(config, marker.drop)
            if not marker.id and not is_known:
                marker.write(uuid.uuid4().hex, config.drop)
            output = OutputFolder(config.output)
            undo.callback(output.close)

            catalog = _open_catalog(config, is_damaged)
            undo.callback(catalog.close)
            bound_id = catalog.note(Note.OUTPUT)
            _require_id(config, marker, bound_id)
            if not marker.id or (config.drop and not marker.drop):  # or it was cut short
                marker.write(marker.id or bound_id or known_id or uuid.uuid4().hex, config.drop)
            is_first_use = not catalog.note(Note.LIBRARY)
            _note_library(config, catalog)
            if config.library:
                library_identity.remember(config, catalog, is_first_use=is_first_use)
            if not bound_id:
                catalog.put_note(Note.OUTPUT, marker.id)
                catalog.commit()
                output.sync([MARKER_NAME])
        except (OSError, sqlite3.Error) as error:
            message = describe_fault(config, error)
            raise (OutputUnwritable if is_known else Refused)(message) from error
        undo.pop_all()
    return Store(marker, output, catalog)


def relink(config: Config) -> None:
    """Declare that this output belongs to this drop folder, this library and this catalog."""
    check_layout(config)
    _require_drop(config.drop)
    check_inboxes(config)
    _require_library(config.library)
    file = config.state / CATALOG_NAME
    is_marked = os.path.exists(config.output / MARKER_NAME)
    if not (is_marked or os.path.exists(file)):
        _relink_inbox_alone(config)
        return
    with ExitStack() as stack:
        try:
            if not is_marked:
                _prepare_output(config, [spec.name for spec in config.policy.plan.renditions])
            marker = Marker(config.output, create=True)
            stack.callback(marker.close)
            catalog = _open_catalog(config, is_damaged=False)
            stack.callback(catalog.close)
            if not (config.drop or config.library):
                _seek_elsewhere(catalog)
            marker.write(catalog.note(Note.OUTPUT) or marker.id or uuid.uuid4().hex, config.drop)
            library_identity.take_up(config, catalog)
            if config.library:
                _note_library(config, catalog)
            else:
                catalog.put_note(Note.LIBRARY, "")
            catalog.commit()
        except (OSError, sqlite3.Error) as error:
            raise Refused(describe_fault(config, error)) from error


def _relink_inbox_alone(config: Config) -> None:
    """For a new library whose output is new too, as when the old library held the old output."""
    try:
        check_library_online(config)
        is_new_library = False
    except OutputOffline:
        is_new_library = True
    if not (config.library and is_new_library):
        raise Refused(f"photodrop has never used {config.output}, so there is nothing to relink")
    try:
        library_id = library_marker.mark_library(config.library)
        for inbox in library_identity.marked_inboxes(config):
            library_marker.mark_inbox(inbox, library_id)
    except OSError as error:
        raise Refused(describe_fault(config, error)) from error


def describe_fault(config: Config, error: Exception) -> str:
    if not isinstance(error, OSError | sqlite3.Error):
        return str(error)
    if isinstance(error, OSError):
        return f"cannot write to {error.filename or config.output}: {error.strerror}"
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_IOERR_SHMMAP:
        return (
            f"cannot use the catalog in {config.state}: SQLite's WAL mode needs shared mmap, which "
            "this filesystem refuses, as mergerfs does with cache.files=off; use the setting state "
            "to name a folder on a local disk or, for mergerfs, mount with cache.files=auto-full"
        )
    return (
        f"cannot use the catalog in {config.state}: {error}; "
        "the setting state can name another folder for it"
    )


def _require_drop(drop: Path | None) -> None:
    """A named source that is not there is only offline, as it must not stop the others."""
    try:
        if drop:
            os.scandir(drop).close()
    except OSError as error:
        raise Refused(f"cannot read the drop folder {drop}: {error.strerror}") from None


def _require_library(library: Path | None) -> None:
    try:
        if library:
            os.scandir(library).close()
    except OSError as error:
        why = f"{error.strerror}; photodrop never creates it, as its disk may not be mounted"
        raise Refused(f"cannot read the library {library}: {why}") from None


def _note_library(config: Config, catalog: Catalog) -> None:
    known = catalog.library()
    if known == config.library:
        return
    if config.library is None:
        raise Refused(
            f"the output folder {config.output} has the renditions of the library {known}; name "
            "that library with --library or library.path. To stop using a library, run photodrop "
            "relink DROP OUT"
        )
    if known is None:
        _require_library(config.library)
        _seek_elsewhere(catalog)
    catalog.put_note(Note.LIBRARY, os.fsencode(config.library).hex())
    catalog.commit()


def _seek_elsewhere(catalog: Catalog) -> None:
    """The photos whose paths had no prefix now have one, under which a scan finds them."""
    extent = Extent("", tuple(catalog.sources()))
    catalog.apply_absent(extent, time.monotonic())
    for volume in filter(extent.holds, catalog.volumes()):
        catalog.delete_volume(volume)


def _take_marker(config: Config, is_known: bool) -> Marker:
    try:
        return Marker(config.output)
    except OSError as error:
        if is_known:
            raise _unknown_output(config, error) from None
        if not isinstance(error, FileNotFoundError):
            message = f"cannot use the output folder {config.output}: {error.strerror}"
            raise Refused(message) from None
    _prepare_output(config)
    return Marker(config.output, create=True)


def _unknown_output(config: Config, error: OSError) -> OutputOffline:
    has_catalog = os.path.exists(config.state / CATALOG_NAME)
    return OutputOffline(
        f"the output folder {config.output} is not the one that photodrop knows ({MARKER_NAME}: "
        f"{error.strerror}); mount it again. To use the folder as it is now instead, "
        + ("run photodrop relink" if has_catalog else "restart photodrop")
    )


def _prepare_output(config: Config, allowed: Collection[str] = ()) -> None:
    try:
        config.output.mkdir(exist_ok=True)
    except OSError as error:
        why = (
            "its parent does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        )
        raise Refused(f"cannot create the output folder {config.output}: {why}") from None
    _require_empty(config, allowed)


def _require_empty(config: Config, allowed: Collection[str] = ()) -> None:
    if foreign := _first_foreign_name(config, allowed):
        raise Refused(
            f"the output folder {config.output} holds files that photodrop did not put there, "
            f"such as {foreign!r}; are DROP and OUT swapped? If not, name a new or empty folder"
        )


def _first_foreign_name(config: Config, allowed: Collection[str] = ()) -> str | None:
    rules = IgnoreRules(config.source.ignore)
    with os.scandir(config.output) as entries:
        for entry in entries:
            is_ours = entry.name in allowed or Path(entry.path) == config.state
            if not (is_ours or rules.ignores(entry.name, is_folder=entry.is_dir())):
                return entry.name
    return None


def _require_id(config: Config, marker: Marker, expected: str) -> None:
    if expected and marker.id and marker.id != expected:
        raise OutputOffline(
            f"the output folder {config.output} is not the one that the catalog in "
            f"{config.state} knows; mount that one again, or give this one its own state folder"
        )


def _require_own_drop(config: Config, marked_drop: str) -> None:
    owner = Path(marked_drop)
    if marked_drop and not (config.drop or config.library):
        raise Refused(
            f"the output folder {config.output} belongs to the drop folder {owner}. If its photos "
            "are now in a named source, run photodrop relink with these settings"
        )
    if marked_drop and config.drop and owner != config.drop and not is_same(owner, config.drop):
        if config.library and is_same(owner, config.library):
            raise Refused(
                f"the output folder {config.output} belongs to the drop folder {owner}, which is "
                "now given as the library; are DROP and the library swapped? If every photo in "
                f"{config.drop} really is to move there, run photodrop relink with these settings"
            )
        raise Refused(
            f"the output folder {config.output} belongs to the drop folder {owner}. If those "
            f"same photos are now at {config.drop}, run photodrop relink with the same folders "
            "and settings; if not, name another output folder"
        )


def copy_catalog(config: Config, is_damaged: bool) -> Catalog:
    """For a dry run: in memory, and as `open_store` would leave it."""
    catalog = _open_catalog(config, is_damaged, in_memory=True)
    _note_library(config, catalog)
    return catalog


def _open_catalog(config: Config, is_damaged: bool, *, in_memory: bool = False) -> Catalog:
    file = config.state / CATALOG_NAME

    def open_database() -> schema.Database:
        if in_memory:
            return schema.open_copy(file if file.exists() and not is_damaged else None)
        config.state.mkdir(parents=True, exist_ok=True)
        return schema.open_file(file)

    if not is_damaged:
        try:
            catalog = Catalog(open_database())
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            is_damaged = True
        else:
            is_new = not catalog.note(Note.OUTPUT)
            if is_new and config.output.exists() and _first_foreign_name(config):
                catalog.put_note(Note.REBUILD, f"the catalog {file} was lost")
            return catalog
    kept = file if in_memory else schema.set_aside(file)
    catalog = Catalog(open_database())
    catalog.put_note(Note.REBUILD, f"the catalog was corrupt, and has been set aside as {kept}")
    return catalog
