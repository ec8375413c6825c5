"""Finds the EXIF, XMP and IPTC of a camera RAW, wherever its maker puts them."""

from dataclasses import replace

from photodrop.formats import ciff, tiff, x3f
from photodrop.formats.boxes import boxes
from photodrop.formats.metadata import INTEROP_POINTER, MAKE, MODEL, Exif, Metadata
from photodrop.formats.tiff import Directory

_SOFTWARE, _MAKER_NOTE, _NIKON_COLOUR_SPACE = 0x0131, 0x927C, 0x001E
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_MOST_MINOLTA_BLOCKS = 16


def read(data: bytes, of_preview: Metadata) -> Metadata:
    """What the file lacks comes from its preview. Fujifilm keeps all there, and Panasonic much."""
    own, spare = _own(data), _without_inventions(of_preview.exif)
    exif = Exif(
        _filled(own.exif.main, spare.main),
        _filled(own.exif.shot, spare.shot),
        own.exif.gps if own.exif.gps.fields else spare.gps,
        _filled(own.exif.interop, spare.interop),
    )
    return Metadata(exif, own.xmp or of_preview.xmp, own.iptc or of_preview.iptc)


def nikon_says_adobe_rgb(exif: Exif) -> bool:
    """A NEF has no colour space in its EXIF. Its maker note is a TIFF file of its own."""
    note = exif.shot.blob(_MAKER_NOTE)
    return note.startswith(b"Nikon\0") and Exif.in_block(note).main.number(_NIKON_COLOUR_SPACE) == 2


def _own(data: bytes) -> Metadata:
    if data.startswith(b"HEAPCCDR", 6):
        return Metadata(ciff.exif_of(data))
    if data.startswith(b"FOVb"):
        return Metadata(x3f.exif_of(data))
    if data.startswith(b"\0MRM"):
        return _of_mrw(data)
    return _of_cr3(data) if data.startswith(b"ftyp", 4) else Metadata.in_tiff(data)


def _of_mrw(data: bytes) -> Metadata:
    """Minolta's header is a row of blocks, of which one is a TIFF file."""
    start = 8
    for _ in range(_MOST_MINOLTA_BLOCKS):
        end = start + 8 + int.from_bytes(data[start + 4 : start + 8])
        if data.startswith(b"\0TTW", start):
            return Metadata.in_tiff(data[start + 8 : end])
        start = end
    return Metadata()


def _of_cr3(data: bytes) -> Metadata:
    """Canon's CR3 has each EXIF directory in a box of its own."""
    blocks = {
        block.kind: data[block.start : block.end]
        for moov in boxes(data)
        if moov.kind == b"moov"
        for canon in boxes(data, moov.start, moov.end)
        if canon.kind == b"uuid"
        for block in boxes(data, canon.start + 16, canon.end)
    }
    main, shot, gps = (tiff.directory(blocks.get(n, b"")) for n in (b"CMT1", b"CMT2", b"CMT4"))
    interop = tiff.directory(blocks.get(b"CMT2", b""), shot.number(INTEROP_POINTER))
    packets = (
        data[box.start + len(_XMP_UUID) : box.end]
        for box in boxes(data)
        if box.kind == b"uuid" and data.startswith(_XMP_UUID, box.start)
    )
    return Metadata(Exif(main, shot, gps, interop), next(packets, b""))


def _without_inventions(exif: Exif) -> Exif:
    """LibRaw gives EXIF to a preview that has none, with 1970 or zero for what it does not know."""
    if not exif.main.blob(_SOFTWARE).startswith(b"dcraw"):
        return exif
    names = {tag: field for tag, field in exif.main.fields.items() if tag in (MAKE, MODEL)}
    known = {tag: field for tag, field in exif.shot.fields.items() if exif.shot.number(tag)}
    return Exif(Directory(fields=names), Directory(fields=known))


def _filled(own: Directory, spare: Directory) -> Directory:
    return replace(own, fields=spare.fields | own.fields)
