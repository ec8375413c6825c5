"""What a run would find in the folders, and would do about each file. It only reads."""

import os
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field

from photodrop.formats.endings import check_ending
from photodrop.formats.sniff import (
    HEAD_BYTES,
    Format,
    has_photo_extension,
    has_raw_extension,
    sniff,
)
from photodrop.ingest import opening, pairs
from photodrop.ingest.config import Config
from photodrop.ingest.control import PAUSE_NOTE, PAUSE_REASON
from photodrop.ingest.outcomes import MAX_ATTEMPTS
from photodrop.ingest.recovery import ABILITIES_NOTE, abilities_of
from photodrop.ingest.rules import TURNED_OFF, Rules
from photodrop.store.catalog import CATALOG_NAME
from photodrop.store.listing import Listing, Selection
from photodrop.store.records import PAIRED, Photo, State
from photodrop.watch.ignore import IgnoreRules, is_litter
from photodrop.watch.reader import NotAFile, StillBeingWritten, open_photo
from photodrop.watch.roots import joined
from photodrop.watch.signature import Signature

_PAGE = 1000
_AS_BEFORE = (State.INCOMPLETE, State.CANCELLED)


@dataclass
class Census:
    files: dict[str, Signature] = field(default_factory=dict)
    formats: dict[str, str] = field(default_factory=dict)  # of the photos, by path
    to_render: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # unchanged and moved
    # These two have paths by reason.
    ignored: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    unrendered: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    to_remove: list[str] = field(default_factory=list)  # renditions, under the output
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Known:
    row: Photo
    files: list[str]
    is_current: bool
    stuck: str | None  # why a run would leave it unrendered, if it has not changed


def take_census(config: Config) -> Census:
    census = Census()
    _walk(config, census)
    known = _read_catalog(config, census)
    rules, is_in_inbox = Rules(config.rules, config.roots), config.roots.is_in_inbox
    absent = {path: each for path, each in known.items() if path not in census.files}
    movable = {each.row.signature[:2]: path for path, each in absent.items() if each.is_current}
    off = {path: TURNED_OFF for path in census.files if rules.is_off(path)}
    kinds = {path: _kind_of(config, path, census) for path in census.files if path not in off}
    stuck = {
        p: k.stuck for p, k in known.items() if k.stuck and k.row.signature == census.files.get(p)
    }
    if config.skip_paired_raw:
        good = [p for p, kind in kinds.items() if kind and p not in stuck and not is_in_inbox(p)]
        stems = {os.path.splitext(path)[0] for path in good if pairs.is_partner(path)}
        raws = [p for p in kinds if has_raw_extension(p) and os.path.splitext(p)[0] in stems]
        off |= dict.fromkeys(raws, PAIRED)

    for path, signature in sorted(census.files.items()):
        before = known.get(path)
        if path in off:
            census.ignored[off[path]].append(path)
            census.to_remove += before.files if before else []
        elif kind := kinds[path]:
            census.formats[path] = kind
            if before and before.row.signature == signature and before.is_current:
                census.counts["unchanged"] += 1
            elif path in stuck:
                census.unrendered[stuck[path]].append(path)
            elif not before and (donor := movable.pop(signature[:2], None)):
                census.counts["moved"] += 1
                del absent[donor]
            else:
                census.to_render.append(path)
    _note_deletions(config, census, known, absent)
    return census


def _walk(config: Config, census: Census) -> None:
    patterns = IgnoreRules(config.ignore)
    for name, folder in opening.tree_of(config).folders.items():

        def note_unreadable(path: str, error: OSError, name: str = name) -> None:
            census.unrendered[f"it cannot be read: {error.strerror}"].append(joined(name, path))

        def note_left_out(path: str, is_folder: bool, name: str = name) -> None:
            if os.path.basename(path).startswith(".photodrop"):
                return
            if is_litter(os.path.basename(path)):
                reason = "it is hidden, temporary, a recycle bin or the NAS's own"
            elif patterns.ignores(path, is_folder=is_folder):
                reason = "it matches watch.ignore"
            else:
                reason = "it is photodrop's own" if is_folder else "it is a link or a special file"
            census.ignored[reason].append(joined(name, path) + "/" * is_folder)

        for path, signature in folder.walk("", note_unreadable, note_left_out):
            census.files[joined(name, path)] = signature


def _read_catalog(config: Config, census: Census) -> dict[str, _Known]:
    file, known, after = config.state / CATALOG_NAME, {}, ""
    if not file.exists():
        return {}
    recipes = config.plan.recipes()
    with closing(Listing(file, leave_no_trace=True)) as listing:
        has_new_abilities = listing.note(ABILITIES_NOTE) != abilities_of(config)
        if listing.note(PAUSE_NOTE):
            census.warnings.append(PAUSE_REASON)
        while rows := listing.page(Selection(), after, _PAGE):
            after = rows[-1].path
            for row in rows:
                claims = listing.claims(row)
                made = {c.name: c.recipe for c in claims if os.path.exists(config.output / c.file)}
                is_current = row.state is State.DONE and recipes.items() <= made.items()
                planned = [claim.file for claim in claims if claim.name in recipes]
                is_retried = has_new_abilities and row.attempts < MAX_ATTEMPTS
                is_stuck = row.state in _AS_BEFORE or (row.state is State.FAILED and not is_retried)
                why = row.reason or f"it is {row.state}"
                known[row.path] = _Known(row, planned, is_current, why if is_stuck else None)
                census.to_remove += [claim.file for claim in claims if claim.name not in recipes]
    return known


def _kind_of(config: Config, path: str, census: Census) -> str | None:
    """The photo's format. For any other file, it notes why it is none."""
    name, rest = config.roots.split(path)
    try:
        with open_photo(str(config.roots.by_name[name]), rest, trust_lease=False) as file:
            head = file.head(HEAD_BYTES)
        found, fault = sniff(head), check_ending(head).reason
    except (NotAFile, StillBeingWritten) as error:
        found, fault = None, str(error)
    except OSError as error:
        found, fault = None, f"it cannot be read: {error.strerror}"
    if found:
        return Format.RAW if found is Format.TIFF and has_raw_extension(path) else found
    if has_photo_extension(path):
        census.unrendered[fault].append(path)
    else:
        census.ignored["it is not a photo"].append(path)
    return None


def _note_deletions(
    config: Config, census: Census, known: dict[str, _Known], absent: dict[str, _Known]
) -> None:
    is_in_inbox = config.roots.is_in_inbox
    photos = [p for p, k in known.items() if k.row.counts_as_photo and not is_in_inbox(p)]
    if photos and all(path in absent for path in photos):
        census.warnings.append("none of the known photos is there, so their renditions are kept")
    elif not config.keep_on_delete:
        unreadable = tuple(f"{path}/" for paths in census.unrendered.values() for path in paths)
        for path, each in absent.items():
            if each.row.absence is not State.MISSING and not path.startswith(unreadable):
                census.to_remove += each.files
