"""Checks the folders and opens the output with its catalog. Every call here can block."""

import os
import sqlite3
import time
import uuid
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from photodrop.engine import library_identity
from photodrop.engine.config import Config
from photodrop.engine.transaction import Store
from photodrop.model.roots import INBOX
from photodrop.store import schema
from photodrop.store.catalog import CATALOG_NAME, Catalog, Note
from photodrop.store.errors import OutputOffline, OutputUnwritable, Refused
from photodrop.store.integrity import is_damage
from photodrop.store.listing import Listing
from photodrop.store.marker import MARKER_NAME, Marker, drop_folder_of
from photodrop.store.output import OutputFolder
from photodrop.watch import library_marker
from photodrop.watch.folder import DropFolder
from photodrop.watch.ignore import IgnoreRules
from photodrop.watch.library_marker import LIBRARY_MARKER
from photodrop.watch.mounts import mount_of, read_mounts
from photodrop.watch.tree import Tree


def check_layout(config: Config) -> None:
    """Refuse folders that cannot work together, whether or not they exist."""
    # The path as given comes first, as resolving it can hang on just such a mount.
    _refuse_network_state(config.state)
    _refuse_network_state(config.state.resolve())
    drop, output = config.drop.resolve(), config.output.resolve()
    written = [output, *(output / spec.name for spec in config.policy.plan.renditions)]
    if _lies_in(drop, *written):
        raise Refused(
            f"the drop folder {config.drop} is, or lies inside, the output folder "
            f"{config.output}, where originals could be overwritten; are DROP and OUT swapped?"
        )
    if _is_same(config.state.resolve(), drop):
        raise Refused("the setting state names the drop folder; give the catalog its own folder")
    if config.library:
        library = config.library.resolve()
        if _lies_in(library, drop) or _lies_in(drop, library):
            raise Refused(
                f"the library {config.library} and the drop folder {config.drop} overlap, so a "
                "photo could be its own duplicate; put them side by side"
            )
        if _lies_in(library, *written) or _lies_in(library, config.state.resolve()):
            raise Refused(
                f"the library {config.library} is, or lies inside, the output or the state folder, "
                "where originals could be overwritten; give it a folder of its own"
            )


def check_inbox(config: Config) -> None:
    """Refuse to move files out of a library. This lists every folder of the inbox."""
    if not config.library:
        return
    if found := library_marker.library_around(config.drop):
        relation = "is" if _is_same(found, config.drop) else "lies in"
    else:
        folders = watched(config, config.drop).folders()
        marked = (config.drop / path for path, names in folders if LIBRARY_MARKER in names)
        found, relation = next(marked, None), "holds"
    if found:
        raise Refused(
            f"the drop folder {config.drop} {relation} the library {found}, which filing would "
            "empty; are DROP and the library swapped? If not, name a drop folder outside every "
            f"library or, if that one is no longer a library, delete {found / LIBRARY_MARKER}"
        )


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
    library_identity.require_online(config.drop, config.library, noted_id)


def check_start(config: Config) -> None:
    """Raise what a run would at its start, as far as that takes no write."""
    check_layout(config)
    _require_drop(config.drop)
    check_inbox(config)
    check_library_online(config)
    _require_library(config.library)
    check_ownership(config)


def tree_of(config: Config) -> Tree:
    roots = config.roots
    return Tree(roots, {name: watched(config, path) for name, path in roots.by_name.items()})


def watched(config: Config, root: Path) -> DropFolder:
    real = root.resolve()
    ours = (config.output.resolve(), config.state.resolve())
    inside = [str(folder.relative_to(real)) for folder in ours if folder.is_relative_to(real)]
    if root == config.library:
        inside.append(INBOX)
    return DropFolder(str(root), IgnoreRules(config.source.ignore, inside), marker=MARKER_NAME)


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
                library_identity.require_online(config.drop, config.library)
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
            if not marker.id:  # it was cut short
                marker.write(bound_id or known_id or uuid.uuid4().hex, config.drop)
            is_first_use = not catalog.note(Note.LIBRARY)
            _note_library(config, catalog)
            if config.library:
                library_identity.remember(
                    config.drop, config.library, catalog, is_first_use=is_first_use
                )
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
    check_inbox(config)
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
            marker.write(catalog.note(Note.OUTPUT) or marker.id or uuid.uuid4().hex, config.drop)
            library_identity.take_up(config.drop, config.library, catalog)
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
        library_marker.mark_inbox(config.drop, library_marker.mark_library(config.library))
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


def _lies_in(folder: Path, *others: Path) -> bool:
    return any(_is_same(each, other) for each in (folder, *folder.parents) for other in others)


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)  # sees through bind mounts
    return one == other


def _refuse_network_state(state: Path) -> None:
    mount = mount_of(str(state), read_mounts())
    if mount.is_network:
        raise Refused(
            f"the catalog cannot be kept safely in {state}, on a network mount ({mount.type}): "
            "use the setting state to name a folder on a local disk"
        )


def _require_drop(drop: Path) -> None:
    try:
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
            f"the output folder {config.output} has the renditions of the library {known}; give "
            "--library or library.path or, to do without it, run photodrop relink DROP OUT"
        )
    if known is None:
        _require_library(config.library)
        # The photos have moved to the inbox, where the scan finds them.
        catalog.apply_absent(time.monotonic())
        for volume in catalog.volumes():
            catalog.delete_volume(volume)
    catalog.put_note(Note.LIBRARY, os.fsencode(config.library).hex())
    catalog.commit()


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
        f"the output folder {config.output} is not the one that photodrop knows "
        f"({MARKER_NAME}: {error.strerror}); mount it again or, to use it as it is now, "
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
    if marked_drop and owner != config.drop and not _is_same(owner, config.drop):
        if config.library and _is_same(owner, config.library):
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
