"""What filing reads and writes in the catalog. Each function is one transaction on the ledger."""

from typing import NamedTuple

from photodrop.inbox import dates, shots
from photodrop.ingest import renditions
from photodrop.ingest.events import Filed, FileHeld
from photodrop.ingest.ledger import BATCH, Ledger, Published
from photodrop.ingest.reconcile import as_changed, as_pending
from photodrop.store.catalog import bounds_below
from photodrop.store.history import Filing, Stage
from photodrop.store.records import Photo, Priority, State
from photodrop.watch.roots import INBOX
from photodrop.watch.signature import Signature

_EARLIER = 20  # filings of one stem that a latecomer is compared with


class Member(NamedTuple):
    row: Photo
    facts: dict[str, object]
    unfinished: Filing | None  # if the library has it already


def waiting_after(ledger: Ledger, path: str) -> list[Photo]:
    return ledger.catalog.photos_at(INBOX, path, BATCH)


def members(ledger: Ledger, shot: str) -> list[Member]:
    placed = {}
    for filing in ledger.catalog.history.latest_from(shot, _EARLIER):
        if filing.stage is not Stage.PLACED:
            continue
        if found := _as_it_is_now(ledger, filing):
            placed[filing.source, filing.size, filing.mtime] = found
        else:  # the library has lost it since, so it is filed anew
            advance(ledger, filing, Stage.DONE)
            look_again(ledger, filing.source)
    return [
        Member(row, facts, placed.get((row.path, row.size, row.mtime)))
        for row, facts in rows_of(ledger, shot)
    ]


def rows_of(ledger: Ledger, shot: str) -> list[tuple[Photo, dict[str, object]]]:
    rows = [row for row in ledger.catalog.photos_named(shot) if shots.split(row.path)[0] == shot]
    return [(row, ledger.catalog.facts(row)) for row in rows]


def earlier_filings(ledger: Ledger, shot: str) -> list[Filing]:
    """The latest first, of those that may still be in the library, edited, moved or not."""
    found = []
    for filing in ledger.catalog.history.latest_from(shot, _EARLIER):
        if shots.split(filing.source)[0] == shot:
            if now := _as_it_is_now(ledger, filing):
                found.append(now)
            elif _is_edited_in_place(ledger, filing) or _may_be_moving(ledger, filing):
                found.append(filing)
    return found


def _is_edited_in_place(ledger: Ledger, filing: Filing) -> bool:
    row = ledger.catalog.photo(filing.target)
    taken = row and not row.absence and dates.in_facts(ledger.catalog.facts(row))
    return bool(taken) and taken == dates.parsed(filing.taken)


def _may_be_moving(ledger: Ledger, filing: Filing) -> bool:
    row = ledger.catalog.photo(filing.target)
    is_replaced = row is not None and not row.absence
    absent = ledger.catalog.absent_with_content(filing.size, filing.digest, INBOX)
    return bool(absent) and not is_replaced


def _as_it_is_now(ledger: Ledger, filing: Filing) -> Filing | None:
    """With the place that its content has in the library, as people move photos."""
    row = ledger.catalog.photo(filing.target)
    if row and not row.absence and row.size == filing.size and row.content in (None, filing.digest):
        return filing
    twins = ledger.catalog.with_content(filing.size, filing.digest, INBOX)
    is_own = twins and shots.kind_of(filing.source) is not shots.Kind.SIDECAR
    return filing._replace(target=twins[0].path) if is_own else None


def possible_twins(ledger: Ledger, size: int, digest: bytes) -> list[Photo]:
    """Files of the library that have this content, or have its size and are not hashed.

    Absent ones come last: the other end of their move may not have been seen yet.
    """
    catalog = ledger.catalog
    present = [row for each in (digest, None) for row in catalog.with_content(size, each, INBOX)]
    return present + catalog.absent_with_content(size, digest, INBOX)


def note_content(ledger: Ledger, row: Photo, digest: bytes) -> None:
    ledger.catalog.put_content(row, digest)


def hold(ledger: Ledger, row: Photo, reason: str) -> None:
    reason = reason.encode(errors="backslashreplace").decode()  # it can quote any file name
    current = ledger.catalog.photo(row.path)
    if current and current.signature == row.signature and current.held != reason:
        ledger.save(current, current._replace(held=reason))
        ledger.emit(FileHeld(row.path, reason))


def hold_all(ledger: Ledger, name: str, reason: str) -> None:
    """Hold a file, or each file of a shot. If none is left in the inbox, only report the name."""
    rows = ledger.catalog.photos_named(name)
    rows = [row for row in rows if name in (row.path, shots.split(row.path)[0])]
    for row in rows:
        hold(ledger, row, reason)
    if not rows:
        ledger.emit(FileHeld(name, reason))


def look_again(ledger: Ledger, path: str) -> None:
    if (row := ledger.catalog.photo(path)) and not row.absence:
        ledger.save(row, as_pending(ledger, as_changed(ledger, row, row.signature), Priority.LIVE))


def plan(ledger: Ledger, filing: Filing) -> Filing:
    return ledger.catalog.history.put(filing)


def drop_plan(ledger: Ledger, filing: Filing) -> None:
    ledger.catalog.history.delete(filing)


def advance(ledger: Ledger, filing: Filing, stage: Stage) -> Filing:
    if filing.stage is Stage.PLANNED:
        ledger.emit(Filed(filing.source, filing.target, filing.is_duplicate))
    return ledger.catalog.history.put(filing._replace(stage=stage))


def unfinished_after(ledger: Ledger, filing_id: int) -> list[Filing]:
    return ledger.catalog.history.unfinished(filing_id, BATCH)


def was_filed_from(ledger: Ledger, folder: str) -> bool:
    return ledger.catalog.history.has_source_between(*bounds_below(folder))


def enter(ledger: Ledger, filing: Filing, signature: Signature) -> None:
    """Give a newly filed original its row, and the renditions that it had in the inbox."""
    donor, before = ledger.catalog.photo(filing.source), ledger.catalog.photo(filing.target)
    row = (before or Photo(filing.target, *signature))._replace(absence=None)
    row = as_changed(ledger, row, signature)._replace(content=filing.digest, maybe_moved=False)
    if not donor or donor.digest != filing.digest or ledger.rules.is_off(row.path):
        ledger.save(before, as_pending(ledger, row, Priority.LIVE))
        return
    # Should the power fail before the sync, start-up finds the claims unsynced and redoes them.
    row = ledger.save(before, row._replace(state=State.DONE, digest=donor.digest, due=None))
    renditions.disbelieve(ledger, ledger.catalog.claims(row))
    ledger.catalog.put_facts(row, ledger.catalog.facts(donor))
    files = renditions.adopt(ledger, row, donor)
    ledger.unsynced.append(Published(row.id, signature, row.digest, files, None))
    renditions.recheck(ledger, [row.id])
    ledger.after_change(ledger, row.path)  # now that it has renditions


def strike(ledger: Ledger, path: str, *, is_left: bool) -> None:
    """The inbox's row gives up its renditions, also where those of deleted photos are kept."""
    if row := ledger.catalog.photo(path):
        if is_left:
            renditions.remove(ledger, ledger.catalog.claims(row))
            after = row._replace(state=State.IGNORED, absence=None, reason=None)
        else:
            after = row._replace(absence=State.GONE, since=ledger.now())
        ledger.save(row, after._replace(digest=None))
