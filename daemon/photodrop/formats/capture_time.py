"""When a photo or a video was taken, and which of the times that it gives is to be believed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from enum import Enum, IntEnum
from typing import NamedTuple

SAME_DAY = timedelta(hours=27)  # how far apart two zones' clocks can be, with an hour to spare

_SAME_MOMENT = timedelta(minutes=1)
_EARLIEST_YEAR = 1900
_FURTHEST_AHEAD = timedelta(days=366)  # it may be this machine's clock that is behind
# What a zero means to QuickTime, Unix and FAT, in whichever time zone.
_ZEROS = date(1904, 1, 1), date(1970, 1, 1), date(1980, 1, 1)
_LARGEST_OFFSET = 18 * 60
_SPELLINGS = re.compile(
    r"""
    (?P<year>\d{4})
    (?: [-:/.]?\s?(?P<month>\d\d?)
        (?: [-:/.]?\s?(?P<day>\d\d?)
            (?: (?: [T\s:_]{1,3} | (?<=\d\d)(?=\d\d:?\d\d:?\d\d) )
                (?P<hour>\d\d?) [-:.]?\s?(?P<minute>\d\d?)
                (?: [:.]?\s?(?P<second>\d\d?) (?:[.,](?P<fraction>\d+))? )?
                \s?(?P<half>[AP]M)?
                \s?(?P<zone>Z|[-+]\d\d(?::?\d\d)?)?
            )?
        )?
    )?
    (?![0-9A-Za-y])
    """,
    re.VERBOSE | re.ASCII,
)
_C_SPELLING = re.compile(
    r"\w{3}\s+(?P<month>\w{3})\s+(?P<day>\d\d?)\s+(?P<clock>[\d:]+)\s+(?P<year>\d{4})", re.ASCII
)
_MONTHS = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"


class DateSource(Enum):
    """Every place that a date can come from, the most trusted first. The values are public."""

    SIDECAR = "xmp_sidecar"  # a person's correction
    QUICKTIME = "quicktime"  # Apple's creation date, or ContentCreateDate
    EXIF_ORIGINAL = "exif_original"
    EXIF_DIGITIZED = "exif_digitized"
    XMP = "xmp"
    IPTC = "iptc"
    CAMERA = "camera"  # a record in a form of the maker's own
    GPS = "gps"
    NAME = "name"
    PIXEL_NAME = "pixel_name"
    VIDEO_HEADER = "video_header"  # an export resets this one and the next, but keeps a name
    EXIF_MODIFIED = "exif_modified"
    TAKEOUT = "takeout"
    UNIX_TIME_IN_NAME = "unix_time_in_name"  # usually of a download
    MTIME = "mtime"
    CLOCK = "clock"  # when the file was found, as not even its mtime can be believed

    @property
    def is_utc(self) -> bool:
        """Whether it gives only an instant, so that this machine's zone has to stand in."""
        return self in _IN_UTC

    @property
    def is_recorded(self) -> bool:
        """Whether it is from the metadata of the file or of its sidecars."""
        return self not in _NAMES and not self.is_last_resort

    @property
    def is_last_resort(self) -> bool:
        return self in (DateSource.MTIME, DateSource.CLOCK)


_RANKS = {source: rank for rank, source in enumerate(DateSource)}
_EARLIEST_YEARS = {
    DateSource.SIDECAR: 1820,  # it may be for the scan of an old print
    DateSource.VIDEO_HEADER: 1981,  # an earlier header is from a clock that was never set
}
_NAMES = {DateSource.NAME, DateSource.PIXEL_NAME, DateSource.UNIX_TIME_IN_NAME}
_IN_UTC = {
    DateSource.GPS,
    DateSource.PIXEL_NAME,
    DateSource.VIDEO_HEADER,
    DateSource.TAKEOUT,
    DateSource.UNIX_TIME_IN_NAME,
    DateSource.MTIME,
    DateSource.CLOCK,
}


class Precision(IntEnum):
    YEAR = 0
    MONTH = 1
    DAY = 2
    MINUTE = 3
    SECOND = 4


