"""Draws the pictures that tests render, and reads back what came out."""

import random
import struct
import zlib
from io import BytesIO

import pillow_heif
from PIL import Image, ImageCms, ImageFilter, ImageStat

from photodrop.formats import tiff
from photodrop.formats.tiff import ASCII, BYTE, LONG, RATIONAL, SHORT, SRATIONAL, Field
from photodrop.render.plan import Plan, RenditionSpec

DEFAULT_PLAN = Plan(
    (
        RenditionSpec("high", (2048, 2048), panorama_scale=3),
        RenditionSpec("low", (960, 960), panorama_scale=3),
        RenditionSpec("thumb", (320, 320)),
    )
)
# The card's quarters, row by row. No turn or mirror of it looks like another.
COLOURS = [(200, 60, 50), (60, 170, 80), (50, 80, 190), (220, 200, 70)]
# What undoes each EXIF orientation: how a camera would have stored an upright picture.
_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def card(size=(192, 128), colours=COLOURS, mode="RGB"):
    image = Image.new(mode, (2, 2))
    image.putdata(colours)
    return image.resize(size, Image.Resampling.NEAREST)


def noise(size, mode="RGB", seed=0):
    return Image.frombytes(mode, size, random.Random(seed).randbytes(size[0] * size[1] * len(mode)))


def scene(size):
    return Image.blend(card(size), noise(size).filter(ImageFilter.GaussianBlur(2)), 0.5)


def stored(image, orientation):
    return image.transpose(_STORED[orientation]) if orientation in _STORED else image


def exif_of(main=(), shot=(), gps=()):
    exif = Image.Exif()
    exif.update(main)
    for tag, fields in ((0x8769, shot), (0x8825, gps)):
        if fields:
            exif[tag] = dict(fields)
    return exif.tobytes()


def xmp_of(attributes="", elements=""):
    namespaces = {
        "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
        "GPano": "http://ns.google.com/photos/1.0/panorama/",
        "exif": "http://ns.adobe.com/exif/1.0/",
        "aux": "http://ns.adobe.com/exif/1.0/aux/",
        "photoshop": "http://ns.adobe.com/photoshop/1.0/",
        "tiff": "http://ns.adobe.com/tiff/1.0/",
        "dc": "http://purl.org/dc/elements/1.1/",
    }
    declared = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in namespaces.items())
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {declared}><rdf:Description rdf:about="" '
        f"{attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def saved(image, kind="JPEG", **options):
    out = BytesIO()
    if kind == "HEIF":
        source = (
            image if isinstance(image, pillow_heif.HeifFile) else pillow_heif.from_pillow(image)
        )
        source.save(out, **{"quality": 90, "enc_params": {"preset": "ultrafast"}, **options})
    elif kind == "JXL":
        import pillow_jxl  # noqa: F401

        image.save(out, kind, effort=1, **options)
    else:
        image.save(out, kind, **({"speed": 10, "quality": 95} if kind == "AVIF" else {}) | options)
    return out.getvalue()


def segment(marker, payload):
    return bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload


def with_segments(jpeg, *segments):
    return jpeg[:2] + b"".join(segments) + jpeg[2:]


def iptc_segment(datasets):
    body = b"".join(bytes([0x1C, 2, n]) + len(v).to_bytes(2) + v for n, v in datasets.items())
    return segment(0xED, b"Photoshop 3.0\08BIM\x04\x04\0\0" + len(body).to_bytes(4) + body)


def box(kind, payload):
    return (len(payload) + 8).to_bytes(4) + kind + payload


def mp4_like(frames):
    return box(b"ftyp", b"isom\0\0\2\0isom") + box(b"mdat", frames) + box(b"moov", bytes(40))


def samsung_trailer(video):
    blocks = {b"Image_UTC_Data": b"1600000000000", b"Motion_Panorama_MP4_000": video}
    body = b"".join(
        b"\0\0\1\x0a" + struct.pack("<I", len(name)) + name + value
        for name, value in blocks.items()
    )
    return body + b"SEFH" + struct.pack("<II", 106, 2) + bytes(24) + b"\x24\0\0\0SEFT"


def with_gif_xmp(gif, xmp):
    return gif[:-1] + b"!\xff\x0bXMP DataXMP" + xmp + bytes([1, *range(255, -1, -1), 0]) + b";"


def chunk(kind, payload):
    return len(payload).to_bytes(4) + kind + payload + zlib.crc32(kind + payload).to_bytes(4)


def with_chunks(png, *chunks):
    return png[:33] + b"".join(chunks) + png[33:]


