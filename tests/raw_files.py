"""Builds small files in the layouts of the camera makers, with what their metadata needs."""

import struct

from photodrop.formats import tiff
from photodrop.formats.tiff import BYTE, LONG, Field
from tests.pictures import box, page, shorts

SECONDS = 1_063_542_896  # 2003-09-14 12:34:56
JPEG_XL = shorts(52546)


def crw(preview, degrees=0):
    def heap(records):
        values = table = b""
        for tag, value in records.items():
            table += struct.pack("<HII", tag, len(value), len(values))
            values += value
        return values + struct.pack("<H", len(records)) + table + struct.pack("<I", len(values))

    facts = {
        0x2807: heap({0x080A: b"Canon\0Canon EOS D30\0"}),
        0x180E: struct.pack("<III", SECONDS, 0, 0),
        0x1810: struct.pack("<IIfi12x", 192, 128, 1, degrees),
        0x300B: heap({0x1031: struct.pack("<3H28x", 34, 192, 128)}),
    }
    records = {0x2005: bytes(4000), 0x2007: preview, 0x300A: heap(facts)}
    return b"II\x1a\0\0\0HEAPCCDR" + bytes(12) + heap(records)


def mrw(exif):
    sensor = b"\0PRD" + struct.pack(">I8x2H12x", 24, 32, 48)
    blocks = sensor + b"\0TTW" + len(exif).to_bytes(4) + exif
    return b"\0MRM" + len(blocks).to_bytes(4) + blocks + b"\4\4" * 32 * 48


def cr3(main, shot, gps, xmp):
    directories = {b"CMT1": main, b"CMT2": shot, b"CMT4": gps}
    blocks = b"".join(box(kind, tiff.write(fields, {})) for kind, fields in directories.items())
    packet = box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + xmp)
    return box(b"ftyp", b"crx ") + box(b"moov", box(b"uuid", bytes(16) + blocks)) + packet


def x3f(preview):
    words = ["CAMMANUF", "SIGMA", "CAMMODEL", "SIGMA DP2", "TIME", str(SECONDS)]
    places = [sum(len(word) + 1 for word in words[:n]) for n in range(len(words))]
    text = "\0".join([*words, ""])
    listed = struct.pack("<4s11I", b"SECp", 1 << 17, 3, 0, 0, len(text), *places)
    sections = [
        (b"PROP", listed + text.encode("utf-16-le")),
        (b"IMA2", struct.pack("<4s6I", b"SECi", 1 << 17, 2, 18, 192, 128, 0) + preview),
        (b"IMA2", struct.pack("<4s6I", b"SECi", 1 << 17, 3, 30, 192, 128, 0) + bytes(4000)),
    ]
    body, table = struct.pack("<4sI20x3I192x", b"FOVb", 0x20002, 192, 128, 0), b""
    for kind, section in sections:
        table += struct.pack("<II4s", len(body), len(section), kind)
        body += section
    return body + struct.pack("<4sII", b"SECd", 1 << 17, 3) + table + struct.pack("<I", len(body))


def jpeg_xl_dng(size, *previews, orientation=1):
    """A DNG whose sensor data LibRaw cannot unpack. A preview is its size, pieces and fields."""
    body, pages = b"", []
    for preview_size, pieces, fields in previews:
        starts = [4096 + len(body) + sum(map(len, pieces[:n])) for n in range(len(pieces))]
        body += b"".join(pieces)
        own = page(preview_size, 0, 0, t254=Field.of(LONG, 1)) | fields
        del own[273], own[279]
        where = Field.of(LONG, *starts), Field.of(LONG, *map(len, pieces))
        pages.append(own | dict(zip((324, 325) if 322 in own else (273, 279), where, strict=True)))
    sensor = page(size, 4096 + len(body), 100, bits=(16,) * 3, photometric=34892, t259=JPEG_XL)
    first = sensor | {274: shorts(orientation), 50706: Field.of(BYTE, 1, 7, 0, 0)}
    # Each page is written under a tag of its own, to learn where it lies.
    children = dict(enumerate(pages, 60000))
    first[330] = Field.of(LONG, *[0] * max(1, len(pages)))
    placed = tiff.directory(tiff.write(first, children))
    first[330] = Field.of(LONG, *(placed.number(tag) for tag in children or [0]))
    return tiff.write(first, children).ljust(4096, b"\0") + body + bytes(100)
