"""Apple's gain maps, as its article "Applying Apple HDR effect to your photos" describes them.

A level is a share of light, coded with the curve of Rec. 709. The gain is 1 + (headroom - 1) times
that share. Every other kind of map counts in stops, so the levels are converted.
"""

from contextlib import suppress
from math import log2

from photodrop.formats import tiff
from photodrop.formats.gain_maps.gain import GainChannel, Meaning, if_usable
from photodrop.formats.metadata import Exif, Metadata

_MAKER_NOTE = 0x927C
_NOTE_NAME, _NOTE_DIRECTORY = b"Apple iOS\0", 14


def meaning_of(map_xmp: bytes, photo_exif: Exif) -> Meaning | None:
    described = Metadata(xmp=map_xmp)
    if not described.xmp_text("HDRGainMap:HDRGainMapVersion"):
        return None
    stops = _stops_in_xmp(described) or _stops_in_maker_note(photo_exif)
    channel = GainChannel(0, stops)
    if not (gain := if_usable([channel], 0, stops)):
        return None
    gains = (1 + (2**stops - 1) * _light_of(level / 255) for level in range(256))
    return Meaning(gain, bytes(channel.level_for(log2(each)) for each in gains))


def _stops_in_xmp(described: Metadata) -> float:
    """Newer phones state the headroom outright."""
    with suppress(ValueError):
        return log2(float(described.xmp_text("HDRGainMap:HDRGainMapHeadroom")))
    return 0


def _stops_in_maker_note(exif: Exif) -> float:
    note = exif.shot.blob(_MAKER_NOTE)
    if not note.startswith(_NOTE_NAME):
        return 0
    # Its offsets count from its own start, as a TIFF's do, and it names its byte order later on.
    fields = tiff.directory(note[12:14] + bytes(2) + note[4:], _NOTE_DIRECTORY).fields
    if 33 not in fields:
        return 0
    # Apple calls these two by their numbers alone. Many photos leave the second out.
    tag_33, tag_48 = (fields[tag].first(1).reals[0] if tag in fields else 0 for tag in (33, 48))
    if tag_33 < 1:
        return 1.8 - 20 * tag_48 if tag_48 <= 0.01 else 1.601 - 0.101 * tag_48
    return 3 - 70 * tag_48 if tag_48 <= 0.01 else 2.303 - 0.303 * tag_48


def _light_of(level: float) -> float:
    return level / 4.5 if level < 0.081 else float(((level + 0.099) / 1.099) ** (1 / 0.45))
