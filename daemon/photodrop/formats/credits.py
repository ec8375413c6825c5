"""Who made a photo, what it is called and how it may be used, by the names that XMP gives these."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from photodrop.formats import tiff, xmp
from photodrop.formats.metadata import ARTIST, COPYRIGHT, Metadata

CREATOR, RIGHTS = "dc:creator", "dc:rights"
LONGEST_CREDIT = 2000  # characters

_BETWEEN_CREATORS = "; "  # as in EXIF, which has one field for them all
_NOT_FOR_XML = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class _Credit(NamedTuple):
    iptc_dataset: int | None
    exif_tag: int | None
    longest: int  # together they have to fit into one segment of a JPEG, even once escaped
    as_xmp: Callable[[str], str]


_CREDITS = {
    CREATOR: _Credit(80, ARTIST, 500, lambda text: xmp.sequence(text.split(_BETWEEN_CREATORS))),
    "photoshop:Credit": _Credit(110, None, 500, str),
    "xmpRights:UsageTerms": _Credit(None, None, LONGEST_CREDIT, xmp.in_default_language),
    "dc:title": _Credit(5, 0xA436, 500, xmp.in_default_language),
    "dc:description": _Credit(120, 0x010E, LONGEST_CREDIT, xmp.in_default_language),
    RIGHTS: _Credit(116, COPYRIGHT, 500, xmp.in_default_language),
}


def credits_in(metadata: Metadata) -> dict[str, str]:
    """Each from XMP, or else IPTC, or else EXIF. Several creators are joined into one text."""
    fields = metadata.exif.main.fields | metadata.exif.shot.fields
    found = {}
    for name, (dataset, tag, _, _) in _CREDITS.items():
        in_iptc = metadata.iptc_values(dataset) if dataset else []
        field = fields.get(tag) if tag else None
        in_exif = [bytes(field.data)] if field and field.kind in tiff.TEXT_KINDS else []
        for texts in (metadata.xmp_texts(name), map(_decoded, in_iptc), map(_decoded, in_exif)):
            if given := [text.strip() for text in texts if text.strip()]:
                found[name] = _BETWEEN_CREATORS.join(given) if name == CREATOR else given[0]
                break
    return tidied(found)


def tidied(texts: Mapping[str, str]) -> dict[str, str]:
    """Only those that are credits, each cut to its length and free of control characters."""
    cut = {name: texts.get(name, "")[: credit.longest] for name, credit in _CREDITS.items()}
    clean = {name: _NOT_FOR_XML.sub(" ", text).strip() for name, text in cut.items()}
    return {name: text for name, text in clean.items() if text}


def as_xmp(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: _CREDITS[name].as_xmp(text) for name, text in texts.items()}


def _decoded(value: bytes) -> str:
    """Older programs wrote names in Windows' Western encoding, which is seldom valid as UTF-8."""
    value = value.partition(b"\0")[0]
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", errors="replace")
