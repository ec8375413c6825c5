"""Leaves a RAW unrendered for as long as the JPEG or HEIC of the same shot stands in for it."""

import os

from photodrop.formats.sniff import (
    HEIF_EXTENSIONS,
    JPEG_EXTENSIONS,
    extension_of,
    has_raw_extension,
)
from photodrop.ingest.events import RenditionsRemoved
from photodrop.ingest.ledger import Ledger
from photodrop.ingest.reconcile import as_pending
from photodrop.ingest.renditions import remove
from photodrop.ingest.rules import TURNED_OFF, turned_off
from photodrop.store.records import PAIRED, Photo, State


def review(ledger: Ledger, path: str) -> None:
    """Bring the RAWs of this file's shot in line, whichever of its files has changed."""
    # Only rendering shows that a RAW is whole, and it must not be filed before that.
    if ledger.config.roots.is_in_inbox(path) or not (has_raw_extension(path) or is_partner(path)):
        return
    stem = os.path.splitext(path)[0]
    shot = ledger.catalog.photos_named(stem, absent_too=True)
    shot = [photo for photo in shot if os.path.splitext(photo.path)[0] == stem]
    partners = [p for p in shot if is_partner(p.path) and ledger.config.skip_paired_raw]
    has_stand_in = any(partner.state is State.DONE for partner in partners)
    expects_one = any(map(_is_on_its_way, partners))
    for raw in (p.path for p in shot if has_raw_extension(p.path) and p.reason != TURNED_OFF):
        _decide(ledger, raw, has_stand_in, expects_one)


def _decide(ledger: Ledger, path: str, has_stand_in: bool, expects_one: bool) -> None:
    raw = ledger.catalog.photo(path)  # anew, as saving another RAW reviews this one too
    assert raw
    # Renditions that it has are kept until those of its partner are there.
    if has_stand_in or (expects_one and not raw.digest):
        remove(ledger, ledger.catalog.claims(raw))
        if raw.digest:
            ledger.emit(RenditionsRemoved(path))
        ledger.save(raw, turned_off(raw)._replace(reason=PAIRED))
    elif raw.reason == PAIRED:
        ledger.save(raw, as_pending(ledger, raw._replace(since=ledger.now()), raw.priority))


def is_partner(path: str) -> bool:
    return extension_of(path) in JPEG_EXTENSIONS | HEIF_EXTENSIONS


def _is_on_its_way(partner: Photo) -> bool:
    is_being_written = partner.state is State.INCOMPLETE and partner.due is not None
    return partner.state is State.PENDING or is_being_written