class CaptureTime(NamedTuple):
    local: datetime  # on the clock where it was taken, with no zone; the start of a longer period
    source: DateSource
    offset: int | None = None  # of that clock, in minutes east of UTC
    precision: Precision = Precision.SECOND

    @classmethod
    def parse(cls, text: str, source: DateSource) -> "CaptureTime | None":
        """Takes EXIF's, XMP's and IPTC's spellings, and what cameras have made of them."""
        if not (found := _SPELLINGS.match(_with_numbered_month(text.strip()))):
            return None
        with suppress(ValueError):
            year, month, day = (int(found[part] or 0) for part in ("year", "month", "day"))
            if not month:  # IPTC writes zeros for what is not known
                return cls(datetime(year, 1, 1), source, None, Precision.YEAR)
            if not day:
                return cls(datetime(year, month, 1), source, None, Precision.MONTH)
            whole_day = cls(datetime(year, month, day), source, None, Precision.DAY)
            return _at_time_of_day(whole_day, found) if found["hour"] else whole_day
        return None

    @classmethod
    def of_instant(cls, unix_time: float, source: DateSource) -> "CaptureTime | None":
        """In this machine's zone."""
        with suppress(ValueError, OverflowError, OSError):
            here = datetime.fromtimestamp(unix_time).astimezone()
            offset = (here.utcoffset() or timedelta()) // timedelta(minutes=1)
            return cls(here.replace(tzinfo=None), source, offset)
        return None

    @property
    def text(self) -> str:
        """As ISO 8601. It sorts by local time, and `parse` reads it back."""
        if self.precision <= Precision.DAY:
            return "-".join(self.local.date().isoformat().split("-")[: self.precision + 1])
        timespec = "minutes" if self.precision is Precision.MINUTE else "auto"
        return self.local.isoformat(timespec=timespec) + self.zone

    @property
    def zone(self) -> str:
        """As "+02:00", or empty."""
        if self.offset is None:
            return ""
        hours, minutes = divmod(abs(self.offset), 60)
        return f"{'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}"

    @property
    def unix_time(self) -> float:
        """A time with no offset is taken as UTC."""
        return (self.local - datetime(1970, 1, 1)).total_seconds() - 60 * (self.offset or 0)

    def as_instant(self, source: DateSource) -> "CaptureTime | None":
        """For a time that was written in UTC, wherever the camera was."""
        if self.precision <= Precision.DAY:
            return self._replace(source=source)
        return CaptureTime.of_instant(self.unix_time, source)

    def is_believable(self, now: datetime) -> bool:
        earliest = _EARLIEST_YEARS.get(self.source, _EARLIEST_YEAR)
        if self.local.year < earliest or self.local > now + _FURTHEST_AHEAD:
            return False
        if self.precision < Precision.DAY or self.source is DateSource.SIDECAR:
            return True  # a person wrote it, and may well date a scan to the first day of 1980
        return not any(0 <= (zero - self.local.date()).days <= 1 for zero in _ZEROS)

    def is_same_second(self, other: "CaptureTime") -> bool:
        return self.local.replace(microsecond=0) == other.local.replace(microsecond=0)

    def agrees_with(self, other: "CaptureTime") -> bool:
        """Whether both can be times of one shot."""
        is_zone_unknown = self.source.is_utc or other.source.is_utc
        leeway = SAME_DAY if is_zone_unknown else _SAME_MOMENT
        earlier, later = sorted((self, other), key=lambda each: each.local)
        return later.local - earlier.local <= _LENGTHS.get(earlier.precision, timedelta()) + leeway


_LENGTHS = {
    Precision.YEAR: timedelta(days=366),
    Precision.MONTH: timedelta(days=31),
    Precision.DAY: timedelta(days=1),
}


def choose(times: Iterable[CaptureTime | None], now: datetime) -> CaptureTime | None:
    """The most trusted of the believable times, or a later one that only says it more exactly."""
    believable = (time for time in times if time and time.is_believable(now))
    chosen = None
    for time in sorted(believable, key=lambda each: _RANKS[each.source]):
        if chosen is None or _refines(time, chosen):
            chosen = time
    return chosen


def _refines(time: CaptureTime, chosen: CaptureTime) -> bool:
    if time.source.is_last_resort:
        return False
    if chosen.source.is_utc:  # only the camera's own clock tells what day it was there
        is_local = not time.source.is_utc and time.precision > Precision.DAY
        return is_local and time.agrees_with(chosen)
    if time.precision > chosen.precision:
        return time._replace(precision=chosen.precision, offset=chosen.offset).text == chosen.text
    # Editors copy the camera's time into every sidecar, and that is no correction.
    is_from_camera = time.source.is_recorded and time.precision == chosen.precision
    is_repeated = time.is_same_second(chosen) or _is_same_instant_in_utc(chosen, time)
    return chosen.source is DateSource.SIDECAR and is_from_camera and is_repeated


def _is_same_instant_in_utc(sidecar: CaptureTime, camera: CaptureTime) -> bool:
    """Any other offset may be a person's correction of the camera's zone."""
    if sidecar.offset != 0 or camera.offset is None or camera.source.is_utc:
        return False
    return abs(sidecar.unix_time - camera.unix_time) < 1


def _with_numbered_month(text: str) -> str:
    """Rewrites C's spelling, "Sat Feb  3 04:05:06 2001", and leaves any other as it is."""
    found = _C_SPELLING.match(text)
    if not found or found["month"].title() not in _MONTHS:
        return text
    month = _MONTHS.index(found["month"].title()) + 1
    return f"{found['year']}-{month}-{found['day']} {found['clock']}"


def _at_time_of_day(day: CaptureTime, found: re.Match[str]) -> CaptureTime:
    """A time of day that makes no sense leaves the day as it is."""
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if hour > 24 or minute > 59 or second > 60:
        return day
    if found["half"] and hour <= 12:
        hour = hour % 12 + (12 if found["half"] == "PM" else 0)
    local = day.local.replace(
        hour=hour % 24,  # some phones count the first hour of a day as 24
        minute=minute,
        second=min(second, 59),
        microsecond=int((found["fraction"] or "")[:6].ljust(6, "0")),
    )
    precision = Precision.SECOND if found["second"] else Precision.MINUTE
    return CaptureTime(local, day.source, parse_offset(found["zone"] or ""), precision)


def parse_offset(text: str) -> int | None:
    """In minutes, from "Z", "+02", "+0200" or "+02:00"."""
    if text == "Z":
        return 0
    if not (found := re.fullmatch(r"([-+])(\d\d):?(\d\d)?", text.strip(), re.ASCII)):
        return None
    minutes = 60 * int(found[2]) + int(found[3] or 0)
    if minutes > _LARGEST_OFFSET:
        return None
    return -minutes if found[1] == "-" else minutes
