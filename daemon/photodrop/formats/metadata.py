"""Reads EXIF, XMP and IPTC. Whatever is damaged reads as absent."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from photodrop.formats import tiff
from photodrop.formats.tiff import Directory, Field

EXIF_POINTER, GPS_POINTER, INTEROP_POINTER = 0x8769, 0x8825, 0xA005
MAKE, MODEL, ORIENTATION, COLOUR_SPACE = 0x010F, 0x0110, 0x0112, 0xA001
ARTIST, COPYRIGHT = 0x013B, 0x8298

_XMP_TAG, _IPTC_TAG, _PHOTOSHOP_TAG = 700, 33723, 34377
_DATE_TIME_ORIGINAL = 0x9003
_XMP_ORIENTATIONS = {str(number): number for number in range(1, 9)}
_TIFF_START = re.compile(rb"II\*\0|MM\0\*")
_XMP_ITEM = re.compile(rb"<rdf:li(\s[^<>]{0,200})?(?<!/)>([^<]*)")
_LONGEST_XMP_VALUE = 64_000  # bytes, with all the items of a list
_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04\0\0....", re.DOTALL)
_IPTC_DATASET = re.compile(rb"\x1c(.)(.)(..)", re.DOTALL)


@dataclass(frozen=True)
class Exif:
    main: Directory = field(default_factory=Directory)
    shot: Directory = field(default_factory=Directory)
    gps: Directory = field(default_factory=Directory)
    interop: Directory = field(default_factory=Directory)

    @classmethod
    def in_tiff(cls, data: bytes) -> "Exif":
        main = tiff.directory(data)
        shot = tiff.directory(data, main.number(EXIF_POINTER))
        gps = tiff.directory(data, main.number(GPS_POINTER))
        return cls(main, shot, gps, tiff.directory(data, shot.number(INTEROP_POINTER)))

    @classmethod
    def in_block(cls, block: bytes) -> "Exif":
        """Each container, and each of its writers, puts something else before the TIFF."""
        start = _TIFF_START.search(block, 0, 64)
        return cls.in_tiff(block[start.start() :]) if start else cls()

    @classmethod
    def of_camera(cls, make: bytes, model: bytes, seconds: int, orientation: int = 1) -> "Exif":
        """For a format with no EXIF. `seconds` count from 1970 on the camera's own clock."""
        names = {MAKE: make, MODEL: model}
        main = {tag: Field(tiff.ASCII, name + b"\0") for tag, name in names.items() if name}
        if orientation != 1:
            main[ORIENTATION] = Field.of(tiff.SHORT, orientation)
        shot = {}
        if 0 < seconds < 1 << 32:
            time = datetime.fromtimestamp(seconds, UTC).strftime("%Y:%m:%d %H:%M:%S")
            shot[_DATE_TIME_ORIGINAL] = Field(tiff.ASCII, time.encode() + b"\0")
        return cls(Directory(fields=main), Directory(fields=shot))

    @property
    def has_orientation(self) -> bool:
        return 1 <= self.main.number(ORIENTATION) <= 8

    @property
    def orientation(self) -> int:
        return self.main.number(ORIENTATION) if self.has_orientation else 1

    @property
    def says_adobe_rgb(self) -> bool:
        space = self.shot.number(COLOUR_SPACE)  # 1 is sRGB; 2 is not standard, but some use it
        return space == 2 or (space != 1 and self.interop.blob(1).startswith(b"R03"))


@dataclass(frozen=True)
class Metadata:
    exif: Exif = field(default_factory=Exif)
    xmp: bytes = b""
    iptc: bytes = b""  # bare, or inside Photoshop's resources

    @classmethod
    def in_tiff(cls, data: bytes) -> "Metadata":
        exif = Exif.in_tiff(data)
        iptc = exif.main.blob(_IPTC_TAG) or exif.main.blob(_PHOTOSHOP_TAG)
        return cls(exif, exif.main.blob(_XMP_TAG), iptc)

    @property
    def orientation(self) -> int:
        """As the file's EXIF gives it, or else its XMP, which editors often leave out of date."""
        if self.exif.has_orientation:
            return self.exif.orientation
        return _XMP_ORIENTATIONS.get(self.xmp_text("tiff:Orientation"), 1)

    def xmp_text(self, name: str) -> str:
        """A property's value, or its first. A search, as real packets are often not valid XML."""
        if name.encode() not in self.xmp:
            return ""
        attribute = r"""\s{0,9}=\s{0,9}(?:"([^"<]{0,999})"|'([^'<]{0,999})')"""
        element = r"(?:\s[^<>]{0,200})?>(?:\s{0,200}<rdf:[^<>]{1,200}>){0,2}([^<]{0,999})<"
        found = re.search(rf"\s{name}{attribute}|<{name}{element}".encode(), self.xmp)
        return _unescaped(b"".join(found.groups(b""))) if found else ""

    def xmp_texts(self, name: str) -> list[str]:
        """Every item of a property that may be long, or a list. The default language's is first."""
        if name.encode() not in self.xmp:
            return []
        start = rf"""\s{name}\s{{0,9}}=\s{{0,9}}(["'])|<{name}(?:\s[^<>]{{0,200}})?(?<!/)>"""
        if not (found := re.search(start.encode(), self.xmp)):
            return []
        rest = self.xmp[found.end() : found.end() + _LONGEST_XMP_VALUE]
        value = rest.partition(found[1] or f"</{name}".encode())[0]
        items = sorted(_XMP_ITEM.findall(value), key=lambda item: b"x-default" not in item[0])
        texts = [text for _, text in items] or [value.partition(b"<")[0]]
        return [_unescaped(text) for text in texts]

    def iptc_text(self, dataset: int) -> str:
        """The first value of a dataset."""
        return b"".join(self.iptc_values(dataset)[:1]).decode(errors="replace")

    def iptc_values(self, dataset: int) -> list[bytes]:
        """Every value of a dataset in IPTC's application record."""
        resource = _IPTC_RESOURCE.search(self.iptc)
        position, values = resource.end() if resource else 0, []
        while found := _IPTC_DATASET.match(self.iptc, position):
            position = found.end() + int.from_bytes(found[3])
            if (found[1][0], found[2][0]) == (2, dataset):
                values.append(self.iptc[found.end() : position])
        return values


def _unescaped(text: bytes) -> str:
    from html import unescape  # its tables are not worth loading for every photo

    return unescape(text.decode(errors="replace")).strip()
