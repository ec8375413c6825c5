"""Builds photos that have gain maps, and has libultrahdr say how much a file's map brightens it."""

import struct
from importlib.util import find_spec

from PIL import Image

from photodrop.formats import heif, heif_writer
from photodrop.formats.heif_writer import NewItem
from tests.needs import need
from tests.pictures import exif_of, saved, segment, stored, with_segments, xmp_of

SIZE = 640, 480
# A map's 4 x 4 cells, row by row. No turn or mirror of it looks like another.
LEVELS = [17 * number for number in range(16)]
STOPS = [2 * level / 255 for level in LEVELS]  # with the numbers that the builders give by default
HDRGM = 'xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"'
APPLE = b"urn:com:apple:photo:2020:aux:hdrgainmap"
SAMSUNG = b"urn:com:samsung:photo:2024:aux:hdrgainmap"
_ISO = b"urn:iso:std:iso:ts:21496:-1\0"


def base(size=SIZE):
    return Image.new("RGB", size, (150, 140, 130))


def cells(size=(320, 240), levels=LEVELS):
    return Image.frombytes("L", (4, 4), bytes(levels)).resize(size, Image.Resampling.NEAREST)


def hdrgm(elements="", **changes):
    values = {"GainMapMax": 2, "HDRCapacityMax": 2, "OffsetSDR": 0, "OffsetHDR": 0} | changes
    given = " ".join(f'hdrgm:{name}="{v}"' for name, v in values.items() if v is not None)
    return xmp_of(f"{HDRGM} {given}", elements)


def iso(*channels, headrooms=(0, 2), flags=0x40, version=0):
    """Each channel is its least and most stops, its gamma and its two offsets."""
    channels = channels or [(0, 2, 1, 0, 0)]
    numbers = [round(1000 * n) for each in (headrooms, *channels) for n in each]
    head = struct.pack(">HHB", version, version, flags | (0x80 if len(channels) == 3 else 0))
    if flags & 8:
        return head + struct.pack(f">{len(numbers) + 1}i", 1000, *numbers)
    return head + b"".join(struct.pack(">ii", number, 1000) for number in numbers)


def apple_xmp(headroom=None):
    stated = f"<HDRGainMap:HDRGainMapHeadroom>{headroom}</HDRGainMap:HDRGainMapHeadroom>"
    version = "<HDRGainMap:HDRGainMapVersion>65536</HDRGainMap:HDRGainMapVersion>"
    return xmp_of(elements=version + (stated if headroom else ""))


def apple_exif(tags):
    values_at = 14 + 2 + 12 * len(tags) + 4
    note = b"Apple iOS\0\0\1MM" + len(tags).to_bytes(2)
    note += b"".join(struct.pack(">HHII", t, 10, 1, values_at + 8 * n) for n, t in enumerate(tags))
    note += bytes(4) + b"".join(struct.pack(">ii", round(v * 1e4), 10**4) for v in tags.values())
    return exif_of({271: "Apple"}, {0x927C: note})


def map_jpeg(image=None, *, in_iso=None, **options):
    data = saved(image or cells(), quality=95, **options)
    return with_segments(data, segment(0xE2, _ISO + in_iso)) if in_iso else data


def with_pictures(first, *others, kind=0):
    """A JPEG that lists further pictures, in the byte order that Android writes."""

    def listing(entries):
        fields = 0xB000, 7, 4, b"0100", 0xB001, 4, 1, len(entries), 0xB002, 7, 16 * len(entries), 50
        table = struct.pack("<IHHHI4sHHIIHHII4x", 8, 3, *fields)
        listed = b"".join(struct.pack("<III4x", *entry) for entry in entries)
        return segment(0xE2, b"MPF\0II*\0" + table + listed)

    end = len(first) + len(listing([(0, 0, 0)] * (1 + len(others))))
    entries = [(0x030000, end, 0)]
    for other in others:
        entries.append((kind, len(other), end - 10))
        end += len(other)
    return with_segments(first, listing(entries)) + b"".join(others)


def ultra_hdr(picture=None, gain_map=None, *, orientation=1, xmp=None, **options):
    first = saved(
        stored(picture or base(), orientation),
        **{"xmp": xmp_of(HDRGM), "exif": exif_of({274: orientation})} | options,
    )
    second = map_jpeg(stored(gain_map or cells(), orientation), xmp=xmp or hdrgm())
    return with_pictures(first, second)


def _coded(image, kind, first_number, **options):
    """The picture's item and its tiles', for a file in which they count from `first_number`."""
    data = saved(image, kind, **options)
    primary = heif.primary(data)
    parts = primary.picture, *primary.tiles
    item, *tiles = (NewItem(p.item.kind, p.item.read(data), p.properties) for p in parts)
    numbers = range(first_number + 1, first_number + len(parts))
    return [item._replace(references=[(b"dimg", numbers)] if tiles else []), *tiles]


def heif_with_map(
    kind="HEIF",
    *,
    size=SIZE,
    gain_map=None,
    tmap=None,
    name=None,
    xmp=None,
    exif=None,
    on_photo=(),
    **options,
):
    """The map is ISO's if `tmap` gives its numbers, and an auxiliary picture if it has a `name`."""
    gain_map = gain_map or cells()
    size = size if gain_map.width >= gain_map.height else size[::-1]
    items = _coded(base(size), kind, 1)
    kept = [each for each in items[0].properties if each[0] != b"irot"]
    items[0] = items[0]._replace(properties=[*kept, *on_photo])
    number = len(items) + 1
    own, *tiles = _coded(gain_map, kind, number, **options)
    if name:
        own = own._replace(
            properties=[*own.properties, (b"auxC", bytes(4) + name + b"\0")],
            references=[*own.references, (b"auxl", [1])],
        )
    items += [own, *tiles]
    if tmap:
        extent = [each for each in kept if each[0] == b"ispe"]
        items.append(NewItem(b"tmap", b"\0" + tmap, extent, [(b"dimg", [1, number])]))
    if xmp:
        items.append(NewItem(b"mime", xmp, [], [(b"cdsc", [number])], b"application/rdf+xml"))
    if exif:
        items.append(NewItem(b"Exif", (6).to_bytes(4) + exif, [], [(b"cdsc", [1])]))
    return heif_writer.write(items)


def libraries():
    need(find_spec("pyvips") and find_spec("numpy"), "needs the packages pyvips[binary] and numpy")
    import numpy
    import pyvips

    need(pyvips.type_find("VipsOperation", "uhdrload"), "needs a libvips that has libultrahdr")
    return numpy, pyvips


def as_read(data):
    return libraries()[1].Image.uhdrload_buffer(data)


def light_of(data):
    """In each pixel and colour: as an HDR screen shows it, and as any other does."""
    image = as_read(data)
    return image.uhdr2scRGB().numpy(), image.sRGB2scRGB().numpy()


def cell_boosts(hdr, sdr):
    """In stops, for each of 4 x 4 cells."""
    numpy, _ = libraries()

    def means(light):
        rows = numpy.array_split(light, 4)
        return numpy.array([cell.mean() for row in rows for cell in numpy.array_split(row, 4, 1)])

    return numpy.log2(means(hdr) / means(sdr)).tolist()


def boosts(data):
    return cell_boosts(*light_of(data))


def apple_gain(levels, headroom):
    """Apple's published formula, for an array of levels."""
    numpy, _ = libraries()
    coded = numpy.asarray(levels) / 255
    light = numpy.where(coded < 0.081, coded / 4.5, ((coded + 0.099) / 1.099) ** (1 / 0.45))
    return 1 + (headroom - 1) * light
