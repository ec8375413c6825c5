"""A file's date, from what it records, its name and its mtime."""

import os
import re
from collections.abc import Iterable
from datetime import datetime

from photodrop.formats.capture_time import CaptureTime, DateSource, choose
from photodrop.formats.recorded import present

_DAY = r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)(?:\2|(?=\d\d_\d{6}))(\d\d)"
_TIME = r"(?:[-_T ]|\sat\s|\sum\s)?(\d\d?(?=[-_.h])|\d\d)([-_.h]?)(\d\d)[-_.m]?(\d\d)"
_FRACTION_AND_HALF = r"(\d{3})?(?!\d)(?:\s([AP]M))?"
_IN_NAME = re.compile(rf"{_DAY}(?:{_TIME}{_FRACTION_AND_HALF}|(?=(?:[0-2]\d[0-5]\d)?(?!\d)))")
# From late 2004 on. Android numbers its files from 1000000000.
_UNIX_TIME = re.compile(r"(?<!\d)(1[1-9]\d{8})(\d{3})?(?![0-9A-Za-z])")
_IDS = re.compile(
    r"""
    (?<![0-9a-z])
    (?: [0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}            # a UUID
      | (?=\d*[a-f])(?![a-f]*\d+[a-f]?(?![0-9a-z]))[0-9a-f]{12,}     # a hash
      | (?=[0-9a-z]{20})[a-z]*(?:\d+[a-z]+){3,}\d*                   # letters and digits at random
      | \d+_[0-9a-f]{10}(?:_[a-z])? | \d{9,}_o                       # Flickr's
      | (?<!\d_)(?!\d{8}_\d{6}_|20\d{15}_)(?:\d+_)*\d{15,}(?:_\d+)+  # Facebook's and Instagram's
      | \d+_\d{9,}(?:_\d{5,})+_[a-z]
      | (?:snapchat|(?:i|shutter|adobe)stock|gettyimages)[-_]\d+     # other sites'
      | (?<=~)[0-9a-f]{8}                                            # the suffix that filing adds
    )
    (?![0-9a-z])
    """,
    re.VERBOSE | re.IGNORECASE,
)


def date_of(
    path: str, mtime: int, recorded: Iterable[CaptureTime | None], now: datetime
) -> CaptureTime:
    by_mtime = CaptureTime.of_instant(mtime / 1e9, DateSource.MTIME)
    chosen = choose([*recorded, *in_name(path), by_mtime], now)
    return chosen or CaptureTime(now, DateSource.CLOCK)


def in_name(path: str) -> tuple[CaptureTime, ...]:
    name = _IDS.sub("#", os.path.basename(path))
    found = []
    for year, _, month, day, hour, _, minute, second, fraction, half in _IN_NAME.findall(name):
        clock = f" {hour}:{minute}:{second}.{fraction or 0} {half}" if hour else ""
        time = CaptureTime.parse(f"{year}-{month}-{day}{clock}", DateSource.NAME)
        if time and int(month) and int(day):
            found.append(time.as_instant(DateSource.PIXEL_NAME) if "PXL_" in name else time)
    for seconds, fraction in _UNIX_TIME.findall(name):
        unix_time = float(f"{seconds}.{fraction}")
        found.append(CaptureTime.of_instant(unix_time, DateSource.UNIX_TIME_IN_NAME))
    return present(found)