def lossless_jpeg(image):
    """Each grey pixel as its difference from the one before, after a four-bit length."""
    levels, bits = image.tobytes(), ""
    for at, level in enumerate(levels):
        before = levels[at - 1] if at % image.width else levels[at - image.width] if at else 128
        change = level - before
        length = abs(change).bit_length()
        value = change if change > 0 else change + (1 << length) - 1
        bits += f"{length:04b}" + (f"{value:0{length}b}" if length else "")
    bits += "1" * (-len(bits) % 8)
    scan = int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    return with_segments(
        b"\xff\xd8" + scan + b"\xff\xd9",
        segment(0xC3, struct.pack(">BHH4B", 8, image.height, image.width, 1, 1, 0x11, 0)),
        segment(0xC4, bytes([0, 0, 0, 0, 9, *[0] * 12, *range(9)])),
        segment(0xDA, bytes([1, 1, 0, 1, 0, 0])),
    )


def shorts(*values):
    return Field.of(SHORT, *values)


def text(value):
    return Field(ASCII, value + b"\0")


def page(size, start, length, *, bits=(8, 8, 8), photometric=2, **tags):
    """The fields of a TIFF page of one strip. Give other tags as `t274=...`."""
    fields = {256: shorts(size[0]), 257: shorts(size[1]), 258: shorts(*bits), 259: shorts(1)}
    fields |= {262: shorts(photometric), 277: shorts(len(bits)), 278: shorts(size[1])}
    fields |= {273: Field.of(LONG, start), 279: Field.of(LONG, length)}
    return fields | {int(name[1:]): value for name, value in tags.items()}


def tiff_of(size, samples, **options):
    return tiff.write(page(size, 512, len(samples), **options), {}).ljust(512, b"\0") + samples


def dng(image, preview=None, orientation=1, *, on_preview=None, on_sensor=None, shot=None):
    """A RAW file whose sensor saw `image`, with a JPEG `preview` or else a grey thumbnail.

    The keywords give fields by tag: for the two pages, where None removes one, and for EXIF.
    """
    linear = image.point(lambda level: round(255 * (level / 255) ** 2.2)).tobytes()
    sensor = b"".join(
        (257 * linear[3 * (y * image.width + x) + x % 2 + y % 2]).to_bytes(2)
        for y in range(image.height)
        for x in range(image.width)
    )
    preview = preview or saved(Image.new("RGB", (24, 16), "grey"))
    xyz_to_srgb = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
    first = page(
        opened(preview).size,
        2048,
        len(preview),
        photometric=6,
        t254=Field.of(LONG, 1),
        t259=shorts(7),
        t271=text(b"Example"),
        t272=text(b"One"),
        t274=shorts(orientation),
        t50706=Field.of(BYTE, 1, 4, 0, 0),
        t50721=Field.of(SRATIONAL, *(n for value in xyz_to_srgb for n in (value, 10000))),
        t50728=Field.of(RATIONAL, *[1] * 6),
    )
    mosaic = page(
        image.size,
        2048 + len(preview),
        len(sensor),
        bits=(16,),
        photometric=32803,
        t33421=shorts(2, 2),
        t33422=Field.of(BYTE, 0, 1, 1, 2),
    )
    first, mosaic = (
        {tag: field for tag, field in (fields | (changes or {})).items() if field}
        for fields, changes in ((first, on_preview), (mosaic, on_sensor))
    )
    children = {330: mosaic} | ({0x8769: shot} if shot else {})
    return tiff.write(first, children).ljust(2048, b"\0") + preview + sensor


def opened(data):
    return Image.open(BytesIO(data))


def quarters(data):
    """The colour in the middle of each quarter, as a viewer that manages colour shows it."""
    image = opened(data)
    if profile := image.info.get("icc_profile"):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB")
    image = image.convert("RGB").resize((16, 16), Image.Resampling.BOX)
    middles = [image.crop((x, y, x + 2, y + 2)) for y in (3, 11) for x in (3, 11)]
    return [tuple(round(mean) for mean in ImageStat.Stat(middle).mean) for middle in middles]


def assert_shows(data, colours=COLOURS, within=5):
    __tracebackhide__ = True
    got = quarters(data)
    wanted = [(colour,) * 3 if isinstance(colour, int) else colour for colour in colours]
    pairs = zip(sum(got, ()), sum(wanted, ()), strict=True)
    assert max(abs(a - b) for a, b in pairs) <= within, f"{got} is not {wanted}"
