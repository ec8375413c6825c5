"""Builds a rendition's metadata from an allow-list. No block of the photo's is ever copied."""

import re
from collections.abc import Iterable, Mapping

from photodrop.formats import tiff
from photodrop.formats.capture_time import CaptureTime, Precision
from photodrop.formats.credits import CREATOR, RIGHTS, as_xmp, credits_in, tidied
from photodrop.formats.metadata import (
    ARTIST,
    COLOUR_SPACE,
    COPYRIGHT,
    EXIF_POINTER,
    GPS_POINTER,
    MAKE,
    MODEL,
    Metadata,
)
from photodrop.formats.tiff import Field
from photodrop.render.plan import MetadataLevel, Size

_NAME, _TIME, _ZONE = r".{1,100}", r"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d", r"[+-]\d\d:\d\d"
_EXIF_VERSION = 0x9000
_CAPTURE_TIME, _CAPTURE_OFFSET, _CAPTURE_FRACTION = 0x9003, 0x9011, 0x9291
# A text is kept as far as it has the form that its tag calls for.
_MAIN_TEXTS = {
    MAKE: _NAME,
    MODEL: _NAME,
    COPYRIGHT: r".{1,500}",
}
_CREDIT_TAGS = {CREATOR: ARTIST, RIGHTS: COPYRIGHT}
_SHOT_TEXTS = {
    _CAPTURE_TIME: _TIME,
    0x9004: _TIME,  # DateTimeDigitized
    _CAPTURE_OFFSET: _ZONE,
    0x9012: _ZONE,  # OffsetTimeDigitized
    _CAPTURE_FRACTION: r"\d{1,9}",
    0xA433: _NAME,  # LensMake
    0xA434: _NAME,  # LensModel
}
_SHOT_NUMBERS = (
    0x829A,  # ExposureTime
    0x829D,  # FNumber
    0x8822,  # ExposureProgram
    0x8827,  # ISO
    0x9204,  # ExposureBiasValue
    0x9207,  # MeteringMode
    0x9209,  # Flash
    0x920A,  # FocalLength
    0xA402,  # ExposureMode
    0xA403,  # WhiteBalance
    0xA405,  # FocalLengthIn35mmFilm
)
_SERIALS = 0xA431, 0xA435, 0xC62F  # of the body, the lens, and the body again in DNG
_GPS_TAGS = range(32)
_IPTC_COPYRIGHT = 116
# XMP's names for a place, each with the IPTC dataset that says the same.
_PLACES = {
    "Iptc4xmpCore:Location": 92,
    "photoshop:City": 90,
    "photoshop:State": 95,
    "photoshop:Country": 101,
    "Iptc4xmpCore:CountryCode": 100,
    **dict.fromkeys(f"exif:GPS{n}" for n in ("Latitude", "Longitude", "Altitude", "AltitudeRef")),
}
# GPano's lengths, each with its axis; its angles; and its words.
_PANORAMA_LENGTHS = {
    "CroppedAreaImageWidthPixels": 0,
    "CroppedAreaImageHeightPixels": 1,
    "FullPanoWidthPixels": 0,
    "FullPanoHeightPixels": 1,
    "CroppedAreaLeftPixels": 0,
    "CroppedAreaTopPixels": 1,
}
_PANORAMA_ANGLES = [
    *(f"{of}{a}Degrees" for of in ("Pose", "InitialView") for a in ("Heading", "Pitch", "Roll")),
    "InitialHorizontalFOVDegrees",
]
_PANORAMA_WORDS = "ProjectionType", "UsePanoramaViewer"


def is_panorama(metadata: Metadata) -> bool:
    return bool(metadata.xmp_text("GPano:ProjectionType"))


def camera_of(metadata: Metadata) -> str:
    """Empty if the photo does not say."""
    texts = _texts(metadata, metadata.exif.main.fields | metadata.exif.shot.fields)
    make, model = texts.get(MAKE, "")[:100], texts.get(MODEL, "")[:100]
    repeats_make = model.lower().startswith(make.partition(" ")[0].lower())
    return model if repeats_make else f"{make} {model}".strip()


def credits_for(
    metadata: Metadata, level: MetadataLevel, in_sidecars: Iterable[tuple[str, str]]
) -> dict[str, str]:
    if level != "credits":
        return {}
    texts = credits_in(metadata) | dict(in_sidecars)
    fields = metadata.exif.main.fields | metadata.exif.shot.fields
    return tidied({name: _without_serials(text, fields) for name, text in texts.items()})


