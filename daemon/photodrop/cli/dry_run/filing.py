"""Where the inbox's files would go. A name that turns out to be taken would get a suffix."""

import asyncio
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from photodrop.cli.dry_run.census import Census
from photodrop.cli.dry_run.reading import Readers
from photodrop.inbox import books, placing, shots
from photodrop.inbox.errors import Held, reason_for
from photodrop.inbox.files import digest_of
from photodrop.inbox.shots import Kind, Original
from photodrop.ingest.config import Config
from photodrop.ingest.orders import Finding
from photodrop.ingest.outcomes import facts_of
from photodrop.ingest.service import Unavailable
from photodrop.store.records import Photo, State
from photodrop.watch.reader import NotAFile, StillBeingWritten, open_photo

_UNREADABLE = (OSError, NotAFile, StillBeingWritten)


@dataclass
class Forecast:
    filed: dict[str, str] = field(default_factory=dict)  # these two by source, with the target
    duplicates: dict[str, str] = field(default_factory=dict)
    held: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


async def forecast(config: Config, census: Census, readers: Readers) -> Forecast:
    found, by_shot = Forecast(), defaultdict(list)
    reasons = {p: r for r, ps in (census.ignored | census.unrendered).items() for p in ps}
    inbox = sorted(filter(config.roots.is_in_inbox, census.files))

    async def examine(path: str) -> None:
        try:
            original = await _examine(config, census, readers, path, reasons.get(path))
        except Unavailable:  # no worker can start
            raise
        except Exception as error:
            found.held[reason_for(error)].append(path)
        else:
            by_shot[shots.split(path)[0]].append(original)

    await asyncio.gather(*map(examine, inbox))
    places = _library_by_content(config, census, {census.files[path][0] for path in inbox})
    for _, originals in sorted(by_shot.items()):
        try:
            _place(config, originals, places, found)
        except Exception as error:
            found.held[reason_for(error)] += [each.row.path for each in originals]
    return found


async def _examine(
    config: Config, census: Census, readers: Readers, path: str, reason: str | None
) -> Original:
    row, facts = Photo(path, *census.files[path], State.DONE), {}
    if path in census.formats:
        outcome = await readers.examine(path, row.signature, census.formats[path])
        if outcome.finding is not Finding.WHOLE or outcome.rendered is None:
            raise Held(outcome.reason or "it is changing")
        facts = facts_of(outcome.rendered)
    elif shots.kind_of(path) <= Kind.RAW:
        raise Held(reason)
    with open_photo(str(config.drop), config.roots.split(path)[1], trust_lease=False) as file:
        return placing.examine(books.Member(row, facts, None), file)


def _library_by_content(config: Config, census: Census, sizes: set[int]) -> dict[bytes, str]:
    places = {}
    for path, (size, *_) in census.files.items():
        if size in sizes and not config.roots.is_in_inbox(path):
            with (
                suppress(*_UNREADABLE),
                open_photo(str(config.library), path, trust_lease=False) as file,
            ):
                places[digest_of(file)] = path
    return places


def _place(
    config: Config, originals: list[Original], places: dict[bytes, str], found: Forecast
) -> None:
    """The first decides where its companions go."""
    stem = None
    for each in sorted(originals, key=lambda each: each.turn(is_new=each.digest not in places)):
        source = each.row.path
        if each.kind is not Kind.SIDECAR and each.digest in places:
            found.duplicates[source] = places[each.digest]
            stem = stem or os.path.splitext(places[each.digest])[0]
        elif each.kind is Kind.SIDECAR and stem is None:
            found.held["it is a sidecar, and its photo is not leaving with it"].append(source)
        else:
            stem = stem or placing.stem_by_template(config, each)
            found.filed[source] = places[each.digest] = stem + each.ending
