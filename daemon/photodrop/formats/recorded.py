"""What a photo or a sidecar records about its shot, as plain values."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from photodrop.formats import tiff
from photodrop.formats.capture_time import CaptureTime, DateSource, Precision, parse_offset
from photodrop.formats.credits import credits_in
from photodrop.formats.metadata import Exif, Metadata

# The tags of a time, of its fraction of a second, and of its offset.
_EXIF_TIMES = {
    DateSource.EXIF_ORIGINAL: (0x9003, 0x9291, 0x9011),
    DateSource.EXIF_DIGITIZED: (0x9004, 0x9292, 0x9012),
    DateSource.EXIF_MODIFIED: (0x0132, 0x9290, 0x9010),
}
_XMP_TIMES = (
    "exif:DateTimeOriginal",
    "photoshop:DateCreated",
    "xmp:CreateDate",
    "xap:CreateDate",
    "exif:DateTimeDigitized",
)
_IPTC_TIMES = (55, 60), (62, 63)  # the datasets of a day and its time: created, and digitized
_GPS_DAY, _GPS_TIME = 29, 7
_XMP_RATINGS, _EXIF_RATING = ("xmp:Rating", "xap:Rating"), 0x4746
_REJECT_FLAGS = {"xmpDM:pick": "-1", "digiKam:PickLabel": "1"}  # these leave the stars as they are
_SONY_TIME = re.compile(rb'<CreationDate\s+value="([^"]{4,40})"')


class Recorded(NamedTuple):
    times: tuple[CaptureTime, ...] = ()  # every one that it gives, believable or not
    orientation: int = 0  # as EXIF numbers them, or 0 if it gives none
    for_extension: str = ""  # of the file that a sidecar says it was written for, as ".cr2"
    rating: int | None = None  # 0 to 5 stars, or -1 for a rejected photo
    credits: tuple[tuple[str, str], ...] = ()  # a sidecar's, each with the name that XMP gives it


NOTHING_RECORDED = Recorded()


def in_photo(metadata: Metadata) -> Recorded:
    return Recorded(times_in(metadata), metadata.orientation, rating=rating_in(metadata))


def rating_in(metadata: Metadata) -> int | None:
    """XMP's, or else EXIF's. XMP allows a fraction of a star, which is dropped."""
    if any(metadata.xmp_text(name) == value for name, value in _REJECT_FLAGS.items()):
        return -1
    texts = [metadata.xmp_text(name) for name in _XMP_RATINGS]
    if _EXIF_RATING in metadata.exif.main.fields:
        number = metadata.exif.main.number(_EXIF_RATING)
        texts.append("-1" if number == 0xFFFF else str(number))  # the field has no sign
    found = (re.fullmatch(r"(-1|[0-5])(\.[0-9]*)?", text) for text in texts)
    return next((int(each[1]) for each in found if each), None)


def times_in(metadata: Metadata) -> tuple[CaptureTime, ...]:
    found = [*_exif_times(metadata.exif), *xmp_times(metadata), _gps_time(metadata.exif)]
    if metadata.iptc:
        for day, time in _IPTC_TIMES:
            text = f"{metadata.iptc_text(day)} {metadata.iptc_text(time)}"
            found.append(CaptureTime.parse(text, DateSource.IPTC))
    return present(found)


def xmp_times(metadata: Metadata, source: DateSource = DateSource.XMP) -> tuple[CaptureTime, ...]:
    return present(CaptureTime.parse(metadata.xmp_text(name), source) for name in _XMP_TIMES)


def camera_times(data: bytes) -> tuple[CaptureTime, ...]:
    """In what a camera keeps in or beside a video: a small JPEG with EXIF, or Sony's XML."""
    if sony := _SONY_TIME.search(data):
        return present([CaptureTime.parse(sony[1].decode(errors="replace"), DateSource.CAMERA)])
    exif = Exif.in_block(data.partition(b"Exif\0\0")[2])
    return tuple(time._replace(source=DateSource.CAMERA) for time in present(_exif_times(exif)))


def in_sidecar(extension: str, data: bytes) -> Recorded:
    match extension:
        case ".xmp":
            return _in_xmp_sidecar(Metadata(xmp=data))
        case ".json":
            return _in_takeout(data)
        case ".thm" | ".xml":
            return Recorded(camera_times(data))
    return Recorded()


def present(times: Iterable[CaptureTime | None]) -> tuple[CaptureTime, ...]:
    return tuple(dict.fromkeys(filter(None, times)))


def _in_xmp_sidecar(sidecar: Metadata) -> Recorded:
    orientation = re.fullmatch("[1-8]", sidecar.xmp_text("tiff:Orientation"))
    extension = re.fullmatch(r"\w{1,9}", sidecar.xmp_text("photoshop:SidecarForExtension"))
    return Recorded(
        xmp_times(sidecar, DateSource.SIDECAR),
        int(orientation[0]) if orientation else 0,
        f".{extension[0].lower()}" if extension else "",
        rating_in(sidecar),
        tuple(credits_in(sidecar).items()),
    )


def _in_takeout(data: bytes) -> Recorded:
    """Its `creationTime` is that of the upload, and so is passed over."""
    with suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):
        seconds = int(json.loads(data)["photoTakenTime"]["timestamp"])
        return Recorded(present([CaptureTime.of_instant(seconds, DateSource.TAKEOUT)]))
    return Recorded()


def _exif_times(exif: Exif) -> Iterator[CaptureTime | None]:
    fields = exif.main.fields | exif.shot.fields  # RAW files mix the two
    for source, tags in _EXIF_TIMES.items():
        text, fraction, zone = (_text(fields.get(tag)) for tag in tags)
        time = CaptureTime.parse(text, source)
        if time and time.precision is Precision.SECOND and re.fullmatch("[0-9]+", fraction):
            microsecond = int(fraction[:6].ljust(6, "0"))
            time = time._replace(local=time.local.replace(microsecond=microsecond))
        if time and time.precision > Precision.DAY and time.offset is None:
            time = time._replace(offset=parse_offset(zone))
        yield time


def _gps_time(exif: Exif) -> CaptureTime | None:
    text, clock = _text(exif.gps.fields.get(_GPS_DAY)), exif.gps.fields.get(_GPS_TIME)
    if text and clock and clock.kind in (tiff.RATIONAL, tiff.SRATIONAL):
        numbers = clock.first(3).numbers
        pairs = zip(numbers[::2], numbers[1::2], strict=True)
        text += " " + ":".join(f"{top // (bottom or 1):02}" for top, bottom in pairs)
    time = CaptureTime.parse(text, DateSource.GPS)
    return time and time.as_instant(DateSource.GPS)


def _text(field: tiff.Field | None) -> str:
    """Whatever its stated kind, as cameras get that wrong too."""
    return str(field.data[:64], errors="replace").partition("\0")[0].strip() if field else ""