def exif_for(
    metadata: Metadata,
    level: MetadataLevel,
    taken: CaptureTime | None,
    credited: Mapping[str, str],
    *,
    srgb: bool,
) -> bytes:
    if level == "none":
        return b""
    fields = metadata.exif.main.fields | metadata.exif.shot.fields  # RAW files mix the two
    texts = _texts(metadata, fields) | _time_texts(taken)
    main, shot = _allowed_texts(texts, _MAIN_TEXTS), _allowed_texts(texts, _SHOT_TEXTS)
    for name, tag in _CREDIT_TAGS.items():
        if name in credited:
            main[tag] = Field(tiff.ASCII, _printable(credited[name]).encode() + b"\0")
    for tag in _SHOT_NUMBERS:
        if tag in fields and fields[tag].kind in tiff.NUMBER_KINDS:
            shot[tag] = fields[tag].first(1)
    children = {}
    if shot:
        shot[_EXIF_VERSION] = Field(tiff.UNDEFINED, b"0232")
        shot[COLOUR_SPACE] = Field.of(tiff.SHORT, 1 if srgb else 0xFFFF)
        children[EXIF_POINTER] = shot
    gps = {tag: f.first(100) for tag, f in metadata.exif.gps.fields.items() if tag in _GPS_TAGS}
    if gps and level == "location":
        children[GPS_POINTER] = gps
    return tiff.write(main, children) if main or children else b""


def xmp_for(
    metadata: Metadata,
    level: MetadataLevel,
    taken: CaptureTime | None,
    credited: Mapping[str, str],
    size: Size,
    *,
    cropped: bool,
) -> dict[str, str]:
    """The properties, by name."""
    values = as_xmp(credited)
    if level != "none" and not cropped and is_panorama(metadata):
        values |= {f"GPano:{name}": value for name, value in _projection(metadata, size).items()}
    if level != "none" and taken and taken.precision < Precision.DAY:  # which EXIF cannot hold
        values["photoshop:DateCreated"] = taken.text
    if level == "location":
        for name, dataset in _PLACES.items():
            place = metadata.xmp_text(name) or (metadata.iptc_text(dataset) if dataset else "")
            values[name] = _printable(place)[:200]
    return {name: value for name, value in values.items() if value}


def _texts(metadata: Metadata, fields: dict[int, Field]) -> dict[int, str]:
    texts = _texts_of((*_MAIN_TEXTS, *_SHOT_TEXTS), fields)
    if not texts.get(COPYRIGHT):
        notice = metadata.xmp_text(RIGHTS) or metadata.iptc_text(_IPTC_COPYRIGHT)
        texts[COPYRIGHT] = _printable(notice)
    return {tag: _without_serials(text, fields) for tag, text in texts.items()}


def _texts_of(tags: Iterable[int], fields: dict[int, Field]) -> dict[int, str]:
    # Cameras leave all sorts after a text's terminator.
    return {
        tag: _printable(str(fields[tag].data[:1000], errors="replace").partition("\0")[0])
        for tag in tags
        if tag in fields and fields[tag].kind in tiff.TEXT_KINDS
    }


def _without_serials(text: str, fields: dict[int, Field]) -> str:
    for serial in _texts_of(_SERIALS, fields).values():
        if len(serial.strip("0")) >= 5:  # a shorter one could be part of a model's name
            text = text.replace(serial, "").strip()
    return text


def _time_texts(taken: CaptureTime | None) -> dict[int, str]:
    """The date that the photo is filed and shown by, wherever it came from."""
    if taken is None or taken.precision < Precision.DAY:
        return dict.fromkeys((_CAPTURE_TIME, _CAPTURE_OFFSET, _CAPTURE_FRACTION), "")
    return {
        _CAPTURE_TIME: f"{taken.local:%Y:%m:%d %H:%M:%S}",
        _CAPTURE_OFFSET: taken.zone,
        _CAPTURE_FRACTION: f"{taken.local:%f}".rstrip("0"),
    }


def _allowed_texts(texts: dict[int, str], forms: dict[int, str]) -> dict[int, Field]:
    found = {tag: re.match(form, texts.get(tag, ""), re.ASCII) for tag, form in forms.items()}
    return {tag: Field(tiff.ASCII, text[0].encode() + b"\0") for tag, text in found.items() if text}


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()


def _projection(metadata: Metadata, size: Size) -> dict[str, str]:
    def value(name: str, form: str = r"-?\d{1,9}(\.\d{1,20})?") -> str:
        found = re.fullmatch(form, metadata.xmp_text(f"GPano:{name}"), re.ASCII)
        return found[0] if found else ""

    values = {name: value(name, r"[A-Za-z-]{1,20}") for name in _PANORAMA_WORDS}
    values |= {name: value(name) for name in _PANORAMA_ANGLES}
    # Scaled from the size that the tags give: an editor may have resized the photo and not them.
    tagged = [float(value(f"CroppedAreaImage{edge}Pixels") or 0) for edge in ("Width", "Height")]
    for name, axis in _PANORAMA_LENGTHS.items():
        if value(name) and min(tagged) >= 1:
            values[name] = str(round(float(value(name)) * size[axis] / tagged[axis]))
    return values
