"""The date that a file is filed under."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta

_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?=\d{6}(?:\d{3})?(?!\d)|\D|$)", re.ASCII
)
# What a zero means to QuickTime, Unix and FAT, in whichever time zone.
_ZEROS = (date(1904, 1, 1), date(1970, 1, 1), date(1980, 1, 1))
_EARLIEST_YEAR = 1900

SAME_DAY = timedelta(hours=27)  # how far apart two zones' clocks can be, with an hour to spare


def believed(time: datetime | None, now: datetime) -> datetime | None:
    if time is None or time.year < _EARLIEST_YEAR or time > now + timedelta(days=2):
        return None
    return None if any(0 <= (zero - time.date()).days <= 1 for zero in _ZEROS) else time


def parsed(text: object) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(str(text))
    return None


def in_facts(facts: Mapping[str, object]) -> datetime | None:
    """A photo's time by its camera's clock. An older catalog may have a zone with it."""
    time = parsed(facts.get("taken"))
    return time and time.replace(tzinfo=None)


def in_name(name: str, now: datetime) -> datetime | None:
    for year, _, month, day in _IN_NAME.findall(name):
        with suppress(ValueError):
            if found := believed(datetime(int(year), int(month), int(day)), now):
                return found
    return None


def of_mtime(mtime: int, now: datetime) -> datetime:
    return believed(datetime.fromtimestamp(mtime / 1e9), now) or now
